"""Time the solver against a ray grid on Embree, on two cores, on large meshes and on the catalogs.

The baseline needs the `bench` extra.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from harness import EMDATA, measure
from ray_grid import basis, embree_caster, shoot

from emdata.geometry.fleet import build_ship
from emdata.scattering.solver import prepare, scatter

LOW_BAND = np.linspace(2.925e9, 3.075e9, 360)
HIGH_BAND = np.linspace(17.85e9, 18.15e9, 360)
AZIMUTHS = np.array([37.0, 115.0, 200.0])


def seconds(work: Callable[[], object], repeats: int = 1, clock=time.process_time) -> float:
    """The least time of a few runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def per_look(scene, theta: float, band: np.ndarray, repeats: int) -> float:
    looks = np.full(len(AZIMUTHS), theta), AZIMUTHS
    return seconds(partial(scatter, scene, *looks, band), repeats) / len(AZIMUTHS)


def against_rays(ship) -> None:
    """CPU time a look, at the same looks. Only the solver has edges."""
    scene, triangles = prepare(ship.vertices, ship.faces), ship.vertices[ship.faces]
    cast = embree_caster(triangles)

    def rays(theta: float, band: np.ndarray) -> None:
        for phi in AZIMUTHS:
            look = basis(theta, phi)
            shoot(triangles, cast, look, look, band, rays_per_wavelength=10)

    rays(60, LOW_BAND / 100)  # compile
    for theta in (60, 85):
        baseline = seconds(partial(rays, theta, LOW_BAND)) / len(AZIMUTHS)
        low, high = (per_look(scene, theta, band, 10) for band in (LOW_BAND, HIGH_BAND))
        print(
            f"{len(ship.faces)} facets, θ = {theta}°, CPU a look: emdata {low * 1e3:.1f} ms at "
            f"3 GHz and {high * 1e3:.1f} ms at 18 GHz; baseline {baseline:.1f} s at 3 GHz; "
            f"{baseline / low:.0f}x"
        )


def two_cores(ship) -> None:
    scene, blocks = prepare(ship.vertices, ship.faces), np.arange(360.0).reshape(-1, 15)

    def on_threads(count: int) -> None:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda phi: scatter(scene, np.full(15, 60), phi, LOW_BAND), blocks))

    one, two = (seconds(partial(on_threads, n), 2, time.perf_counter) for n in (1, 2))
    print(f"360 looks: {one:.2f} s on one thread, {two:.2f} s on two; {one / two:.2f}x")


def finer(triangles: np.ndarray, parts: int) -> np.ndarray:
    """The corners of each triangle cut into parts² similar ones."""
    cells = [(i, j) for i in range(parts) for j in range(parts - i)]
    steps = [[(i, j), (i + 1, j), (i, j + 1)] for i, j in cells]
    steps += [[(i + 1, j), (i + 1, j + 1), (i, j + 1)] for i, j in cells if i + j < parts - 1]
    u, v = np.reshape(steps, (-1, 2)).T / parts
    return (np.column_stack([1 - u - v, u, v]) @ triangles).reshape(-1, 3)


def large_meshes(ship) -> None:
    """The ship with finer facets, dented so that few merge."""
    for facets in (7_000, 25_000, 60_000, 200_000):
        vertices = finer(ship.vertices[ship.faces], math.ceil((facets / len(ship.faces)) ** 0.5))
        vertices += 0.05 * np.sin(1.3 * vertices[:, [1, 2, 0]] + vertices[:, [2, 0, 1]])
        faces = np.arange(len(vertices)).reshape(-1, 3)
        start = time.process_time()
        scene = prepare(vertices, faces)
        preparing, look = time.process_time() - start, per_look(scene, 60, LOW_BAND, 1)
        unit = look / (len(faces) * np.log2(len(faces)))
        print(
            f"{len(faces):7,} facets: {preparing:.2f} s to prepare, {look:.3f} s a look, "
            f"{unit * 1e9:.0f} ns per n log₂ n"
        )


def catalogs(_) -> None:
    for name in ("ten-ships-3ghz", "six-ships-18ghz"):
        with tempfile.TemporaryDirectory() as store:
            print(f"{name}: {measure([*EMDATA, 'simulate', name, '--store', store, '--json'])}")


def main() -> None:
    parts = {part.__name__: part for part in (against_rays, two_cores, large_meshes, catalogs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--ship", default="frigate", help="the type of the 150 m ship")
    options = parser.parse_args()
    ship = build_ship(options.ship, 150.0)
    first = seconds(lambda: scatter(prepare(ship.vertices, ship.faces), [60], [0], LOW_BAND))
    print(f"First look, with any compiling: {first:.1f} s")
    for name in options.only:
        parts[name](ship)


if __name__ == "__main__":
    main()
