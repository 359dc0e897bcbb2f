"""The commands train, evaluate and predict."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import emdata
from emdata.cli.common import AsJson, Ref, Scheduler, StorePath, Workers, report, take
from emdata.cli.models import ModelOptions, parse_options
from emdata.cli.scores import evaluation_text, run_text, votes_text
from emdata.store import Store

if TYPE_CHECKING:
    import xarray as xr

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `train` wrote.")]
Polarizations = Annotated[
    list[str] | None,
    typer.Option("--polarization", metavar="P", help="Use only this polarization. Repeatable."),
]
Scr = Annotated[
    list[float] | None, typer.Option(metavar="DB", help="Use only this clutter level. Repeatable.")
]
Snr = Annotated[
    list[float] | None, typer.Option(metavar="DB", help="Use only this noise level. Repeatable.")
]
Memory = Annotated[
    float,
    typer.Option(metavar="GB", help="Samples beyond this size are streamed, not held."),
]
Device = Annotated[
    str, typer.Option(metavar="auto|cpu|cuda|cuda:N|mps", help="auto: CUDA if there is a GPU.")
]
OwnModel = Annotated[
    str | None, typer.Option(metavar="FILE.py:NAME", help="The model again, if it is your own.")
]
Part = Annotated[
    str,
    typer.Option(
        metavar="test|all",
        help="test: only what was held out from the checkpoint. all: seen looks too.",
    ),
]
AllowSeen = Annotated[
    bool, typer.Option("--allow-seen", help="Score the version's own test part, seen or not.")
]
MEMORY_GB = 2.0


def train(
    ref: Ref = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="One from `emdata models`, or your own as FILE.py:NAME or MODULE:NAME. "
            "Default: keel.",
        ),
    ] = None,
    option: ModelOptions = None,
    epochs: Annotated[int | None, typer.Option(help="At most. Default: the model's.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Default: the model's.")] = None,
    patience: Annotated[
        int | None, typer.Option(help="Stop after this many epochs with no better validation.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Sets the first weights and the batches' order.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The checkpoint's folder. Default: a new one in ./runs. If this training was "
            "interrupted there, it goes on.",
        ),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Finish the training in this folder. Repeat its options."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a checkpoint that is in --out.")
    ] = False,
    polarization: Polarizations = None,
    scr: Scr = None,
    snr: Snr = None,
    stack: Annotated[
        bool, typer.Option("--stack", help="Make a look's polarizations one sample's channels.")
    ] = False,
    device: Device = "auto",
    precision: Annotated[
        str,
        typer.Option(
            metavar="auto|float32|bfloat16", help="auto: bfloat16 where it is native and pays."
        ),
    ] = "auto",
    memory: Memory = MEMORY_GB,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Train a recognizer, and score it on the test part."""
    options = parse_options(option)
    chosen: dict[str, Any] = {} if model is None else {"model": model}
    with _working_on(store, ref, workers, scheduler) as cube:
        run = emdata.train(
            cube,
            **chosen,
            options=options,
            epochs=epochs,
            batch_size=batch_size,
            patience=patience,
            seed=seed,
            out=out,
            resume=resume,
            overwrite=overwrite,
            stack=stack,
            device=device,
            precision=precision,
            **sampling_of(polarization, scr, snr, memory),
        )
    report(as_json, run.summary(), run_text(run))


def evaluate(
    folder: Folder,
    ref: Ref = None,
    part: Part = "test",
    allow_seen: AllowSeen = False,
    model: OwnModel = None,
    device: Device = "auto",
    polarization: Polarizations = None,
    scr: Scr = None,
    snr: Snr = None,
    memory: Memory = MEMORY_GB,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Score a checkpoint on the looks that it has not seen."""
    with _working_on(store, ref, workers, scheduler) as cube:
        sampling = sampling_of(polarization, scr, snr, memory)
        evaluation = emdata.evaluate(
            folder, cube, part=part, allow_seen=allow_seen, model=model, device=device, **sampling
        )
    report(as_json, evaluation.summary(), evaluation_text(evaluation))


def predict(
    folder: Folder,
    ref: Ref = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every sample's result to this file.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the --csv file if it exists.")
    ] = False,
    model: OwnModel = None,
    device: Device = "auto",
    polarization: Polarizations = None,
    scr: Scr = None,
    snr: Snr = None,
    memory: Memory = MEMORY_GB,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Give each sample's class and probabilities."""
    from emdata.recognition.prediction import check_csv_destination

    if csv is not None:
        check_csv_destination(csv, overwrite)
    with _working_on(store, ref, workers, scheduler) as cube:
        sampling = sampling_of(polarization, scr, snr, memory)
        predictions = emdata.predict(folder, cube, model=model, device=device, **sampling)
    ending = "For each sample's class and probabilities, add --csv FILE or --json."
    if csv is not None:
        predictions.to_csv(csv, overwrite)
        ending = f"Wrote {csv}"
    report(
        as_json, predictions.summary() if as_json else {}, f"{votes_text(predictions)}\n{ending}"
    )


@contextmanager
def _working_on(
    store_path: str | None, ref: str | None, workers: int | None, scheduler: str | None
) -> Iterator["xr.Dataset"]:
    """The version's cube, with Dask and PyTorch held to `workers`."""
    version = take(Store(store_path), ref)

    from emdata.execution import running_on, torch_threads

    with running_on(workers, scheduler), torch_threads():
        yield version.open()


def sampling_of(
    polarization: list[str] | None, scr: list[float] | None, snr: list[float] | None, memory: float
) -> dict[str, Any]:
    return {"polarization": polarization or None, "scr": scr, "snr": snr, "memory": memory * 1e9}
