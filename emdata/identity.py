"""The formula for a version's id. It needs no array library, so checking a store stays quick."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def canonical_json(value: Any) -> str:
    """One spelling of a value. NumPy's arrays and scalars become lists and numbers."""

    def plain(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else str(item)

    return json.dumps(value, sort_keys=True, default=plain)


def sha256_of(value: Any) -> str:
    """The SHA-256 of `canonical_json(value)`."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def id_of(record: Mapping[str, Any]) -> str:
    """The id of a step, from its record. Paths, names, times and chunking stay out."""
    sources = sorted(canonical_json([s["sha256"], s["labels"]]) for s in record["sources"])
    named = ("step", "revision", "parameters", "parents", "data")
    return sha256_of({key: record[key] for key in named} | {"sources": sources})
