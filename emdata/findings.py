"""What a check reports, be it `verify`'s or `audit`'s."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """One thing that a check found. The message says what to do about it."""

    check: str
    severity: Severity
    message: str
