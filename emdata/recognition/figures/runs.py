"""The runs in a figure: what they are called, and which samples they are shown on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import xarray as xr

from emdata.batching.layout import Filter
from emdata.batching.samples import Samples
from emdata.errors import EmdataError
from emdata.recognition.applying import CheckpointLike, as_checkpoint, probabilities
from emdata.recognition.checkpoint import Checkpoint
from emdata.recognition.evaluation import scored_samples
from emdata.recognition.record import read_record, training_of
from emdata.recognition.registry import ModelLike, find
from emdata.store import Store
from emdata.wording import brief, count, some

LEVELS = ("scr", "snr")


@dataclass(frozen=True, eq=False)
class Run:
    """A checkpoint, with its folder or else its number, and any label that the user gave it."""

    checkpoint: Checkpoint
    place: str
    label: str

    @classmethod
    def of(
        cls, given: CheckpointLike, number: int, label: str, models: Sequence[ModelLike]
    ) -> Self:
        """That of a user's own model takes the one of `models` with its name, or the only one."""
        if not isinstance(given, str | os.PathLike):
            return cls(as_checkpoint(given), f"run {number}", label)
        record = read_record(given)
        training_of(Path(given), record)
        own = [model for model in models if len(models) == 1 or find(model).name == record.model]
        model = own[0] if own and record.origin is not None else None
        return cls(as_checkpoint(given, model), os.fspath(given), label)

    @property
    def options(self) -> Mapping[str, Any]:
        """The model's options and its settings, but for those that follow the data's size."""
        training = self.checkpoint.training
        given = {**(training.get("settings") or {}), **training.get("options", {})}
        return {key: value for key, value in given.items() if key not in ("epochs", "batch_size")}

    def levels(self, name: str) -> list[float]:
        """The SCRs or SNRs that it was trained at."""
        return list(self.checkpoint.training[f"{name}_db"])

    def traits(self) -> dict[str, str]:
        """What may tell it from another run, in words."""
        checkpoint = self.checkpoint
        preprocessing = checkpoint.preprocessing
        return {
            "polarizations": "/+"[preprocessing.stack].join(preprocessing.polarizations),
            "split": f"{checkpoint.exposure.kind} split",
            **{
                name: f"trained at {decibels(name, self.levels(name))}" if self.levels(name) else ""
                for name in LEVELS
            },
            "seed": f"seed {checkpoint.training['seed']}",
        }

    def lacks(self, what: str, remedy: str) -> EmdataError:
        """The refusal of a figure that needs more than this run has."""
        return EmdataError(f"{self.place} ({self.checkpoint.model}) has no {what}. {remedy}")


def labels_of(runs: Sequence[Run], along: str | None = None) -> list[str]:
    """Each run's model, and what sets it apart. Those that differ only `along` a level match."""
    traits = [run.traits() for run in runs]
    apart = [key for key in traits[0] if key != along and len({own[key] for own in traits}) > 1]
    labels = []
    for run, own in zip(runs, traits, strict=True):
        model, options = run.checkpoint.model, run.options
        peers = [other.options for other in runs if other.checkpoint.model == model]
        changed = [key for key in options if any(p.get(key) != options[key] for p in peers)]
        words = [model, *(f"{key}={brief(options[key])}" for key in changed)]
        labels.append(", ".join(filter(None, [*words, *(own[key] for key in apart)])))
    keys = [(label, along and own[along]) for label, own in zip(labels, traits, strict=True)]
    twins = {label for label, level in keys if keys.count((label, level)) > 1}
    folders = [Path(run.place).name for run in runs]
    if len(set(folders)) < len(runs):
        folders = [run.place for run in runs]
    return [
        run.label or (f"{label} ({folder})" if label in twins else label)
        for run, label, folder in zip(runs, labels, folders, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Request:
    """The runs, and the options of `figure`."""

    runs: Sequence[Run]
    cube: xr.Dataset | None
    store: Store
    part: str
    allow_seen: bool
    keep: Filter
    memory: float
    device: torch.device
    classes: Sequence[str]
    layers: Sequence[str]
    samples: int
    seed: int

    def scored(self, run: Run, every: str | None = None) -> Samples:
        """What `evaluate` would score, of the classes that were asked for.

        Its own version shows a run at the levels that it was trained at, but for `every` one.
        """
        checkpoint, cube = run.checkpoint, self.cube
        asked = {name: value for name, value in vars(self.keep).items() if value is not None}
        if cube is None:
            cube = self._own_data(run)
            levels = {name: run.levels(name) for name in LEVELS if name != every}
            asked = {"polarization": checkpoint.preprocessing.polarizations, **levels, **asked}
        if unknown := [name for name in self.classes if name not in checkpoint.classes]:
            raise run.lacks(f"class {unknown[0]!r}", f"It has {some(checkpoint.classes)}.")
        keep = Filter(**asked)
        samples, _ = scored_samples(checkpoint, cube, self.part, self.allow_seen, keep, self.memory)
        if self.classes:
            samples = samples.where(samples.labels(self.classes) >= 0)
            if not len(samples):
                raise EmdataError(f"No sample of {some(self.classes)} is scored. Change --class.")
        return samples

    def predicted(self, run: Run, samples: Samples) -> np.ndarray:
        """The number of each sample's likeliest class."""
        return probabilities(run.checkpoint, samples, self.device).argmax(axis=1)

    def _own_data(self, run: Run) -> xr.Dataset:
        version = run.checkpoint.dataset
        if version not in self.store:
            raise EmdataError(
                f"{run.place} was trained on version {version[:12]}, which is not in "
                f"{self.store.path}. Name its store with --store, or other data with --data."
            )
        return self.store.open(version)


class Shown:
    """Collects what a figure shows, for its caption."""

    def __init__(self) -> None:
        self._runs: list[Run] = []
        self._counts: list[int] = []
        self._seen = self._related = 0.0
        self._values: dict[str, set[Any]] = {name: set() for name in ("polarization", *LEVELS)}

    def add(self, run: Run, samples: Samples) -> dict[str, np.ndarray]:
        """Note a run's samples, and give their identities."""
        who = samples.layout.identities(samples.rows)
        seen, related = run.checkpoint.exposure.count(samples.layout, samples.rows)
        self._runs.append(run)
        self._counts.append(len(samples))
        self._seen = max(self._seen, seen / len(samples))
        self._related = max(self._related, related / len(samples))
        self._values["polarization"].update(who["polarization"])
        for name in LEVELS:
            self._values[name].update(np.unique(who[name][np.isfinite(who[name])]))
        return who

    def caption(self) -> str:
        """The kind of split, the samples and how many were seen, polarizations and levels."""
        fewest, several = min(self._counts), len(self._runs) > 1
        samples = count(max(self._counts), "sample") + " a run" * several
        if fewest < max(self._counts):
            samples = f"{fewest:,} to {samples}"
        shares = {"seen in training": self._seen, "kept together with seen ones": self._related}
        exposure = [
            f"{'up to ' * several}{share:.1%} from looks {how}"
            for how, share in shares.items()
            if share
        ]
        pieces = [
            splits_of(self._runs),
            ", ".join([samples, *(exposure or ["no look seen in training"])]),
            ", ".join(sorted(self._values["polarization"])),
            *(decibels(name, self._values[name]) for name in LEVELS if self._values[name]),
        ]
        return "; ".join(pieces) + "."


def splits_of(runs: Iterable[Run]) -> str:
    """As in "Aspect and random splits"."""
    kinds = sorted({run.checkpoint.exposure.kind for run in runs})
    return f"{' and '.join(kinds)} split{'s' * (len(kinds) > 1)}".capitalize()


def decibels(name: str, levels: Iterable[float]) -> str:
    """As in "SCR 10 dB" and "SNR 0 to 30 dB"."""
    texts = [f"{level:g}" for level in sorted(levels)]
    listed = f"{texts[0]} to {texts[-1]}" if len(texts) > 2 else " and ".join(texts)
    return f"{name.upper()} {listed} dB"
