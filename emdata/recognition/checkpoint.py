"""A trained recognizer, and its folder: JSON and safetensors, so loading one runs no code."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
from torch import nn

import emdata
from emdata.batching.inputs import Preprocessing
from emdata.batching.scaling import Statistics
from emdata.errors import EmdataError
from emdata.recognition.consistency import check_arrays, check_weights
from emdata.recognition.exposure import Exposure
from emdata.recognition.folders import check_destination as check_destination
from emdata.recognition.folders import put
from emdata.recognition.overrides import frozen
from emdata.recognition.radar import Radar
from emdata.recognition.record import FORMAT, RECORD, Record, damaged, read_record
from emdata.recognition.registry import ModelLike, Named, find, model_names, registered
from recognizers.models import MODELS
from recognizers.weights import copied, load_weights

_WEIGHTS, _ARRAYS = "model.safetensors", "data.safetensors"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A network, and all that is needed to apply it and to score it fairly.

    `dataset` is the id of the version that it was trained on, and `training` tells how.
    `origin` tells where a user's own model came from. The logits are divided by `temperature`,
    which is None if it could not be fitted. `test` holds the scores on the test part.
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
    origin: str | None = None
    temperature: float | None = None
    test: Mapping[str, Any] | None = None


def save(checkpoint: Checkpoint, folder: Path, overwrite: bool = False) -> None:
    """Write aside, then publish. A reader finds a whole checkpoint or is told that it is not."""
    check_destination(folder, overwrite)
    put(folder, _files(checkpoint))


def _files(checkpoint: Checkpoint) -> dict[str, bytes]:
    """Each file's content. The record comes last, and holds the hashes of the others."""
    preprocessing, exposure = checkpoint.preprocessing, checkpoint.exposure
    arrays = {"looks": exposure.looks, "groups": exposure.groups, **vars(checkpoint.radar)}
    for name, statistics in preprocessing.statistics.items():
        arrays |= {f"{name}.mean": statistics.mean, f"{name}.deviation": statistics.deviation}
    weights = copied(checkpoint.network.state_dict())
    files = {_WEIGHTS: safetensors.torch.save(weights), _ARRAYS: safetensors.numpy.save(arrays)}
    record = Record(
        emdata_checkpoint=FORMAT,
        emdata_version=emdata.__version__,
        model=checkpoint.model,
        origin=checkpoint.origin,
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
        temperature=checkpoint.temperature,
        test=None if checkpoint.test is None else dict(checkpoint.test),
        training=dict(checkpoint.training),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    return {**files, RECORD: json.dumps(record.model_dump(), indent=2).encode() + b"\n"}


def load(folder: str | os.PathLike[str], model: ModelLike | None = None) -> Checkpoint:
    """The checkpoint in `folder`, with its network on the CPU and ready to predict.

    One of a user's own model needs that `model` again, as `emdata.train` took it.
    """
    folder = Path(folder)
    record = read_record(folder)
    arrays = _read_checked(folder, _ARRAYS, record, safetensors.numpy.load)
    weights = _read_checked(folder, _WEIGHTS, record, safetensors.torch.load)
    named = _model_of(folder, record, model)
    check_arrays(folder, record, arrays)
    try:
        options = {name: frozen(x) for name, x in record.training.get("options", {}).items()}
        if named.name in MODELS:
            check_weights(named.model, record, options, weights)
        network = named.model.build(record.inputs, len(record.classes), **options)
        load_weights(network, weights)
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        if model is None:
            raise damaged(folder / RECORD, "does not describe the weights beside it") from None
        raise EmdataError(
            f"The weights in {folder} do not fit that model. Give it as it was in training. {error}"
        ) from None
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
        origin=record.origin,
        temperature=record.temperature,
        test=record.test,
    )


def _model_of(folder: Path, record: Record, given: ModelLike | None) -> Named:
    if given is not None:
        named = find(given)
        if record.origin is None and named.origin is None and named.name != record.model:
            raise EmdataError(
                f"{folder} holds {record.model}, not {named.name}. Leave out --model."
            )
        return named
    if record.origin is not None:
        raise EmdataError(
            f"{folder} holds a model of your own ({record.origin!r}), and a checkpoint never runs "
            "code by itself. If you trust that code, give it again with --model FILE.py:NAME, or "
            "with `model=` in Python."
        )
    if record.model not in model_names():
        raise EmdataError(
            f"{folder} holds the unknown model {record.model!r}. Upgrade emdata, or install the "
            "plug-in that has it."
        )
    return registered(record.model)


def _read_checked(
    folder: Path, name: str, record: Record, parse: Callable[[bytes], dict[str, Any]]
) -> dict[str, Any]:
    path = folder / name
    if not path.is_file():
        raise damaged(path, "is missing")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != record.sha256.get(name):
        raise damaged(path, "is not the file that was saved")
    try:
        return parse(content)
    except (safetensors.SafetensorError, KeyError):  # the second for an unknown type
        raise damaged(path, "is not a safetensors file") from None
