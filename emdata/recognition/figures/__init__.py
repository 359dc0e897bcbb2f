"""Figures of trained recognizers. Each kind is a function from a `Request` to a figure."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from emdata.batching.layout import Filter
from emdata.batching.samples import DEFAULT_MEMORY
from emdata.curation.plots.saving import Destination
from emdata.curation.plots.style import styled
from emdata.errors import EmdataError
from emdata.options import choice, valid_seed, whole_number
from emdata.outputs import PathLike
from emdata.recognition.applying import CheckpointLike
from emdata.recognition.devices import find_device
from emdata.recognition.figures import accuracies, confusion, embeddings, histories, maps
from emdata.recognition.figures.runs import Request, Run, labels_of
from emdata.recognition.registry import ModelLike
from emdata.store import Store
from emdata.store.versions import as_store
from emdata.wording import count

__all__ = ["KINDS", "figure"]

KINDS: dict[str, Callable[[Request], Figure]] = {
    "learning": histories.learning,
    "confusion": confusion.confusion,
    "snr": partial(accuracies.against_level, "snr"),
    "scr": partial(accuracies.against_level, "scr"),
    "aspect": accuracies.against_aspect,
    "tsne": partial(embeddings.embedding, "t-SNE"),
    "isomap": partial(embeddings.embedding, "ISOMAP"),
    "features": partial(maps.maps, maps.FEATURES),
    "attention": partial(maps.maps, maps.ATTENTION),
    "fusion": histories.fusion,
}
_MOST_RUNS = {"learning": 40, "snr": 200, "scr": 200, "aspect": 40}
_MOST_PANELS = 12


def figure(
    kind: str,
    checkpoints: CheckpointLike | Sequence[CheckpointLike],
    cube: xr.Dataset | None = None,
    *,
    out: PathLike | None = None,
    labels: str | Sequence[str] = (),
    store: Store | str | Path | None = None,
    part: str = "test",
    allow_seen: bool = False,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    classes: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    samples: int = 1500,
    seed: int = 0,
    memory: float = DEFAULT_MEMORY,
    model: ModelLike | Sequence[ModelLike] = (),
    device: str = "auto",
    dpi: int = 200,
    overwrite: bool = False,
) -> Figure:
    """Draw one or more checkpoints, or those in folders. `get_supxlabel()` is the caption.

    Parameters
    ----------
    kind
        "learning", "confusion", "snr", "scr", "aspect", "tsne", "isomap", "features",
        "attention" or "fusion".
    cube
        By default each checkpoint's own version in `store`, at the levels that it was trained at.
    out
        A PNG, SVG or PDF file to write.
    labels
        One for each checkpoint. By default its model, and what sets it apart from the others.
    part, allow_seen, polarization, scr, snr, memory
        Choose the samples, as in `evaluate`.
    classes
        Show only samples of these classes.
    layers
        Those whose features or attention are shown. By default all, or four of more than six.
    samples, seed
        How many samples an embedding shows at most, and the seed of every draw.
    model
        The models again, of any checkpoints whose models are a user's own.
    """
    kind, part = choice("kind", kind, KINDS), choice("part", part, ("test", "all"))
    samples = whole_number("samples", samples, embeddings.FEWEST_SAMPLES, embeddings.MOST_SAMPLES)
    destination = Destination.of(out, dpi, overwrite)
    request = Request(
        seed=valid_seed(seed),
        device=find_device(device),
        runs=_runs(kind, _listed(checkpoints), _texts(labels), _listed(model)),
        cube=cube,
        store=as_store(store),
        part=part,
        allow_seen=allow_seen,
        keep=Filter(polarization, scr, snr),
        memory=memory,
        classes=list(dict.fromkeys(_texts(classes))),
        layers=list(dict.fromkeys(_texts(layers))),
        samples=samples,
    )
    names = [name for run in request.runs for name in run.checkpoint.classes]
    with styled([*names, *labels_of(request.runs)]):
        drawn = KINDS[kind](request)
        destination.save(drawn)
    return drawn


def _runs(
    kind: str, given: Sequence[CheckpointLike], labels: Sequence[str], models: Sequence[ModelLike]
) -> list[Run]:
    most = _MOST_RUNS.get(kind, _MOST_PANELS)
    if not 1 <= len(given) <= most:
        raise EmdataError(f"Give from 1 to {most} runs for this figure, not {len(given):,}.")
    if labels and len(labels) != len(given):
        raise EmdataError(
            f"Give one --label for each run: {count(len(given), 'run')} came with "
            f"{count(len(labels), 'label')}."
        )
    pairs = zip(given, labels or [""] * len(given), strict=True)
    return [Run.of(each, number, label, models) for number, (each, label) in enumerate(pairs, 1)]


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _texts(given: str | Iterable[str]) -> list[str]:
    return [str(each) for each in _listed(given)]
