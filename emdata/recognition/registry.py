"""Finding a recognizer: bundled, installed as a plug-in, or the user's own."""

import importlib
import inspect
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from emdata.batching.inputs import INPUTS
from emdata.errors import EmdataError
from emdata.options import choice
from recognizers.model import Model
from recognizers.models import MODELS

GROUP = "emdata.models"

ModelLike = str | Model | Callable[..., nn.Module]
"""A name, "file.py:NAME", "package.module:NAME", a `Model`, or what makes a network."""


class Named(NamedTuple):
    """A model and its name. `origin` tells where it came from, if the name does not find it."""

    name: str
    model: Model
    origin: str | None = None


def model_names() -> list[str]:
    """The bundled models, and then the installed ones. No plug-in is imported."""
    return [*MODELS, *_plug_ins()]


def find(model: ModelLike) -> Named:
    """The model that a user asks for. This runs the user's file, if one is named."""
    if isinstance(model, str) and model.endswith(".py"):  # first, since C:\mine.py has a colon
        raise EmdataError(f"Name the model in that file too, as in --model {model}:MyNetwork.")
    if isinstance(model, str) and ":" in model:
        source, _, name = model.rpartition(":")
        return _own(name, _fetch(model, lambda: _attribute(source, name)), model)
    if isinstance(model, str):
        return registered(
            model if model in model_names() else choice("model", model, model_names())
        )
    for name, bundled in MODELS.items():
        if model is bundled:
            return Named(name, bundled)
    factory = model.network if isinstance(model, Model) else model
    name = getattr(getattr(factory, "func", factory), "__name__", type(factory).__name__)
    return _own(name, model, f"{name}, passed in Python")


def registered(name: str) -> Named:
    """The model of one of `model_names`."""
    if name in MODELS:
        return Named(name, MODELS[name])
    origin = f"the plug-in {name}"
    return Named(name, _as_model(_fetch(origin, _plug_ins()[name].load), origin))


def _plug_ins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in MODELS}


def _attribute(source: str, name: str) -> Any:
    if source.endswith(".py"):
        path = Path(source).expanduser()
        if not path.is_file():
            raise EmdataError(f"There is no file {path}. Give --model as FILE.py:NAME.")
        # Not an import, which would reuse a stale copy and leave __pycache__ behind.
        with _importing_from(path.parent):
            contents = runpy.run_path(str(path))
    else:
        with _importing_from(Path.cwd()):
            contents = vars(importlib.import_module(source))
    if name not in contents:
        raise EmdataError(f"{source} has no {name!r}. Name a Model or a network's class in it.")
    return contents[name]


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let imports find the user's modules in `folder`, after all that is installed."""
    sys.path.append(entry := str(folder.absolute()))
    try:
        yield
    finally:
        sys.path.remove(entry)


def _fetch(origin: str, load: Callable[[], Any]) -> Any:
    try:
        return load()
    except EmdataError:
        raise
    except Exception as error:
        raise EmdataError(f"Cannot load {origin}: {type(error).__name__}: {error}") from error


def _own(name: str, found: Any, origin: str) -> Named:
    name = re.sub(r"\W", "", name) or "model"
    return Named(f"own-{name}", _as_model(found, origin), origin)


def _as_model(found: Any, origin: str) -> Model:
    if not isinstance(found, Model):
        if isinstance(found, nn.Module) or not callable(found):
            raise EmdataError(
                f"{origin} is not a model. Give a Model, or the class or function that makes a "
                "network from (shapes, classes), not a network that is already made."
            )
        about = vars(found).get("__doc__") if inspect.isclass(found) else found.__doc__
        inputs = getattr(found, "inputs", ("hrrp",))
        found = Model((about or "").strip().partition("\n")[0], inputs, found)
    if isinstance(found.inputs, str) or not found.inputs or not set(found.inputs) <= set(INPUTS):
        raise EmdataError(
            f"The inputs of {origin} must be a tuple of one or more of {', '.join(INPUTS)}, not "
            f"{found.inputs!r}."
        )
    return found
