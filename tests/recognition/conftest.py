import pytest

import emdata
from tests.recognition.ships import fleet


@pytest.fixture(scope="package")
def cube():
    """Split by aspect, with a window and a padding that are not the defaults."""
    return emdata.split(emdata.derive(fleet(), window="hann", cells=40), guard=5)


@pytest.fixture(scope="package")
def run(cube, tmp_path_factory):
    return emdata.train(cube, epochs=3, out=tmp_path_factory.mktemp("run"))
