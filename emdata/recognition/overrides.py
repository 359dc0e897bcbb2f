"""`--option NAME=VALUE`: what a model lets a user set, and reading the values."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

import pydantic

from emdata.errors import EmdataError
from recognizers.model import Model

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_KINDS = _SCALARS | {type(None): "none"}


@dataclass(frozen=True)
class Option:
    """A keyword's type and default."""

    kind: Any
    default: Any

    def read(self, name: str, value: Any) -> Any:
        """`value`, or what its text spells, as this type."""
        value = frozen(value)
        spelled = _spelled(value) if isinstance(value, str) else value
        adapter = pydantic.TypeAdapter(self.kind, config={"arbitrary_types_allowed": True})
        whole = int(spelled) if isinstance(spelled, float) and spelled.is_integer() else spelled
        for candidate in (spelled, (spelled,), value, whole):
            with suppress(pydantic.ValidationError):
                if is_plain(checked := adapter.validate_python(candidate, strict=True)):
                    return checked
        raise EmdataError(f"The option {name} takes {_wording(self.kind)}, not {value!r}.")


def keywords_of(function: Callable[..., Any], skip: int = 0) -> dict[str, Option]:
    """The named parameters after the first `skip`. An untyped one has its default's type."""
    try:
        hints = get_type_hints(function.__init__ if inspect.isclass(function) else function)
    except (NameError, TypeError):
        hints = {}
    found = {}
    for name, parameter in list(inspect.signature(function).parameters.items())[skip:]:
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            guess = type(parameter.default) if type(parameter.default) in _SCALARS else Any
            found[name] = Option(hints.get(name, guess), parameter.default)
    return found


def options_of(model: Model) -> dict[str, Option]:
    """The options of a model's network, with the model's values as their defaults."""
    found = keywords_of(model.network, skip=2)
    found.pop("seed", None)  # `Model.build` takes that itself
    for name, value in model.options.items():
        found[name] = Option(found[name].kind if name in found else Any, value)
    return found


def frozen(value: Any) -> Any:
    """`value`, with tuples for the lists of JSON, TOML and NumPy."""
    value = value.tolist() if type(value).__module__ == "numpy" else value
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def is_plain(value: Any) -> bool:
    """Whether JSON can hold `value`, and `frozen` bring it back."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return math.isfinite(value) if type(value) is float else type(value) in _KINDS


def plain_defaults(options: Mapping[str, Option]) -> dict[str, Any]:
    """The defaults that a checkpoint can record."""
    return {name: option.default for name, option in options.items() if is_plain(option.default)}


def _spelled(text: str) -> Any:
    text = text.strip()
    if "," in text or text.startswith(("(", "[")) or not text:
        return tuple(_spelled(part) for part in text.strip("()[]").split(",") if part.strip())
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)


def _wording(kind: Any) -> str:
    if kind in _KINDS:
        return _KINDS[kind]
    if isinstance(kind, str | int):  # a member of a Literal
        return str(kind)
    members = " or ".join(dict.fromkeys(_wording(arg) for arg in get_args(kind) if arg is not ...))
    if getattr(kind, "__origin__", None) is tuple:
        return f"a list such as 1,2 (each {members})"
    return members or "numbers, text, true or false"
