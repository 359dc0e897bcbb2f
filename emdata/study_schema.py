"""A catalog's ``[study]`` table."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from emdata.geometry.fleet import Table


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys, which is how TOML lets one write them."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


Dotted = Annotated[dict[str, Any], AfterValidator(lambda table: flattened(table))]


class Protocol(Table):
    """A grid. Each of the `cases` sets keywords, for the cells that fit its `when`."""

    seeds: list[int] | None = Field(None, min_length=1)
    axes: Dotted = Field(default_factory=dict)
    cases: list[Dotted] = Field(default_factory=list)


class Published(Table):
    """Figures to show beside the results. `header` names axes and measures.

    `across` gives an axis and some of its values: the last measure then has a column for each.
    """

    source: str = ""
    header: list[str] = Field(min_length=1)
    across: Dotted = Field(default_factory=dict)
    rows: list[list[Any]]


class Study(Protocol):
    """The full protocol, what the reduced one changes in it, and what to show."""

    measures: list[str] = Field(["accuracy", "precision", "recall", "f1"], min_length=1)
    across: str | None = None
    published: list[Published] = Field(default_factory=list)
    reduced: Protocol | None = None
