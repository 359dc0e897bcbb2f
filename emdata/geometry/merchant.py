"""Merchant ships. Each function yields the parts of one ship."""

from collections.abc import Iterator
from itertools import pairwise
from random import Random

import numpy as np

from emdata.geometry import fittings as fit
from emdata.geometry.fittings import SIDES, STOREY
from emdata.geometry.hull import Hull
from emdata.geometry.mesh import Mesh, join
from emdata.geometry.shapes import block, lathe, post, tube

# A forty-foot container, and the length of deck that a bay of them takes.
BOX_LENGTH, BOX_WIDTH, BOX_HEIGHT, BAY = 12.19, 2.44, 2.59, 14.2


def container_ship(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """Bays of unevenly stacked containers around a tall, short tower."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.22, 0.27),
        draft=0.3 * beam,
        entrance=rng.uniform(0.2, 0.25),
        transom=0.9,
        vee=0.15,
        rake=rng.uniform(0.04, 0.055),
        forecastle=2.6,
        forecastle_share=0.08,
    )
    tiers = round(2 + beam / 9)
    bays = np.arange(hull.x(0.04) + BAY / 2, hull.x(0.91) - BAY / 2, BAY)
    engine_bay = round(len(bays) * rng.uniform(0.08, 0.2))
    # A long ship has its bridge well forward of the funnel, to see over the cargo.
    tower_bay = round(len(bays) * rng.uniform(0.58, 0.66)) if length > 290 else engine_bay + 1
    for number, x in enumerate(bays):
        if number == tower_bay:
            yield fit.accommodation(12, beam, tiers + 2, rng).at(x, z=hull.freeboard)
        elif number == engine_bay:
            yield _engine_casing(11, beam, (tiers + 3) * STOREY, rng).at(x, z=hull.freeboard)
        else:
            highest = tiers - int(x > hull.x(0.72)) - int(x > hull.x(0.82))
            bay = _container_bay(2 * hull.half_beam(x + BAY / 2), highest, rng)
            yield bay.at(x, z=hull.freeboard)
    yield from _cargo_hull(hull, rng)


def tanker(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A low, flush deck with pipes, a catwalk, and a manifold and hose crane amidships."""
    hull = _full_hull(length, beam, beam * rng.uniform(0.16, 0.2), rng)
    aft, fore = hull.x(0.2), hull.x(0.9)
    manifold = hull.x(rng.uniform(0.5, 0.56))
    deck = [block(fore - aft, 1.4, 0.3).at((aft + fore) / 2, z=2.9)]
    for y in (-0.09, -0.05, 0.06):
        end = fore - length * rng.uniform(0.02, 0.15)
        deck.append(tube((aft, y * beam, 1.3), (end, y * beam, 1.3), 0.4, sides=5))
    for x in manifold + np.array([-4.5, -1.5, 1.5, 4.5]):
        deck.append(tube((x, -0.43 * beam, 1.9), (x, 0.43 * beam, 1.9), 0.4, sides=5))
    for x in np.linspace(aft + 3, fore - 0.06 * length, 9):
        deck.append(block(0.5, 0.24 * beam, 1.0).at(x))
        deck.append(block(0.5, 1.0, 3.0).at(x))
        for side in SIDES:
            deck.append(post(1.2, 0.9, sides=5).at(x + rng.uniform(2, 5), side * 0.28 * beam))
    for side in SIDES:
        deck.append(block(12, 2.2, 1.6).at(manifold, side * 0.39 * beam))
    hose_crane = fit.crane(0.45 * beam, 0.6 * beam, rng.uniform(-15, 15), rng)
    deck.append(hose_crane.at(manifold - 8, rng.choice(SIDES) * 0.15 * beam))
    yield join(deck).at(z=hull.freeboard)
    yield from _aft_house(hull, rng)
    yield from _cargo_hull(hull, rng)


def bulk_carrier(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A row of large hatches with cranes between them."""
    hull = _full_hull(length, beam, beam * rng.uniform(0.21, 0.26), rng)
    bulkheads = np.linspace(hull.x(0.2), hull.x(0.9), round(3 + length / 60))
    hold = bulkheads[1] - bulkheads[0]
    for aft, fore in pairwise(bulkheads):
        width = 1.2 * hull.half_beam(fore)
        yield fit.hatch(0.7 * hold, width).at((aft + fore) / 2, z=hull.freeboard)
    height = rng.uniform(14, 18)
    for x in bulkheads[1:-1]:
        yield fit.crane(height, 0.85 * hold, rng.uniform(-12, 12), rng).at(x, z=hull.freeboard)
    yield from _aft_house(hull, rng)
    yield from _cargo_hull(hull, rng)


def gas_carrier(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """Spherical tanks standing out of a high hull, joined by a walkway."""
    hull = _full_hull(length, beam, beam * rng.uniform(0.27, 0.32), rng)
    radius = 0.43 * beam
    count = int(0.66 * length / (2.05 * radius))
    places = np.linspace(hull.x(0.21) + radius, hull.x(0.87) - radius, count)
    dome = [(np.cos(angle), 0.1 + np.sin(angle)) for angle in np.radians([0, 22, 44, 64, 80])]
    tank, top = lathe([(1, 0), *dome], sides=16).scaled(radius), hull.freeboard + 1.08 * radius
    for x in places:
        yield tank.at(x, z=hull.freeboard)
        yield post(rng.uniform(5, 7), 0.5, sides=4).at(x, 1.5, top)
    yield block(places[-1] - places[0] + 4, 2.2, 0.8).at(places.mean(), z=top)
    yield from _aft_house(hull, rng, extra_storeys=2)
    yield from _cargo_hull(hull, rng)


def ferry(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """High sides, long terraced passenger decks, rows of lifeboats and a stern ramp."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.34, 0.4),
        draft=0.22 * beam,
        entrance=0.26,
        sharpness=0.8,
        transom=0.95,
        vee=0.3,
        rake=rng.uniform(0.06, 0.08),
    )
    yield hull.mesh()
    aft, fore, z = hull.x(0.06), hull.x(0.84), hull.freeboard
    for level in range(round(1 + beam / 8)):
        width = beam * (0.88 if level == 0 else 0.66)
        tier = fit.storey(fore - aft, width, gallery=0.05 * beam, chamfer=0.2 * beam)
        yield tier.at((aft + fore) / 2, z=z)
        aft, fore, z = aft + length * rng.uniform(0.03, 0.06), fore - 0.022 * length, z + STOREY
    yield fit.wheelhouse(0.4 * beam, 0.98 * beam).at(fore - 0.2 * beam, z=z)
    yield fit.mast(0.5 * beam, rng).at(fore - 0.25 * beam, z=z + STOREY)
    yield block(0.2 * length, 0.45 * beam, 2.4, slope=0.2).at(fore - 0.14 * length, z=z)
    yield fit.funnel(0.7 * beam, 0.34 * beam, 0.45 * beam, rng).at(aft + 0.07 * length, z=z)
    for side in SIDES:
        yield fit.radome(0.06 * beam).at(fore - length * rng.uniform(0.1, 0.2), side * 2, z + 2.4)
        for share in np.linspace(0.3, 0.62, 4):
            boat = fit.lifeboat(min(0.07 * length, 0.36 * beam))
            yield boat.at(hull.x(share), side * 0.43 * beam, hull.freeboard + STOREY)
    counter = 0.011 * length / hull.freeboard  # the stowed ramp lies against the transom
    ramp = block(0.8, 0.55 * beam, hull.freeboard).turned(pitch=np.degrees(np.arctan(counter)))
    yield ramp.at(hull.x(0.009), z=0.2 * hull.freeboard)
    yield hull.place(fit.foremast(0.3 * beam), 0.97)
    yield from fit.mooring_gear(hull, 1.6, rng)
    yield from fit.deck_gear(hull, 10, 1.0, rng)


def _full_hull(length: float, beam: float, freeboard: float, rng: Random) -> Hull:
    """The blunt, wall-sided form of a slow cargo carrier."""
    return Hull(
        length,
        beam,
        freeboard,
        draft=0.33 * beam,
        entrance=rng.uniform(0.12, 0.15),
        sharpness=0.55,
        transom=rng.uniform(0.6, 0.72),
        rake=rng.uniform(0.018, 0.028),
        forecastle=2.4,
        forecastle_share=0.08,
    )


def _cargo_hull(hull: Hull, rng: Random) -> Iterator[Mesh]:
    """The shell, with the gear that every cargo ship has."""
    yield hull.mesh()
    yield hull.place(fit.foremast(rng.uniform(9, 13)), 0.968)
    yield from fit.mooring_gear(hull, 2.0, rng)
    yield from fit.deck_gear(hull, 18, 1.2, rng)


def _aft_house(hull: Hull, rng: Random, extra_storeys: int = 0) -> Iterator[Mesh]:
    """The tower, with the funnel behind it."""
    storeys = round(hull.length / 90 + rng.uniform(2, 3)) + extra_storeys
    yield hull.place(fit.accommodation(0.075 * hull.length, hull.beam, storeys, rng), 0.145)
    casing = _engine_casing(0.06 * hull.length, 0.9 * hull.beam, (storeys + 1.3) * STOREY, rng)
    yield hull.place(casing, 0.075)


def _engine_casing(length: float, beam: float, height: float, rng: Random) -> Mesh:
    """A house under the funnel, with a lifeboat on either side."""
    house = block(length, 0.45 * beam, 0.45 * height)
    funnel = fit.funnel(0.8 * length, 0.24 * beam, 0.55 * height, rng).at(z=0.45 * height)
    boats = [fit.lifeboat(7.5).at(rng.uniform(-1, 1), side * 0.37 * beam) for side in SIDES]
    return join([house, funnel, *boats])


def _container_bay(width: float, tiers: int, rng: Random) -> Mesh:
    """Stacks on a hatch cover, with a lashing bridge. Neighbouring rows share a block."""
    rows = max(int(width / BOX_WIDTH), 2)
    parts = [
        block(BOX_LENGTH + 0.4, 0.86 * rows * BOX_WIDTH, 1.8),
        block(0.7, rows * BOX_WIDTH, 1.8 + BOX_HEIGHT).at(x=-BAY / 2),
    ]
    loaded = tiers - rng.choice([0, 0, 1])
    edges = np.linspace(0, rows, min(rows, 6) + 1).round()
    for first, last in pairwise(edges):
        height = max(loaded - rng.choice([0, 0, 0, 1, 1, 2]), 1) * BOX_HEIGHT
        stack = block(BOX_LENGTH, (last - first) * BOX_WIDTH - 0.1, height)
        parts.append(stack.at(y=(first + last - rows) / 2 * BOX_WIDTH, z=1.8))
    return join(parts)
