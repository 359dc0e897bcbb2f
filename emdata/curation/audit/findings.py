"""What an audit reports."""

from dataclasses import asdict, dataclass
from typing import Any

from emdata.findings import Finding, Severity

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Shortcut:
    """How well one number predicts the class of held-out looks.

    `accuracy` is the mean of the classes' recalls, so `chance` is one over their number.
    """

    cue: str
    accuracy: float
    standard_error: float
    chance: float


@dataclass(frozen=True)
class Audit:
    """The findings, gravest first, and the score of each shortcut that could be tried."""

    findings: tuple[Finding, ...]
    shortcuts: tuple[Shortcut, ...]

    @property
    def counts(self) -> dict[str, int]:
        """The number of findings of each severity."""
        return {grade: sum(f.severity == grade for f in self.findings) for grade in SEVERITIES}

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        return not self.counts["error"]

    def summary(self) -> dict[str, Any]:
        """The audit, ready for JSON."""
        return {
            "ok": self.ok,
            "counts": self.counts,
            "findings": [asdict(finding) for finding in self.findings],
            "shortcuts": [asdict(shortcut) for shortcut in self.shortcuts],
        }
