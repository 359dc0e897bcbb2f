"""A checkpoint's test scores at each level: those that it holds, or else new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pydantic
from numpy.typing import ArrayLike

import emdata
from emdata.errors import EmdataError
from emdata.options import number
from emdata.recognition.record import RECORD, Record, damaged
from emdata.store import Store
from emdata.store.manifest import SHORT_ID
from emdata.units import one_or_several
from recognizers.metrics import Scores, score


@dataclass(frozen=True)
class Wanted:
    """The polarizations and levels (dB) to keep. None of a kind keeps all."""

    polarization: Sequence[str]
    scr: Sequence[float]
    snr: Sequence[float]

    @classmethod
    def of(
        cls, polarization: ArrayLike | None, scr: ArrayLike | None, snr: ArrayLike | None
    ) -> Self:
        """From one value or several of each."""
        names, scrs, snrs = map(one_or_several, (polarization, scr, snr))
        return cls(
            [str(name).upper() for name in names],
            [round(number("scr", level, -100, 200), 6) for level in scrs],
            [round(number("snr", level, -100, 200), 6) for level in snrs],
        )

    def keeps(self, scr: float | None, snr: float | None) -> bool:
        pairs = (scr, self.scr), (snr, self.snr)
        return all(not asked or (db is not None and round(db, 6) in asked) for db, asked in pairs)

    def among(self, record: Record) -> list[str]:
        """The checkpoint's polarizations that are kept. A stack is kept whole or not at all."""
        held = list(record.polarizations)
        kept = [name for name in held if name in (self.polarization or held)]
        return [] if record.stack and kept != held else kept


@dataclass(frozen=True)
class _AtLevel(Scores):
    scr: float | None
    snr: float | None


@dataclass(frozen=True)
class _InPolarization(Scores):
    polarization: str


class _Test(pydantic.BaseModel):
    levels: list[_AtLevel]
    polarizations: list[_InPolarization]


def scores_of(folder: Path, record: Record, wanted: Wanted, store: Store) -> list[dict[str, Any]]:
    """The wanted levels of the test part, each with its scores. Raises if there are none."""
    kept = wanted.among(record)
    if not kept:
        how = " as one stack" * record.stack
        raise EmdataError(f"It was trained on {', '.join(record.polarizations)}{how}.")
    if record.test is None:
        levels = _scored_anew(folder, record, kept, store, "It holds no test scores")
    else:
        try:
            test = _Test.model_validate(record.test)
        except pydantic.ValidationError:
            raise damaged(folder / RECORD, "has no valid `test`") from None
        levels = [vars(level) for level in test.levels]
        if len(kept) < len(record.polarizations) and len(levels) == 1:
            levels = [levels[0] | scores for scores in _pooled(test, kept)]
        elif len(kept) < len(record.polarizations) and _keep(levels, wanted):
            why = "It holds no scores for those polarizations at each level"
            levels = _scored_anew(folder, record, kept, store, why)
    if not levels:
        raise EmdataError(
            "It has no test sample" + " in those polarizations" * bool(wanted.polarization) + "."
        )
    if not (levels := _keep(levels, wanted)):
        raise EmdataError("A run not tested at those levels needs `emdata evaluate` to score it.")
    return levels


def _keep(levels: Sequence[dict[str, Any]], wanted: Wanted) -> list[dict[str, Any]]:
    return [level for level in levels if wanted.keeps(level["scr"], level["snr"])]


def _pooled(test: _Test, names: Sequence[str]) -> list[dict[str, Any]]:
    """The scores of those polarizations together, if any was tested."""
    matrices = [each.confusion for each in test.polarizations if each.polarization in names]
    if not matrices:
        return []
    confusion = np.sum(matrices, axis=0)
    pairs = np.repeat(np.arange(confusion.size), confusion.ravel())
    truth, predicted = np.divmod(pairs, len(confusion))
    return [vars(score(truth, predicted, len(confusion)))]


def _scored_anew(
    folder: Path, record: Record, polarizations: Sequence[str], store: Store, why: str
) -> list[dict[str, Any]]:
    """The scores on the very samples that training tested."""
    if record.dataset not in store:
        raise EmdataError(
            f"{why}, and its version {record.dataset[:SHORT_ID]} is not in {store.path}. Give "
            "--store, or score it with `emdata evaluate`."
        )
    from emdata.execution import torch_threads

    cube = store.open(record.dataset)
    cube = cube if "split" in cube.variables else emdata.split(cube)
    scr, snr = (record.training.get(key) or None for key in ("scr_db", "snr_db"))
    with torch_threads():
        scored = emdata.evaluate(
            folder, cube, allow_seen=True, polarization=polarizations, scr=scr, snr=snr
        )
    return list(scored.summary()["levels"])
