"""Time verify against plain hashing, split and tag against a tenth of the data, and list and log
with many versions against one."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import EMDATA, Measurement, compare, measure, random_cube, typical

import emdata

HASH_EVERY_FILE = """
import hashlib, pathlib, sys, xxhash
for path in pathlib.Path(sys.argv[1]).rglob("*"):
    if path.is_file():
        with path.open("rb") as file:
            hashlib.file_digest(file, {})
"""
HASHES = {"SHA-256": "hashlib.sha256", "XXH3": "xxhash.xxh3_128"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=4, default=(60, 4, 1573, 601))
    parser.add_argument("--versions", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ships, *rest = options.shape
    numbers = itertools.count()

    def timed(store: emdata.Store, words: Callable[[int], list[object]]) -> Measurement:
        """`words` is given a new number for each run, so that nothing is reused."""
        return typical(
            lambda: measure([*EMDATA, *words(next(numbers)), "--store", store.path]),
            options.repeats,
        )

    with tempfile.TemporaryDirectory() as folder:
        large, small, many = (emdata.Store(Path(folder, name)) for name in ("a", "b", "c"))
        clean = large.commit(random_cube(options.shape), "clean")
        small.commit(random_cube([max(1, ships // 10), *rest]), "clean")
        shape = " x ".join(map(str, options.shape))

        verifying = timed(large, lambda _: ["verify", "clean"])
        for name, function in HASHES.items():
            hashing = [sys.executable, "-c", HASH_EVERY_FILE.format(function), clean.path]
            baseline = typical(partial(measure, hashing), options.repeats)
            compare(f"verify {shape}, against a bare {name} of its files", verifying, baseline)
        for words in (lambda n: ["split", "clean", "--seed", n], lambda n: ["tag", "clean", n]):
            work = f"{words(0)[0]} {shape}, against a tenth of the ships"
            compare(work, timed(large, words), timed(small, words))

        tiny = many.commit(random_cube([6, 1, 36, 4]), "clean").open()
        commands = {name: lambda _, name=name: [name] for name in ("list", "log")}
        alone = {name: timed(many, words) for name, words in commands.items()}
        for seed in range(options.versions - 1):
            many.commit(emdata.split(tiny, "look", seed=seed), f"split-{seed}")
        for name, words in commands.items():
            work = f"{name} with {options.versions:,} versions, against one"
            compare(work, timed(many, words), alone[name])


if __name__ == "__main__":
    main()
