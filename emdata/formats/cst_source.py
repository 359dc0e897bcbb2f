"""CST's far-field source (.ffs): the field rE in every direction, at one or more frequencies.

After a plane wave, the row towards its source is the backscatter.
"""

from dataclasses import dataclass

import numpy as np

from emdata.formats.base import EXPORT_AGAIN, File, Reading, sweep_from_rows
from emdata.formats.facts import Facts
from emdata.formats.text import TEXT, Lines, split_lines

NAME = "CST far-field source"
_GLOBAL_AXES = [0, 0, 1, 1, 0, 0]
_HEADER = 11  # version, count of frequencies, position, z axis, x axis


@dataclass(frozen=True, eq=False)
class Source:
    """Every row of a file. `field` is rE in volts, as (θ or φ, row)."""

    frequency: np.ndarray
    theta: np.ndarray
    phi: np.ndarray
    field: np.ndarray
    origin_m: tuple[float, ...]
    stimulated: bool


def recognizes(file: File) -> bool:
    return "cst farfield source" in file.head[:1000].lower()


def read(file: File, facts: Facts) -> Reading:
    source = parse(file)
    if source.stimulated:
        raise file.error(
            "this CST far-field source has a stimulated power, so it is an antenna pattern, not "
            "monostatic scattering. Leave it out with --exclude."
        )
    what = "this is a CST far-field source of a plane-wave run, so it is bistatic."
    kept = facts.backscatter(source.theta, source.phi, what)
    facts.assume(f"CST's far-field origin {source.origin_m} m is range 0.")
    amplitudes = source.field[:, kept] * facts.metres_per_volt()
    columns = {name: amplitudes[row] for name, row in facts.channels().items()}
    where = source.frequency[kept], source.theta[kept], source.phi[kept]
    return Reading((file.digest(),), (sweep_from_rows(file, *where, columns),))


def parse(file: File) -> Source:
    lines = split_lines(file)
    _check_text(lines)
    starts = np.flatnonzero(lines.counts == 2).tolist()
    if not starts:
        raise file.error(f"has no block of directions, so it is cut short. {EXPORT_AGAIN}")
    offsets = np.concatenate([[0], np.cumsum(np.maximum(lines.counts, 0))])
    header = lines.numbers[: offsets[starts[0]]]
    if header.size < _HEADER or header.size != _HEADER + 4 * header[1] or header[1] != len(starts):
        raise file.error(
            f"its header does not describe the {len(starts):,} blocks that follow it, so it is "
            f"cut short or damaged. {EXPORT_AGAIN}"
        )
    if not np.allclose(header[5:_HEADER], _GLOBAL_AXES, atol=1e-6):
        raise file.error("the far field has rotated axes. Export it in the global frame.")
    *_, stimulated, frequencies = header[_HEADER:].reshape(-1, 4).T
    blocks = []
    for start, end in zip(starts, [*starts[1:], lines.counts.size], strict=True):
        at = np.flatnonzero(lines.counts[start + 1 : end]) + start + 1
        at = at[lines.counts[at] != TEXT]
        if (wrong := lines.counts[at] != 6).any():
            raise lines.not_a_row(at[wrong][0])
        rows = lines.numbers[offsets[start + 1] : offsets[end]].reshape(-1, 6)
        phis, thetas = lines.numbers[offsets[start] :][:2]
        # Some files leave out φ = 360°, and count it.
        open_ended = len(rows) == (phis - 1) * thetas > 0 and rows[-1, 0] < 360
        if not len(rows) or not (len(rows) == phis * thetas or open_ended):
            raise lines.error(
                start,
                f"this block announces {phis:g} × {thetas:g} rows and has {len(rows):,}, so the "
                f"file is cut short or damaged. {EXPORT_AGAIN}",
            )
        blocks.append(rows)
    lines.check_last_number(at)
    phi, theta, *parts = np.concatenate(blocks).T
    field = np.array([parts[0] + 1j * parts[1], parts[2] + 1j * parts[3]])
    frequency = np.repeat(frequencies, [len(rows) for rows in blocks])
    return Source(frequency, theta, phi, field, tuple(header[2:5].tolist()), bool(stimulated.any()))


def _check_text(lines: Lines) -> None:
    begun = False
    for index in np.flatnonzero(lines.counts == TEXT).tolist():
        text = lines.line(index).strip(' ",;\t').lower()
        if text == "multipoles":
            raise lines.error(index, "it holds multipoles. Export the data type Farfield.")
        if begun and not text.startswith("//") and text != "farfield":
            raise lines.not_a_row(index)
        begun |= text.startswith("//")
