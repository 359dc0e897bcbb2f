"""What a step's table may hold, read from the signature of the function that does the step."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import xarray as xr

import emdata

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True)
class Keyword:
    """One parameter. `kinds` are the members of its type, if that is a union."""

    kinds: tuple[Any, ...]
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def takes_version(self) -> bool:
        return xr.Dataset in self.kinds

    @property
    def takes_versions(self) -> bool:
        return any(get_args(kind) == (xr.Dataset,) for kind in self.kinds)

    @property
    def takes_path(self) -> bool:
        return any(get_origin(kind) is os.PathLike for kind in self.kinds)

    def accepts(self, value: Any) -> bool:
        """Whether a TOML value is of the right type. The function checks the rest."""
        return any(_fits(value, kind) for kind in self.kinds)

    def wording(self) -> str:
        """What it accepts, as in "a number or a list"."""
        return " or ".join(dict.fromkeys(filter(None, map(_wording, self.kinds))))


def function(step: str) -> Callable[..., Any]:
    """The public function that does a step."""
    return getattr(emdata, "read" if step == "ingest" else step)


@cache
def keywords(step: str) -> dict[str, Keyword]:
    """The parameters of `function(step)`, in order."""
    hints = get_type_hints(function(step))
    return {
        name: Keyword(_members(hints.get(name, Any)), parameter.default)
        for name, parameter in inspect.signature(function(step)).parameters.items()
    }


def _members(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def _container(kind: Any) -> type[dict] | type[list] | None:
    origin = get_origin(kind)
    if not (isinstance(origin, type) and issubclass(origin, Iterable)):
        return None
    return dict if issubclass(origin, Mapping) else list


def _item_kinds(container: Any) -> tuple[Any, ...]:
    return _members(get_args(container)[-1 if _container(container) is dict else 0])


def _fits(value: Any, kind: Any) -> bool:
    if (kind, type(value)) == (int, float):
        return value.is_integer()  # as 1e3 is
    if kind in _WORDS:
        return type(value) is kind or (kind, type(value)) == (float, int)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if kind is Any or kind.__module__.startswith("numpy"):  # ArrayLike
        return True
    if not isinstance(value, _container(kind) or ()):
        return False
    items = value.values() if isinstance(value, dict) else value
    members = _item_kinds(kind)
    return all(any(_fits(item, member) for member in members) for item in items)


def _wording(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(f'"{value}"' for value in get_args(kind))
    if _container(kind) is None:
        return _WORDS.get(kind, "")
    each = " or ".join(filter(None, map(_wording, _item_kinds(kind))))
    return ("a table" if _container(kind) is dict else "a list") + f" (each {each})" * bool(each)
