"""`emdata verify`, `remove` and `gc`."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any

import typer

from emdata.cli.common import AsJson, Ref, Scheduler, StorePath, Workers, note, report, take
from emdata.cli.text import table
from emdata.cluster import connect
from emdata.errors import DamagedDataError
from emdata.store import Store
from emdata.store.cleaning import Freed
from emdata.store.manifest import SHORT_ID
from emdata.wording import count, size

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would go. Delete nothing.")]

_MOST_LISTED = 50


def verify(
    ref: Ref = None,
    everything: Annotated[bool, typer.Option("--all", help="Check every version.")] = False,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Check every byte of a version against its manifest. Exits with 1 if it is damaged."""
    source = Store(store)
    if ref is None and not everything:
        try:
            ref = take(source, None).id
        except DamagedDataError:
            note("Using the current version.")
    with _pool(workers, scheduler) as pool:
        checked = source.verify(ref, all=everything, pool=pool)
    findings = checked.findings
    lines = [f"{finding.severity}: {finding.message}" for finding in findings[:_MOST_LISTED]]
    if findings[_MOST_LISTED:]:
        lines.append(f"and {len(findings) - _MOST_LISTED:,} more, which --json lists")
    lines.append(
        f"Checked {count(len(checked.versions), 'version')}: {count(checked.files, 'file')}, "
        f"{size(checked.bytes)}. {'Nothing is damaged.' if checked.ok else 'There is damage.'}"
    )
    report(as_json, {"ok": checked.ok, **asdict(checked)}, "\n".join(lines))
    if not checked.ok:
        raise typer.Exit(1)


@contextmanager
def _pool(workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is not None:
        with connect(scheduler):
            yield None
    elif workers is not None:
        with ThreadPoolExecutor(workers) as pool:
            yield pool
    else:
        yield None


def remove(
    refs: Annotated[list[str], typer.Argument(metavar="REF...", help="The versions to remove.")],
    force: Annotated[bool, typer.Option("--force", help="Remove a tagged version too.")] = False,
    dry_run: DryRun = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Remove versions for good. Those made from them stay whole."""
    target = Store(store)
    before = target.journal()
    freed = target.remove(*refs, force=force, dry_run=dry_run)
    removed = [{"id": key, "name": before.names.get(key)} for key in freed.items]
    rows = [
        (each["name"] or "", key[:SHORT_ID]) for each, key in zip(removed, freed.items, strict=True)
    ]
    verb = "Would remove" if dry_run else "Removed"
    _report_freed(as_json, freed, dry_run, f"{verb}\n{table(rows)}", removed=removed)
    for name, key in target.journal().latest.items():
        if before.latest.get(name) in freed.items and not dry_run:
            note(f"{name} now stands for an earlier version, {key[:SHORT_ID]}.")


def gc(dry_run: DryRun = False, store: StorePath = None, as_json: AsJson = False) -> None:
    """Clear what interrupted commands left behind. No version is touched."""
    freed = Store(store).gc(dry_run=dry_run)
    text = f"{'Would clear' if dry_run else 'Cleared'} {count(len(freed.items), 'leftover')}."
    _report_freed(as_json, freed, dry_run, text, leftovers=freed.items)


def _report_freed(as_json: bool, freed: Freed, dry_run: bool, text: str, **more: Any) -> None:
    text += f"\nThat {'would free' if dry_run else 'freed'} {size(freed.freed_bytes)}."
    if freed.shared_bytes:
        text += f" Another {size(freed.shared_bytes)} is shared with what stays."
    sizes = {"freed_bytes": freed.freed_bytes, "shared_bytes": freed.shared_bytes}
    report(as_json, {**more, **sizes, "dry_run": dry_run}, text)
