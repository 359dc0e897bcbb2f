"""The command models."""


def models() -> None:
    raise NotImplementedError
