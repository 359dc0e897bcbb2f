"""Time every command and its Python call on inputs of five shapes, and print Markdown.

    python scripts/bench/commands.py [--command audit "export csv"] [--shape tiny] [--way call]

A command is timed as a whole process. Its Python call is timed in this one, whose libraries and
kernels are loaded, so that it shows the work alone. The tenfold input takes about 12 GB of the
temporary folder.

The sweeps are Gaussian, and `ingest` reads an NPZ file for each ship. `simulate` traces boxes, with
one bounce. The text exports take a 25th of the band. `train` runs one epoch on about 256 samples of
HH, or more if there are many ships, and then scores a tenth of the looks, as `evaluate` and
`predict` do.
"""

import argparse
import contextlib
import gc
import itertools
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path

import psutil
from command_jobs import Job, inputs, jobs
from harness import EMDATA, Measurement, cpu_of_children, measure, typical

import emdata
from emdata.store.files import delete_large

SHAPES = {
    "tiny": (3, 4, 72, 32),
    "usual": (6, 4, 1573, 601),
    "tenfold": (60, 4, 1573, 601),
    "long": (1, 4, 1, 100_000),
    "many": (500, 4, 10, 601),
}

Results = dict[str, dict[str, Measurement]]  # by job, then by shape


def measure_call(call: Callable[[], object]) -> Measurement:
    """Memory is how far the resident size rose, sampled."""
    gc.collect()
    process = psutil.Process()
    before = peak = process.memory_info().rss
    start, cpu = time.perf_counter(), time.process_time() + cpu_of_children()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        while wait([running], 0.02).not_done:
            peak = max(peak, process.memory_info().rss)
        running.result()
    seconds, cpu = time.perf_counter() - start, time.process_time() + cpu_of_children() - cpu
    return Measurement(seconds, (peak - before) / 1e6, cpu_seconds=cpu)


class Bench:
    """The working folder, with its store. Inputs are made when a job first needs them."""

    def __init__(self, makers: Iterable[Job]) -> None:
        self.makers = {job.makes: job for job in makers if job.makes}
        self.store = emdata.Store()

    def _held(self) -> set[str]:
        return {*self.store.journal().latest, *(path.name for path in Path().iterdir())}

    def prepare(self, job: Job) -> None:
        for need in job.needs:
            if need not in self._held():
                self.prepare(self.makers[need])
                self.makers[need].call()

    def clear(self, keep: set[str]) -> None:
        """Delete every other version and file, so that nothing is reused or fills the disk."""
        latest = self.store.journal().latest
        if versions := [version for name, version in latest.items() if name not in keep]:
            self.store.remove(*versions, force=True)
        for path in Path().iterdir():
            if path.name not in keep and path.resolve() != self.store.path.resolve():
                delete_large(path)

    def needed(self, later: Iterable[Job]) -> set[str]:
        """What these jobs need, and all that it takes to make what is not there yet."""
        held, needs = self._held(), {need for job in later for need in job.needs}
        missing = [self.makers[need] for need in needs - held]
        return needs | (self.needed(missing) if missing else set())

    def ready(self, job: Job, later: Iterable[Job]) -> Job:
        self.clear(self.needed([job, *later]) - {job.makes})
        self.prepare(job)
        return job


WAYS: dict[str, Callable[[Job], Measurement]] = {
    "command": lambda job: measure([*EMDATA, *job.words.split()]),
    "call": lambda job: measure_call(job.call),
}


@contextlib.contextmanager
def bench_for(shape: str, model: str) -> Iterator[tuple[Bench, dict[str, Job]]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = jobs(SHAPES[shape], model)
        bench = Bench([*table.values(), *inputs(SHAPES[shape]).values()])
        yield bench, table
        bench.clear(keep=set())


def time_all(
    names: Sequence[str], shapes: Sequence[str], ways: Sequence[str], model: str
) -> dict[str, Results]:
    with bench_for("tiny", model) as (bench, table):  # loads the libraries, compiles the kernels
        for name in names:
            bench.prepare(table[name])
            table[name].call()
    gc.freeze()
    results: dict[str, Results] = {way: {name: {} for name in names} for way in ways}
    for shape in shapes:
        with bench_for(shape, model) as (bench, table):
            chosen = [name for name in names if name in table]
            for (number, name), way in itertools.product(enumerate(chosen), ways):
                job = bench.ready(table[name], [table[each] for each in chosen[number + 1 :]])
                found = results[way][name][shape] = WAYS[way](job)
                print(f"{shape} {name} {way}: {_cell(found)}", file=sys.stderr)
    return results


@cache
def importing(libraries: tuple[str, ...]) -> Measurement:
    line = f"import {', '.join(('typer', 'pydantic.type_adapter', *libraries))}"
    return typical(lambda: measure([sys.executable, "-c", line]), 1 if "torch" in libraries else 2)


def _cell(found: Measurement) -> str:
    return f"{found.seconds:.2f} / {found.cpu_seconds:.2f} / {found.peak_mb:,.0f}"


def _ratios(ours: Measurement, other: Measurement, memory: bool) -> str:
    pairs = [(ours.seconds, other.seconds), (ours.cpu_seconds, other.cpu_seconds)]
    pairs += [(ours.peak_mb, other.peak_mb)] * memory
    return " / ".join(f"{a / b:.1f}" if b else "-" for a, b in pairs)


def print_table(title: str, results: Results, shapes: Sequence[str], table: dict[str, Job]) -> None:
    """With a `table` of jobs, the results are of whole processes."""
    rows: dict[str, dict[str, str]] = {}
    for name, found in results.items():
        row = rows[name] = {
            shape: _cell(found[shape]) if shape in found else "" for shape in shapes
        }
        if {"usual", "tenfold"} <= found.keys():
            row["tenfold ÷ usual"] = _ratios(found["tenfold"], found["usual"], bool(table))
        if table and "tiny" in found:
            baseline = importing(tuple(table[name].libraries))
            row["tiny ÷ imports"] = _ratios(found["tiny"], baseline, False)
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n{title}\n\n| Job | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        print(f"| `{name}` | {' | '.join(row.get(column, '') for column in columns)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", nargs="+", help="such as audit, export or 'export csv'")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--way", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--model", default="light-transformer")
    options = parser.parse_args()
    for variable in ("EMDATA_STORE", "PYTHONDONTWRITEBYTECODE"):  # an installed package is compiled
        os.environ.pop(variable, None)
    sys.dont_write_bytecode = False
    logging.disable()
    table = jobs(SHAPES["tiny"], options.model)
    wanted = {
        word: [name for name in table if word in (name, name.split()[0])]
        for word in options.command or table
    }
    if unknown := [word for word, names in wanted.items() if not names]:
        parser.error(f"{unknown[0]!r} is none of {', '.join(table)}")
    names = [name for name in table if any(name in each for each in wanted.values())]

    results = time_all(names, options.shape, options.way, options.model)
    sizes = (f"{shape} is {' × '.join(f'{n:,}' for n in SHAPES[shape])}" for shape in options.shape)
    print(f"As ships × polarizations × looks × frequencies, {'; '.join(sizes)}.")
    if commands := results.get("command"):
        print_table("Commands: seconds / CPU seconds / peak MB.", commands, options.shape, table)
    if calls := results.get("call"):
        print_table("Python calls: seconds / CPU seconds / MB added.", calls, options.shape, {})


if __name__ == "__main__":
    main()
