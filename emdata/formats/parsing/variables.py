"""Sweeps from named arrays, whichever container holds them.

`--variable` picks the values, `--dims` names their axes, and coordinates come from `--map`, from
variables with known names, or from the options.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emdata.formats.base import AUGMENTED, Sweep
from emdata.formats.facts import Facts
from emdata.formats.parsing.columns import (
    ANGLES,
    SKIP,
    TEXTS,
    VALUE,
    Column,
    cube_role,
    find_name,
    mapped,
    parse_heading,
    stated_column,
)
from emdata.formats.parsing.rows import radar_directions, sweeps_from_looks
from emdata.formats.parsing.signals import in_degrees, profile_magnitudes, signals
from emdata.wording import some

_AXES = ("frequency", "range")
_DIMS = ("ship", "polarization", "angle", "theta", "phi", *_AXES)
_CUBE_DIMS = {"scattering": "frequency", "rcs": "frequency", "hrrp": "range"}


@dataclass(frozen=True)
class Variable:
    """An array that is loaded only if it is used. `kind` is NumPy's, with U for any text."""

    shape: tuple[int, ...]
    kind: str
    load: Callable[[], np.ndarray]
    unit: str = ""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Variables = Mapping[str, Variable]


def in_memory(array: np.ndarray) -> Variable:
    return Variable(array.shape, array.dtype.kind.replace("S", "U"), lambda: array)


@np.errstate(invalid="ignore")  # a signalling NaN is a missing value like any other
def sweeps_from_variables(
    facts: Facts,
    variables: Variables,
    what: str,
    known: Mapping[str, str] | None = None,
    usual_dims: Sequence[str] = (),
) -> list[Sweep]:
    """`what` names the container. `known` is a layout's own --map, with its values under VALUE."""
    chosen = _chosen(facts, variables, what, (known or {}).get(VALUE))
    first = chosen[0].heading
    coordinates = _coordinates(facts, variables, [each.heading for each in chosen], known or {})
    if usual_dims and not facts.options.dims:
        dims = list(usual_dims)
    else:
        dims = _dims(facts, variables, first, coordinates)
    shape = _fitted(variables[first].shape, dims, first, facts)
    sizes = dict(zip(dims, shape, strict=True))
    axis_name = "range" if "range" in dims else "frequency"
    looks = {dim: size for dim, size in sizes.items() if dim != axis_name}
    length = sizes.get(axis_name, 1)

    data = []
    for column in chosen:
        if variables[column.heading].shape != variables[first].shape:
            raise facts.error(f"{first} and {column.heading} differ in shape. Ingest them apart.")
        values = _numbers(variables, column.heading, facts).reshape(shape)
        if axis_name in dims:
            values = np.moveaxis(values, dims.index(axis_name), -1)
        data.append((column, values.reshape(-1, length)))
    per_look = _per_look(facts, variables, coordinates, looks)
    axis = _axis(facts, variables, coordinates.get(axis_name), axis_name, length)
    if axis_name == "range":
        found = {c.channel: profile_magnitudes(values, c.heading, facts) for c, values in data}
        return sweeps_from_looks(facts, "hrrp", axis, found, per_look)
    variable, found = signals(data, facts)
    return sweeps_from_looks(facts, variable, axis, found, per_look)


def _column(name: str, variables: Variables) -> Column:
    """What a variable's own name and unit say."""
    leaf, unit = re.split(r"[./]", name)[-1], variables[name].unit
    column = parse_heading(leaf)
    if (
        unit
        and not column.unit
        and (fuller := parse_heading(f"{leaf}[{unit}]")).role == column.role
    ):
        column = fuller
    return replace(column, heading=name)


def _chosen(facts: Facts, variables: Variables, what: str, usual: str | None) -> list[Column]:
    """The variables that hold the values."""
    names = list(variables)
    stated = facts.stated("variable") or facts.stated("profiles") or ([usual] if usual else [])
    if not stated:
        cubes = [name for name in _CUBE_DIMS if name in variables]
        stated = cubes[:1] or [
            n for n, each in variables.items() if each.kind == "c" and each.size > 1
        ]
        channels = {_column(name, variables).channel for name in stated}
        if len(stated) != 1 and (not stated or "" in channels or len(channels) < len(stated)):
            arrays = [name for name in names if variables[name].kind in "iufc"]
            largest = max(arrays or ["NAME"], key=lambda n: variables[n].size if arrays else 0)
            shown = some([f"{name} {variables[name].shape}" for name in names])
            raise facts.lacking(
                f"this is {what} with the variables {shown}. Nothing says which holds the echoes, "
                "or what its axes are.",
                variable=largest,
                dims="frequency,angle",
            )
    columns = []
    for each in stated:
        meaning, _, wanted = each.rpartition("=")
        name = names[find_name(wanted, names, "variable", facts)]
        column = stated_column(meaning, "", facts) if meaning else _column(name, variables)
        if column.role != VALUE:
            column = Column(name, VALUE)
        elif not meaning and column.quantity == "field" and not column.unit:
            column = replace(column, quantity="")  # E is a usual name for any complex array
        columns.append(replace(column, heading=name))
    if len({(c.channel, c.part) for c in columns}) < len(columns):
        example = f"VV={columns[0].heading},HH={columns[-1].heading}"
        raise facts.lacking("each variable needs its own channel or part.", variable=example)
    return columns


def _coordinates(
    facts: Facts, variables: Variables, values: Sequence[str], known: Mapping[str, str]
) -> dict[str, Column]:
    """By `cube_role`: what --map names, else what a known name gives and no option overrides."""
    names, home = list(variables), values[0].rpartition(".")[0]
    beside = [n for n in names if n not in values and n.rpartition(".")[0] in (home, "")]
    own = [_column(name, variables) for name in sorted(beside, key=len)]
    if known:
        own = [stated_column(key, name, facts) for key, name in known.items() if key != VALUE]
    elif th := [name for name in beside if name.rpartition(".")[2].lower() == "th"]:
        # Beside th, phi is the elevation as often as the azimuth.
        own = [column for column in own if column.role != "phi"]
        if not (facts.options.phi or {"phi", "azimuth"} & set(facts.options.map)):
            raise facts.lacking(
                f"{th[0]} may be θ from the z axis or, as in AFRL's files, the azimuth. Say which "
                "variables are theta and phi, or azimuth and elevation.",
                map={"theta": th[0], "phi": th[0][:-2] + "phi"},
            )
    options = facts.options
    overridden = {"theta": options.theta, "phi": options.phi, "frequency": options.bandwidth}
    stated = {cube_role(c.role) or "": c for c in mapped(names, "variable", facts).values()}
    found: dict[str, Column] = {}
    for column in own:
        role = cube_role(column.role) or VALUE
        if role in (VALUE, SKIP, *stated):
            continue
        if overridden.get(role):
            facts.assume(f"The options give {role}, so the variable {column.heading} is not used.")
            continue
        if found.setdefault(role, column) is not column:
            raise facts.lacking(
                f"both {found[role].heading} and {column.heading} may give {role}. Choose one.",
                map={column.role or "": column.heading},
            )
    if not ({"phi", "incident_phi"} & {*found, *stated} or options.phi):
        for name in beside:
            if name.rpartition(".")[2].lower() in ("angle", "angles"):
                found["phi"] = Column(name, "azimuth")
    if found and not known:
        told = (f"{column.role} from {column.heading}" for column in found.values())
        facts.assume(f"Variables are taken by their names: {', '.join(told)}.")
    for role, column in stated.items():
        if role != VALUE and not column.unit and (unit := variables[column.heading].unit):
            stated[role] = replace(column, unit=parse_heading(f"{column.role}[{unit}]").unit)
    return found | stated


def _dims(
    facts: Facts, variables: Variables, name: str, coordinates: Mapping[str, Column]
) -> list[str]:
    """The names of a variable's axes: stated, or the only ones that fit its coordinates."""
    shape = variables[name].shape
    if stated := facts.stated("dims"):
        dims = [cube_role(parse_heading(each).role) or each.lower() for each in stated]
        if not set(dims) <= set(_DIMS) or len(set(dims)) < len(dims) or set(_AXES) <= set(dims):
            raise facts.error(f"--dims takes each of {', '.join(_DIMS)} once, not {some(stated)}.")
        for each, dim in zip(stated, dims, strict=True):
            if parse_heading(each).role == "elevation" and dim not in coordinates:
                raise facts.error("--theta is 90° − elevation. Name that axis theta in --dims.")
        return dims
    if name in _CUBE_DIMS and len(shape) == 5 and {"scr", "snr", "copy"} <= set(variables):
        raise facts.error(AUGMENTED)
    if name in _CUBE_DIMS and len(shape) == 4 and {"ship", "polarization"} <= set(coordinates):
        return ["ship", "polarization", "angle", _CUBE_DIMS[name]]
    long = [size for size in shape if size > 1]
    if facts.options.profiles and len(long) <= 2:
        return ["angle", "range"][2 - max(len(long), 1) :]
    lengths = {role: variables[column.heading].size for role, column in coordinates.items()}
    lengths |= {n: len(grid) for n in ("theta", "phi") if (grid := getattr(facts.options, n))}
    if lengths.get("theta") == lengths.get("phi") or "theta" not in lengths:
        lengths = {"angle" if role == "phi" else role: n for role, n in lengths.items()}
        lengths.pop("theta", None)
    fits = [[dim for dim in _DIMS if lengths.get(dim) == size] for size in long]
    if all(len(fit) == 1 for fit in fits) and len(set(long)) == len(long):
        return [fit[0] for fit in fits]
    raise facts.lacking(
        f"{name} has the shape {shape}, and nothing says what its axes are. Name them in order, "
        f"from {', '.join(_DIMS)}.",
        variable=name,
        dims=",".join(["frequency", "angle", "polarization", "ship"][: len(long)]),
    )


def _fitted(
    shape: tuple[int, ...], dims: Sequence[str], name: str, facts: Facts
) -> tuple[int, ...]:
    """`shape` with an entry for each of `dims`. Axes of length one need no name."""
    long = tuple(size for size in shape if size != 1)
    for fitted in (shape, long, (1,) * (not long)):
        if len(fitted) == len(dims) and 0 not in shape and (fitted or not long):
            return fitted
    raise facts.error(
        f"{name} has the shape {shape}, but --dims names {len(dims)} axes. Name each."
    )


def _numbers(variables: Variables, name: str, facts: Facts) -> np.ndarray:
    array = variables[name].load()
    if array.dtype.kind not in "iufc":
        raise facts.error(f"{name} holds no numbers. Name another variable.")
    return array.astype(np.float64) if array.dtype.kind in "iu" or array.itemsize < 4 else array


def _axis(
    facts: Facts, variables: Variables, column: Column | None, name: str, length: int
) -> np.ndarray | None:
    if column is None:
        return facts.frequencies(length) if name == "frequency" else None
    values = _real(variables, column.heading, facts).ravel()
    if values.size != length:
        raise facts.error(
            f"{column.heading} has {values.size:,} values, but the {name} axis has {length:,}. "
            "Check the order of --dims."
        )
    return facts.hertz(values, column.unit) if name == "frequency" else values


def _real(variables: Variables, name: str, facts: Facts) -> np.ndarray:
    values = _numbers(variables, name, facts)
    if values.dtype.kind == "c":
        raise facts.error(f"{name} is complex, so it is no coordinate. Name another with --map.")
    return values


def _per_look(
    facts: Facts, variables: Variables, coordinates: Mapping[str, Column], sizes: Mapping[str, int]
) -> dict[str, np.ndarray]:
    """Angles and names, one for each look of an array whose other axes have `sizes`."""
    angles = [column for column in coordinates.values() if column.role in ANGLES]
    found = in_degrees([(c, _real(variables, c.heading, facts)) for c in angles], facts)
    for role in ("theta", "phi"):
        if role not in found and f"incident_{role}" in found:
            found[role] = found[f"incident_{role}"]
        if role not in found:
            found[role] = facts.angle(role, sizes.get(role) or sizes.get("angle", 1))
            if role in sizes and np.isnan(found[role]).any():
                raise facts.lacking(
                    f"it does not hold the {role} of that axis.", **{role: "0:90:1"}
                )
            found[role] = found[role][:1] if len(set(found[role].tolist())) == 1 else found[role]
    for role in TEXTS:
        if role in coordinates:
            found[role] = _names(variables[coordinates[role].heading].load())
    if sizes.get("polarization", 1) > 1 and "polarization" not in found:
        found["polarization"] = np.array(facts.stated("polarization"), object)
        facts.used["channel_order"] = facts.options.polarization
        if found["polarization"].size != sizes["polarization"]:
            example = ",".join(["HH", "VV", "HV", "VH"][: sizes["polarization"]])
            raise facts.lacking("it does not name its channels, in order.", polarization=example)
    if sizes.get("ship", 1) > 1 and "ship" not in found:
        found["ship"] = np.array([f"ship{n + 1}" for n in range(sizes["ship"])], object)
        facts.assume("Ships along an array's axis are numbered. --map ship=VARIABLE names them.")
    looks = {
        role: _spread(values, role.removeprefix("incident_"), sizes, facts)
        for role, values in found.items()
    }
    if not radar_directions(looks, looks["phi"].size, facts, None)[2].all():
        raise facts.error("some of its looks are bistatic. Save the backscatter alone.")
    return looks


def _names(array: np.ndarray) -> np.ndarray:
    """Text as it is, and class numbers as text."""
    kind = array.dtype.kind
    names = [
        each.decode(errors="replace")
        if isinstance(each, bytes)
        else f"{each:.15g}"
        if kind == "f"
        else str(each)
        for each in array.ravel().tolist()
    ]
    return np.array([name.strip() for name in names], object).reshape(array.shape)


def _spread(values: np.ndarray, role: str, sizes: Mapping[str, int], facts: Facts) -> np.ndarray:
    """A coordinate along the axes that it belongs to, repeated along the others."""
    if values.size == 1:
        return values.repeat(math.prod(sizes.values()))
    homes: list[tuple[str, ...]] = [(role,), ("ship",)] if role in ("ship", "label") else [(role,)]
    homes += [("angle",), ("ship", "angle"), ("theta", "phi"), ("phi", "theta")]
    long = tuple(size for size in values.shape if size != 1)
    order = list(sizes)
    for home in homes:
        in_order = sorted(home, key=order.index) if set(home) <= set(order) else None
        if in_order == list(home) and tuple(sizes[dim] for dim in home if sizes[dim] != 1) == long:
            shaped = values.reshape([size if dim in home else 1 for dim, size in sizes.items()])
            return np.broadcast_to(shaped, tuple(sizes.values())).ravel()
    told = ", ".join(f"{size:,} along {dim}" for dim, size in sizes.items()) or "one look"
    raise facts.error(
        f"its {role} has the shape {values.shape}, but the values have {told}. Check the order of "
        "--dims."
    )
