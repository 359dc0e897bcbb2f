"""The Austin RCS Benchmark Suite: rows of Hz, θ, φ and dBsm, known only by the file's name."""

import re
from dataclasses import replace

from emdata.formats.base import File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.frames import frame
from emdata.formats.parsing.rows import sweeps_from_columns
from emdata.formats.table import read_columns

NAME = "Austin benchmark table"
_NAME = re.compile(
    r"(?i)[a-z]+_rcs\.(?P<target>(?P<set>[IV]+)\.[A-Z]\.s\w+)\.f\w+\.(?P<wave>[HV])\.txt"
)
_SPHERES = "I"


def recognizes(file: File) -> bool:
    return _NAME.fullmatch(file.path.name) is not None


def read(file: File, facts: Facts) -> Reading:
    named = _NAME.fullmatch(file.path.name)
    assert named
    columns = ("frequency[Hz]", "theta[deg]", "phi[deg]", f"{named['wave'] * 2}.dbsm")
    data = read_columns(frame(file), facts, usual=columns)
    observed = None
    if named["set"].upper() == _SPHERES:
        observed = "this is a sphere of the Austin benchmark, whose tables are bistatic."
    sweeps = sweeps_from_columns(file, facts, data, observed)
    return Reading((file.digest(),), tuple(replace(each, model=named["target"]) for each in sweeps))
