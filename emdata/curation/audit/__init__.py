"""Whether a data set is sound, and whether an accuracy on it would mean anything.

`survey` reads the data once and keeps a few numbers of each sample. A check is a function from
that survey to findings, listed in `CHECKS`.
"""

import xarray as xr

from emdata.curation.audit import coverage, leakage, physics, twins, values
from emdata.curation.audit.findings import SEVERITIES, Audit, Shortcut
from emdata.curation.audit.shortcuts import score_shortcuts, shortcut_findings
from emdata.curation.audit.survey import take_survey
from emdata.findings import Finding

__all__ = ["Audit", "Finding", "Shortcut", "audit"]

CHECKS = (
    values.broken_samples,
    values.silent_samples,
    values.outliers,
    coverage.angle_coverage,
    coverage.frequency_coverage,
    coverage.class_balance,
    physics.wrapping,
    physics.reciprocity,
    physics.swapped_channels,
    twins.identical_ships,
    leakage.split_faults,
)


def audit(cube: xr.Dataset) -> Audit:
    """Check a cube for faulty data, leakage across its split, and shortcuts to the class.

    Returns the `findings`, each with a `check`, a `severity` and a `message`. `ok` is false if
    any is an error.
    """
    survey = take_survey(cube)
    scores = score_shortcuts(survey)
    findings = [finding for check in CHECKS for finding in check(survey)]
    findings += shortcut_findings(survey, scores)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Audit(tuple(findings), tuple(scores))
