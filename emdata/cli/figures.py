"""The command figure."""


def figure() -> None:
    raise NotImplementedError
