"""`emdata run` and `catalogs`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import emdata
from emdata.cli.common import AsJson, Overwrite, Scheduler, StorePath, Workers, note, report
from emdata.cli.studies import announce_cell, dry_run_text, report_study
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.store.manifest import SHORT_ID
from emdata.wording import count, headline, size

if TYPE_CHECKING:
    from emdata.recipes.running import Outcome


def run(
    catalog: Annotated[
        str, typer.Argument(metavar="CATALOG", help="A TOML file, or a bundled one such as demo.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check, and estimate disk use. Write nothing.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="A name for the last version.")] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="full|reduced", help="A study's. Default: reduced.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Train only these cells of a study. Repeatable."),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Do not train these cells. Repeatable."),
    ] = None,
    no_train: Annotated[
        bool, typer.Option("--no-train", help="Tabulate and plot the cells that are done.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For a study's table and plots. Default: in the store."),
    ] = None,
    overwrite: Overwrite = False,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Do all of a catalog's steps, or a study's cells. What is done already is reused."""
    from emdata.execution import running_on
    from emdata.recipes import running

    target = Store(store)
    with running_on(workers, scheduler):
        outcomes = emdata.run(
            catalog,
            target,
            name=name,
            dry_run=dry_run,
            protocol=protocol,
            only=only or (),
            skip=skip or (),
            train=not no_train,
            out=out,
            overwrite=overwrite,
            on_step=_announce,
            on_cell=announce_cell,
        )
    if not isinstance(outcomes, list):
        report_study(as_json, outcomes, dry_run, running.free_bytes(target))
        return
    steps = [asdict(each) | {"path": each.path and str(each.path)} for each in outcomes]
    versions = [step for step in steps if step["step"] != "train"]
    scores = next((each.scores for each in reversed(outcomes) if each.scores), None)
    last = versions[-1] if versions else {}
    result: dict[str, Any] = {
        **{key: last.get(key) for key in ("id", "name", "path")},
        "reused": all(each.reused for each in outcomes),
        "steps": steps,
        "accuracy": scores and scores["accuracy"],
        "new_bytes": sum(each.new_bytes for each in outcomes),
        "free_bytes": running.free_bytes(target),
        "dry_run": dry_run,
    }
    rows = [_row(each, dry_run) for each in outcomes]
    lines = [table([("STEP", "STATE", "ID", "NAME", "NEW", "RESULT"), *rows], right=[4])]
    lines += [f"Checkpoint: {each.path}" for each in outcomes if each.scores]
    if dry_run:
        lines.append(dry_run_text(result))
    report(as_json, result, "\n".join(lines))


def _announce(outcome: "Outcome") -> None:
    if not outcome.reused:
        note("\n  ".join([f"Finished {outcome.step}.", *outcome.assumptions]))


def _row(outcome: "Outcome", dry_run: bool) -> tuple[str, ...]:
    state = "reused" if outcome.reused else "to do" if dry_run else "done"
    if outcome.step == "train":
        return "train", state, "", outcome.name or "", "", _accuracy(outcome.scores)
    new = "" if outcome.reused else size(outcome.new_bytes)
    told = outcome.id[:SHORT_ID], outcome.name or "", new, headline(outcome.contents)
    return outcome.step, state, *told


def _accuracy(scores: dict[str, Any] | None) -> str:
    if scores is None:
        return ""
    if scores["accuracy"] is None:
        return f"{scores['model']}: the test part is empty"
    tested = f"{count(scores['samples'], 'sample')} ({scores['split']} split)"
    return f"{scores['model']}: {scores['accuracy']:.1%} accuracy on {tested}"


def catalogs(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The one to print or to copy.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy it here, to edit.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """List the bundled catalogs and studies, or copy one out to edit."""
    from emdata.catalog import bundled, bundled_studies, load_catalog
    from emdata.outputs import written_aside

    known = bundled() | bundled_studies()
    if name is None and out is None:
        described = {
            kind: {each: load_catalog(each).description for each in names}
            for kind, names in (("catalogs", bundled()), ("studies", bundled_studies()))
        }
        lists = (f"{kind.capitalize()}\n{table(each.items())}" for kind, each in described.items())
        report(as_json, described, "\n".join(lists))
        return
    if (file := known.get((name or "").lower())) is None:
        raise EmdataError(f"Name one of the bundled catalogs: {', '.join(known)}.")
    text = file.read_text(encoding="utf-8")
    if out is None:
        report(as_json, {"name": name, "catalog": text}, text.rstrip("\n"))
        return
    with written_aside(out, overwrite) as draft:
        draft.write_text(text, encoding="utf-8")
    report(as_json, {"name": name, "path": str(out.absolute())}, f"Wrote {out}")
