"""The studies that ship."""

from pathlib import Path

import pytest

from emdata.catalog import bundled_studies, load_catalog
from emdata.identity import canonical_json
from emdata.recipes.tasks import tasks_of
from emdata.recognition.plan import checked_options
from emdata.studies.cells import catalog_of
from emdata.studies.grid import PROTOCOLS, grid_of
from emdata.studies.report import Report
from recognizers import light


def cells_of(name, protocol):
    """Each cell as the ordinary catalog that it comes to."""
    catalog = load_catalog(name)
    return [catalog_of(catalog, cell.keywords) for cell in grid_of(catalog.study, protocol).cells]


def work_of(name, protocol):
    return {
        canonical_json([cell.fleet.model_dump(), cell.augment, cell.split, cell.train])
        for cell in cells_of(name, protocol)
    }


@pytest.mark.parametrize("name", bundled_studies())
def test_every_cell_can_be_trained_and_every_published_figure_has_its_cell(name):
    for cell in cells_of(name, "reduced"):
        tasks = tasks_of(cell, Path(), name)
        assert [task.step for task in tasks] == ["simulate", "augment", "split", "train"]
        assert checked_options(**tasks[-1].options).name == cell.train["model"]
        assert not isinstance(cell.augment.get("snr"), list)
    for cell in cells_of(name, "full"):
        assert cell.train.get("epochs") == (300 if cell.train["model"] in light.MODELS else None)
    study = load_catalog(name).study
    grid = grid_of(study, "full")
    published = Report.of(study, grid, name).published
    assert published
    assert all(any(cell.fits(when) for cell in grid.cells) for when, _, _ in published)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("ten-ships-models", "ten-ships-complexity", 8),
        ("ten-ships-models", "ten-ships-share", 6),
        ("ten-ships-models", "ten-ships-splits", 2),
        ("six-ships-snr", "six-ships-polarization", 7),
        ("six-ships-snr", "six-ships-splits", 2),
    ],
)
def test_studies_agree_on_the_cells_that_they_have_in_common(protocol, one, other, shared):
    seeds = {"full": 5, "reduced": 1}[protocol]
    assert len(work_of(one, protocol) & work_of(other, protocol)) == shared * seeds
