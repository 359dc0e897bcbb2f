import pytest

import emdata
from tests.recognition.figures.small import Probe, noisy_fleet


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    store = emdata.Store(tmp_path_factory.mktemp("store"))
    store.commit(emdata.split(noisy_fleet()), name="noisy")
    return store


@pytest.fixture(scope="package")
def noisy(store):
    return store.open("noisy")


@pytest.fixture(scope="package")
def probe(noisy, tmp_path_factory):
    """A network with every hook, trained at one of the version's two levels."""
    return emdata.train(noisy, model=Probe, snr=0, epochs=3, out=tmp_path_factory.mktemp("probe"))


@pytest.fixture(scope="package")
def neighbours(noisy, tmp_path_factory):
    """By the level that each was trained at."""
    return {
        snr: emdata.train(
            noisy, model="nearest-neighbour", snr=snr, out=tmp_path_factory.mktemp("n")
        )
        for snr in (-10, 0)
    }
