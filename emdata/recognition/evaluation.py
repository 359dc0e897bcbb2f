"""Scoring a recognizer, by default only on what it cannot have seen."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import ArrayLike

from emdata.batching.layout import Filter, Layout, Mask, Rows
from emdata.batching.samples import DEFAULT_MEMORY, Samples
from emdata.cube import PARTS, classes, draw_key
from emdata.errors import EmdataError
from emdata.options import choice
from emdata.recognition.applying import (
    CheckpointLike,
    as_checkpoint,
    fit_to,
    probabilities,
    usable_samples,
)
from emdata.recognition.checkpoint import Checkpoint
from emdata.recognition.devices import find_device
from emdata.recognition.registry import ModelLike
from emdata.wording import some
from recognizers.metrics import Scores, calibration_error, log_loss, score

Level = tuple[float | None, float | None]
"""SCR and SNR in dB, None where none was added."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Scores over all scored samples (None if there are none), by level and by polarization.

    `split` is the kind that the checkpoint was trained with. Of the scored samples, `seen` are
    from looks that it was trained or validated on, and `related` more from looks that the split
    kept together with those. `left_out` counts the samples that were not scored, by reason.
    `log_loss` and `calibration_error` judge the probabilities, `calibrated` or not.
    """

    classes: list[str]
    split: str
    scores: Scores | None
    levels: Mapping[Level, Scores]
    polarizations: Mapping[str, Scores]
    seen: int
    related: int
    left_out: Mapping[str, int]
    calibrated: bool = False
    log_loss: float | None = None
    calibration_error: float | None = None

    @property
    def accuracy(self) -> float | None:
        """The share of the scored samples that were classified correctly."""
        return self.scores.accuracy if self.scores else None

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        nothing = dict.fromkeys(field.name for field in fields(Scores)) | {"samples": 0}
        return {
            **(vars(self.scores) if self.scores else nothing),
            "log_loss": self.log_loss,
            "calibration_error": self.calibration_error,
            "calibrated": self.calibrated,
            "classes": self.classes,
            "split": self.split,
            "seen": self.seen,
            "seen_share": self.seen / self.scores.samples if self.scores else None,
            "related": self.related,
            "left_out": dict(self.left_out),
            "levels": [
                {"scr": scr, "snr": snr, **vars(scores)}
                for (scr, snr), scores in self.levels.items()
            ],
            "polarizations": [
                {"polarization": name, **vars(scores)}
                for name, scores in self.polarizations.items()
            ],
        }


def evaluate(
    checkpoint: CheckpointLike,
    cube: xr.Dataset,
    *,
    part: str = "test",
    allow_seen: bool = False,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    memory: float = DEFAULT_MEMORY,
    model: ModelLike | None = None,
    device: str = "auto",
) -> Evaluation:
    """Score a checkpoint, or the one in a folder, on a cube. Classes match by name.

    Parameters
    ----------
    part
        "test" scores what is held out from the checkpoint, whatever split the cube has: all but
        the looks that it was trained or validated on and those that its split kept together
        with them. "all" scores everything.
    allow_seen
        Score the test part of the cube's own split instead, seen or not, as papers do.
    polarization, scr, snr
        Keep only these. By default: the polarizations trained on, and every level.
    model
        The model again, if it is a user's own.
    """
    part = choice("part", part, ("test", "all"))
    where, checkpoint = find_device(device), as_checkpoint(checkpoint, model)
    keep = Filter(polarization, scr, snr)
    samples, left_out = scored_samples(checkpoint, cube, part, allow_seen, keep, memory)
    return score_samples(checkpoint, samples, left_out, where)


def scored_samples(
    checkpoint: Checkpoint,
    cube: xr.Dataset,
    part: str,
    allow_seen: bool,
    keep: Filter,
    memory: float,
) -> tuple[Samples, dict[str, int]]:
    """The samples that `evaluate` scores, and how many it leaves out for each reason."""
    layout, rows = fit_to(checkpoint, cube, keep)
    known = _of_known_class(checkpoint, layout, rows)
    left_out = {"unknown_class": int((~known).sum()), "seen": 0, "related": 0}
    rows = rows[known]
    if part == "test" and allow_seen:
        rows = _own_test_part(layout, rows)
    elif part == "test":
        left_out["seen"], left_out["related"] = checkpoint.exposure.count(layout, rows)
        rows = _held_out(checkpoint, layout, rows)
    samples = usable_samples(checkpoint, layout, rows, memory)
    return samples, {**left_out, **samples.left_out}


def score_samples(
    checkpoint: Checkpoint,
    samples: Samples,
    left_out: Mapping[str, int],
    device: torch.device | None = None,
) -> Evaluation:
    """Score exactly these samples, all of the checkpoint's classes."""
    names, exposure = checkpoint.classes, checkpoint.exposure
    calibrated = checkpoint.temperature is not None
    if not len(samples):
        return Evaluation(names, exposure.kind, None, {}, {}, 0, 0, left_out, calibrated)
    shares = probabilities(checkpoint, samples, device)
    truth, predicted = samples.labels(names), shares.argmax(axis=1)
    who = samples.layout.identities(samples.rows)

    def among(mask: Mask) -> Scores:
        return score(truth[mask], predicted[mask], len(names))

    # A level that was not added has the key of infinity, and sorts as the cleanest.
    keys = np.stack([draw_key(who["scr"]), draw_key(who["snr"])], axis=1).view(np.float64)
    levels = {
        (_level(scr), _level(snr)): among((keys == (scr, snr)).all(axis=1))
        for scr, snr in np.unique(keys, axis=0)
    }
    channels = who["polarization"]
    polarizations = {name: among(channels == name) for name in sorted(set(channels))}
    seen, related = exposure.count(samples.layout, samples.rows)
    return Evaluation(
        classes=names,
        split=exposure.kind,
        scores=score(truth, predicted, len(names)),
        levels=levels,
        polarizations=polarizations,
        seen=seen,
        related=related,
        left_out=left_out,
        calibrated=calibrated,
        log_loss=log_loss(truth, shares),
        calibration_error=calibration_error(truth, shares),
    )


def _level(level_db: float) -> float | None:
    return float(level_db) if np.isfinite(level_db) else None


def _of_known_class(checkpoint: Checkpoint, layout: Layout, rows: Rows) -> Mask:
    known = layout.labels(rows, checkpoint.classes) >= 0
    if not known.all():
        unknown = some([name for name in classes(layout.cube) if name not in checkpoint.classes])
        if not known.any():
            raise EmdataError(
                f"The checkpoint knows {some(checkpoint.classes)}, and the data has only "
                f"{unknown}. Classes match by name. To classify this data, use `emdata predict`."
            )
        log.warning(f"Left out the classes that the checkpoint does not know: {unknown}.")
    return known


def _own_test_part(layout: Layout, rows: Rows) -> Rows:
    rows = rows[layout.parts(rows) == PARTS["test"]]
    if not rows.size:
        raise EmdataError(
            "--allow-seen scores a test part, and this data has none. Use --part all."
        )
    return rows


def _held_out(checkpoint: Checkpoint, layout: Layout, rows: Rows) -> Rows:
    exposure = checkpoint.exposure
    rows = rows[~exposure.tainted(layout, rows)]
    remedy = "--allow-seen scores the data's own test part anyway, and --part all everything."
    if not rows.size:
        raise EmdataError(
            "Nothing is left to score: the checkpoint was trained or validated on every look "
            f"here, or on one that its {exposure.kind} split kept together with it. {remedy}"
        )
    if exposure.kind == "random":
        log.warning(f"A random split leaves few looks unseen, and only those are scored. {remedy}")
    return rows
