"""Make and curate radar data sets of ships."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emdata.arrays import from_arrays as from_arrays
    from emdata.curation.audit import audit as audit
    from emdata.curation.card import report as report
    from emdata.curation.differences import diff as diff
    from emdata.curation.labels import relabel as relabel
    from emdata.curation.plots import plot as plot
    from emdata.curation.selection import select as select
    from emdata.curation.splits import split as split
    from emdata.errors import DamagedDataError as DamagedDataError
    from emdata.errors import EmdataError as EmdataError
    from emdata.exporting import export as export
    from emdata.ingest import read as read
    from emdata.merging import merge as merge
    from emdata.recipes.rebuilding import recipe as recipe
    from emdata.recognition.evaluation import evaluate as evaluate
    from emdata.recognition.figures import figure as figure
    from emdata.recognition.listing import models as models
    from emdata.recognition.prediction import predict as predict
    from emdata.recognition.training import train as train
    from emdata.running import run as run
    from emdata.signal.augmentation import augment as augment
    from emdata.signal.derivation import derive as derive
    from emdata.signal.derivation import rcs as rcs
    from emdata.simulation import simulate as simulate
    from emdata.store import Store as Store
    from emdata.store import Version as Version
    from emdata.store import open as open
    from emdata.store.copying import copy as copy
    from emdata.studies.comparison import compare as compare

__version__ = "0.2.0"

# Names load on first use, so that `emdata --help` does not wait for xarray, Numba or PyTorch.
_HOMES = {
    "DamagedDataError": "errors",
    "EmdataError": "errors",
    "Store": "store",
    "Version": "store",
    "audit": "curation.audit",
    "augment": "signal.augmentation",
    "compare": "studies.comparison",
    "copy": "store.copying",
    "derive": "signal.derivation",
    "diff": "curation.differences",
    "evaluate": "recognition.evaluation",
    "export": "exporting",
    "figure": "recognition.figures",
    "from_arrays": "arrays",
    "merge": "merging",
    "models": "recognition.listing",
    "open": "store",
    "plot": "curation.plots",
    "predict": "recognition.prediction",
    "rcs": "signal.derivation",
    "read": "ingest",
    "recipe": "recipes.rebuilding",
    "relabel": "curation.labels",
    "report": "curation.card",
    "run": "running",
    "select": "curation.selection",
    "simulate": "simulation",
    "split": "curation.splits",
    "train": "recognition.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "torch":
        return import_module("emdata.torch")
    if name not in _HOMES:
        raise AttributeError(f"module 'emdata' has no attribute {name!r}")
    return getattr(import_module(f"emdata.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
