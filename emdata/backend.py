"""`xarray.open_dataset(path, engine="emdata")`.

xarray imports this module whenever it opens anything, so the rest of emdata loads only on use.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing


class _Blocks(BackendArray):
    """A lazy variable of a cube, as xarray indexes those of a file."""

    def __init__(self, variable: xr.Variable) -> None:
        self.variable, self.shape, self.dtype = variable, variable.shape, variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        return self.variable[key].compute(scheduler="synchronous").values


class EmdataBackend(BackendEntrypoint):
    """Opens whatever `emdata.read` does, and takes its keywords."""

    description = "Open radar solver exports and measurements as an emdata cube"
    open_dataset_parameters = ("filename_or_obj", "drop_variables")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        **options: Any,
    ) -> xr.Dataset:
        from emdata.ingest import read

        cube = read(filename_or_obj, **options).drop_vars(drop_variables or (), errors="ignore")
        for name, variable in list(cube.data_vars.variables.items()):
            if variable.chunks:
                lazy = indexing.LazilyIndexedArray(_Blocks(variable))
                chunks = {"preferred_chunks": dict(variable.chunksizes)}
                cube[name] = xr.Variable(variable.dims, lazy, variable.attrs, chunks)
        cube.encoding = {}
        return cube
