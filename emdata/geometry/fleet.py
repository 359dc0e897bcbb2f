"""Seeded procedural ships, and the description of a fleet of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from emdata.geometry import merchant, naval, small_craft
from emdata.geometry.mesh import Mesh, join

MAX_SHIPS = 10_000


@dataclass(frozen=True)
class ShipType:
    """How a type is drawn, and the sizes over which its plan makes sense.

    Within them, decks and containers keep their true size and their number changes. Any other
    ship is drawn at the nearest such size and then stretched, which bounds the facet count.
    """

    draw: Callable[[float, float, Random], Iterator[Mesh]]
    lengths: tuple[float, float]
    slenderness: tuple[float, float]  # length over beam


TYPES = {
    "container-ship": ShipType(merchant.container_ship, (120, 400), (6.0, 8.0)),
    "tanker": ShipType(merchant.tanker, (100, 340), (5.5, 7.8)),
    "bulk-carrier": ShipType(merchant.bulk_carrier, (110, 300), (5.5, 7.8)),
    "gas-carrier": ShipType(merchant.gas_carrier, (180, 300), (5.6, 6.8)),
    "ferry": ShipType(merchant.ferry, (80, 220), (5.0, 7.2)),
    "flat-deck": ShipType(naval.flat_deck, (200, 340), (4.0, 6.0)),
    "frigate": ShipType(naval.frigate, (110, 170), (7.2, 9.6)),
    "patrol-vessel": ShipType(naval.patrol_vessel, (24, 40), (4.4, 5.8)),
    "trawler": ShipType(small_craft.trawler, (18, 28), (3.1, 3.9)),
    "tug": ShipType(small_craft.tug, (24, 34), (2.5, 3.1)),
    "yacht": ShipType(small_craft.yacht, (17, 24), (3.5, 4.3)),
}


class Table(BaseModel):
    """A TOML table in which an unknown key, a wrong type or a non-finite number is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Ship(Table):
    """One ``[[fleet.ships]]`` entry: a ship, or several sisters under one label."""

    type: str
    length: float = Field(ge=1, le=1000)
    beam: float | None = Field(None, gt=0)
    name: str | None = None
    label: str | None = Field(None, min_length=1)
    sisters: int = Field(1, ge=1, le=MAX_SHIPS)

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if name not in TYPES:
            raise ValueError(f"{name!r} is not a ship type; use one of {', '.join(TYPES)}")
        return name

    @field_validator("name")
    @classmethod
    def _fit_for_a_file(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .-]{0,58}\w)?", name):
            raise ValueError(
                f"{name!r} cannot be a file's name; use up to 60 letters and digits, with spaces, "
                "dots or hyphens between them"
            )
        return name

    @model_validator(mode="after")
    def _ship_shaped(self) -> Self:
        if self.beam is not None and not 1.5 <= self.length / self.beam <= 20:
            raise ValueError(
                f"a ship {self.length:g} m long cannot have a beam of {self.beam:g} m; "
                "make the length 1.5 to 20 times the beam"
            )
        return self

    @property
    def names(self) -> list[str]:
        """The sisters' names. The first has no number, so that adding sisters renames nothing."""
        first = self.name or self.type
        return [first, *(f"{first}-{number}" for number in range(2, self.sisters + 1))]


class Fleet(Table):
    """The ``[fleet]`` table."""

    seed: int = 0
    ships: list[Ship] = Field(min_length=1)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if sum(ship.sisters for ship in self.ships) > MAX_SHIPS:
            raise ValueError(f"a fleet holds at most {MAX_SHIPS:,} ships; split it in two")
        # Letter case is ignored since the names become file names.
        names = Counter(name.casefold() for ship in self.ships for name in ship.names)
        name, count = names.most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} ships are called {name!r}; give each a `name` of its own")
        return self

    def labels(self) -> dict[str, str]:
        """Each ship's class, by name."""
        return {name: ship.label or ship.names[0] for ship in self.ships for name in ship.names}

    def meshes(self) -> dict[str, Mesh]:
        """Each ship's mesh, by name. It depends on its own entry, its name and the seed alone."""
        return {
            name: build_ship(ship.type, ship.length, ship.beam, seed=f"{self.seed}/{name}")
            for ship in self.ships
            for name in ship.names
        }


def build_ship(kind: str, length: float, beam: float | None = None, *, seed: int | str = 0) -> Mesh:
    """A ship of exactly this overall length and beam, centred on the origin in plan.

    ``kind`` is a key of ``TYPES``. The beam defaults to one that is usual for the type.
    """
    plan = TYPES[kind]
    beam = beam or length / float(np.mean(plan.slenderness))
    drawn_length = float(np.clip(length, *plan.lengths))
    drawn_beam = drawn_length / float(np.clip(length / beam, *plan.slenderness))
    mesh = join(plan.draw(drawn_length, drawn_beam, Random(seed)))
    along, across = (length, beam) / mesh.size[:2]
    return mesh.at(*-mesh.centre[:2]).scaled((along, across, np.sqrt(along * across)))
