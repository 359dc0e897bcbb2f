"""A trained recognizer, and its folder: JSON and safetensors, so loading one runs no code."""

import hashlib
import json
import os
import secrets
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import safetensors.numpy
import safetensors.torch
from torch import nn

import emdata
from emdata.batching.inputs import Preprocessing
from emdata.batching.scaling import Statistics
from emdata.errors import DamagedDataError, EmdataError
from emdata.recognition.exposure import Exposure
from emdata.recognition.radar import Radar
from recognizers.models import MODELS

FORMAT = 1
_RECORD, _WEIGHTS, _ARRAYS = "checkpoint.json", "model.safetensors", "data.safetensors"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A network, and all that is needed to apply it and to score it fairly.

    `dataset` is the id of the version that it was trained on, and `training` tells how.
    """

    model: str
    network: nn.Module
    shapes: Mapping[str, tuple[int, int]]
    classes: list[str]
    preprocessing: Preprocessing
    radar: Radar
    exposure: Exposure
    dataset: str
    training: Mapping[str, Any]


class _Record(pydantic.BaseModel):
    """The contents of checkpoint.json."""

    emdata_checkpoint: int
    emdata_version: str
    model: str
    dataset: str
    classes: list[str]
    inputs: dict[str, tuple[int, int]]
    polarizations: tuple[str, ...]
    stack: bool
    window: str | None
    cells: int | None
    align: str | None
    radar: dict[str, Any]
    split: dict[str, Any]
    training: dict[str, Any]
    sha256: dict[str, str]


def fresh_folder(model: str) -> Path:
    """A folder under ./runs that no other run takes."""
    return Path("runs", f"{model}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that `save` could not or should not write. Changes nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise EmdataError(f"{nearest} is not a folder that you can write to. Choose another --out.")
    if nearest != folder or not any(folder.iterdir()):
        return
    try:
        _read_fields(folder)
    except EmdataError:
        raise EmdataError(
            f"{folder} holds files, and no checkpoint. Give --out a new or an empty folder."
        ) from None
    if not overwrite:
        raise EmdataError(f"{folder} holds a checkpoint. Choose another --out, or add --overwrite.")


def save(checkpoint: Checkpoint, folder: Path, overwrite: bool = False) -> None:
    """Write aside, then publish. A reader finds a whole checkpoint or is told that it is not."""
    check_destination(folder, overwrite)
    files = _files(checkpoint)
    home = folder if folder.exists() else folder.parent
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=home) as scratch:
        aside = Path(scratch, "checkpoint")
        aside.mkdir()
        for name, content in files.items():
            with (aside / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if home != folder:
            aside.rename(folder)
            return
        # The folder itself stays: it may be the working directory, or hold the user's notes.
        for name in files:
            (aside / name).replace(folder / name)


def _files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """Each file's content. The record comes last, and holds the hashes of the others."""
    preprocessing, exposure = checkpoint.preprocessing, checkpoint.exposure
    arrays = {"looks": exposure.looks, "groups": exposure.groups, **vars(checkpoint.radar)}
    for name, statistics in preprocessing.statistics.items():
        arrays |= {f"{name}.mean": statistics.mean, f"{name}.deviation": statistics.deviation}
    weights = {key: t.cpu().contiguous() for key, t in checkpoint.network.state_dict().items()}
    files = {_WEIGHTS: safetensors.torch.save(weights), _ARRAYS: safetensors.numpy.save(arrays)}
    record = _Record(
        emdata_checkpoint=FORMAT,
        emdata_version=emdata.__version__,
        model=checkpoint.model,
        dataset=checkpoint.dataset,
        classes=checkpoint.classes,
        inputs=dict(checkpoint.shapes),
        polarizations=preprocessing.polarizations,
        stack=preprocessing.stack,
        window=preprocessing.window,
        cells=preprocessing.cells,
        align=preprocessing.align,
        radar=checkpoint.radar.summary(),
        split=dict(exposure.split),
        training=dict(checkpoint.training),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    return {**files, _RECORD: json.dumps(record.model_dump(), indent=2).encode() + b"\n"}


def load(folder: str | os.PathLike[str]) -> Checkpoint:
    """The checkpoint in `folder`, with its network on the CPU and ready to predict."""
    folder = Path(folder)
    record = _read_record(folder)
    arrays: dict[str, np.ndarray] = safetensors.numpy.load(_read_checked(folder, _ARRAYS, record))
    weights = safetensors.torch.load(_read_checked(folder, _WEIGHTS, record))
    try:
        network = MODELS[record.model].build(record.inputs, len(record.classes))
        network.load_state_dict(weights)
    except (KeyError, RuntimeError):
        raise _damaged(folder / _RECORD, "does not describe the weights beside it") from None
    statistics = {
        name: Statistics(arrays[f"{name}.mean"], arrays[f"{name}.deviation"])
        for name in record.inputs
        if f"{name}.mean" in arrays
    }
    return Checkpoint(
        model=record.model,
        network=network.eval(),
        shapes=record.inputs,
        classes=record.classes,
        preprocessing=Preprocessing(
            inputs=tuple(record.inputs),
            polarizations=record.polarizations,
            stack=record.stack,
            window=record.window,
            cells=record.cells,
            align=record.align,
            statistics=statistics,
        ),
        radar=Radar(arrays["frequency_hz"], arrays["range_m"]),
        exposure=Exposure(record.split, arrays["looks"], arrays["groups"]),
        dataset=record.dataset,
        training=record.training,
    )


def _read_fields(folder: Path) -> dict[str, Any]:
    path = folder / _RECORD
    if not path.is_file():
        raise EmdataError(
            f"{folder} is not a checkpoint: it has no {_RECORD}. Give the folder that "
            "`emdata train` reported."
        )
    try:
        fields = json.loads(path.read_bytes())
    except ValueError:
        raise _damaged(path, "is not JSON") from None
    if not isinstance(fields, dict) or "emdata_checkpoint" not in fields:
        raise EmdataError(f"{path} is not from emdata. Give the folder of an `emdata train` run.")
    return fields


def _read_record(folder: Path) -> _Record:
    fields = _read_fields(folder)
    if fields["emdata_checkpoint"] != FORMAT:
        raise EmdataError(
            f"{folder} has checkpoint format {fields['emdata_checkpoint']}, and this emdata reads "
            f"format {FORMAT}. Upgrade emdata."
        )
    try:
        record = _Record.model_validate(fields)
    except pydantic.ValidationError as error:
        raise _damaged(folder / _RECORD, f"has no valid `{error.errors()[0]['loc'][0]}`") from None
    if record.model not in MODELS:
        raise EmdataError(f"{folder} holds the unknown model {record.model!r}. Upgrade emdata.")
    return record


def _read_checked(folder: Path, name: str, record: _Record) -> bytes:
    path = folder / name
    if not path.is_file():
        raise _damaged(path, "is missing")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != record.sha256.get(name):
        raise _damaged(path, "is not the file that was saved")
    return content


def _damaged(path: Path, problem: str) -> DamagedDataError:
    return DamagedDataError(
        f"{path} {problem}. Restore the checkpoint from a copy, or train again."
    )
