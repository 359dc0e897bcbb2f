"""File formats, one module each.

A format is a module with the members of `Format`, listed in `FORMATS`. It turns one file into
sweeps in the cube's conventions. Finding files, naming ships and merging are `emdata.ingest`'s.
"""

from typing import Protocol

from emdata.formats import (
    austin,
    cst,
    cst_curves,
    cst_source,
    exported_table,
    feko,
    feko_listing,
    hdf5,
    hfss,
    hfss_report,
    matlab,
    native,
    numpy_files,
    openrcs,
    table,
    touchstone,
)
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


# The first that recognizes a file reads it, so the catch-alls for HDF5 and for text come last.
FORMATS: tuple[Format, ...] = (
    cst,
    feko,
    matlab,
    numpy_files,
    hfss,
    native,
    hdf5,
    exported_table,
    touchstone,
    cst_source,
    cst_curves,
    feko_listing,
    hfss_report,
    openrcs,
    austin,
    table,
)
