"""The command compare."""


def compare() -> None:
    raise NotImplementedError
