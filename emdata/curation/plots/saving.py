"""Where a plot is written. That is checked before anything is drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from matplotlib.figure import Figure

from emdata.curation.plots.style import encoded
from emdata.errors import EmdataError
from emdata.options import whole_number
from emdata.outputs import PathLike, vacant, written_aside

_SUFFIXES = (".png", ".svg", ".pdf")
_MOST_PIXELS = 200_000_000


@dataclass(frozen=True)
class Destination:
    """A PNG, SVG or PDF file, or None to write nothing."""

    out: PathLike | None
    dpi: int
    overwrite: bool

    @classmethod
    def of(cls, out: PathLike | None, dpi: int, overwrite: bool) -> Self:
        """One that can be written."""
        dpi = whole_number("dpi", dpi, 20, 600)
        if out is not None:
            if Path(out).suffix.lower() not in _SUFFIXES:
                raise EmdataError(f"A plot's file ends in {', '.join(_SUFFIXES)}; {out} does not.")
            vacant(out, overwrite)
        return cls(out, dpi, overwrite)

    def save(self, figure: Figure) -> None:
        """Call it under the style that the figure was made with."""
        if self.out is None:
            return
        if figure.get_size_inches().prod() * self.dpi**2 > _MOST_PIXELS:
            raise EmdataError(f"That takes over {_MOST_PIXELS:,} pixels. Give a lower --dpi.")
        with written_aside(self.out, self.overwrite) as draft:
            draft.write_bytes(encoded(figure, draft.suffix[1:].lower(), dpi=self.dpi))
