"""File formats, one module each.

A format is a module with the members of `Format`, listed in `FORMATS`. It turns one file into
sweeps in the cube's conventions. Finding files, naming ships and merging are `emdata.ingest`'s.
"""

from typing import Protocol

from emdata.formats import cst, feko, hfss, native
from emdata.formats.base import File, Reading
from emdata.formats.cst_writer import write_cst
from emdata.formats.facts import Facts

__all__ = ["FORMATS", "Format", "write_cst"]


class Format(Protocol):
    NAME: str

    def recognizes(self, file: File) -> bool:
        """Whether the file's content is of this format, even if `read` will refuse it."""

    def read(self, file: File, facts: Facts) -> Reading:
        """The file's samples. What the file does not say comes from `facts`."""


FORMATS: tuple[Format, ...] = (cst, feko, hfss, native)
