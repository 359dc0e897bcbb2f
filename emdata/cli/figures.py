"""The command figure."""

from pathlib import Path
from typing import Annotated

import typer

import emdata
from emdata.cli.common import AsJson, Overwrite, Scheduler, StorePath, Workers, report
from emdata.cli.recognize import (
    MEMORY_GB,
    AllowSeen,
    Device,
    Memory,
    Part,
    Polarizations,
    Scr,
    Snr,
    sampling_of,
)
from emdata.store import Store


def figure(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="learning, confusion, snr, scr, aspect, tsne, isomap, features, attention or "
            "fusion.",
        ),
    ],
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Folders that `train` wrote.")
    ],
    data: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Default: the version that each run was trained on."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A PNG, SVG or PDF file. Default: KIND.png."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A run's name in the figure. One for each DIR.")
    ] = None,
    part: Part = "test",
    allow_seen: AllowSeen = False,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:NAME", help="A model again, if it is your own. Repeatable."),
    ] = None,
    device: Device = "auto",
    polarization: Polarizations = None,
    scr: Scr = None,
    snr: Snr = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME", help="Show only this class. Repeatable."),
    ] = None,
    layer: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For features and attention. Repeatable."),
    ] = None,
    samples: Annotated[int, typer.Option(help="The most that tsne and isomap show.")] = 1500,
    seed: Annotated[int, typer.Option(help="Sets which samples are shown.")] = 0,
    dpi: Annotated[int, typer.Option(help="Pixels per inch.")] = 200,
    overwrite: Overwrite = False,
    memory: Memory = MEMORY_GB,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Draw learning curves, confusion, accuracy, embeddings or what a network attends to."""
    from emdata.execution import running_on, torch_threads
    from emdata.options import choice
    from emdata.paths import with_matches
    from emdata.recognition.figures import KINDS

    kind = choice("kind", kind, KINDS)
    out = out or Path(f"{kind}.png")
    with running_on(workers, scheduler), torch_threads():
        drawn = emdata.figure(
            kind,
            with_matches(folders),
            None if data is None else Store(store).open(data),
            out=out,
            labels=label or (),
            store=store,
            part=part,
            allow_seen=allow_seen,
            model=model or (),
            device=device,
            classes=classes or (),
            layers=layer or (),
            samples=samples,
            seed=seed,
            dpi=dpi,
            overwrite=overwrite,
            **sampling_of(polarization, scr, snr, memory),
        )
    caption = " ".join(drawn.get_supxlabel().split())
    result = {"kind": kind, "path": str(out.expanduser().resolve()), "caption": caption}
    report(as_json, result, f"Wrote {out}. {caption}")
