"""What is past a limit is refused, and what is merely unusual is not."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import emdata
from emdata import EmdataError
from emdata.geometry.files import adopt_mesh, read_mesh
from emdata.geometry.mesh import Mesh
from emdata.torch import Dataset, Loader
from tests.cubes import random_cube
from tests.limits.absurd import REFUSALS


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_absurd_commands_are_refused_under_a_memory_cap(tmp_path, pytestconfig):
    settings = {"PYTHONPATH": str(pytestconfig.rootpath), "DASK_NUM_WORKERS": "2"}
    done = subprocess.run(
        [sys.executable, "-m", "tests.limits.capped"],
        cwd=tmp_path,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        timeout=300,
        check=True,
    )
    endings = zip(REFUSALS.items(), json.loads(done.stdout), strict=True)
    wrong = {
        command[:80]: ending
        for (command, words), ending in endings
        if ending["code"] != 2 or ending["written"] or words not in ending["error"]
    }
    assert not wrong


def test_whole_numbers_may_be_typed_with_an_exponent(cli):
    cube = emdata.Store().commit(random_cube(ships=1, phi=[0]), name="clean").open()
    made = cli("derive", "clean", "--cells", "1.28e2", "--name", "1e3", "--json").json
    assert made["name"] == "1e3"
    assert emdata.open("1e3").sizes["range"] == 128
    assert emdata.Store().commit(emdata.derive(cube, cells=1.28e2)).id == made["id"]
    assert cli("derive", "clean", "--cells", "1.285e2").code == 2
    with pytest.raises(EmdataError, match="whole number"):
        emdata.derive(cube, cells=128.5)


@pytest.mark.parametrize("phi", [np.inf, 1e300, "0:1:1"])
def test_arrays_with_senseless_angles_are_refused(phi):
    with pytest.raises(EmdataError, match="`phi`"):
        emdata.from_arrays(hrrp=np.ones(4), polarization="VV", phi=phi)


def test_repeated_facets_are_no_tangle():
    pile = Mesh(np.eye(3), np.tile([[0, 1, 2], [2, 1, 0]], (5000, 1)))
    assert len(adopt_mesh(pile, "pile").faces) == 10_000


def test_polygons_with_the_most_corners_are_cut_within_their_outline(tmp_path):
    star = (1 + np.arange(2000) % 2) * np.exp(2j * np.pi * np.arange(2000) / 2000)
    lines = [f"v 0 {point.real} {point.imag}" for point in star]
    lines += ["f " + " ".join(map(str, range(1, 2001)))] * 10
    (tmp_path / "stars.obj").write_bytes("\n".join(lines).encode())
    area = 2000 * np.sin(2 * np.pi / 2000)
    assert read_mesh(tmp_path / "stars.obj").areas.sum() == pytest.approx(10 * area)


def test_a_much_finer_grid_is_made_in_small_blocks():
    like = {"frequency": [3e9, 3.03e9, 100_000]}
    sweeps = emdata.derive(random_cube(phi=range(360)), like=like)["scattering"].data
    made = next(name for name in sweeps.dask.layers if name.startswith("resample_sweeps"))
    assert sweeps.nbytes / len(sweeps.dask.layers[made]) < 1e7


def test_long_samples_are_classified_in_small_batches():
    long = emdata.from_arrays(hrrp=np.ones((40, 100_000), "f4"), polarization="VV")
    assert [len(labels) for _, labels in Loader(Dataset(long).samples, [])] == [10] * 4


def test_a_failed_allocation_in_training_is_explained(tmp_path):
    class Greedy(torch.nn.Linear):
        def __init__(self, shapes, classes):
            super().__init__(32, classes)

        def forward(self, inputs):
            torch.empty(2**60 * self.training, dtype=torch.uint8)
            return super().forward(inputs["hrrp"][:, 0])

    with pytest.raises(EmdataError, match="smaller --batch-size"):
        emdata.train(random_cube(), model=Greedy, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_number_beyond_floating_point_is_no_grid():
    with pytest.raises(EmdataError, match="not a grid"):
        emdata.select(random_cube(), phi=[10**400])
