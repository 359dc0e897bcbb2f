"""What a user can state about files: as flags, as keywords of `emdata.read`, or in emdata.toml."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from typing import Any

from emdata.cube import POLARIZATIONS
from emdata.errors import EmdataError
from emdata.options import choice, number
from emdata.units import frequency_unit, parse_frequency, parse_grid

LAYOUT_FILE = "emdata.toml"
SPELLINGS = ("H", "V", "HP", "VP", *POLARIZATIONS)


@dataclass(frozen=True)
class Options:
    """The values that `checked` returns. `emdata.read` says what each means."""

    ship: str | None = None
    label: Mapping[str, str] = field(default_factory=dict)
    pattern: str | None = None
    polarization: tuple[str, ...] = ()
    monostatic: bool = False
    frequency_unit: str | None = None
    center: float | None = None
    bandwidth: float | None = None
    theta: tuple[float, ...] = ()
    phi: tuple[float, ...] = ()
    angle_unit: str | None = None
    amplitude: float | None = None
    distance: float | None = None
    columns: tuple[str, ...] = ()
    variable: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    map: Mapping[str, str] = field(default_factory=dict)
    scale: str | None = None
    exclude: tuple[str, ...] = ()
    allow_gaps: bool = False


def checked(stated: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, as `Options` holds them."""
    for key in stated:
        if key not in _CHECKS:
            guess = get_close_matches(key, _CHECKS, 1)
            advice = f"Did you mean `{guess[0]}`?" if guess else f"Use {', '.join(_CHECKS)}."
            raise EmdataError(f"`{key}` is not an option. {advice}")
    return {
        key: _CHECKS[key](flag(key)[2:], value)
        for key, value in stated.items()
        if value is not None and not (isinstance(value, list | tuple | dict) and not value)
    }


def flag(key: str) -> str:
    """An option as the command line spells it."""
    return "--" + key.replace("_", "-")


def how_to_state(**examples: str | float | dict[str, str]) -> str:
    """The end of an error: flags, and the same as lines of a layout file."""
    flags, lines = [], []
    for key, value in examples.items():
        if isinstance(value, dict):
            flags += [f"{flag(key)} {_quoted(f'{name}={to}')}" for name, to in value.items()]
            pairs = (f"{_toml(name)} = {_toml(to)}" for name, to in value.items())
            lines.append(f"{key} = {{ {', '.join(pairs)} }}")
        else:
            flags.append(flag(key) if value is True else f"{flag(key)} {_quoted(str(value))}")
            lines.append(f"{key} = {_toml(value)}")
    told = f"For example, pass {' '.join(flags)}, or add to an {LAYOUT_FILE} beside the exports:"
    return "\n    ".join([told, *lines])


def _toml(value: str | float) -> str:
    return json.dumps(value, ensure_ascii=False)


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w.,:=+-]+", word) else f'"{word}"'


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise EmdataError(f"--{name} needs a name, not {value!r}.")
    return str(value).strip()


def _texts(name: str, value: Any) -> tuple[str, ...]:
    one = isinstance(value, str | Mapping) or not hasattr(value, "__iter__")
    return tuple(_text(name, each) for each in ([value] if one else value))


def _comma_list(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = re.split(r",(?![^(\[]*[)\]])", value)
    return _texts(name, value)


def _pairs(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        example = "{'tug 2': 'tug'}" if name == "label" else "{'phi': 'azimuth_deg'}"
        raise EmdataError(f"`{name}` is a table of names, such as {example}, not {value!r}.")
    return {_text(name, key): _text(name, to) for key, to in value.items()}


def _switch(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise EmdataError(f"`{name}` is true or false, not {value!r}.")
    return bool(value)


def _polarization(name: str, value: Any) -> tuple[str, ...]:
    stated = tuple(each.upper() for each in _comma_list(name, value))
    allowed = SPELLINGS if len(stated) == 1 else POLARIZATIONS
    if not set(stated) <= set(allowed) or len(set(stated)) < len(stated):
        raise EmdataError(
            f"--polarization takes V or H (incident), or channels such as VV, not {value!r}."
        )
    return stated


def _unit(name: str, value: Any) -> str:
    frequency_unit(_text(name, value))
    return str(value).strip()


def _frequency(name: str, value: Any) -> float:
    hertz = parse_frequency(value)
    if name == "center" and hertz < 1000:
        raise EmdataError(f"--center {value} is {hertz:g} Hz. Give its unit, as in 9.5GHz.")
    if 0 < hertz < 1000:
        raise EmdataError(f"--{name} {value} is {hertz:g} Hz. Give its unit, as in 150MHz.")
    return hertz


def _grid(name: str, value: Any) -> tuple[float, ...]:
    return tuple(number(name, angle, -720, 720) for angle in parse_grid(value).tolist())


def _number(name: str, value: Any, low: float, high: float) -> float:
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    return number(name, value, low, high)


def _amplitude(name: str, value: Any) -> float:
    if abs(volts := _number(name, value, -1e9, 1e9)) < 1e-9:
        raise EmdataError("--amplitude is the incident field in V/m, and cannot be zero.")
    return volts


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "ship": _text,
    "label": _pairs,
    "pattern": _text,
    "polarization": _polarization,
    "monostatic": _switch,
    "frequency_unit": _unit,
    "center": _frequency,
    "bandwidth": _frequency,
    "theta": _grid,
    "phi": _grid,
    "angle_unit": partial(choice, choices=("deg", "rad")),
    "amplitude": _amplitude,
    "distance": partial(_number, low=1e-6, high=1e9),
    "columns": _comma_list,
    "variable": _comma_list,
    "dims": _comma_list,
    "profiles": _comma_list,
    "map": _pairs,
    "scale": partial(choice, choices=("linear", "db", "amplitude", "power")),
    "exclude": _texts,
    "allow_gaps": _switch,
}
