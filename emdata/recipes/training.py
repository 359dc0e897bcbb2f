"""A catalog's training step, which is done once for one version and one set of options."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import emdata
from emdata.batching.layout import Filter, select
from emdata.execution import torch_threads
from emdata.identity import sha256_of
from emdata.provenance import step_of
from emdata.recipes.signatures import keywords
from emdata.recognition import checkpoint
from emdata.recognition.training import checked_options
from emdata.store import Store
from emdata.store.files import write_json

_RESULT = "result.json"
_NO_BEARING = ("cube", "out", "overwrite", "memory")


def look_up(arguments: Mapping[str, Any], store: Store) -> tuple[Path, dict[str, Any] | None]:
    """The checkpoint's folder, and its scores if this training is done. Refuses bad options."""
    options = _with_defaults(arguments)
    checked_options(*(options[key] for key in ("model", "epochs", "batch_size", "seed")))
    keep = Filter(options["polarization"], options["scr"], options["snr"])
    select(options["cube"], keep, options["stack"])
    key = _key(options)
    folder = Path(options["out"] or store.path / "runs" / key[:16])
    scores = _scores(folder, key)
    if scores is None and options["out"]:
        checkpoint.check_destination(folder, options["overwrite"])
    return folder, scores


def train(arguments: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Train into `folder`, and leave the scores beside the checkpoint."""
    # A folder in the store is named after this training, so it can hold only a broken attempt.
    overwrite = arguments.get("overwrite", not arguments.get("out"))
    with torch_threads():
        run = emdata.train(**{**arguments, "out": folder, "overwrite": overwrite})
    scores = run.summary()
    write_json(folder / _RESULT, {"key": _key(_with_defaults(arguments)), "scores": scores})
    return scores


def _with_defaults(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {key: keyword.default for key, keyword in keywords("train").items()} | dict(arguments)


def _key(options: Mapping[str, Any]) -> str:
    bearing = {key: value for key, value in options.items() if key not in _NO_BEARING}
    return sha256_of([step_of(options["cube"]).id, bearing, emdata.__version__])


def _scores(folder: Path, key: str) -> dict[str, Any] | None:
    """The recorded scores, if the checkpoint that earned them is still there, and whole."""
    try:
        result = json.loads((folder / _RESULT).read_bytes())
        held, scores = checkpoint.load(folder), result["scores"]
        told = (result["key"], scores["dataset"], scores["model"], scores["training"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if told != (key, held.dataset, held.model, held.training):
        return None
    return {**scores, "path": str(folder)}
