"""Feko's .out listing: each plane wave with its field vector, then the field that it scatters.

Fields have four digits and frequencies six, so an .ffe of the same run is read in its place.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, File, Reading, sweep_from_rows
from emdata.formats.facts import Facts, same_direction
from emdata.formats.parsing.bases import unit_vectors
from emdata.formats.text import numbers_at, plain_text, with_line_feeds
from emdata.looks import angle_keys

NAME = "Feko listing"
_SIGN = re.compile(
    r"(?i)\A\s*(?:altair )?feko\b[^\n]*version|\bprefeko version|excitation by incident plane"
)
_SECTION = b"EXCITATION BY INCIDENT PLANE"
_N = rb"\s*([-+]?\d+\.\d+(?:E[-+]\d\d+)?)(?=\s)"
_PLACE = re.compile(rb"FREQ =%b.{0,400}?THETA =%b\s+PHI =%b" % (_N, _N, _N), re.S)
_VECTOR = re.compile(
    rb"[^|]{0,80}".join(rb"\|Eo%c\| =%b\s+ARG\(Eo%c\) =%b" % (a, _N, a, _N) for a in b"XYZ")
)
_TABLE = b"VALUES OF THE SCATTERED ELECTRIC FIELD STRENGTH IN THE FAR FIELD IN V"
_ROW = re.compile(rb"DIRECTION\s*?\n%b[^\n]*\n\s*([-\d]?)" % (_N * 7))
_CAPITALS = bytes(range(256)).upper().replace(b",", b".")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_OF_WAVE, _OF_ROW = 9, 7  # numbers in a section
_MOST_WAVES = 8
_PURE = 2e-3  # the other component of a V or H wave, through angles printed to 0.01°


@dataclass(frozen=True)
class Wave:
    """An incident wave: V or H, and its complex amplitude along +θ̂ or +φ̂ in V/m."""

    polarization: str
    volts: complex


@dataclass(frozen=True, eq=False)
class Listing:
    """`where` is (Hz, θ or φ, row), `field` is rE as (θ or φ, row), and `wave` indexes `waves`.

    `problem` is what ended the reading early. The rows before it are sound.
    """

    file: File
    model: str | None
    waves: list[Wave]
    wave: np.ndarray
    where: np.ndarray
    field: np.ndarray
    problem: EmdataError | None


def recognizes(file: File) -> bool:
    return file.mentions("feko", "excitation") and bool(_SIGN.search(file.head[:4000]))


def read(file: File, facts: Facts) -> Reading:
    for path in facts.selection.namesakes(file.path):
        if path.lower().endswith(".ffe") and _listing_of(Path(path)) == file.path:
            return Reading(())
    listing = parse(file)
    if listing.problem and not (facts.options.allow_gaps and listing.wave.size):
        raise listing.problem
    end = file.data[-20000:].lower()
    if b"finished" not in end and b"summary of required times" not in end:
        facts.assume("A Feko listing ends before its run does, so its band may be cut short.")
    facts.assume("Feko listings print four digits. The run's .ffe has nine.")
    sweeps = []
    for number, wave in enumerate(listing.waves):
        own = listing.wave == number
        amplitudes = listing.field[:, own] * math.sqrt(4 * math.pi) / wave.volts
        channels = channels_of(wave, listing.waves, facts)
        if channels and own.any():
            columns = {name: amplitudes[row] for name, row in channels.items()}
            frequency, theta, phi = listing.where[:, own]
            sweeps.append(sweep_from_rows(file, frequency, theta, phi, columns, listing.model))
    return Reading((file.digest(),), tuple(sweeps))


def channels_of(wave: Wave, waves: list[Wave], facts: Facts) -> dict[str, int]:
    """Of a run with both polarizations, --polarization selects. With one, it must agree."""
    if len({each.polarization for each in waves}) == 1:
        return facts.channels(wave.polarization)
    names = [received + wave.polarization for received in "VH"]
    return {name: row for row, name in enumerate(names) if facts.keeps(name)}


def _listing_of(far_field: Path) -> Path | None:
    """Feko names them model.out and model_FarField1.ffe."""
    stem = far_field.stem
    while stem:
        for suffix in (".out", ".OUT"):
            if (path := far_field.with_name(stem + suffix)).is_file():
                return path
        stem = stem.rpartition("_")[0]
    return None


def beside(far_field: File, facts: Facts) -> Listing | None:
    """The listing of an .ffe's run, if it is there and gets as far as one wave."""
    path = _listing_of(far_field.path)
    if path is None or facts.selection.excludes(path) or not recognizes(file := File(path)):
        return None
    listing = parse(file)
    return listing if listing.waves else None


def parse(file: File) -> Listing:
    text = with_line_feeds(plain_text(file))
    named = re.search(rb"(?im)^ *File:[ \t]*(\S[^\r\n]*)", text[:4000])
    text = text.translate(_CAPITALS)
    starts, excitations, rows, problem = _sections(file, text)
    where = excitations[:, :3].T
    waves, wave = _waves(file, excitations)
    field = (rows[:, [2, 4]] * np.exp(1j * np.radians(rows[:, [3, 5]]))).T
    volts = np.abs([each.volts for each in waves])[wave[: len(rows)]]
    rcs = 4 * np.pi * (np.abs(field) ** 2).sum(axis=0) / volts**2
    checks = {
        "this row is not in the incident direction, so the run is bistatic. In Feko, request the "
        "far field with 'Calculate fields in plane wave incident direction'.": same_direction(
            *rows[:, :2].T, *where[1:, : len(rows)]
        ),
        f"this wave's field and cross section disagree, so the file is damaged. {EXPORT_AGAIN}":
        np.abs(rcs - rows[:, 6]) <= 0.01 * rcs + 1e-20,
    }  # fmt: skip
    count = len(rows)
    for message, sound in checks.items():
        if not sound[:count].all():
            count = int(sound.argmin())
            problem = file.error(message, text.count(b"\n", 0, starts[count]) + 1)
    model = named[1].decode().strip() if named else None
    if model and not model.isprintable():
        model = None
    return Listing(file, model, waves, wave[:count], where[:, :count], field[:, :count], problem)


def _sections(
    file: File, text: bytes
) -> tuple[np.ndarray, np.ndarray, np.ndarray, EmdataError | None]:
    """Where each wave starts, its nine numbers, seven for its row, and what ended them early."""
    # With every digit a zero, sections have few shapes. The 0 of E0X is a name's, and is set apart.
    before, *shapes = text.replace(b"E0", b"Eo").translate(_ZEROS).split(_SECTION)
    lengths = np.fromiter(map(len, shapes), np.intp, len(shapes)) + len(_SECTION)
    starts = len(before) + np.cumsum(lengths) - lengths
    codes: dict[bytes, int] = {}
    which = np.array([codes.setdefault(shape, len(codes)) for shape in shapes], np.intp)
    offsets, problem = np.zeros((len(codes), _OF_WAVE + _OF_ROW), np.intp), None
    waves = rows = len(shapes)
    if not shapes:
        problem = file.error(
            "this Feko listing has no plane wave, so it is an antenna's run or is cut short. "
            "Leave it out with --exclude."
        )
    for shape, code in codes.items():
        found, cause = _offsets(shape)
        offsets[code, : len(found)] = found
        if cause:
            rows = shapes.index(shape)
            waves = rows + bool(found)
            problem = file.error(cause, text.count(b"\n", 0, starts[rows]) + 1)
            break
    at, letters = starts[:, None] + offsets[which], np.frombuffer(text, np.uint8)
    excitations = numbers_at(letters, at[:waves, :_OF_WAVE].copy())
    return starts, excitations, numbers_at(letters, at[:rows, _OF_WAVE:].copy()), problem


def _offsets(shape: bytes) -> tuple[list[int], str | None]:
    """Where the numbers of a section's wave and then of its row begin, and why any are missing."""
    text = _SECTION + shape
    place = _PLACE.search(text, 0, 1000)
    vector = place and _VECTOR.search(text, place.end(), 3000)
    found = [start for start, _ in place.regs[1:] + vector.regs[1:]] if place and vector else []
    table = text.find(_TABLE)
    row = _ROW.search(text, table, table + 2000) if vector and table > 0 else None
    if row and not row[8] and _SECTION[:-1] not in shape:
        return found + [start for start, _ in row.regs[1:-1]], None
    return found, (
        "this wave is observed in several directions, so the run is bistatic. In Feko, request "
        "the far field with 'Calculate fields in plane wave incident direction'."
        if row
        else "this wave has no whole far field, so the listing is cut short or damaged. Run it "
        "again, or pass --allow-gaps to keep what comes before."
    )


def _waves(file: File, excitations: np.ndarray) -> tuple[list[Wave], np.ndarray]:
    """The distinct waves in order of appearance, and which one each excitation is."""
    vector = excitations[:, 3::2] * np.exp(1j * np.radians(excitations[:, 4::2]))
    along = (unit_vectors(excitations[:, 1], excitations[:, 2]) * vector.T).sum(axis=1)
    size = np.abs(along)
    if not (size.min(axis=0) < _PURE * size.max(axis=0)).all():
        raise file.error(
            "its incident wave is slanted or elliptical, and neither V nor H. Use a linear wave "
            "with the polarization angle 0° or 90°."
        )
    row, volts = size.argmax(axis=0), np.where(size[0] > size[1], *along)
    waves: list[Wave] = []
    numbers = np.full(row.size, -1)
    while (numbers < 0).any():
        if len(waves) == _MOST_WAVES:
            raise file.error(
                "its incident wave keeps changing. Use one V wave, one H wave or both."
            )
        first = numbers.argmin()
        same = (row == row[first]) & (np.abs(volts - volts[first]) < 0.01 * abs(volts[first]))
        numbers[same] = len(waves)
        waves.append(Wave("VH"[row[first]], volts[first]))
    return waves, numbers


def check_agreement(
    listing: Listing,
    file: File,
    lines: np.ndarray,
    where: np.ndarray,
    wave: np.ndarray,
    field: np.ndarray,
) -> None:
    """An .ffe's rows must equal the listing's, wherever both have one."""

    def keys(where: np.ndarray, wave: np.ndarray) -> list[tuple]:
        hertz = [f"{each:.5e}" for each in where[0].tolist()]
        return list(
            zip(hertz, angle_keys(*where[1:].round(2)).tolist(), wave.tolist(), strict=True)
        )

    own = keys(where, wave)
    unique = {key: row for row, key in enumerate(own)}
    shared = [
        (at, unique[key])
        for at, key in enumerate(keys(listing.where, listing.wave))
        if key in unique
    ]
    remedy = "so they are not of one run. Run it again, or leave the listing out with --exclude."
    if (listing.wave.size and not shared) or wave.max() >= len(listing.waves):
        raise file.error(f"its rows are not those of {listing.file.path.name}, {remedy}")
    if len(unique) < len(own) or not shared:
        return  # steps finer than the listing prints, or a wave that it does not reach
    theirs, ours = np.array(shared).T
    error = np.abs(listing.field[:, theirs] - field[:, ours]).max(axis=0)
    if (wrong := error > 0.005 * np.abs(field[:, ours]).max(axis=0)).any():
        raise file.error(
            f"this row differs from {listing.file.path.name}, {remedy}", lines[ours[wrong][0]]
        )
