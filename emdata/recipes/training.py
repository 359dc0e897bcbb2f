"""A catalog's training step, which is done once for one version and one set of options."""

import json
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from filelock import BaseFileLock, FileLock

import emdata
from emdata.batching.layout import Filter, select
from emdata.errors import EmdataError
from emdata.execution import torch_threads
from emdata.identity import sha256_of
from emdata.outputs import written_aside
from emdata.provenance import step_of
from emdata.recognition.folders import check_destination
from emdata.recognition.overrides import options_of, plain_defaults
from emdata.recognition.plan import Plan, checked_options
from emdata.recognition.record import RECORD
from emdata.store import Store
from emdata.store.files import file_entry, write_json
from recognizers.models import MODELS

_RESULT = "result.json"


@dataclass(frozen=True)
class Training:
    """One call of `emdata.train`. Calls that must give the same checkpoint have the same `key`."""

    options: Mapping[str, Any]
    dataset: str
    key: str
    store: Store

    @classmethod
    def of(cls, arguments: Mapping[str, Any], store: Store) -> Self:
        """From the keywords of `emdata.train`. Refuses bad ones, and writes nothing."""
        options = dict(arguments)
        cube = options.pop("cube")
        dataset = step_of(cube).id
        key = sha256_of([dataset, _bearing(cube, options), emdata.__version__])
        training = cls(options, dataset, key, store)
        if options.get("out") and training.scores() is None:
            check_destination(training.folder, options.get("overwrite", False))
        return training

    @property
    def folder(self) -> Path:
        """The checkpoint's."""
        return Path(self.options.get("out") or self.store.path / "runs" / self.key[:16])

    def lock(self) -> BaseFileLock:
        """To hold while looking for the scores and, if there are none, training."""
        return lock_on(self.key, self.store)

    def scores(self) -> dict[str, Any] | None:
        """The recorded scores, if the checkpoint that earned them is still there, and whole."""
        try:
            result = json.loads((self.folder / _RESULT).read_bytes())
            whole = (result["key"], result["files"]) == (self.key, self._files())
            return {**result["scores"], "path": str(self.folder)} if whole else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def run(self, cube: xr.Dataset) -> dict[str, Any]:
        """Train, or go on where an attempt stopped, and leave the scores beside the checkpoint."""
        overwrite = self.options.get("overwrite", False)
        # A folder in the store is named after this training, so it can hold only an attempt at it.
        if not self.options.get("out"):
            overwrite = True
            try:
                check_destination(self.folder, overwrite)
            except EmdataError:
                shutil.rmtree(self.folder, ignore_errors=True)
        with torch_threads():
            run = emdata.train(cube, **{**self.options, "out": self.folder, "overwrite": overwrite})
        scores = run.summary()
        with written_aside(self.folder / _RESULT, overwrite=True) as draft:
            write_json(draft, {"key": self.key, "files": self._files(), "scores": scores})
        return scores

    def _files(self) -> dict[str, Any]:
        names = (RECORD, "model.safetensors", "data.safetensors")
        return {name: file_entry(self.folder / name) for name in names}


def lock_on(key: str, store: Store) -> BaseFileLock:
    """A lock on one piece of work. The system drops it when its process ends, however that does."""
    folder = store.path / "runs" / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{key[:16]}.lock")


def _bearing(cube: xr.Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """What bears on the result, in one spelling, less what is at the model's defaults."""
    plan, stack = checked_options(**given, cube=cube), given.get("stack", False)
    keep = Filter(*(given.get(key) for key in ("polarization", "scr", "snr")))
    layout, rows = select(cube, keep, stack)
    settings = [asdict(each) if each else {} for each in (plan.settings, plan.model.settings)]
    return {
        "model": plan.name,
        "source": None if plan.name in MODELS else _code_of(plan),
        "options": _changed(plan.options, plain_defaults(options_of(plan.model))),
        "settings": _changed(*settings),
        "precision": None if given.get("precision", "auto") == "auto" else plan.precision,
        "seed": plan.seed,
        "polarizations": layout.polarizations,
        "stack": stack,
        "draws": np.unique(np.unravel_index(rows, layout.shape)[0]),
    }


def _code_of(plan: Plan) -> list[dict[str, Any]]:
    """Hashes of the file that a user's model is taken from, and of the one that has its network."""
    named = (plan.origin or "").rpartition(":")[0]
    homes = named, getattr(plan.model.network, "__module__", "")
    files = [getattr(sys.modules.get(home), "__file__", None) or home for home in homes]
    return [file_entry(Path(file)) for file in files if Path(file).is_file()]


def _changed(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in values.items() if k not in defaults or v != defaults[k]}
