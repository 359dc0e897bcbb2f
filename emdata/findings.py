"""What a check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`severity` is "info", "warning" or "error". The message says what to do."""

    check: str
    severity: str
    message: str
