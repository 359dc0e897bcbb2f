"""Feko's far-field file (.ffe) of a monostatic sweep: one block for each frequency and aspect.

It lacks the incident wave's polarization and phase, which the run's .out listing supplies.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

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
_MOST_KEYS = 200
_GLOBAL_FRAME = {"origin": [0, 0, 0], "u-vector": [1, 0, 0], "v-vector": [0, 1, 0]}
_COMMENT, _STRAY = ":comment", ":stray"  # no key has a colon


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The headers of all blocks. A sweep repeats few lines, so each is parsed once.

    `lines` are those of the headings. `keys` gives each block's value of a key as an index into
    `values`, or −1.
    """

    headings: tuple[str, ...]
    lines: NDArray[np.intp]
    values: list[str]
    keys: dict[str, NDArray[np.intp]]

    def of(self, key: str) -> tuple[list[tuple[str | None, int]], NDArray[np.intp]]:
        """A key's different values, each with a line where it holds, and which each block has."""
        codes = self.keys.get(key, np.full(self.lines.size, -1))
        distinct, first, which = np.unique(codes, return_index=True, return_inverse=True)
        values = [self.values[code] if code >= 0 else None for code in distinct.tolist()]
        return list(zip(values, self.lines[first].tolist(), strict=True)), which


def recognizes(file: File) -> bool:
    return "##" in file.head and bool(_FILE_TYPE.search(file.head))


def read(file: File, facts: Facts) -> Reading:
    lines = split_lines(file)
    blocks = _blocks(lines)
    _check_kind(lines, blocks, facts)
    (frequency,) = _numbers(lines, blocks, "frequency", 1).T
    incident = _numbers(lines, blocks, "incident wave direction", 2).T
    headings = blocks.headings
    rows, at = lines.rows(len(headings), blocks.lines[0])
    owner = np.searchsorted(blocks.lines, at) - 1
    theta, phi, *parts = rows.T[[headings.index(name) for name in _COLUMNS]]
    _check_monostatic(lines, blocks, owner, at, np.array([theta, phi]) - incident[:, owner])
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
    models, of_model = blocks.of("#source")
    for number, wave in enumerate(waves or [None]):
        channels = feko_listing.channels_of(wave, waves, facts) if wave else facts.channels()
        sense = np.exp(-1j * np.angle(wave.volts)) if wave else _usual_sense(channels, facts)
        for index, (model, _) in enumerate(models):
            if not (channels and (own := (of_model == index) & (turn == number)).any()):
                continue
            _check_one_wave(lines, at[own], where[:, own], amplitudes[:, own])
            columns = {name: amplitudes[row, own] * sense for name, row in channels.items()}
            place = frequency[own], theta[own], phi[own]
            sweeps.append(sweep_from_rows(file, *place, columns, model or None))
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
    codes = np.zeros(coordinates.shape[1], np.intp)
    for values in coordinates:
        distinct = np.unique(values)
        codes = codes * distinct.size + np.searchsorted(distinct, values)
    _, first, same = np.unique(codes, return_index=True, return_inverse=True)
    return first, same


@lru_cache(maxsize=4096)  # the files of a sweep repeat their headers
def _entry(text: str) -> tuple[str, str]:
    """A line's key and value. Headings have the key "", and a file's own keys begin with #."""
    text = text.lstrip('"')
    if not text.startswith("#"):
        return _COMMENT if text.startswith("**") else _STRAY, ""
    key, colon, value = text[1:].partition(":")
    if colon:
        return key.strip().lower(), value.strip(' \t;,"')
    names = re.findall(r"[a-z][a-z_']*(?:\([a-z]+\))?", key.lower())
    return "" if "theta" in key.lower() else _COMMENT, " ".join(names)


def _blocks(lines: Lines) -> _Blocks:
    at = np.flatnonzero(lines.counts == TEXT)
    texts, code = lines.distinct(at)
    keys, values = map(list, zip(*map(_entry, texts), strict=True))
    if len(set(keys)) > _MOST_KEYS:
        raise lines.file.error(f"its headers are damaged. {EXPORT_AGAIN}")
    names, kind = np.unique([key[:40] for key in keys], return_inverse=True)
    kind = kind[code]
    own = {str(name): np.flatnonzero(kind == number) for number, name in enumerate(names)}
    heads = own.pop("", at[:0])
    last = lines.counts.size - 1
    if not heads.size or lines.line(last) == "#":
        raise lines.error(last, f"the file is cut short. {EXPORT_AGAIN}")
    if (stray := own.pop(_STRAY, at[:0])).max(initial=-1) > heads[0]:
        raise lines.not_a_row(at[stray[stray > heads[0]][0]])
    if (above := np.flatnonzero(lines.counts[: at[heads[0]]] > 2)).size:
        raise lines.error(above[0], f"this row has no headings. {EXPORT_AGAIN}")
    headings = values[code[heads[0]]]
    if (other := np.array([value != headings for value in values])[code[heads]]).any():
        raise lines.error(
            at[heads[other][0]], f"these headings differ from the first. {EXPORT_AGAIN}"
        )
    found = {}
    for key, places in own.items():
        if key == "#source":  # it holds until the next one
            canonical = np.array([values.index(values[each]) for each in code[places]] + [-1])
            found[key] = canonical[np.searchsorted(places, heads) - 1]
        elif key != _COMMENT and not key.startswith("#"):
            if places[-1] > heads[-1]:
                raise lines.error(last, f"the file is cut short. {EXPORT_AGAIN}")
            found[key] = np.full(heads.size, -1)
            found[key][np.searchsorted(heads, places)] = code[places]
    return _Blocks(tuple(headings.split()), at[heads], values, found)


def _numbers(lines: Lines, blocks: _Blocks, key: str, count: int) -> np.ndarray:
    """A key's numbers, as (block, number)."""
    values, which = blocks.of(key)
    return np.array([_parsed(lines, key, count, *each) for each in values])[which]


def _parsed(lines: Lines, key: str, count: int, value: str | None, line: int) -> tuple[float, ...]:
    if not (found := _floats(value or "", count)):
        raise lines.error(line, f"this block has no readable '#{key.title()}'. {EXPORT_AGAIN}")
    return found


@lru_cache(maxsize=4096)
def _floats(value: str, count: int) -> tuple[float, ...]:
    """The `count` finite numbers that `value` consists of, or none."""
    value = value.replace(",", "." if count == 1 else ",")
    found = tuple(float(number.replace(",", ".")) for number in _NUMBER.findall(value))
    clean = not _NUMBER.sub("", value).strip("(),; \t")
    return found if len(found) == count and clean and math.isfinite(sum(found)) else ()


def _check_kind(lines: Lines, blocks: _Blocks, facts: Facts) -> None:
    """Every block is the RCS of a plane wave, in the global frame."""
    for kind, line in blocks.of("result type")[0]:
        if (kind or "").lower() != "rcs":
            raise lines.error(
                line,
                f"the result type is {kind or 'Gain'}: an antenna pattern, not monostatic RCS. "
                "Export the far field of a plane wave, or leave the file out with --exclude.",
            )
    if absent := [name for name in _COLUMNS + _COLUMNS_RCS if name not in blocks.headings]:
        raise lines.error(
            blocks.lines[0],
            f"there is no column {absent[0]}. Export the field in spherical coordinates.",
        )
    for key, usual in _GLOBAL_FRAME.items():
        for value, line in blocks.of(key)[0] if key in blocks.keys else ():
            if value is None or np.allclose(vector := _parsed(lines, key, 3, value, line), usual):
                continue
            if key != "origin":
                raise lines.error(
                    line, "the far field has rotated axes. Request it in the global frame."
                )
            facts.assume(f"Feko's far-field origin {tuple(vector)} is range 0.")
    for value, line in blocks.of("incident wave direction")[0]:
        if value is None:
            raise lines.error(
                line,
                "this block has no '#Incident Wave Direction', so it may be bistatic. Use the "
                "file that the Feko solver writes.",
            )


def _check_monostatic(
    lines: Lines, blocks: _Blocks, owner: np.ndarray, at: np.ndarray, offset_deg: np.ndarray
) -> None:
    """Each block has one row, at the direction from which its wave comes."""
    if (off := (np.abs((offset_deg + 180) % 360 - 180) > 1e-3).any(axis=0)).any():
        raise lines.error(
            at[off.argmax()],
            "this row is not in the incident direction, so the run is bistatic. In Feko, request "
            "the far field with 'Calculate fields in plane wave incident direction'.",
        )
    counts = np.bincount(owner, minlength=blocks.lines.size)
    if (wrong := np.flatnonzero(counts != 1)).size:
        raise lines.error(
            blocks.lines[wrong[0]],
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
    if first.size == same.size:
        return
    differs = (occurrences(same) > 0) & (amplitudes != amplitudes[:, first[same]]).any(axis=0)
    if differs.any():
        row = differs.argmax()
        raise lines.error(
            at[row],
            f"this row repeats the frequency and angles of line {at[first[same[row]]] + 1} with "
            "other values. That may be a second incident polarization, which the file does not "
            "name. Put the run's .out beside it, or export one polarization a file.",
        )
