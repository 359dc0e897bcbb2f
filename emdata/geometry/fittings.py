"""What stands on a deck: houses, masts, funnels, cranes, boats and small gear.

Each fitting stands on the origin and faces +x. Sizes are metres.
"""

from collections.abc import Iterator
from itertools import pairwise
from random import Random

import numpy as np

from emdata.geometry.hull import Hull
from emdata.geometry.mesh import Mesh, join
from emdata.geometry.shapes import block, lathe, loft, polygon, post, rectangle, ring, tube

SIDES = (-1, 1)  # starboard, port
STOREY = 2.8


def wheelhouse(length: float, width: float, height: float = STOREY, rake: float = 0.0) -> Mesh:
    """A bridge with a band of windows that lean outwards, or whose front leans back by ``rake``."""
    half, chamfer, lean = length / 2, 0.2 * min(length, width), 0.09 * height
    back = rake * height
    wall = rectangle(-half, half, width, chamfer)
    sill = rectangle(-half + lean, half - lean - 0.45 * back, width - 2 * lean, chamfer)
    roof = rectangle(-half, half - back, width, chamfer)
    levels = [(wall, 0), (wall, 0.4), (sill, 0.46), (roof, 0.86), (roof, 1)]
    return loft([ring(outline, share * height) for outline, share in levels])


def storey(length: float, width: float, *, gallery: float = 0.7, chamfer: float = 0.0) -> Mesh:
    """One tier of accommodation, under a deck that overhangs it by ``gallery`` on every side."""
    walls = block(length, width, STOREY - 0.2, chamfer=chamfer)
    deck = block(length + 2 * gallery, width + 2 * gallery, 0.3, chamfer=chamfer)
    return join([walls, deck.at(z=STOREY - 0.3)])


def accommodation(length: float, beam: float, storeys: int, rng: Random) -> Mesh:
    """A cargo ship's tower: tiers that step in, a bridge with wings to the sides, and a mast."""
    parts, width = [], beam * rng.uniform(0.68, 0.8)
    for level in range(storeys):
        shrink = 1 - 0.3 * level / storeys
        tier = storey(length * shrink, width * (1 if level < 2 else 0.8))
        parts.append(tier.at(x=length * (1 - shrink) / 2, z=level * STOREY))
    x, top = 0.18 * length, storeys * STOREY
    parts += [
        block(0.25 * length, 0.98 * beam, 1.1).at(x, z=top - 0.1),
        wheelhouse(0.6 * length, 0.55 * beam).at(x, z=top),
        mast(rng.uniform(7, 10), rng).at(x, z=top + STOREY),
        radome(rng.uniform(0.7, 1.1)).at(x - 1, rng.choice(SIDES) * 0.2 * beam, top + STOREY),
    ]
    for side in SIDES:
        foot = (x, side * 0.38 * width, top - 1.5 * STOREY)
        parts.append(tube(foot, (x, side * 0.45 * beam, top), 0.3))
    return join(parts)


def mast(height: float, rng: Random) -> Mesh:
    """A raked pole with a yard, and two radar scanners stopped at any bearing."""
    rake = height * rng.uniform(0.02, 0.1)
    yard, yard_z = height * rng.uniform(0.2, 0.3), 0.78 * height
    parts = [
        tube((0, 0, -0.02 * height), (-rake, 0, height), 0.05 * height, taper=0.35, sides=6),
        tube((-0.78 * rake, -yard, yard_z), (-0.78 * rake, yard, yard_z), 0.016 * height),
    ]
    for share in (0.32, 0.56):
        x, z = 0.09 * height - share * rake, share * height
        scanner = block(0.035 * height, 0.32 * height, 0.035 * height)
        parts.append(block(0.22 * height, 0.1 * height, 0.03 * height).at(x, z=z))
        parts.append(scanner.turned(yaw=rng.uniform(0, 180)).at(1.4 * x, z=z + 0.03 * height))
    return join(parts)


def foremast(height: float) -> Mesh:
    """A pole with a platform for the lights."""
    platform = block(0.12 * height, 0.2 * height, 0.03 * height).at(z=0.7 * height)
    return join([post(height, 0.04 * height, taper=0.4), platform])


def radome(radius: float) -> Mesh:
    """A ball on a stalk."""
    profile = [(0.35, 0), (0.35, 0.7), (0.95, 1.2), (0.95, 1.9), (0.45, 2.45)]
    return lathe(profile, sides=7).scaled(radius)


def funnel(length: float, width: float, height: float, rng: Random) -> Mesh:
    """A raked, tapering casing with exhaust pipes."""
    base, rake = polygon(8) * (length / 2, width / 2), height * rng.uniform(0.05, 0.14)
    parts = [loft([ring(base, 0), ring(0.8 * base - (rake, 0), height)])]
    for along in (-0.16, 0.14):
        x, y = along * length - rake, rng.uniform(-0.1, 0.1) * width
        top = (x - 0.08 * width, y, height + width * rng.uniform(0.25, 0.45))
        parts.append(tube((x, y, 0.95 * height), top, 0.12 * width, sides=5))
    return join(parts)


def crane(height: float, reach: float, slew_deg: float, rng: Random) -> Mesh:
    """A pedestal, a cab and a two-legged jib held up by a stay."""
    width = 0.2 * height
    heel, tip = 0.72 * height, (reach, 0.0, 0.72 * height + reach * rng.uniform(0.05, 0.35))
    top = [
        block(1.2 * width, 1.1 * width, 0.36 * height, rake=0.2).at(z=0.64 * height),
        tube((0, 0, 0.98 * height), tip, 0.04 * width, sides=3),
        *(tube((0, side * 0.45 * width, heel), tip, 0.18 * width, taper=0.6) for side in SIDES),
    ]
    return join([post(0.66 * height, 0.45 * width, sides=8), join(top).turned(yaw=slew_deg)])


def boat(length: float) -> Mesh:
    """A ship's boat with a canopy."""
    side = np.array([(-0.5, 0.12), (-0.2, 0.17), (0.25, 0.15), (0.5, 0.02)])
    plan = np.concatenate([side * (1, -1), side[::-1]])
    rings = [ring(plan * (0.8, 0.4), 0), ring(plan, 0.16), ring(plan * (0.62, 0.6), 0.3)]
    return loft(rings).scaled(length)


def lifeboat(length: float) -> Mesh:
    """A boat carried on two davit frames."""
    frame = block(0.06 * length, 0.3 * length, 0.5 * length, slope=0.02)
    frames = [frame.at(x=end * 0.3 * length) for end in (-1, 1)]
    return join([boat(length).at(z=0.42 * length), *frames])


def hatch(length: float, width: float) -> Mesh:
    """A coaming under a pair of covers."""
    cover = block(length + 0.6, width / 2 + 0.2, 0.7, slope=0.3)
    covers = [cover.at(y=side * (width / 4 + 0.2), z=1.4) for side in SIDES]
    return join([block(length, width, 1.5), *covers])


def winch(size: float) -> Mesh:
    """A drum between two cheeks."""
    drum = tube((0, -0.5, 0.45), (0, 0.5, 0.45), 0.3, sides=6)
    cheeks = [block(0.9, 0.15, 0.9, slope=0.03).at(y=side * 0.5) for side in SIDES]
    return join([drum, *cheeks]).scaled(size)


def gun(size: float) -> Mesh:
    """A faceted turret and its barrel."""
    turret = block(1.2, 0.9, 0.65, slope=0.2, rake=0.3, chamfer=0.2)
    return join([turret, tube((0.2, 0, 0.4), (1.7, 0, 0.7), 0.05, sides=5)]).scaled(size)


def whip(height: float) -> Mesh:
    """An aerial."""
    return tube((0, 0, 0), (-0.08 * height, 0, height), 0.012 * height, taper=0.4, sides=3)


def railing(hull: Hull, aft: float, fore: float, posts: int, height: float = 1.0) -> Iterator[Mesh]:
    """A guard rail on both sides, between two shares of the length."""
    for side in SIDES:
        places = np.linspace(hull.x(aft), hull.x(fore), posts)
        tops = [(x, side * 0.96 * hull.half_beam(x), hull.deck(x) + height) for x in places]
        for x, y, z in tops:
            yield post(height, 0.03, sides=3).at(x, y, z - height)
        for start, end in pairwise(tops):
            yield tube(start, end, 0.03, sides=3)


def deck_gear(hull: Hull, count: int, size: float, rng: Random) -> Iterator[Mesh]:
    """Lockers, vents and bollards strewn along the side decks, so no ship is its own mirror."""
    for slot in range(count):
        locker = block(rng.uniform(0.8, 1.8), rng.uniform(0.5, 0.9), rng.uniform(0.6, 1.2))
        vent = post(rng.uniform(0.9, 1.6), 0.25, taper=1.6, sides=5)
        bollards = join(post(0.7, 0.2, sides=4).at(x=x) for x in (-0.45, 0.45))
        gear = rng.choice([locker, vent, bollards]).turned(yaw=rng.uniform(-12, 12)).scaled(size)
        share = 0.03 + 0.9 * (slot + rng.random()) / count
        yield hull.place(gear, share, rng.choice(SIDES) * rng.uniform(0.84, 0.9))


def mooring_gear(hull: Hull, size: float, rng: Random) -> Iterator[Mesh]:
    """A pair of windlasses on the foredeck, and a winch aft."""
    for side in SIDES:
        yield hull.place(winch(size).turned(yaw=-10 * side), 0.945, 0.42 * side)
    yield hull.place(winch(size), 0.022, rng.uniform(-0.6, 0.6))
