"""The store: a folder of immutable versions, each a Zarr cube and its manifest."""

from emdata.store.manifest import Version
from emdata.store.versions import Store, open

__all__ = ["Store", "Version", "open"]
