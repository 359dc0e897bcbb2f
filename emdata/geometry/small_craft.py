"""Work boats and pleasure boats. Each function yields the parts of one boat."""

from collections.abc import Iterator
from random import Random

import numpy as np

from emdata.geometry import fittings as fit
from emdata.geometry.fittings import SIDES
from emdata.geometry.hull import Hull
from emdata.geometry.mesh import Mesh
from emdata.geometry.shapes import block, lathe, post, tube


def trawler(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A high bow, a wheelhouse forward, raised outriggers, a net drum and a stern gantry."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.17, 0.21),
        draft=0.4 * beam,
        entrance=0.38,
        sharpness=0.75,
        transom=0.82,
        flare=0.06,
        vee=0.6,
        rake=rng.uniform(0.08, 0.11),
        sheer=0.17 * beam,
        forecastle=0.9,
        forecastle_share=0.26,
        bulwark=0.7,
        waist=0.8,
    )
    yield hull.mesh()
    deck, x = hull.freeboard, hull.x(rng.uniform(0.6, 0.65))
    yield block(0.27 * length, 0.62 * beam, 2.3, chamfer=0.6).at(x, z=deck)
    yield fit.wheelhouse(0.18 * length, 0.56 * beam, 2.2).at(x + 0.035 * length, z=deck + 2.3)
    yield fit.mast(rng.uniform(3, 3.8), rng).at(x + 0.02 * length, z=deck + 4.5)
    yield fit.funnel(1.0, 0.8, 2.4, rng).at(x - 0.1 * length, rng.choice(SIDES) * 0.9, deck + 2.3)

    king, height = x - 0.18 * length, rng.uniform(8, 9.5)
    yield post(height, 0.2, taper=0.5).at(king, z=deck)
    yield tube((king, 0, deck + 2.4), (hull.x(0.17), 0, deck + rng.uniform(5, 6.5)), 0.11)
    gantry, span, top = hull.x(0.05), 0.3 * beam, deck + rng.uniform(4, 4.8)
    yield tube((gantry, -1.1 * span, top), (gantry, 1.1 * span, top), 0.24)
    for side in SIDES:
        tip = (king, side * beam * rng.uniform(0.42, 0.48), deck + 0.95 * height)
        yield tube((king, side * 0.3 * beam, deck), tip, 0.12, taper=0.6)
        yield tube((king, 0, deck + 0.8 * height), tip, 0.03, sides=3)
        for foot in (gantry, gantry + 1.7):
            yield tube((foot, side * 0.37 * beam, deck), (gantry, side * span, top), 0.18)
        yield block(1.5, 0.12, 1.3).at(gantry + 0.8, side * 0.42 * beam, deck + 0.7)
        yield hull.place(fit.winch(0.9), 0.37, side * 0.5)
    yield hull.place(fit.winch(2.1), 0.2)
    yield hull.place(block(1.4, 1.4, 0.6), 0.31, rng.uniform(-0.1, 0.1))
    yield hull.place(fit.winch(0.7), 0.87)
    yield hull.place(fit.foremast(2.8), 0.93)
    yield from fit.railing(hull, 0.77, 0.98, 5, height=1.2)
    yield from fit.deck_gear(hull, 16, 0.5, rng)


def tug(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A short, wide hull hung with fenders, a high wheelhouse, twin stacks and a towing winch."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.11, 0.14),
        draft=0.36 * beam,
        entrance=0.33,
        sharpness=0.5,
        run=0.2,
        transom=0.62,
        flare=0.05,
        vee=0.45,
        rake=0.05,
        sheer=beam * rng.uniform(0.15, 0.19),
        bulwark=1.0,
        waist=0.8,
    )
    yield hull.mesh()
    x, roof = hull.x(rng.uniform(0.56, 0.61)), hull.freeboard + 3.0
    yield block(0.36 * length, 0.6 * beam, 3.0, slope=0.05, chamfer=1.2).at(x, z=hull.freeboard)
    bridge = x + 0.04 * length
    yield block(0.15 * length, 0.36 * beam, 1.2, chamfer=0.7).at(bridge, z=roof)
    yield fit.wheelhouse(0.18 * length, 0.44 * beam).at(bridge, z=roof + 1.2)
    yield fit.mast(rng.uniform(5, 6.5), rng).at(bridge - 0.8, z=roof + 4.0)
    yield fit.gun(0.6).turned(yaw=rng.uniform(-40, 40)).at(bridge + 1.2, z=roof + 4.0)  # fire hose
    for side in SIDES:
        yield fit.funnel(1.9, 1.2, 3.2, rng).at(x - 0.12 * length, side * 0.2 * beam, roof)
        yield hull.place(post(1.5, 0.22), 0.17, side * 0.2)
        yield from _fenders(hull, side, rng)
    bitt, z = hull.x(0.17), hull.freeboard + 1.1
    yield tube((bitt, -0.17 * beam, z), (bitt, 0.17 * beam, z), 0.16, sides=6)
    yield hull.place(fit.winch(2.3), 0.32)
    yield hull.place(fit.winch(1.6), 0.85)
    yield from fit.deck_gear(hull, 8, 0.6, rng)


def yacht(length: float, beam: float, rng: Random) -> Iterator[Mesh]:
    """A motor yacht: a long sharp bow, swept-back cabins, a hardtop and a swimming platform."""
    hull = Hull(
        length,
        beam,
        freeboard=beam * rng.uniform(0.27, 0.31),
        draft=0.2 * beam,
        entrance=0.5,
        sharpness=0.85,
        transom=0.92,
        flare=0.13,
        vee=0.95,
        rake=rng.uniform(0.13, 0.17),
        sheer=0.15 * beam,
        bulwark=0.2,
    )
    yield hull.mesh()
    deck, x = hull.freeboard, hull.x(rng.uniform(0.42, 0.46))
    roof = deck + 2.1
    yield block(0.08 * length, 0.78 * beam, 0.18).at(hull.x(-0.02), z=0.3)
    yield fit.wheelhouse(0.48 * length, 0.74 * beam, 2.1, rake=rng.uniform(1.2, 1.6)).at(x, z=deck)
    trunk = block(0.26 * length, 0.46 * beam, 1.0, slope=0.3, rake=1.2, chamfer=0.5)
    yield trunk.at(x + 0.21 * length, z=deck)
    yield block(0.2 * length, 0.76 * beam, 0.15).at(x - 0.27 * length, z=roof - 0.17)
    flybridge = block(0.32 * length, 0.64 * beam, 0.8, slope=0.15, rake=1.5, chamfer=0.6)
    yield flybridge.at(x - 0.08 * length, z=roof)
    arch, top = x - 0.17 * length, roof + rng.uniform(1.9, 2.2)
    yield block(0.2 * length, 0.6 * beam, 0.14, chamfer=0.6).at(arch + 0.7, z=top)
    yield fit.mast(1.5, rng).at(arch + 0.4, z=top + 0.14)
    for side in SIDES:
        y = side * 0.26 * beam
        yield tube((arch + 0.9, y, roof), (arch - 0.5, y, top + 0.05), 0.32, taper=0.6)
        yield tube((arch + 2.6, y, roof), (arch + 1.7, y, top + 0.05), 0.06)
        yield post(2.0, 0.06, sides=4).at(x - 0.35 * length, 1.3 * y, deck)
        yield fit.radome(rng.uniform(0.22, 0.3)).at(arch - 0.4, 0.7 * y, top + 0.14)
    yield fit.whip(rng.uniform(2, 3)).at(arch - 0.8, rng.choice(SIDES) * 0.28 * beam, top)
    yield hull.place(block(0.7, 0.55 * beam, 0.7), 0.05)
    yield fit.boat(0.6 * beam).turned(yaw=90).at(hull.x(-0.028), rng.uniform(-0.2, 0.2), 0.48)
    yield hull.place(fit.winch(0.4), 0.93)
    yield from fit.railing(hull, 0.3, 0.985, 12, height=0.8)
    yield from fit.deck_gear(hull, 10, 0.25, rng)


def _fenders(hull: Hull, side: int, rng: Random) -> Iterator[Mesh]:
    """Tyres hung along one side, each lying against the plating."""
    tyre = lathe([(0.6, -0.15), (0.6, 0.3)], sides=8).turned(roll=-90 * side)
    for share in np.linspace(0.08, 0.97, 10):
        x = hull.x(share + rng.uniform(-0.008, 0.008))
        bend = np.degrees(np.arctan2(hull.half_beam(x + 0.2) - hull.half_beam(x - 0.2), 0.4))
        yield tyre.turned(yaw=side * bend).at(x, side * 1.02 * hull.half_beam(x), hull.deck(x))
