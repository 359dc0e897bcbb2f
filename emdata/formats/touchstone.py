"""Touchstone files of a turntable measurement, one look a file, read with scikit-rf.

S-parameters are ratios at the analyser's ports. They are stored as they are, and marked as
uncalibrated.
"""

import io
import re
from dataclasses import replace

import numpy as np

from emdata.formats.base import EXPORT_AGAIN, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.columns import stated_column
from emdata.formats.parsing.rows import sweeps_from_looks
from emdata.formats.text import TEXT, plain_text, split_lines

NAME = "Touchstone measurement"
_SUFFIX = re.compile(r"(?i)\.s(\d{1,9})p")
_OPTION_LINE = re.compile(r"(?im)^\s*#\s*[kmg]?hz\s+[syzgh]\s+(?:ri|ma|db)\b")
_OPTION = re.compile(r"#(?: (?:[kmg]?hz|[syzgh]|ri|ma|db|r [\d.e+]+))*")
_MOST_PORTS = 64
_UNMEASURED = 1.001e-10  # −200 dB


def recognizes(file: File) -> bool:
    if _SUFFIX.fullmatch(file.path.suffix):
        return True
    return file.mentions("#") and bool(_OPTION_LINE.search(file.head[:2000]))


def read(file: File, facts: Facts) -> Reading:
    looks = {name: facts.angle(name, 1) for name in ("theta", "phi")}
    if np.isnan(looks["phi"]).all():
        raise facts.lacking(
            "this is a Touchstone file of S-parameters, which are not monostatic scattering unless "
            "they measure a target at a known azimuth, and its path gives none. For a turntable "
            "measurement, name the files as in az30_VV.s1p, or state how they are named.",
            pattern="{ship}/{phi}_{polarization}" + file.path.suffix,
        )
    frequency, matrix = parse(file)
    if frequency.size > 1 and not frequency.all():
        facts.assume("Samples at 0 Hz are dropped.")
        frequency, matrix = frequency[frequency != 0], matrix[frequency != 0]
    terms = {name: values[None] for name, values in _terms(matrix, facts).items()}
    facts.assume(
        "Touchstone values are uncalibrated S-parameters: cables, antennas, stand-off and "
        "background are still in them, so they are not RCS."
    )
    (sweep,) = sweeps_from_looks(facts, "scattering", frequency, terms, looks)
    return Reading((file.digest(),), (replace(sweep, calibrated=False),))


def parse(file: File) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies in Hz, and the S-parameters as (frequency, receiving port, sending port)."""
    from skrf.io.touchstone import Touchstone

    text, ports = _checked(file)
    stream = io.StringIO(text)
    stream.name = f"checked.s{ports}p"
    try:
        with np.errstate(all="ignore"):
            content = Touchstone(stream)
    except Exception as error:  # scikit-rf has no error class of its own
        raise file.error(f"is cut short or damaged ({error}). {EXPORT_AGAIN}") from None
    if content.frequency_nb not in (None, content.f.size) or not np.isfinite(content.s).all():
        raise file.error(f"does not hold the frequencies that it announces. {EXPORT_AGAIN}")
    return content.f, content.s


def _checked(file: File) -> tuple[str, int]:
    """The file without what scikit-rf would misread or wait on for ever, and its ports."""
    text = plain_text(file)
    if b"!" in text:
        text = re.sub(rb"![^\r\n]*", b"", text)
    lines = split_lines(file, text)
    header: list[str] = []
    for index in np.flatnonzero(lines.counts == TEXT).tolist():
        words = " ".join(lines.line(index).lower().split())
        if words.startswith("#"):
            words = " ".join(["#", *words[1:].replace(",", ".").split()])
            if not _OPTION.fullmatch(words):
                raise lines.error(index, f"{words!r} is no option line, such as '# GHz S RI R 50'.")
            words = _in_order(words.split()[1:])
        elif not re.match(r"\[[-a-z ]+\]", words):
            raise lines.not_a_row(index)
        if words.startswith(("[noise data]", "[end]")):
            lines = lines.until(index)
            break
        if not words.startswith("[reference]"):
            header.append(words)
    if len({line for line in header if line.startswith("#")}) != 1:
        raise file.error(f"needs one option line, such as '# GHz S RI R 50'. {EXPORT_AGAIN}")
    stated = re.search(r"\[number of ports\] (\d{1,9})\b", "\n".join(header))
    named = stated or _SUFFIX.fullmatch(file.path.suffix)
    if not named or not 0 < (ports := int(named[1])) <= _MOST_PORTS:
        raise file.error(f"must say that it has 1 to {_MOST_PORTS} ports, as the ending .s2p does.")

    first = np.flatnonzero(lines.counts == TEXT)[-1] if stated else 0
    at = np.flatnonzero(lines.counts[first:] > 0) + first
    if ports == 2 and not stated and (noise := lines.counts[at] == 5)[1:].any():
        # Noise parameters follow the network's, and begin again at a lower frequency.
        start = int(noise.argmax())
        if (
            noise[start:].all()
            and start
            and lines.numbers[9 * start] <= lines.numbers[9 * start - 9]
        ):
            lines, at = lines.until(at[start]), at[:start]
    if ports <= 2 and not stated:
        rows = lines.rows(1 + 2 * ports**2)[0]
        # In a two-port file, scikit-rf takes a falling frequency for the start of noise data.
        at = at[np.argsort(rows[:, 0], kind="stable")]
    elif not at.size:
        raise file.error(f"has no rows, so it is cut short. {EXPORT_AGAIN}")
    else:
        lines.check_last_number(at)
    if (np.diff(at) == 1).all():
        body = lines.text[lines.starts[at[0]] : lines.starts[at[-1] + 1]].decode()
    else:
        body = "\n".join(map(lines.line, at.tolist()))
    marks = str.maketrans(',;"|\rdD', ("." if lines.point == "," else " ") + "   \nee")
    return "\n".join([*header, body.translate(marks)]), ports


def _in_order(words: list[str]) -> str:
    """The standard lets options come in any order or not at all. scikit-rf goes by position."""
    unit = next((word for word in words if word.endswith("hz")), "ghz")
    kind = next((word for word in words if word in "syzgh"), "s")
    form = next((word for word in words if word in ("ri", "ma", "db")), "ma")
    ohms = words[words.index("r") + 1] if "r" in words else "50"
    return f"# {unit} {kind} {form} r {ohms}"


def _terms(matrix: np.ndarray, facts: Facts) -> dict[str, np.ndarray]:
    """The sweeps that --variable names, or the only one that was measured, by channel."""
    ports = matrix.shape[1]
    terms = {}
    for stated in facts.stated("variable"):
        channel, _, name = stated.rpartition("=")
        found = re.fullmatch(r"(?i)s([1-9])([1-9])", name.strip())
        if not found or max(int(found[1]), int(found[2])) > ports:
            raise facts.error(f"it has no {name}. --variable takes one of S11 to S{ports}{ports}.")
        channel = stated_column(channel, "", facts).channel if channel else ""
        if channel in terms:
            raise facts.lacking("each S-parameter needs its channel.", variable="VV=S11,HH=S22")
        terms[channel] = matrix[:, int(found[1]) - 1, int(found[2]) - 1]
    if terms:
        return terms
    measured = np.argwhere((np.abs(matrix) > _UNMEASURED).any(axis=0))
    if len(measured) != 1 and ports > 1:
        raise facts.lacking(
            f"it has {ports} ports, and does not say which S-parameter is the echo. Name one, or "
            "one for each channel, as in VV=S11,HH=S22.",
            variable="S21",
        )
    row, column = measured[0] if ports > 1 else (0, 0)
    facts.assume(f"The echo is S{row + 1}{column + 1}, the only term that was measured.")
    return {"": matrix[:, row, column]}
