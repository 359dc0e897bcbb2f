"""Imports run one way, also those inside functions."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part of emdata imports from the rows below its own, and from no other.
LAYERS = """
    __main__
    cli
    running backend
    studies
    recipes
    recognition simulation merging
    catalog ingest torch
    study_schema curation
    batching exporting
    formats
    outputs
    store
    scattering signal
    geometry provenance waves arrays
    cube execution
    cluster options paths units
    errors findings identity interruption jit lanes looks progress wording
"""
DEPTH = {part: n for n, row in enumerate(LAYERS.splitlines()) for part in row.split()}


def imported(node, modules):
    """The modules that a statement names. `if TYPE_CHECKING` imports nothing."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level
        for alias in node.names:
            whole = f"{node.module}.{alias.name}"
            yield whole if whole in modules else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child, modules)


@pytest.fixture(scope="module")
def imports():
    """What each of the project's modules imports of the others."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for package in ("emdata", "recognizers")
        for path in (ROOT / package).rglob("*.py")
    }
    return {
        name: set(imported(ast.parse(path.read_bytes()), files)) & files.keys()
        for name, path in files.items()
    }


def test_each_part_imports_only_from_below(imports):
    def part(module):
        return module.split(".")[1] if module.startswith("emdata.") else None

    assert set(filter(None, map(part, imports))) == DEPTH.keys(), "Give each part a row."
    crossing = [
        (one, other)
        for one, others in imports.items()
        for other in others
        if part(one) and part(other) and part(one) != part(other)
    ]
    assert ("emdata.cli.copy", "emdata.store") in crossing
    assert [(a, b) for a, b in crossing if DEPTH[part(a)] >= DEPTH[part(b)]] == []


def test_no_modules_import_each_other_in_a_ring(imports):
    TopologicalSorter(imports).prepare()  # raises CycleError, which shows the ring


def test_recognizers_never_import_emdata(imports):
    taken = set().union(*(found for name, found in imports.items() if name.startswith("recog")))
    assert {name.partition(".")[0] for name in taken} == {"recognizers"}
