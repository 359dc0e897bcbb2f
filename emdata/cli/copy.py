"""The command copy."""


def copy() -> None:
    raise NotImplementedError
