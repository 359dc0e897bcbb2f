"""Sweeps from a long table, with one sample a row, and from a block with one look a row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emdata.formats.base import EXPORT_AGAIN, File, Sweep, all_finite, stacked, sweep_from_rows
from emdata.formats.facts import Facts, same_direction
from emdata.formats.names import polarization_in
from emdata.formats.parsing.columns import ANGLES, TEXTS, VALUE, Column, cube_role
from emdata.formats.parsing.signals import Data, in_degrees, named_channels, signals
from emdata.looks import angle_keys
from emdata.wording import some


def by_role(data: Sequence[Data], facts: Facts) -> dict[str, Data]:
    """The coordinates among `data`, by `cube_role`."""
    found: dict[str, Data] = {}
    for column, values in data:
        role = cube_role(column.role)
        if role in (None, VALUE):
            continue
        other = found.setdefault(role or "", (column, values))[0]
        if other is not column:
            raise facts.lacking(
                f"both {other.heading!r} and {column.heading!r} give {role}. Choose one.",
                map={column.role or "": column.heading},
            )
    return found


def sweeps_from_columns(
    file: File, facts: Facts, data: Sequence[Data], observed: str | None = None
) -> list[Sweep]:
    """Sweeps from columns of equal length. Those with no role must not tell rows apart.

    `observed` says what the table may be, if its θ and φ need not be the radar's.
    """
    coordinates, count = by_role(data, facts), len(data[0][1])
    angles = in_degrees([each for each in coordinates.values() if each[0].role in ANGLES], facts)
    if "frequency" in coordinates:
        column, values = coordinates["frequency"]
        frequency = facts.hertz(values, column.unit)
    else:
        still = all(np.ptp(values) == 0 for values in angles.values())
        one = len(facts.options.theta) <= 1 and len(facts.options.phi) <= 1
        swept = facts.options.bandwidth and still and one
        frequency = np.broadcast_to(facts.frequencies(count if swept else 1), count)
    theta, phi, kept = radar_directions(angles, count, facts, observed)
    variable, found = signals([each for each in data if each[0].role == VALUE], facts)
    if not frequency.all() and frequency.any():
        facts.assume("Samples at 0 Hz are dropped.")
        kept = kept & (frequency != 0)
    texts = {role: coordinates[role][1] for role in TEXTS if role in coordinates}
    unknown = [column for column, _ in data if column.role is None]
    if unknown:
        facts.assume(f"Not used: {some([column.heading for column in unknown])}.")

    sweeps = []
    for names, rows in _groups(texts, kept, facts):
        columns = named_channels(found, facts, names.get("polarization"))
        columns = {name: values[rows] for name, values in columns.items()}
        where = frequency[rows], theta[rows], phi[rows]
        sweep = sweep_from_rows(file, *where, columns, variable=variable)
        _check_repeats(sweep, unknown, "frequency" in coordinates, facts)
        sweeps.append(_named(sweep, names))
    return sweeps


def radar_directions(
    angles: Mapping[str, np.ndarray], count: int, facts: Facts, observed: str | None
) -> tuple[np.ndarray, np.ndarray, NDArray[np.bool_]]:
    """θ and φ of the radar, and the rows that are monostatic."""
    incident = {name: angles.get(f"incident_{name}") for name in ("theta", "phi")}
    theta, phi = (
        angles[name] if name in angles else facts.angle(name, count) if given is None else given
        for name, given in incident.items()
    )
    if all(given is None for given in incident.values()):
        if observed:
            return theta, phi, facts.backscatter(theta, phi, observed)
        return theta, phi, np.ones(count, bool)
    own = np.nan_to_num([theta, phi])
    source = [own[row] if given is None else given for row, given in enumerate(incident.values())]
    back = same_direction(*own, *source)
    if back.all():
        return theta, phi, back
    if back.any() and (rows := facts.incident_rows(theta, phi)) is not None and rows[back].any():
        return theta, phi, back & rows
    problem = (
        f"{np.sum(~back):,} of its {count:,} rows observe from another direction than the wave "
        "comes from, so it is bistatic. Export the monostatic RCS"
    )
    if not back.any():
        raise facts.error(f"{problem}.")
    raise facts.lacking(
        f"{problem}, or state a direction whose backscatter to keep.",
        theta=f"{theta[back][0]:g}",
        phi=f"{phi[back][0]:g}",
    )


def _check_repeats(sweep: Sweep, unknown: Sequence[Column], swept: bool, facts: Facts) -> None:
    """Repeats are further looks only if nothing that went unread could explain them."""
    if sweep.theta.size == 1:
        return
    unplaced = np.isnan(sweep.theta + sweep.phi).any()
    if not (unknown or unplaced):
        return
    # φ = 0° and 360° are spelled differently, and are no sign of a missing coordinate.
    spelled = np.nan_to_num(sweep.theta + 1j * sweep.phi, nan=1e3) if not unplaced else None
    keys = angle_keys(sweep.theta, sweep.phi) if spelled is None else spelled
    if unplaced and not np.isnan(sweep.phi).all():
        keys = sweep.phi
    elif unplaced and not np.isnan(sweep.theta).all():
        keys = sweep.theta
    if np.unique(keys).size == keys.size:
        return
    problem = "its rows repeat the same frequency and angles"
    if unknown:
        raise facts.lacking(
            f"{problem}, and these columns are not understood: "
            f"{some([column.heading for column in unknown])}. Say which is a frequency, theta, "
            "phi, azimuth, elevation, polarization or ship, or is to skip.",
            map={"phi": unknown[0].heading},
        )
    if not swept:
        raise facts.lacking(
            f"{problem}. If they are a sweep, state its band; if they are looks, their angles.",
            center="9.5GHz",
            bandwidth="200MHz",
        )


def sweeps_from_looks(
    facts: Facts,
    variable: str,
    axis: np.ndarray | None,
    found: Mapping[str, np.ndarray],
    looks: Mapping[str, np.ndarray],
) -> list[Sweep]:
    """Sweeps from arrays of shape (look, axis), by `Column.channel`.

    `looks` has theta and phi in degrees and any of `TEXTS`, one for each look. Profiles without
    an `axis` are numbered by cell.
    """
    length = next(iter(found.values())).shape[1]
    values = np.arange(length, dtype=np.float64) if axis is None else axis.astype(np.float64)
    order = slice(None) if _rising(values) else np.argsort(values)
    values = values[order]
    if not (np.isfinite(values).all() and _rising(values)):
        raise facts.error(f"its frequencies or ranges repeat, or are not finite. {EXPORT_AGAIN}")
    if variable != "hrrp" and values[0] <= 0:
        raise facts.error(
            f"holds the frequency {values[0]:g} Hz. If that is an offset from the carrier, state "
            "--center and --bandwidth."
        )
    present = _present(list(found.values()))
    texts = {role: looks[role] for role in TEXTS if role in looks}
    sweeps = []
    for names, rows in _groups(texts, present, facts):
        stated = names.get("polarization")
        if variable == "hrrp" and set(found) == {""}:
            channels = {facts.channel(stated, placeholder="HH"): found[""]}
        else:
            channels = named_channels(found, facts, stated)
        theta, phi = looks["theta"][rows], looks["phi"][rows]
        kind = np.float32 if variable in ("rcs", "hrrp") else np.complex64
        with np.errstate(over="ignore"):
            block = stacked([each[rows][:, order].T for each in channels.values()], kind)
        if not all_finite(block) and np.isinf(block).any():
            raise facts.error(
                f"holds infinite values. Mark what is missing with NaN. {EXPORT_AGAIN}"
            )
        sweep = Sweep(variable, values, tuple(channels), theta, phi, block, in_cells=axis is None)
        sweeps.append(_named(sweep, names))
    return sweeps


def _rising(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _present(channels: Sequence[np.ndarray]) -> NDArray[np.bool_]:
    """The looks that have a value. The first one settles it for nearly all."""
    present = ~np.isnan(channels[0][:, 0])
    if not present.all():
        for each in channels:
            present |= ~np.isnan(each).all(axis=1)
    return present


def _named(sweep: Sweep, names: Mapping[str, str]) -> Sweep:
    if "ship" not in names and "label" not in names:
        return sweep
    return replace(sweep, model=names.get("ship") or names["label"], label=names.get("label"))


def _groups(
    texts: Mapping[str, np.ndarray], kept: NDArray[np.bool_], facts: Facts
) -> Iterator[tuple[dict[str, str], NDArray[np.intp] | slice]]:
    """The kept rows of each ship, class and polarization that `texts` name."""
    if not kept.any():
        raise facts.error(f"has no values. {EXPORT_AGAIN}")
    if not texts:
        yield {}, slice(None) if kept.all() else np.flatnonzero(kept)
        return
    rows, wanted = np.flatnonzero(kept), False
    codes: dict[tuple[str, ...], int] = {}
    keys = zip(*(each[rows].tolist() for each in texts.values()), strict=True)
    group = np.fromiter((codes.setdefault(key, len(codes)) for key in keys), np.intp, rows.size)
    members = np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    for at, role in enumerate(texts):
        if role != "polarization":
            _check_spellings({key[at] for key in codes}, facts)
    for key, own in zip(codes, members, strict=True):
        names = dict(zip(texts, key, strict=True))
        if "polarization" in names:
            spelling = polarization_in(names["polarization"])
            if spelling is None:
                raise facts.error(
                    f"{names['polarization']!r} is no polarization. Use HH, HV, VH or VV."
                )
            names["polarization"] = spelling
            if not facts.keeps(spelling.removesuffix("P").rjust(2, spelling[0])):
                continue
        wanted = True
        yield names, own
    if not wanted:
        raise facts.error("it holds no channel that --polarization asks for. Leave the option out.")


def _check_spellings(names: set[str], facts: Facts) -> None:
    seen: dict[str, str] = {}
    for name in sorted(names):
        if (other := seen.setdefault(name.casefold().rstrip("."), name)) != name:
            raise facts.error(f"it has both {other!r} and {name!r}. Spell each name in one way.")
