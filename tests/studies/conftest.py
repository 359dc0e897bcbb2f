import pytest

import emdata
from tests.recognition.ships import fleet


@pytest.fixture
def stored():
    """Three small ships, as the version `fleet`."""
    return emdata.Store().commit(fleet(), "fleet").open()
