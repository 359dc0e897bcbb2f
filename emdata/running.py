"""`emdata.run`: a catalog from end to end, be it a chain of steps or a study."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from emdata.catalog import folder_of, load_catalog
from emdata.errors import EmdataError
from emdata.outputs import PathLike
from emdata.recipes.running import Listener, Outcome, blamed_on, plan, run_tasks
from emdata.recipes.tasks import tasks_of
from emdata.store import Store
from emdata.store.versions import as_store

if TYPE_CHECKING:
    from emdata.studies.running import CellOutcome, StudyOutcome


def run(
    catalog: PathLike,
    store: Store | PathLike | None = None,
    *,
    name: str | None = None,
    dry_run: bool = False,
    protocol: str | None = None,
    only: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    train: bool = True,
    out: PathLike | None = None,
    overwrite: bool = False,
    on_step: Listener = lambda outcome: None,
    on_cell: "Callable[[CellOutcome], None]" = lambda outcome: None,
) -> "list[Outcome] | StudyOutcome":
    """Do a catalog's steps, each into a version of its own. What is already done is reused.

    Gives each step's `Outcome` or, for a catalog with a ``[study]``, a `StudyOutcome`.

    Parameters
    ----------
    catalog
        A TOML file, or a bundled catalog's name.
    name
        For the last version, instead of the catalog's own `name`.
    dry_run
        Read the sources and check every step, but write nothing.
    protocol
        A study's "full" or "reduced" one. By default the reduced one, if it has one.
    only, skip
        Which of a study's cells to train, each as in "model=rnn,lstm".
    train
        False makes a study's table and plots from the cells that are done.
    out, overwrite
        The folder for those, by default one in the store, and whether to replace earlier ones.
    on_step, on_cell
        Called as each step is finished, and as a cell's state changes.
    """
    source = catalog if isinstance(catalog, str) else Path(catalog)
    store = as_store(store)
    loaded, folder, title = load_catalog(source), folder_of(source), Path(source).stem
    loaded = loaded if name is None else loaded.model_copy(update={"name": name})
    with blamed_on(f"{source}:"):
        if loaded.study is not None:
            from emdata.studies.running import run_study

            return run_study(
                loaded,
                folder,
                title,
                store,
                protocol=protocol,
                only=[only] if isinstance(only, str) else only,
                skip=[skip] if isinstance(skip, str) else skip,
                train=train,
                out=out,
                overwrite=overwrite,
                dry_run=dry_run,
                on_step=on_step,
                on_cell=on_cell,
            )
        if protocol or only or skip or not train or out or overwrite:
            raise EmdataError(
                "--protocol, --only, --skip, --no-train, --out and --overwrite are for a catalog "
                "with a [study], and this has none. Leave them out."
            )
        tasks = tasks_of(loaded, folder, title)
        return plan(tasks, store, {})[1] if dry_run else run_tasks(tasks, store, on_step)
