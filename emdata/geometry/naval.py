"""Generic grey ships. Each function yields the parts of one ship."""

from collections.abc import Iterator
from random import Random

import numpy as np

from emdata.geometry import fittings as fit
from emdata.geometry.fittings import SIDES, STOREY
from emdata.geometry.hull import Hull
from emdata.geometry.mesh import Mesh, join
from emdata.geometry.shapes import block, loft, post, ring, tube


def flat_deck(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """An overhanging flight deck with an island to starboard, lifts and parked aircraft."""
    hull = Hull(
        length,
        min(0.125 * length, 0.85 * beam),
        freeboard=length * rng.uniform(0.04, 0.046),
        draft=0.032 * length,
        entrance=0.24,
        transom=0.85,
        flare=0.05,
        vee=0.2,
        rake=0.05,
        bulwark=0.2,
    )
    yield hull.mesh()
    top = hull.freeboard + 0.014 * length
    yield _flight_deck(hull, beam, top, rng)
    island = _island(length * rng.uniform(0.1, 0.14), rng)
    island_share = rng.uniform(0.3, 0.5)
    yield island.at(hull.x(island_share), -0.36 * beam, top)
    for share, side in [(island_share - 0.12, -1), (island_share + 0.13, -1), (0.25, 1)]:
        lift = block(0.06 * length, 0.14 * beam, 1.2)
        yield lift.at(hull.x(share), side * 0.43 * beam, top - 1.0)
    for share in np.linspace(0.17, 0.68, 10):
        if abs(share - island_share) > 0.09:
            parked = _aircraft().turned(yaw=rng.uniform(50, 100))
            yield parked.at(hull.x(share), -beam * rng.uniform(0.26, 0.32), top)
    for share in (0.05, 0.1, 0.78, 0.84, 0.9):
        parked = _aircraft().turned(yaw=rng.uniform(-50, 50))
        yield parked.at(hull.x(share), hull.beam * rng.uniform(-0.2, 0.2), top)
    for share in (0.04, 0.8):
        for side in SIDES:
            sponson = join([block(9, 9, 1.5), fit.radome(1.3).at(y=side * 2.5, z=1.5)])
            yield hull.place(sponson, share + rng.uniform(0, 0.03), side * 1.1).at(z=-1)


def frigate(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A slender hull with sloped houses, a gun forward, a tower mast and a helicopter deck."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.3, 0.35),
        draft=0.3 * beam,
        entrance=0.4,
        sharpness=0.95,
        transom=0.85,
        flare=0.12,
        vee=0.6,
        rake=rng.uniform(0.06, 0.08),
        sheer=0.18 * beam,
        bulwark=0.7,
    )
    yield hull.mesh()
    slope, deck, high = rng.uniform(0.12, 0.2), hull.freeboard, 2 * STOREY
    bridge, hangar = hull.x(rng.uniform(0.58, 0.62)), hull.x(rng.uniform(0.25, 0.28))
    forward_house = block(0.2 * length, 0.86 * beam, high, slope=slope, rake=0.3, chamfer=2.5)
    yield forward_house.at(bridge, z=deck)
    yield fit.wheelhouse(0.07 * length, 0.7 * beam).at(bridge + 0.04 * length, z=deck + high)
    tower = rng.uniform(9, 12)
    yield block(7, 6, tower, slope=0.16).at(bridge - 0.03 * length, z=deck + high)
    yield fit.mast(9, rng).at(bridge - 0.03 * length, z=deck + high + tower)
    yield fit.radome(1.3).at(bridge + 0.04 * length, z=deck + high + STOREY)
    yield block(0.26 * length, 0.55 * beam, STOREY, slope=slope).at(hull.x(0.43), z=deck)
    yield fit.funnel(0.09 * length, 0.42 * beam, 7.5, rng).at(hull.x(0.42), z=deck + STOREY)
    yield block(0.15 * length, 0.86 * beam, high, slope=slope).at(hangar, z=deck)
    yield block(4.5, 4.5, 5, slope=0.18).at(hangar + 0.04 * length, z=deck + high)
    array = block(0.6, 6, 2.4).turned(pitch=15, yaw=rng.uniform(0, 360))
    yield array.at(hangar + 0.04 * length, z=deck + high + 4.9)
    yield fit.gun(1.8).turned(yaw=180).at(hangar - 0.04 * length, z=deck + high)
    yield hull.place(fit.gun(3.8).turned(yaw=rng.uniform(-8, 8)), 0.83)
    yield hull.place(block(0.05 * length, 0.4 * beam, 1.8, slope=slope), 0.755)
    for side in SIDES:
        yield hull.place(fit.boat(7), rng.uniform(0.37, 0.46), side * 0.76)
        yield fit.radome(0.9).at(bridge - 0.075 * length, side * 0.27 * beam, deck + high)
        yield fit.whip(9).at(hangar + rng.uniform(-5, 5), side * 0.3 * beam, deck + high)
    yield from fit.railing(hull, 0.01, 0.17, 5)
    yield from fit.mooring_gear(hull, 1.0, rng)
    yield from fit.deck_gear(hull, 16, 0.9, rng)


def patrol_vessel(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A fast V hull with a sloped house, a tall mast, a small gun and a boat on the afterdeck."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.27, 0.32),
        draft=0.22 * beam,
        entrance=0.45,
        sharpness=0.95,
        transom=0.9,
        flare=0.14,
        vee=0.9,
        rake=rng.uniform(0.09, 0.12),
        sheer=0.16 * beam,
        bulwark=0.15,
        waist=0.1,
    )
    yield hull.mesh()
    x, roof = hull.x(rng.uniform(0.47, 0.53)), hull.freeboard + 2.1
    house = block(0.38 * length, 0.7 * beam, 2.1, slope=0.12, rake=0.6, chamfer=0.6)
    yield house.at(x, z=hull.freeboard)
    yield fit.wheelhouse(0.17 * length, 0.56 * beam, 2.0).at(x + 0.03 * length, z=roof)
    yield fit.mast(rng.uniform(4, 5), rng).at(x - 0.01 * length, z=roof + 2.0)
    yield fit.radome(0.35).at(x + 0.07 * length, rng.uniform(-0.6, 0.6), roof + 2.0)
    yield block(0.06 * length, 0.3 * beam, 1.1, slope=0.2).at(x - 0.12 * length, z=roof)
    yield hull.place(fit.gun(1.5).turned(yaw=rng.uniform(-10, 10)), 0.8)
    yield hull.place(fit.boat(0.17 * length), 0.13, rng.uniform(-0.25, 0.25))
    yield hull.place(fit.crane(2.2, 2.6, rng.uniform(150, 210), rng), 0.25, 0.5 * rng.choice(SIDES))
    for side in SIDES:
        yield fit.whip(rng.uniform(3.5, 5)).at(x - 0.15 * length, side * 0.24 * beam, roof)
    yield hull.place(fit.winch(0.6), 0.9)
    yield from fit.railing(hull, 0.02, 0.97, 15)
    yield from fit.deck_gear(hull, 10, 0.45, rng)


def _flight_deck(hull: Hull, beam: float, top: float, rng: Random) -> Mesh:
    """A slab with an angled landing area to port, on sponsons that slope in to the hull."""
    narrow, corner = 0.5 * hull.beam, rng.uniform(0.62, 0.7)
    stations = [  # share of the length, starboard edge, port edge
        (0.0, 0.9 * narrow, 0.9 * narrow),
        (0.1, 1.05 * narrow, 1.1 * narrow),
        (0.16, 0.46 * beam, 0.44 * beam),
        (corner, 0.46 * beam, 0.5 * beam),
        (corner + 0.04, 0.44 * beam, 1.1 * narrow),
        (0.8, narrow, 0.95 * narrow),
        (1.0, 0.55 * narrow, 0.55 * narrow),
    ]
    starboard = [(hull.x(share), -edge) for share, edge, _ in stations]
    port = [(hull.x(share), edge) for share, _, edge in stations]
    outline = np.array(starboard + port[::-1])
    root = np.array([(0.95 * x, np.sign(y) * 0.9 * hull.half_beam(x)) for x, y in outline])
    return loft([ring(root, 0.62 * hull.freeboard), ring(outline, top - 2), ring(outline, top)])


def _island(length: float, rng: Random) -> Mesh:
    """The tower: two bridges, a funnel, masts and radomes."""
    width, height = 0.26 * length, STOREY * rng.choice([3, 4])
    roof = height + 2 * STOREY
    return join(
        [
            block(length, width, height, slope=0.04, chamfer=1.5),
            fit.wheelhouse(0.5 * length, 1.2 * width).at(0.22 * length, z=height),
            fit.wheelhouse(0.4 * length, width).at(0.2 * length, z=height + STOREY),
            fit.funnel(0.3 * length, 0.7 * width, 7, rng).at(-0.2 * length, z=height),
            fit.mast(rng.uniform(15, 20), rng).at(0.1 * length, z=roof),
            fit.radome(1.8).at(0.32 * length, z=roof),
            fit.radome(1.5).at(-0.42 * length, z=height),
        ]
    )


def _aircraft() -> Mesh:
    """A delta-winged aircraft on its wheels."""
    wing = np.array([(-5.5, -4.8), (3.0, 0.0), (-5.5, 4.8)])
    return join(
        [
            tube((-6.5, 0, 1.8), (7.5, 0, 1.6), 1.1, taper=0.25, sides=5),
            loft([ring(wing, 1.6), ring(wing, 1.85)]),
            block(3.6, 0.25, 2.6, rake=0.9).at(-4.6, z=2.2),
            post(1.6, 0.3, sides=3).at(-1.5),
        ]
    )
