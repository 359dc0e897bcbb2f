"""The samples in two dimensions: as they enter a network, and as they enter its head."""

import warnings
from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.sparse import SparseEfficiencyWarning
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, Isomap

from emdata.errors import EmdataError
from emdata.recognition.figures.canvas import (
    MOST_SERIES,
    add_caption,
    add_legend,
    point_style,
    short_names,
    tiles,
    wrapped,
)
from emdata.recognition.figures.runs import Request, Run, Shown, labels_of
from recognizers.classical.samples import evenly
from recognizers.inference import moved

FEWEST_SAMPLES, MOST_SAMPLES = 10, 5000
_COMPONENTS, _PERPLEXITY, _NEIGHBOURS = 50, 30, 10
_BATCH = 256


def embedding(method: str, request: Request) -> Figure:
    """A "t-SNE" or "ISOMAP" map of each input, and of what each run makes of them."""
    runs, shown = request.runs, Shown()
    for run in runs:
        if not isinstance(getattr(run.checkpoint.network, "head", None), torch.nn.Module):
            raise run.lacks("embedding", "That is what enters a network's `head`, as in resnet.")
    known = dict.fromkeys(name for run in runs for name in run.checkpoint.classes)
    names = [name for name in known if name in (request.classes or known)]
    if len(names) > MOST_SERIES:
        raise EmdataError(f"At most {MOST_SERIES} classes can be told apart. Choose with --class.")

    raw: list[tuple[str, np.ndarray, np.ndarray]] = []
    learned = []
    for run, label in zip(runs, labels_of(runs), strict=True):
        samples = request.scored(run)
        order = np.random.default_rng(request.seed).permutation(len(samples))
        drawn = order[evenly(torch.from_numpy(samples.labels(names)[order]), request.samples)]
        samples = samples.where(np.isin(np.arange(len(samples)), drawn))
        if len(samples) < FEWEST_SAMPLES:
            raise EmdataError(
                f"{method} needs {FEWEST_SAMPLES} samples, and only {len(samples)} are scored. "
                "Use other --data, or --part all."
            )
        shown.add(run, samples)
        inputs, truth = samples.fetch(np.arange(len(samples))), samples.labels(names)
        learned.append((label, _entering_head(run, inputs, request.device), truth))
        for name, values in inputs.items():
            if not any(np.array_equal(values, earlier) for _, earlier, _ in raw):
                again = any(title == f"Input: {name}" for title, _, _ in raw)
                raw.append((f"Input: {name}" + f", for {label}" * again, values, truth))

    maps = raw + learned
    figure, panels = tiles(len(maps), 3, (3.2, 3.3))
    for axes, (title, values, truth) in zip(panels, maps, strict=True):
        points = _project(method, values.reshape(len(values), -1), request.seed)
        size = np.clip(150 / np.sqrt(len(points)), 2.5, 5) ** 2
        for number in np.unique(truth):
            own = points[truth == number]
            axes.scatter(own[:, 0], own[:, 1], size, alpha=0.8, linewidths=0, **point_style(number))
        axes.set(title=wrapped(title), xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#999999")
    present = np.unique(np.concatenate([truth for _, _, truth in maps]))
    handles = [Line2D([], [], linestyle="", markersize=5, **point_style(n)) for n in present]
    short = short_names(names)
    add_legend(figure, handles, [short[number] for number in present])
    add_caption(figure, f"{method} with seed {request.seed}. {shown.caption()}")
    return figure


@torch.no_grad()
def _entering_head(run: Run, inputs: Mapping[str, np.ndarray], device: torch.device) -> np.ndarray:
    network = run.checkpoint.network.to(device).eval()
    entered: list[torch.Tensor] = []
    found = []
    with network.get_submodule("head").register_forward_pre_hook(
        lambda _, arguments: entered.extend(arguments[:1])
    ):
        for pieces in zip(*(torch.tensor(x).split(_BATCH) for x in inputs.values()), strict=True):
            network(moved(dict(zip(inputs, pieces, strict=True)), device))
            if not entered or any(len(x) != len(pieces[0]) for x in entered):
                raise run.lacks("embedding", "Its `head` has to be called with a row a sample.")
            found.append(torch.cat([x.reshape(len(x), -1) for x in entered], dim=1).float().cpu())
            entered.clear()
    embeddings = torch.cat(found).numpy()
    if not np.isfinite(embeddings).all():
        raise run.lacks("finite embedding", "Its training diverged: train it again.")
    return embeddings


def _project(method: str, values: np.ndarray, seed: int) -> np.ndarray:
    """From (samples, values) to (samples, 2), by way of the first principal components."""
    if not np.ptp(values, axis=0).any():
        return np.zeros((len(values), 2))
    generator = np.random.RandomState(np.random.MT19937(seed))
    # A column of zeros lets a single value through, and changes no distance.
    values = np.pad(values.astype(float), ((0, 0), (0, 1)))
    if min(values.shape) > _COMPONENTS:
        values = PCA(_COMPONENTS, random_state=generator).fit_transform(values)
    if method == "t-SNE":
        perplexity = min(_PERPLEXITY, (len(values) - 1) / 3)
        return TSNE(perplexity=perplexity, random_state=generator).fit_transform(values)
    with warnings.catch_warnings():
        # Classes that lie well apart break the graph. Its pieces are joined where nearest.
        warnings.filterwarnings("ignore", "The number of connected components")
        warnings.simplefilter("ignore", SparseEfficiencyWarning)
        neighbours = min(_NEIGHBOURS, len(values) // 2)
        return Isomap(n_neighbors=neighbours, eigen_solver="dense").fit_transform(values)
