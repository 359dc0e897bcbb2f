import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from emdata.cli import main

# Tests run side by side, where PyTorch's threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party samples, reference curves and data sets."""
    folder = os.environ.get("EMDATA_REFERENCE_DATA")
    if not folder:
        pytest.skip("EMDATA_REFERENCE_DATA is not set: third-party files are not distributed")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_store(tmp_path, monkeypatch):
    """No test touches a real store."""
    monkeypatch.setenv("EMDATA_STORE", str(tmp_path / "store"))


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. Gives `code`, `out`, `err`, and `json` if it was asked."""

    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in words else None
        return SimpleNamespace(code=ended.value.code or 0, out=out, err=err, json=parsed)

    return run


@pytest.fixture
def bfloat16():
    """Skips where emdata refuses bfloat16. PyTorch lacks some operations in it there."""
    import torch

    from recognizers.precision import native_bfloat16

    if not native_bfloat16(torch.device("cpu")):
        pytest.skip("This processor has no native bfloat16")


@pytest.fixture
def nearby():
    """An active Dask client, whose cluster is in this process."""
    from tests.clusters import in_process

    with in_process() as cluster, cluster.get_client() as client:
        yield client
