"""The tutorial's commands and code, as they stand on the page."""

import re
import shlex
from pathlib import Path

import numpy as np

import emdata

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_ends_with_a_recognizer_that_has_learnt(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = {}
    for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL):
        for line in block.splitlines():
            _, command, *words = shlex.split(line)
            results[command] = cli(command, *words, "--json")
            assert results[command].code == 0, results[command].err
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})

    simulated = emdata.open("simulated").scattering
    imported = emdata.open("fleet").scattering.sel(polarization=simulated.polarization)
    np.testing.assert_allclose(imported, simulated, rtol=1e-3)
    assert results["train"].json["accuracy"] > 2 / 5  # twice chance
    assert results["evaluate"].json["samples"] == results["train"].json["samples"]
    assert results["evaluate"].json["seen"] == 0
