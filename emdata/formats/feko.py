"""Feko's far-field file (.ffe) of a monostatic sweep: one block for each frequency and aspect.

It lacks the incident wave's polarization and phase, which the run's .out listing supplies.
"""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from emdata.formats import feko_listing
from emdata.formats.base import EXPORT_AGAIN, File, Reading, sweep_from_rows
from emdata.formats.facts import Facts
from emdata.formats.text import TEXT, Lines, split_lines
from emdata.looks import occurrences

NAME = "Feko far field"
_COLUMNS = ("theta", "phi", "re(etheta)", "im(etheta)", "re(ephi)", "im(ephi)")
_COLUMNS_RCS = ("rcs(theta)", "rcs(phi)")
_FILE_TYPE = re.compile(r"(?i)##\s*file\s+type\s*:\s*far\s*field")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+(?=[eE])|\.\d*)?(?:[eE][-+]?\d+)?")
_GLOBAL_AXES = {"u-vector": [1, 0, 0], "v-vector": [0, 1, 0]}


@dataclass
class _Block:
    model: str | None
    line: int = 0  # of the headings
    headings: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)


def recognizes(file: File) -> bool:
    return _FILE_TYPE.search(file.head) is not None


def read(file: File, facts: Facts) -> Reading:
    lines = split_lines(file)
    blocks = _blocks(lines)
    frequency, *incident = np.array([_excitation(lines, block, facts) for block in blocks]).T
    headings = blocks[0].headings
    rows, at = lines.rows(len(headings), blocks[0].line)
    owner = np.searchsorted([block.line for block in blocks], at) - 1
    theta, phi, *parts = rows.T[[headings.index(name) for name in _COLUMNS]]
    _check_monostatic(
        lines, blocks, owner, at, np.array([theta, phi]) - np.array(incident)[:, owner]
    )
    fields = np.array([parts[0] + 1j * parts[1], parts[2] + 1j * parts[3]])
    rcs = rows.T[[headings.index(name) for name in _COLUMNS_RCS]]
    _check_amplitude(lines, at, fields, rcs)

    amplitudes = np.sqrt(rcs) * np.exp(1j * np.angle(fields))
    where = np.array([frequency, theta, phi])
    listing = feko_listing.beside(file, facts)
    waves = listing.waves if listing else []
    turn = occurrences(_places(where)[1]) if len(waves) > 1 else np.zeros(at.size, int)
    if listing:
        feko_listing.check_agreement(listing, file, at + 1, where, turn, fields)
        facts.assume("The .out listing beside a Feko far field gives its incident wave.")
    sweeps = []
    models = np.array([block.model for block in blocks], object)
    for number, wave in enumerate(waves or [None]):
        channels = feko_listing.channels_of(wave, waves, facts) if wave else facts.channels()
        sense = np.exp(-1j * np.angle(wave.volts)) if wave else _usual_sense(channels, facts)
        for model in dict.fromkeys(models[turn == number] if channels else ()):
            own = (models == model) & (turn == number)
            _check_one_wave(lines, at[own], where[:, own], amplitudes[:, own])
            columns = {name: amplitudes[row, own] * sense for name, row in channels.items()}
            place = frequency[own], theta[own], phi[own]
            sweeps.append(sweep_from_rows(file, *place, columns, model))
    digests = (file.digest(), *([listing.file.digest()] if listing else []))
    return Reading(digests, tuple(sweeps))


def _usual_sense(channels: dict[str, int], facts: Facts) -> float:
    """The polarization angle turns right-handed about the direction of travel, from −θ̂."""
    if next(iter(channels))[1] == "V":
        facts.assume("Feko's V wave has the polarization angle 0°, along −θ: the sign is changed.")
        return -1
    facts.assume("Feko's H wave has the polarization angle 90°, along +φ.")
    return 1


def _places(coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row at each frequency and direction, and which of them each row has."""
    _, first, same = np.unique(coordinates.T, axis=0, return_index=True, return_inverse=True)
    return first, same.ravel()


def _blocks(lines: Lines) -> list[_Block]:
    blocks: list[_Block] = []
    block = _Block(None)
    headings: dict[str, tuple[str, ...]] = {}
    for index in np.flatnonzero(lines.counts == TEXT).tolist():
        text = lines.line(index).lstrip('"')
        if not text.startswith("#"):
            if blocks and not text.startswith("**"):
                raise lines.not_a_row(index)
            continue
        key, colon, value = text.partition(":")
        key = key.lstrip("#").strip().lower()
        if colon and text.startswith("##"):
            if key == "source":
                block.model = value.strip(' \t;,"') or None
        elif colon:
            block.keys[key] = value.strip(' \t;,"')
        elif "theta" in key or block.keys:
            if key not in headings:
                headings[key] = tuple(re.findall(r"[a-z][a-z_']*(?:\([a-z]+\))?", key))
            block.line, block.headings = index, headings[key]
            if blocks and block.headings != blocks[0].headings:
                raise lines.error(index, f"these headings differ from the first. {EXPORT_AGAIN}")
            blocks.append(block)
            block = _Block(block.model)
    if not blocks or block.keys or lines.line(lines.counts.size - 1) == "#":
        raise lines.error(lines.counts.size - 1, f"the file is cut short. {EXPORT_AGAIN}")
    if (above := np.flatnonzero(lines.counts[: blocks[0].line] > 2)).size:
        raise lines.error(above[0], f"this row has no headings. {EXPORT_AGAIN}")
    return blocks


def _numbers(lines: Lines, block: _Block, key: str, count: int) -> list[float]:
    value = block.keys.get(key, "")
    if count == 1:
        value = value.replace(",", ".")
    found = [float(number.replace(",", ".")) for number in _NUMBER.findall(value)]
    clean = not _NUMBER.sub("", value).strip("(),; \t")
    if len(found) != count or not clean or not math.isfinite(sum(found)):
        raise lines.error(
            block.line, f"this block has no readable '#{key.title()}'. {EXPORT_AGAIN}"
        )
    return found


def _excitation(lines: Lines, block: _Block, facts: Facts) -> list[float]:
    """The block's frequency and incident θ and φ, if it is an RCS block in the global frame."""
    kind = block.keys.get("result type", "Gain")
    if kind.lower() != "rcs":
        raise lines.error(
            block.line,
            f"the result type is {kind}: an antenna pattern, not monostatic RCS. Export the far "
            "field of a plane wave, or leave the file out with --exclude.",
        )
    if absent := [name for name in _COLUMNS + _COLUMNS_RCS if name not in block.headings]:
        raise lines.error(
            block.line,
            f"there is no column {absent[0]}. Export the field in spherical coordinates.",
        )
    for key, axis in _GLOBAL_AXES.items():
        if key in block.keys and not np.allclose(_numbers(lines, block, key, 3), axis):
            raise lines.error(
                block.line, "the far field has rotated axes. Request it in the global frame."
            )
    if "origin" in block.keys and any(origin := _numbers(lines, block, "origin", 3)):
        facts.assume(f"Feko's far-field origin {tuple(origin)} is range 0.")
    if "incident wave direction" not in block.keys:
        raise lines.error(
            block.line,
            "this block has no '#Incident Wave Direction', so it may be bistatic. Use the file "
            "that the Feko solver writes.",
        )
    return _numbers(lines, block, "frequency", 1) + _numbers(
        lines, block, "incident wave direction", 2
    )


def _check_monostatic(
    lines: Lines, blocks: list[_Block], owner: np.ndarray, at: np.ndarray, offset_deg: np.ndarray
) -> None:
    """Each block has one row, at the direction from which its wave comes."""
    if (off := (np.abs((offset_deg + 180) % 360 - 180) > 1e-3).any(axis=0)).any():
        raise lines.error(
            at[off.argmax()],
            "this row is not in the incident direction, so the run is bistatic. In Feko, request "
            "the far field with 'Calculate fields in plane wave incident direction'.",
        )
    counts = np.bincount(owner, minlength=len(blocks))
    if (wrong := np.flatnonzero(counts != 1)).size:
        raise lines.error(
            blocks[wrong[0]].line,
            f"this block has {counts[wrong[0]]} rows, not one, so the file is cut short or "
            f"damaged. {EXPORT_AGAIN}",
        )


def _check_amplitude(lines: Lines, at: np.ndarray, fields: np.ndarray, rcs: np.ndarray) -> None:
    """RCS = 4π|E|²/E₀², with one E₀ for the whole file."""
    with np.errstate(all="ignore"):
        power = np.abs(fields) ** 2
        ratios = (rcs / power)[(power > 0) & (rcs > 0)]
        expected = power * (np.median(ratios) if ratios.size else 1)
        right = (rcs >= 0) & (np.abs(rcs - expected) <= 0.01 * rcs + 1e-20)
    if not right.all():
        raise lines.error(
            at[right.all(axis=0).argmin()],
            "the RCS here is not in m² of the same incident wave as the fields in other rows. "
            + EXPORT_AGAIN,
        )


def _check_one_wave(
    lines: Lines, at: np.ndarray, coordinates: NDArray[np.float64], amplitudes: np.ndarray
) -> None:
    """A run over two polarizations repeats its coordinates, and does not say which is which."""
    first, same = _places(coordinates)
    differs = (occurrences(same) > 0) & (amplitudes != amplitudes[:, first[same]]).any(axis=0)
    if differs.any():
        row = differs.argmax()
        raise lines.error(
            at[row],
            f"this row repeats the frequency and angles of line {at[first[same[row]]] + 1} with "
            "other values. That may be a second incident polarization, which the file does not "
            "name. Put the run's .out beside it, or export one polarization a file.",
        )
