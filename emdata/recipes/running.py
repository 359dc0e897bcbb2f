"""A catalog's steps, from end to end.

Steps are lazy and know their ids, so the whole chain is built and checked before any is written.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from emdata.cube import VARIABLES, contents
from emdata.errors import EmdataError
from emdata.identity import sha256_of
from emdata.provenance import step_of
from emdata.recipes.tasks import Ref, Task
from emdata.store import Store, disks
from emdata.store.links import origins
from emdata.store.pieces import kept_bytes
from emdata.store.places import Place


@dataclass(frozen=True)
class Outcome:
    """What one step gave or, in a dry run, would give.

    `path` is the version's Zarr folder, or the checkpoint's. `new_bytes` estimates what the step
    adds to the disk. Training has `scores`, and the `id` and `contents` of what it trained on.
    """

    step: str
    id: str
    contents: dict[str, Any]
    reused: bool
    new_bytes: int = 0
    name: str | None = None
    path: Place | None = None
    assumptions: tuple[str, ...] = ()
    scores: dict[str, Any] | None = None


Cubes = dict[Ref, xr.Dataset]
Listener = Callable[[Outcome], None]


def run_tasks(tasks: Sequence[Task], store: Store, on_step: Listener) -> list[Outcome]:
    """Do the steps, each into a version of its own. What is already done is reused."""
    cubes, planned = plan(tasks, store, {})
    check_room(planned, store)
    outcomes = []
    for place, task in enumerate(tasks):
        with blamed_on(f"`{task.where}`:"):
            outcomes.append(_carry_out(place, task, cubes, planned, store))
        on_step(outcomes[-1])
    return outcomes


def free_bytes(store: Store) -> int:
    """The room on the store's disk. The store need not exist yet."""
    return disks.free_bytes(store.path)


def check_room(planned: Sequence[Outcome], store: Store) -> None:
    """Refuse steps that the store's disk cannot hold."""
    new = [each for each in planned if each.new_bytes]
    needed = sum(max(0, each.new_bytes - kept_bytes(store.path, each.id)) for each in new)
    disks.check_room(store.path, needed, "It")


@contextmanager
def blamed_on(where: str) -> Iterator[None]:
    """Put `where` before the message of a user's mistake."""
    try:
        yield
    except EmdataError as error:
        raise type(error)(f"{where} {error}") from None


def plan(
    tasks: Sequence[Task], store: Store, memo: dict[str, tuple[xr.Dataset, Outcome]]
) -> tuple[Cubes, list[Outcome]]:
    """Every step's cube, stored or lazy, and what doing the step would come to.

    Variants of one catalog that share a `memo` set up their common steps once.
    """
    cubes: Cubes = {
        ref: store.open(ref) for task in tasks for ref in task.refs if isinstance(ref, str)
    }
    planned, chain = [], ""
    for place, task in enumerate(tasks):
        with blamed_on(f"`{task.where}`:"):
            if task.step == "train":
                planned.append(_training(task, cubes, store, dry_run=True))
                continue
            chain = sha256_of([chain, task.where, task.options, task.inputs])
            if chain not in memo:
                memo[chain] = _foresee(task, cubes, store)
        cubes[place], outcome = memo[chain]
        planned.append(outcome)
    return cubes, planned


def _foresee(task: Task, cubes: Cubes, store: Store) -> tuple[xr.Dataset, Outcome]:
    cube = task.call(**task.arguments(cubes))
    step = step_of(cube)
    stored = store.resolve(step.id) if step.id in store else None
    return cube if stored is None else stored.open(), Outcome(
        task.step,
        step.id,
        contents(cube),
        reused=stored is not None,
        new_bytes=0 if stored else _new_bytes(cube, [cubes[ref] for ref in task.refs]),
        name=task.name or (stored.name if stored else None),
        path=stored.path if stored else None,
        assumptions=step.assumptions,
    )


def _new_bytes(cube: xr.Dataset, inputs: Sequence[xr.Dataset]) -> int:
    """The cube's size, less the blocks that it takes whole from an input, which are linked."""
    held = {
        each[name].data.name: each[name].data
        for each in inputs
        for name in VARIABLES
        if name in each
    }
    total = cube.nbytes
    for array in (cube[name].data for name in VARIABLES if name in cube):
        for index, source, origin in origins(array, held):
            if (shape := _block_shape(array, index)) == _block_shape(held[source], origin):
                total -= math.prod(shape) * array.dtype.itemsize
    return int(total)


def _block_shape(array: Any, index: tuple[int, ...]) -> list[int]:
    return [sizes[i] for sizes, i in zip(array.chunks, index, strict=True)][-3:]


def _carry_out(
    place: int, task: Task, cubes: Cubes, planned: Sequence[Outcome], store: Store
) -> Outcome:
    if task.step == "train":
        return _training(task, cubes, store, dry_run=False)
    cube = cubes[place]
    # The plan's cube would compute its inputs again, and they are stored by now.
    if not planned[place].reused and any(
        isinstance(ref, int) and not planned[ref].reused for ref in task.refs
    ):
        cube = task.call(**task.arguments(cubes))
    version = store.commit(cube, task.name)
    cubes[place] = version.open()
    return replace(
        planned[place], id=version.id, name=version.name, path=version.path, reused=version.reused
    )


def _training(task: Task, cubes: Cubes, store: Store, dry_run: bool) -> Outcome:
    from emdata.recipes.training import Training

    arguments, cube = task.arguments(cubes), cubes[task.refs[0]]
    training = Training.of(arguments, store)
    scores = training.scores()
    reused = scores is not None
    if not (reused or dry_run):
        with training.lock():
            scores = training.scores() or training.run(cube)
    return Outcome(
        "train",
        training.dataset,
        contents(cube),
        reused,
        name=task.name,
        path=training.folder,
        scores=scores,
    )
