"""Cubes as PyTorch data: `loader` gives batches, and `Dataset` single samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import ArrayLike
from torch import distributed
from torch.utils import data

from emdata.batching import epochs
from emdata.batching.inputs import Preprocessing, input_names, with_inputs
from emdata.batching.layout import Filter, Layout, Rows, select
from emdata.batching.ranks import Share
from emdata.batching.samples import DEFAULT_MEMORY, Samples, gather
from emdata.cube import PARTS, classes
from emdata.errors import EmdataError
from emdata.options import valid_seed, whole_number
from emdata.signal import augmentation

MAX_BATCH_SIZE = 2**31
_BATCH_BYTES = 4 << 20  # of inputs. A network's activations take a hundred times as much.
_MAX_WORKERS = 4096
_MAX_RANKS = 1_000_000
_WHOLE = Share()

Inputs = dict[str, torch.Tensor]


class Dataset(data.Dataset[tuple[Inputs, torch.Tensor]]):
    """A cube's usable samples, each as (dict of float32 (channels, length), int64 label).

    Parameters
    ----------
    split
        "train", "validation" or "test"; "all" or None for every sample. "auto" is the training
        part of a cube that has a split, and every sample of one that has none.
    inputs
        Some of "hrrp" (the default; L2-normalized), "rcs" and "features" (standardized with the
        statistics of the training part). Those that the cube lacks are derived.
    polarization, scr, snr
        Keep only these, each one value or several.
    stack
        Make a look's polarizations the channels of one sample, not one-channel samples.
    memory
        Inputs of up to this many bytes are held in RAM. Larger ones are read as needed.
    preprocessing
        That of other data, to treat this data alike. It settles `inputs` and `stack`.
    """

    def __init__(
        self,
        cube: xr.Dataset,
        split: str | None = "auto",
        inputs: str | Sequence[str] = "hrrp",
        *,
        polarization: str | Sequence[str] | None = None,
        scr: ArrayLike | None = None,
        snr: ArrayLike | None = None,
        stack: bool = False,
        memory: float = DEFAULT_MEMORY,
        preprocessing: Preprocessing | None = None,
    ) -> None:
        keep = Filter(polarization, scr, snr)
        if preprocessing is None:
            names, statistics = input_names(inputs), None
            layout, rows = select(with_inputs(cube, names), keep, stack)
        else:
            names, statistics = preprocessing.inputs, preprocessing.statistics
            layout, rows = preprocessing.select(cube, keep)
        self.samples = gather(
            layout,
            _part(layout, rows, split),
            names,
            training=_part(layout, rows, "auto"),
            statistics=statistics,
            memory=memory,
        )
        self.classes = classes(layout.cube)
        self.labels = torch.from_numpy(self.samples.labels(self.classes))
        self.preprocessing = self.samples.preprocessing
        self.left_out = self.samples.left_out

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, position: int) -> tuple[Inputs, torch.Tensor]:
        return self.__getitems__([position])[0]

    def __getitems__(self, positions: Sequence[int]) -> list[tuple[Inputs, torch.Tensor]]:
        """Several samples in one read. `DataLoader` asks this way."""
        index = np.asarray(positions)
        inputs = _tensors(self.samples.fetch(index))
        return [
            ({name: values[i] for name, values in inputs.items()}, label)
            for i, label in enumerate(self.labels[index])
        ]

    def identities(self) -> dict[str, np.ndarray]:
        """Each sample's ship, label, theta, phi, look_id, polarization, scr, snr and copy."""
        return self.samples.layout.identities(self.samples.rows)


class Loader(data.IterableDataset[tuple[Any, ...]]):
    """Batches of samples: one epoch for each iteration. `loader` makes one from a cube.

    `classes` names the labels, and `left_out` counts the samples that were not usable. With
    `angles`, the labels are followed by θ and φ in degrees, as float32 (batch, 2). `share` is
    the whole epoch unless given, also in a process group. None is that too, but refuses to run in
    a group, whose ranks would all get the same batches by accident. Without a `batch_size`, it is
    256, or fewer of long samples.
    """

    def __init__(
        self,
        samples: Samples,
        classes: Sequence[str],
        *,
        batch_size: int | None = None,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        identities: bool = False,
        angles: bool = False,
        redraw: Callable[[int], xr.Dataset] | None = None,
        share: Share | None = _WHOLE,
    ) -> None:
        batch_size = batch_size or min(256, max(1, _BATCH_BYTES // samples.sample_bytes))
        self.samples, self.classes = samples, list(classes)
        self.preprocessing, self.left_out = samples.preprocessing, samples.left_out
        self.batch_size, self.shuffle, self.seed = batch_size, shuffle, seed
        self._drop_last, self._identities, self._redraw = drop_last, identities, redraw
        self._labels = samples.labels(classes)
        self._angles = _angles_of(samples) if angles else None
        self._counter = _EpochCounter()
        self._share, self._expects_no_group = share or _WHOLE, share is None
        self._batches = self._share.batches(len(samples), batch_size, drop_last)

    def __len__(self) -> int:
        """The batches in an epoch, on each rank."""
        return self._batches

    def __getstate__(self) -> dict[str, Any]:
        self._check_group()  # A spawned worker cannot see its parent's group.
        return vars(self)

    def set_epoch(self, epoch: int) -> None:
        """Give the next iteration the order of this epoch, counted from 0."""
        self._counter.set(whole_number("epoch", epoch, 0, 2**31 - 2))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        self._check_group()
        worker = data.get_worker_info()
        number, workers = (0, 1) if worker is None else (worker.id, worker.num_workers)
        epoch = self._counter.begin(number, workers)
        shuffle = np.random.default_rng([epoch, self.seed]) if self.shuffle else None
        samples = self.samples
        loads = epochs.plan(samples, self.batch_size, shuffle, self._drop_last, self._share)
        loads = loads[number::workers]
        if self._redraw and epoch and loads:
            needed = np.concatenate([batch for load in loads for batch in load])
            samples = samples.redrawn(self._redraw(epoch), needed)
        return self._serve(samples, loads)

    def _check_group(self) -> None:
        if self._expects_no_group and _share_in_group():
            raise EmdataError(
                "This loader was made before the process group, so every rank would get every "
                "sample. Make it after init_process_group, or give it `rank` and `world_size`."
            )

    def _serve(self, samples: Samples, loads: Sequence[epochs.Load]) -> Iterator[tuple[Any, ...]]:
        for positions, inputs in epochs.batches(samples, loads):
            batch: tuple[Any, ...] = _tensors(inputs), torch.from_numpy(self._labels[positions])
            if self._angles is not None:
                batch += (torch.from_numpy(self._angles.take(positions, axis=0)),)
            if self._identities:
                yield *batch, samples.layout.identities(samples.rows[positions])
            else:
                yield batch


def loader(
    cube: xr.Dataset,
    split: str | None = "auto",
    inputs: str | Sequence[str] = "hrrp",
    *,
    batch_size: int = 256,
    shuffle: bool | None = None,
    seed: int = 0,
    drop_last: bool = False,
    identities: bool = False,
    augment: Mapping[str, Any] | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> Loader:
    """Batches of (dict of float32 (batch, channels, length), int64 labels).

    Every usable sample comes once an epoch. The order follows from `seed` and the epoch's
    number, and by default is shuffled for all but the validation and test parts. With
    `identities`, a batch has a third item: the columns of `Dataset.identities`.
    `split`, `inputs` and `options` are those of `Dataset`.

    `augment`, such as {"scr": 10}, holds options of `emdata.augment` for a clean cube. The
    training part then gets new clutter and noise each epoch, and other parts keep the first.

    `rank` and `world_size`, by default those of `torch.distributed`, share out each epoch: the
    ranks get the same number of batches, and no sample twice. All must give the same `seed`.
    """
    share = _share(rank, world_size)
    batch_size, seed = whole_number("batch-size", batch_size, 1, MAX_BATCH_SIZE), valid_seed(seed)
    redraw = None if augment is None else partial(_epochs_draws, cube, {"seed": seed, **augment})
    training = split in ("train", "auto") or "split" not in cube.variables
    dataset = Dataset(redraw(0) if redraw else cube, split, inputs, **options)
    return Loader(
        dataset.samples,
        dataset.classes,
        batch_size=batch_size,
        shuffle=split not in ("validation", "test") if shuffle is None else shuffle,
        seed=seed,
        drop_last=drop_last,
        identities=identities,
        redraw=redraw if training else None,
        share=share,
    )


def _share(rank: int | None, world_size: int | None) -> Share | None:
    if rank is None and world_size is None:
        return _share_in_group()
    if world_size is None or (rank is None and world_size != 1):
        raise EmdataError("Give both `rank` and `world_size`, or world_size=1 for every sample.")
    world_size = whole_number("world-size", world_size, 1, _MAX_RANKS)
    return Share(whole_number("rank", rank or 0, 0, world_size - 1), world_size)


def _share_in_group() -> Share | None:
    """This process's share, if it is one of several in an initialized process group."""
    joined = distributed.is_available() and distributed.is_initialized()
    if joined and distributed.get_world_size() > 1:
        return Share(distributed.get_rank(), distributed.get_world_size())
    return None


def _epochs_draws(clean: xr.Dataset, options: Mapping[str, Any], epoch: int) -> xr.Dataset:
    """Each epoch has the copies that follow the last one's."""
    first = options.get("first_copy", 0) + epoch * options.get("copies", 1)
    return augmentation.augment(clean, **{**options, "first_copy": first})


class _EpochCounter:
    """Counts a loader's epochs, also those run by its copies in `DataLoader` workers.

    Each worker counts in its own word of shared memory, so they need no lock.
    """

    def __init__(self) -> None:
        self._begun = torch.zeros(_MAX_WORKERS, dtype=torch.int64).share_memory_()

    def set(self, begun: int) -> None:
        self._begun.fill_(begun)

    def begin(self, worker: int, workers: int) -> int:
        """The number of the epoch that is starting."""
        epoch = int(self._begun[worker])
        self._begun[worker] = epoch + 1
        if worker == 0:  # for the workers that a later epoch may add
            self._begun[workers:] = epoch + 1
        return epoch


def _part(layout: Layout, rows: Rows, split: str | None) -> Rows:
    if split in (None, "all"):
        return rows
    if split not in ("auto", "train", "validation", "test"):
        raise EmdataError(f"`split` is train, validation, test or all, not {split!r}.")
    if split != "auto" and "split" not in layout.cube.variables:
        raise EmdataError(f"The cube has no {split} part. Split it first, with emdata.split(cube).")
    return rows[layout.parts(rows) == PARTS["train" if split == "auto" else split]]


def _angles_of(samples: Samples) -> np.ndarray:
    layout = samples.layout
    columns = [layout.at(layout.cube[name], samples.rows) for name in ("theta", "phi")]
    return np.stack(columns, axis=1).astype(np.float32)


def _tensors(arrays: dict[str, np.ndarray]) -> Inputs:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}
