"""From named values to the cube's units: amplitudes in metres, dBsm, degrees and profiles."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from emdata.cube import POLARIZATIONS
from emdata.formats.base import EXPORT_AGAIN
from emdata.formats.facts import Facts
from emdata.formats.parsing.columns import Column, cube_role
from emdata.units import RCS_FLOOR_DBSM

Data = tuple[Column, np.ndarray]
_VOLTS = {"mv": 1e-3, "uv": 1e-6}
_TURN_RAD = 6.2832


def signals(data: Sequence[Data], facts: Facts) -> tuple[str, dict[str, np.ndarray]]:
    """What the values give (`Sweep.variable`), and the array of each `Column.channel`."""
    channels: dict[str, dict[str, Data]] = defaultdict(dict)
    for column, values in data:
        part = "complex" if values.dtype.kind == "c" else column.part or "magnitude"
        other = channels[column.channel].setdefault(part, (column, values))[0]
        # Tables often give the same RCS in m² and in dBsm.
        if other is not column and not (part == "magnitude" and other.unit != column.unit):
            raise facts.lacking(
                f"{other.heading!r} and {column.heading!r} seem to hold the same. Name each one.",
                map={f"{name}.{column.part or 'dbsm'}": each.heading for name, each in
                     (("VV", other), ("HH", column))},
            )  # fmt: skip
    named = [name for name, parts in channels.items() if name and set(parts) == {"magnitude"}]
    if len(channels) == 2 and named and set(channels.get("", ())) == {"phase"}:
        channels[named[0]] |= channels.pop("")  # RCS_VV, Phase
    for total in ("total", ""):
        if len(channels) > 1 and set(channels.get(total, ())) == {"magnitude"}:
            del channels[total]
    phases = [parts["phase"][1] for parts in channels.values() if "phase" in parts]
    complete = all("magnitude" in parts for parts in channels.values())
    if complete and phases and not any(phase.any() for phase in phases):
        facts.assume("Tables whose phases are all zero have no phase: they give rcs, not profiles.")
        channels = {name: {"magnitude": parts["magnitude"]} for name, parts in channels.items()}
    with np.errstate(all="ignore"):
        found = {name: _signal(parts, facts) for name, parts in channels.items()}
    if len(kinds := {kind for kind, _ in found.values()}) > 1:
        raise facts.error(
            "some of its channels have a phase or both complex parts, and some do not. Export "
            "them alike, or leave some out by naming them _ in --columns."
        )
    return kinds.pop(), {name: values for name, (_, values) in found.items()}


def _signal(parts: Mapping[str, Data], facts: Facts) -> tuple[str, np.ndarray]:
    if "complex" in parts:
        column, values = parts["complex"]
        return "scattering", _linear(column, values, facts)
    if "re" in parts and "im" in parts:
        values = from_parts(_linear(*parts["re"], facts), _linear(*parts["im"], facts))
        column = parts.get("magnitude", parts["re"])[0]
        if parts["re"][0].quantity == "field" and column.quantity == "rcs":
            facts.assume("Beside an RCS column, a field gives only the phase.")
            values = _magnitude(*parts["magnitude"], facts) * np.exp(1j * np.angle(values))
        return "scattering", values
    if len(parts) > 1 and set(parts) != {"magnitude", "phase"}:
        half = parts.get("re") or parts["im"]
        raise facts.error(f"{half[0].heading!r} lacks its other complex part. Export both.")
    if "re" in parts or "im" in parts:
        ((part, (column, values)),) = parts.items()
        return part, _linear(column, values, facts) * (1 + 0j if part == "re" else 1j)
    if "phase" not in parts:
        return "rcs", decibels(_magnitude(*parts["magnitude"], facts))
    column, values = parts["phase"]
    phasor = np.exp(1j * np.radians(_phase_deg(column, values, facts)))
    if "magnitude" not in parts:
        return "phase", phasor * np.sign(_factor(column, facts))
    return "scattering", _magnitude(*parts["magnitude"], facts) * phasor


def from_parts(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    """Complex values, with no array in between."""
    values = np.multiply(imaginary, 1j, dtype=np.result_type(real, imaginary, 1j))
    values += real
    return values


def decibels(amplitude: np.ndarray) -> NDArray[np.float32]:
    """The RCS in dBsm of amplitudes in metres."""
    floor = 10 ** (RCS_FLOOR_DBSM / 20)
    return (20 * np.log10(np.maximum(np.abs(amplitude), floor))).astype(np.float32)


def _factor(column: Column, facts: Facts) -> float:
    if column.quantity != "field":
        return 1.0
    return facts.metres_per_volt() * _VOLTS.get(column.unit, 1)


def _linear(column: Column, values: np.ndarray, facts: Facts) -> np.ndarray:
    if column.quantity == "field":
        return values * _factor(column, facts)
    facts.assume(
        "Complex values are kept as they are: |s|² is the RCS in m² if they are calibrated, and "
        "time goes as exp(+jωt)."
    )
    return values


def _magnitude(column: Column, values: np.ndarray, facts: Facts) -> np.ndarray:
    """|s| from decibels, from an RCS in m², or from a linear amplitude."""
    negative = (values < 0).any()
    scale = {"db": "db", "dbsm": "db", "m2": "power", "": None}.get(column.unit, "amplitude")
    scale = scale or facts.stated("scale")
    linear = (
        "amplitude" if column.quantity != "rcs" and (column.part or column.quantity) else "power"
    )
    if scale is None and column.quantity == "rcs" and negative:
        facts.assume("An RCS without a unit is in dBsm, since it has negative values.")
        scale = "db"
    elif scale is None and linear == "amplitude" and column.part and not negative:
        facts.assume("Magnitudes without a unit are linear amplitudes. If not, pass --scale.")
        scale = linear
    elif scale is None:
        raise facts.lacking(
            f"it does not say whether {column.heading!r} is in dB or linear. The scale is db, "
            "power (an RCS in m²) or amplitude (its square root).",
            scale="db",
        )
    amplitude = _amplitude(values, linear if scale == "linear" else scale, column.heading, facts)
    return amplitude * _factor(column, facts)


def _amplitude(values: np.ndarray, scale: str, name: str, facts: Facts) -> np.ndarray:
    if scale == "db":
        amplitude = 10 ** (values / 20)
    elif (values < 0).any():
        raise facts.error(
            f"{name!r} holds {np.nanmin(values):g}, so it is no linear magnitude. If it is in dB, "
            "say so in its heading or with --scale db."
        )
    else:
        amplitude = np.sqrt(values) if scale == "power" else values
    if (amplitude > 1e18).any():
        raise facts.error(
            f"{name!r} holds {np.nanmax(values):g}, too much for its unit. {EXPORT_AGAIN}"
        )
    return amplitude


def profile_magnitudes(values: np.ndarray, name: str, facts: Facts) -> NDArray[np.float32]:
    """Linear magnitudes, from profiles that may be complex, powers or in dB."""
    if values.dtype.kind == "c":
        values, scale = np.abs(values), "amplitude"
    elif not (scale := facts.stated("scale")):
        if (values < 0).any():
            raise facts.lacking(
                "its profiles have negative values, so they may not be linear magnitudes. State "
                "their scale, db or linear.",
                scale="db",
            )
        facts.assume("Profiles are linear magnitudes. If they are in dB, pass --scale db.")
    if scale in ("linear", "amplitude") and 0 < (values < 0).mean() < 0.5:
        facts.assume("Linear profiles have some negative values. Their magnitudes are kept.")
        values = np.abs(values)
    if scale == "db":
        facts.assume("Profiles in dB become linear magnitudes, 10^(x/20).")
    with np.errstate(over="ignore"):
        return _amplitude(values, scale or "linear", name, facts).astype(np.float32, copy=False)


def _phase_deg(column: Column, values: np.ndarray, facts: Facts) -> np.ndarray:
    unit = column.unit
    if unit not in ("deg", "rad"):
        if not (np.abs(values) > _TURN_RAD).any():
            raise facts.lacking(
                f"it does not say whether {column.heading!r} is in degrees or radians.",
                map={f"{column.channel}.phase[rad]".lstrip("."): column.heading},
            )
        facts.assume("Phases without a unit are degrees, since they pass 2π.")
    return np.degrees(values) if unit == "rad" else values


def in_degrees(data: Sequence[Data], facts: Facts) -> dict[str, np.ndarray]:
    """Columns of angles as the cube's, by `cube_role`."""
    bare = [values[np.isfinite(values)] for column, values in data if not column.unit]
    unit = facts.stated("angle_unit") if bare else None
    if bare and unit is None:
        every = np.concatenate(bare)
        if 0.5 < np.abs(every).max(initial=0) <= _TURN_RAD and not _look_typed(every):
            raise facts.lacking(
                "its angles have no unit and stay within 2π, so they may be radians. State deg "
                "or rad.",
                angle_unit="rad",
            )
        facts.assume("Angles without a unit are degrees. If not, pass --angle-unit rad.")
    angles = {}
    for column, values in data:
        degrees = values.astype(np.float64, copy=False)
        if (column.unit or unit) == "rad":
            degrees = np.degrees(degrees).round(9)
        if (np.abs(degrees) > 720).any():
            raise facts.error(
                f"{column.heading!r} passes 720°, so it is no angle. Check the columns."
            )
        if column.role != cube_role(column.role):
            facts.assume("Azimuth is φ, from the bow towards port. Elevation is 90° − θ.")
        angles[cube_role(column.role) or ""] = (
            90 - degrees if "elevation" in (column.role or "") else degrees
        )
    return angles


def _look_typed(angles: np.ndarray) -> bool:
    """Whether all are multiples of 0.005, as chosen degrees are and radians are not."""
    return bool(np.abs(angles * 200 - np.rint(angles * 200)).max() < 1e-3)


def named_channels(
    found: Mapping[str, np.ndarray], facts: Facts, in_file: str | None = None
) -> dict[str, np.ndarray]:
    """`signals` under the cube's polarizations. `in_file` is one that the rows state."""
    names = set(found)
    if names <= {"V", "H"}:
        channels = facts.channels(in_file)
        named = {name: found[name[0]] for name in channels if name[0] in found}
    elif len(names) == 1:
        ((name, values),) = found.items()
        if name == "total":
            facts.assume("A total RCS, with no components, is stored as the one channel.")
        named = {facts.channel(name if name in POLARIZATIONS else in_file): values}
    elif names <= set(POLARIZATIONS):
        facts.assume("A channel's name, such as HV, gives the receiver and then the transmitter.")
        named = {name: values for name, values in found.items() if facts.keeps(name)}
    else:
        raise facts.lacking(
            "some of its values name their channel, and some do not. Name them all.",
            columns="frequency,theta,phi,VV.re,VV.im,HH.re,HH.im",
        )
    if not named:
        raise facts.error("it holds no channel that --polarization asks for. Leave the option out.")
    return named
