import multiprocessing

import pytest

import emdata
from tests.cubes import random_cube


@pytest.fixture
def store():
    return emdata.Store()


@pytest.fixture
def clean(store):
    return store.commit(random_cube(), "clean")


@pytest.fixture(scope="session")
def processes():
    """Starts processes with the libraries already imported, where the system can."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["emdata.store.writing", "emdata.signal.refresh", "pytest"])
    return context
