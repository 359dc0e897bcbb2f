"""Counts, quantities and a cube's contents in words, for the console and the data card."""

from collections.abc import Mapping, Sequence
from typing import Any

_LONGEST_NAME = 260  # a path, but not a file's whole first line


def count(number: int, noun: str, plural: str = "") -> str:
    """As in "1 ship" and "1,200 ships"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 8) -> str:
    """A comma list, cut short if it is long. So is each name."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:_LONGEST_NAME] for name in names[:most]) + rest


def scaled(value: float, unit: str, digits: int = 7) -> str:
    """As in "9.3 GHz" and "1.8 GB"."""
    for prefix, factor in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= factor:
            return f"{value / factor:.{digits}g} {prefix}{unit}"
    return f"{value:.{digits}g} {unit}"


def size(number: float) -> str:
    """Bytes, as in "1.82 GB"."""
    return scaled(float(f"{number:.3g}"), "B")


def brief(value: Any) -> str:
    """A parameter in a few words."""
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, dict):
        return f"({count(len(value), 'entry', 'entries')})"
    if isinstance(value, list):
        short = len(value) <= 6 and not any(isinstance(item, dict | list) for item in value)
        return ",".join(map(brief, value)) if short else f"({count(len(value), 'value')})"
    return str(value)


def _grid(grid: Mapping[str, Any] | None, unit: str) -> str:
    def show(value: float) -> str:
        return scaled(value, unit) if unit == "Hz" else f"{value:.7g}{unit}"

    if grid is None:
        return "unknown"
    if grid["count"] == 1:
        return show(grid["first"])
    steps = f"by {show(grid['step'])}" if grid["step"] else "in uneven steps"
    return f"{show(grid['first'])} to {show(grid['last'])} {steps} ({grid['count']:,} values)"


def _levels(contents: Mapping[str, Any]) -> list[str]:
    return [
        f"{name.upper()} {', '.join(f'{level:g}' for level in levels)} dB"
        for name in ("scr", "snr")
        if (levels := contents.get(f"{name}_db"))
    ]


def headline(contents: Mapping[str, Any]) -> str:
    """`cube.contents` in one line."""
    sizes = contents["sizes"]
    shape = [count(sizes["ship"], "ship"), "/".join(contents["polarizations"])]
    shape.append(count(sizes["angle"], "angle"))
    if "frequency" in sizes:
        shape.append(count(sizes["frequency"], "frequency", "frequencies"))
    else:
        shape.append(count(sizes.get("range", 0), "cell"))
    pieces = [", ".join(shape), *(_levels(contents) or ["clean"])]
    if "split" in contents:
        pieces.append(f"{contents['split']['by'] or 'custom'} split")
    return "; ".join(pieces)


def contents_rows(contents: Mapping[str, Any]) -> list[tuple[str, str]]:
    """`cube.contents` as rows for `table`."""
    rows = [("ships", f"{len(contents['ships']):,}: {some(contents['ships'])}")]
    if contents["labels"] != contents["ships"]:
        rows.append(("classes", f"{len(contents['classes']):,}: {some(contents['classes'])}"))
    rows += [
        ("polarizations", ", ".join(contents["polarizations"])),
        ("theta", _grid(contents["theta_deg"], "°")),
        ("phi", _grid(contents["phi_deg"], "°")),
        ("looks", f"{contents['looks']:,}"),
    ]
    if "frequency_hz" in contents:
        rows.append(("frequency", _grid(contents["frequency_hz"], "Hz")))
    if "range_window_m" in contents:
        rows.append(("range window", f"{contents['range_window_m']:.4g} m"))
        rows.append(("resolution", f"{contents['resolution_m']:.3g} m"))
    if "range" in contents["sizes"]:
        window = f", {contents['window']} window" if contents["window"] else ""
        aligned = f", aligned by {contents['align']}" if contents.get("align") else ""
        rows.append(("profiles", count(contents["sizes"]["range"], "cell") + window + aligned))
    if "copies" in contents:
        rows.append(
            ("draws", "; ".join([*_levels(contents), count(contents["copies"], "copy", "copies")]))
        )
    if split := contents.get("split"):
        parts = ", ".join(f"{n:,} {part}" for part, n in split["samples"].items())
        rows.append(("split", f"{split['by'] or 'custom'}: {parts} samples"))
    rows.append(("variables", f"{', '.join(contents['variables'])} ({size(contents['bytes'])})"))
    return rows
