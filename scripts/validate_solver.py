"""Print the validation tables of docs/solver.md, and draw its plots.

Run `python -m scripts.validate_solver` in the repository's root. It needs the `bench` extra,
and EMDATA_REFERENCE_DATA for the table of full-wave references.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.transform import Rotation

from scripts.bench.ray_grid import basis, embree_caster, shoot
from tests.scattering import targets
from tests.scattering.targets import HH, HV, VV, dbsm, distance, solve, wavenumber

IMAGES = Path(__file__).parents[1] / "docs" / "images"
X_BAND = 10e9


def peaks() -> None:
    k, rolled = wavenumber(X_BAND), Rotation.from_euler("x", 45, degrees=True).as_matrix()
    corner = np.degrees(np.arccos(3**-0.5)), 45
    cases = [
        ("Plate", targets.plate(0.6, 0.4), (90, 0), VV, 0.24),
        ("Dihedral", targets.dihedral(1, 0.8), (90, 0), VV, 0.8 * 2**0.5),
        ("Rolled dihedral, HV", targets.dihedral(1, 0.8) @ rolled, (90, 0), HV, 0.8 * 2**0.5),
        ("Trihedral", targets.trihedral(1), corner, VV, 3**-0.5),
    ]
    for name, triangles, look, channel, aperture in cases:
        levels = dbsm(solve(triangles, *look, [X_BAND], edges=False)[:, 0, 0])
        levels -= dbsm(k * aperture / np.sqrt(np.pi))
        print(f"{name}: {levels[channel]:+.4f} dB from the formula; HH {levels[HH]:+.1f} dB")
    ball = dbsm(solve(targets.sphere(9.6, 5), 90, 0, [320e6])[VV, 0, 0])
    print(f"Sphere: {ball - 10 * np.log10(targets.mie_rcs(9.6, 320e6)):+.4f} dB from Mie")


def references(folder: Path) -> None:
    for cut in sorted(folder.glob("*/fullwave_*MHz.csv")):
        megahertz = cut.stem.removeprefix("fullwave_").removesuffix("MHz")
        errors = [targets.reference_errors(cut.parent, megahertz, bounces) for bounces in (3, 5)]
        three, five = (f"{vv:.2f} / {hh:.2f}" for vv, hh in errors)
        print(f"{cut.parent.name}, {megahertz} MHz, VV / HH dB: {three} (3 bounces), {five} (5)")


def draw_sphere(axes) -> None:
    size = np.geomspace(1, 100, 500)
    frequency = size / wavenumber(1.0)
    exact = [10 * np.log10(targets.mie_rcs(1.0, f) / np.pi) for f in frequency]
    ours = dbsm(solve(targets.sphere(1.0, 5), 90, 0, frequency)[VV, 0] / np.sqrt(np.pi))
    axes.semilogx(size, exact, "k", lw=1, label="Mie series")
    axes.semilogx(size, ours, label="emdata")
    axes.set(title="Sphere: no creeping wave", xlabel="ka", ylabel="σ / πa² (dB)")


def draw_edges(axes) -> None:
    outline, phi = [(0.1, -0.2), (0.1, 0.2), (-0.1, 0.2), (-0.1, -0.2)], np.arange(0.1, 90, 0.1)
    column = targets.box((-0.1, -0.2, -5), (0.1, 0.2, 5))
    keller = 10 * targets.keller(outline, phi, wavenumber(3e9))[1]
    axes.plot(phi, dbsm(keller), "k", lw=3, alpha=0.3, label="Keller's formula")
    for edges, label in ((True, "emdata"), (False, "without edges")):
        s = solve(column, 90, phi, [3e9], edges=edges)[VV, :, 0]
        axes.plot(phi, dbsm(s), lw=1, label=label)
    axes.set(title="Rectangular column, VV, 3 GHz", xlabel="φ (°)", ylabel="dBsm", ylim=(-15, 60))


def draw_sea(axes) -> None:
    grazing, ball = np.linspace(0.002, 0.5, 250), targets.sphere(0.1, 2) + np.array([0, 0, 20])
    lobes = 4 * np.sin(wavenumber(3e9) * 20 * np.sin(np.radians(grazing))) ** 2
    axes.plot(grazing, dbsm(lobes), "k", lw=3, alpha=0.3, label="16 sin⁴(kh sin ψ)")
    free = solve(ball, 90 - grazing, 10, [3e9])[HH, :, 0]
    for state in (0, 5):
        gain = solve(ball, 90 - grazing, 10, [3e9], sea_state=state)[HH, :, 0] / free
        axes.plot(grazing, dbsm(gain), lw=1, label=f"sea state {state}")
        if state == 0:
            print(f"Lobes over a smooth sea peak at {dbsm(gain).max():.2f} dB")
    title = "Small sphere 20 m above the sea, HH, 3 GHz"
    axes.set(title=title, xlabel="grazing angle ψ (°)", ylabel="gain (dB)", ylim=(-30, 32))


def draw_rays(axes) -> None:
    ship, band = targets.ship("trawler", 20), np.linspace(0.95e9, 1.05e9, 32)
    cast, densities = embree_caster(ship), (5, 10, 20, 40, 80)
    for theta, phi in ((60, 37), (85, 200), (90, 0)):
        s, look = solve(ship, theta, phi, band, edges=False)[:, 0], basis(theta, phi)
        rays = (targets.reciprocal(shoot(ship, cast, look, look, band, n)) for n in densities)
        errors = [100 * distance(estimate, s) for estimate in rays]
        print(f"Ray grid at {theta}°, {phi}°, {densities} rays a wavelength:", np.round(errors, 2))
        axes.loglog(densities, errors, "o-", label=f"θ = {theta}°, φ = {phi}°")
    title = "Ray grid against emdata: 20 m trawler, 1 GHz"
    axes.set(title=title, xlabel="rays per wavelength", ylabel="distance of complex values (%)")
    axes.set_xticks(densities, densities)
    axes.set_xticks([], minor=True)


def main() -> None:
    peaks()
    if folder := os.environ.get("EMDATA_REFERENCE_DATA"):
        references(Path(folder, "reference"))
    figure, panels = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
    for draw, axes in zip((draw_sphere, draw_edges, draw_sea, draw_rays), panels.flat, strict=True):
        draw(axes)
        axes.legend(loc="upper right")
        axes.grid(alpha=0.3)
    figure.savefig(IMAGES / "solver-validation.png", dpi=90)


if __name__ == "__main__":
    main()
