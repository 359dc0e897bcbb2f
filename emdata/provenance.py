"""How a cube was made, and the id that follows from that.

A step leaves its recipe on the cube that it returns (`stamp`), with a fingerprint of that cube.
`step_of` gives the recipe back for as long as the fingerprint still fits.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import dask
import numpy as np
import xarray as xr

from emdata.cube import VARIABLES, conform, in_blocks
from emdata.execution import compute
from emdata.identity import canonical_json, id_of, sha256_of

_STAMP = "emdata_stamp"


@dataclass(frozen=True)
class Source:
    """A file that a step read. `labels` is what it was taken to be, such as its ship."""

    path: str
    sha256: str
    size: int
    labels: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a recipe. `parameters` are resolved values, fit for JSON, and hold no path.

    Raise `revision` whenever the same parameters would give other data. `assumptions` and the
    sources' paths are recorded, but stay out of the id. So does `given`, which is for recipes
    and listings: the keywords that its files were read with, and the ships that it `replaced`.
    `title` goes into default names.
    """

    name: str
    revision: int
    parameters: Mapping[str, Any] = field(default_factory=dict)
    parents: tuple["Step", ...] = ()
    sources: tuple[Source, ...] = ()
    assumptions: tuple[str, ...] = ()
    title: str = ""
    given: Mapping[str, Any] = field(default_factory=dict)
    external_data: xr.Dataset | None = None
    recorded: Mapping[str, Any] | None = None

    @cached_property
    def id(self) -> str:
        """The version's SHA-256. Only a recipe with an `external` step computes data for it."""
        return str(self._record["id"])

    def ancestors(self) -> list["Step"]:
        """Every earlier step, once each, children before their parents."""
        oldest_first: dict[str, Step] = {}

        def visit(step: Step) -> None:
            if step.id not in oldest_first:
                for parent in step.parents:
                    visit(parent)
                oldest_first[step.id] = step

        visit(self)
        return list(oldest_first.values())[-2::-1]

    def record(self) -> dict[str, Any]:
        """This step as a manifest holds it."""
        return dict(self._record)

    @cached_property
    def _record(self) -> Mapping[str, Any]:
        if self.recorded:
            return self.recorded
        record = {
            "step": self.name,
            "revision": self.revision,
            "parameters": dict(self.parameters),
            "seed": self.parameters.get("seed"),
            "parents": [parent.id for parent in self.parents],
            "sources": [asdict(source) for source in self.sources],
            "data": None if self.external_data is None else sha256_of(_digest(self.external_data)),
            "given": json.loads(canonical_json(self.given)),
            "assumptions": list(self.assumptions),
        }
        return {"id": id_of(record), **record}

    @classmethod
    def from_records(cls, records: list[dict[str, Any]]) -> Self:
        """The step of the first record, given its ancestors' records after it."""
        steps: dict[str, Self] = {}
        for record in reversed(records):
            steps[record["id"]] = cls(
                record["step"],
                record["revision"],
                record["parameters"],
                tuple(steps[parent] for parent in record["parents"]),
                tuple(Source(**source) for source in record["sources"]),
                tuple(record["assumptions"]),
                recorded=record,
            )
        return steps[records[0]["id"]]


@dataclass(frozen=True)
class _Stamp:
    step: Step
    fingerprint: dict[str, str]
    in_step: dict[str, str]  # the data variables' tokens when they last agreed with each other

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def stamp(cube: xr.Dataset, step: Step, *, data_from: xr.Dataset | None = None) -> xr.Dataset:
    """`in_blocks(cube)`, carrying `step` as its recipe.

    A step vouches that its data variables agree with each other. One that only passes them on
    names the cube that they came from as `data_from`, so that earlier edits stay known.
    """
    edited = set() if data_from is None else edited_variables(data_from)
    cube = in_blocks(cube)
    in_step = {name: token for name, token in _data_tokens(cube).items() if name not in edited}
    cube.encoding = {_STAMP: _Stamp(step, _fingerprint(cube), in_step)}
    return cube


def step_of(cube: xr.Dataset) -> Step:
    """The step that made `cube`: an `external` one if it was made or edited outside emdata."""
    cube = conform(cube)
    mark = cube.encoding.get(_STAMP)
    if mark is not None and mark.fingerprint == _fingerprint(cube):
        return mark.step
    return Step("external", 1, external_data=in_blocks(cube))


def edited_variables(cube: xr.Dataset) -> set[str]:
    """The data variables that are not known to be as a step left them."""
    mark = cube.encoding.get(_STAMP)
    known = {} if mark is None else mark.in_step
    tokens = _data_tokens(conform(cube))
    return {name for name, token in tokens.items() if known.get(name) != token}


def _data_tokens(cube: xr.Dataset) -> dict[str, str]:
    return {
        name: _token(cube.variables[name]) + _token(cube.variables[axis])
        for name, (axis, _) in VARIABLES.items()
        if name in cube
    }


def _hash_values(values: np.ndarray) -> str:
    if values.dtype.kind in "OUT":
        return sha256_of(values)
    return hashlib.sha256(np.ascontiguousarray(values).view(np.uint8).data).hexdigest()


def _token(var: xr.Variable) -> str:
    """Changes whenever the values may have changed. Computes nothing."""
    if var.chunks is None:
        return _hash_values(var.values)
    name = var.data.name
    while name.startswith("rechunk-merge-") and len(var.data.dask.dependencies.get(name, ())) == 1:
        (name,) = var.data.dask.dependencies[name]
    return str(name)


def _describe(cube: xr.Dataset, values: Mapping[Any, Any]) -> dict[str, str]:
    described = {
        str(name): canonical_json([var.dims, var.shape, var.attrs, values[name]])
        for name, var in cube.variables.items()
    }
    return {"": canonical_json(cube.attrs), **described}


def _fingerprint(cube: xr.Dataset) -> dict[str, str]:
    return _describe(cube, {name: _token(var) for name, var in cube.variables.items()})


def _digest(cube: xr.Dataset) -> dict[str, str]:
    """Hashes of every value of a cube that is `in_blocks`."""
    hash_block = dask.delayed(_hash_values)
    lazy = {
        name: [hash_block(block) for block in var.data.to_delayed(optimize_graph=False).flat]
        if name in VARIABLES
        else hash_block(var.data if var.chunks else var.values)
        for name, var in cube.variables.items()
    }
    return _describe(cube, compute(lazy, description="Hashing")[0])
