"""How plots look, and how a user's text is drawn as it is."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which most colour-blind readers can tell apart, then three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#000000", "#999933", "#882255", "#777777"),
)
_BASE_FONT = "DejaVu Sans"
_LONGEST_NAME = 28
_ONE_AT_A_TIME = threading.RLock()  # Matplotlib's settings are global
_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#dddddd",
    "image.cmap": "magma",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 0.9,
    "text.hinting": "no_hinting",  # or text outgrows its layout at another resolution
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def styled(texts: Iterable[str]) -> Iterator[None]:
    """Matplotlib's settings for emdata's plots, with installed fonts that can write `texts`."""
    fonts = (_font_with(character) for character in sorted(set("".join(texts))))
    families = list(dict.fromkeys([_BASE_FONT, *filter(None, fonts)]))
    with _ONE_AT_A_TIME, mpl.rc_context({**_SETTINGS, "font.family": families}):
        yield


def literal(text: str) -> str:
    """A name, cut short if it is long. A character that no font has becomes its code."""
    text = text if len(text) <= _LONGEST_NAME else f"{text[:14]}…{text[15 - _LONGEST_NAME :]}"
    drawn = "".join(c if _font_with(c) else f"<{ord(c):04X}>" for c in text)
    return f"\N{HAIR SPACE}{drawn}" if drawn.startswith("_") else drawn  # or a legend hides it


@lru_cache(maxsize=4096)
def _font_with(character: str) -> str | None:
    if not character.isprintable():
        return None
    plain = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    }
    preferred = sorted(plain, key=lambda name: (name != _BASE_FONT, "Sans" not in name, name))
    return next((name for name in preferred if ord(character) in _characters(plain[name])), None)


@lru_cache(maxsize=1024)
def _characters(font_file: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(font_file).get_charmap())
    except (OSError, RuntimeError):  # the font was removed since Matplotlib listed it
        return frozenset()


def top_of(decibels: np.ndarray, percentile: float = 100) -> float:
    """The upper end of a scale, whatever is missing."""
    known = decibels[np.isfinite(decibels)]
    return float(np.percentile(known, percentile)) if known.size else 0.0


def show_levels(axes: Axes, decibels: np.ndarray, top: float, span: float, **image: Any) -> Any:
    """An image of levels, with what is missing in grey."""
    colours = mpl.colormaps[mpl.rcParams["image.cmap"]].with_extremes(bad="#cccccc")
    image |= {"origin": "lower", "interpolation_stage": "data"}
    return axes.imshow(decibels, colours, vmin=top - span, vmax=top, **image)


def encoded(figure: Figure, kind: str, **options: Any) -> bytes:
    """A figure as the bytes of a PNG, SVG or PDF file. Its layout is fixed from then on."""
    if engine := figure.get_layout_engine():  # left to `savefig`, this would draw it all twice
        engine.execute(figure)
        figure.set_layout_engine(None)
    with io.BytesIO() as file:
        figure.savefig(file, format=kind, **options)
        return file.getvalue()
