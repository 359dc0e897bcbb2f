"""Files that no reader takes: those that are plainly not data, and those that must be refused."""

import re
from pathlib import Path

from emdata.formats.base import EXPORT_AGAIN, File
from emdata.formats.names import parse_name

_NOT_DATA = {
    "a picture": "png jpg jpeg gif bmp tif tiff svg webp ico eps fig",
    "a document": "md rst pdf doc docx odt ppt pptx html htm tex rtf",
    "a script or settings": "py pyc ipynb m sh bat ps1 bas mcr vbs lua toml yaml yml ini xml lnk",
    "a model or project": "stl obj ply step stp igs iges sat cst cfx cfm fek pre pfs bof aedt",
    "a log": "log lok lock",
}
_KIND_OF_SUFFIX = {f".{end}": kind for kind, ends in _NOT_DATA.items() for end in ends.split()}
_DATA_SUFFIXES = re.compile(r"\.(txt|csv|tsv|dat|ffe|ffs|ffd|h5|hdf5|nc|mat|np[yz]|s\d+p)")
_DOCUMENT_NAMES = re.compile(r"(?i)(?<![a-z])(read_?me|licen[cs]e|notes?|changelog)(?![a-z])")
_ROW = re.compile(r"(?m)^[-+\d.eE \t,;]*\d[-+\d.eE \t,;]*$")
_MAGIC = {
    b"CDF": "a classic NetCDF file",
    b"PK\x03\x04": "a ZIP archive or spreadsheet",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet table",
}
_SUFFIXES = dict.fromkeys((".pkl", ".pickle", ".pt"), "a pickle, which can run code when loaded")
_TEXTS = {
    r"(?m)^##File Type": "a Feko result other than a far field",
    r"(?im)\A\s*(?:[-\d.]+\s+){6}frequenc": "an HFSS far-field (.ffd) antenna pattern",
}


def kind_by_name(path: Path) -> str | None:
    """What a file is whose name marks it as no data, such as a picture or a README."""
    if _DOCUMENT_NAMES.search(path.name) and not _named_like_an_export(path):
        return "a document"
    return _KIND_OF_SUFFIX.get(path.suffix.lower())


def _named_like_an_export(path: Path) -> bool:
    return parse_name(path.name, True).frequency is not None or "[pw]" in path.name


def unreadable_kind(file: File) -> str | None:
    """What a file is that may hold data, in a form that emdata does not read."""
    kinds = [kind for magic, kind in _MAGIC.items() if file.start.startswith(magic)]
    kinds += [kind for pattern, kind in _TEXTS.items() if re.search(pattern, file.head[:300])]
    return _SUFFIXES.get(file.path.suffix.lower()) or next(iter(kinds), None)


def kind_by_content(file: File) -> str:
    """What a file is that no reader recognizes. Raises if it is data, or may be."""
    name, suffix = file.path.name, file.path.suffix.lower()
    head = "\n".join(line[:500] for line in file.head.splitlines())
    if kind := unreadable_kind(file):
        pattern = name if suffix in ("", ".txt", ".h5", ".nc", ".json") else f"*{file.path.suffix}"
        raise file.error(
            f"this is {kind}. emdata does not read that kind of file. "
            f'Convert or unpack it, or leave it out with --exclude "{pattern}".'
        )
    prose = "\0" not in head and len(re.findall(r"[^\W\d_]{2}", head)) > len(
        re.findall(r"\d", head)
    )
    begins_as_data = re.match(
        r"(?i)\W*(theta\s*\[|freq\w*\s*[,;\[(/]|(?<=##)f|parameters =|cst far|rcs sim)", head
    )
    # Notes may be in any encoding, or mostly digits, but have no row of numbers.
    rowless = suffix == ".txt" and head.strip() and "\0" not in head and not _ROW.search(head)
    readable = (prose or rowless) and suffix in (".txt", ".csv", ".tsv") and not begins_as_data
    if _named_like_an_export(file.path) or (_DATA_SUFFIXES.fullmatch(suffix) and not readable):
        state = "damaged, cut short or in an unknown layout" if file.start else "empty"
        raise file.error(f"is named like a data file, but is {state}. {EXPORT_AGAIN}")
    return "text" if prose else "not a known kind of data"
