import numpy as np
import pytest
import trimesh
from matplotlib.text import Text
from scipy import special, stats

import emdata
from emdata.curation.plots import Unplottable
from emdata.curation.plots.clutter import exceedance
from emdata.curation.plots.isar import isar_image
from emdata.curation.plots.ship import mesh_of
from emdata.provenance import step_of
from tests.curation.fleets import PHI, awkward_cubes, cube_of, echoes, fleet_echoes

AWKWARD = awkward_cubes()
X_BAND = np.linspace(9.5e9, 10.5e9, 128)


def panel(cube, kind, **options):
    return emdata.plot(cube, kind, **options).axes[0]


def point(x=20, y=0, amplitude=10, **options):
    return cube_of(echoes([(x, y)], [amplitude]), polarization="VV", **options)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("gaps", "profiles aspect polar sweeps split"),
        ("profiles", "profiles aspect"),
        ("ragged", "profiles aspect clutter split"),
        ("rcs", "polar sweeps"),
        ("uneven", "polar sweeps"),
        ("one frequency", "polar sweeps split"),
        ("one look", "profiles polar sweeps"),
        ("elevations", "profiles aspect polar sweeps"),
        ("zeros", "profiles aspect polar sweeps split"),
    ],
)
def test_every_kind_of_cube_gets_the_plots_that_it_allows(name, kinds):
    figure = emdata.plot(AWKWARD[name])
    assert [part.axes[0].get_label() for part in figure.subfigs if part.axes] == kinds.split()


def test_a_point_shows_at_its_range_and_level():
    range_m, height = panel(point(), "profiles", phi=60).lines[0].get_data()
    assert range_m[height.argmax()] == pytest.approx(-10, abs=1.2)
    np.testing.assert_allclose(panel(point(), "sweeps").lines[0].get_ydata(), 20, atol=1e-3)
    angle, level = panel(point(), "polar").lines[0].get_data()
    np.testing.assert_allclose(angle, np.radians([*PHI, 360]))
    np.testing.assert_allclose(level, 20, atol=1e-3)


def test_range_against_aspect_follows_the_point_and_leaves_gaps_blank():
    kept = (PHI < 90) | (PHI > 120)
    (image,) = panel(point().isel(angle=kept), "aspect").images
    levels, (_, _, near, far) = image.get_array(), image.get_extent()
    np.testing.assert_array_equal(levels.mask.all(axis=0), ~kept)
    range_m = near + (levels.argmax(axis=0) + 0.5) * (far - near) / len(levels)
    np.testing.assert_allclose(range_m[kept], -20 * np.cos(np.radians(PHI[kept])), atol=1.2)


def test_a_grid_shows_one_elevation_and_a_flight_shows_every_look():
    def looks(cube, **options):
        return panel(cube, "aspect", **options).images[0].get_array().shape[1]

    grid = point(theta=np.repeat([60, 80], [80, 40]), phi=np.r_[:320:4, :160:4] + 0.0)
    assert (looks(grid), looks(grid, theta=75)) == (80, 40)
    assert looks(point(theta=np.linspace(45, 45.01, 120).round(3))) == 120


@pytest.mark.parametrize("theta", [90, 50])
def test_isar_puts_points_where_they_are(theta):
    offsets = np.linspace(-3, 3, 121)
    points, amplitudes = np.array([(6, 2), (-3, -5), (0, 4)]), [1, 2, 3]
    sweeps = echoes(points, amplitudes, offsets, X_BAND, theta)
    sweeps[7, 20:30] = np.nan
    image = isar_image(sweeps, X_BAND, offsets, theta)
    cross, along = np.meshgrid(image.cross_range_m, image.range_m)
    elsewhere = np.ones(cross.shape, bool)
    for (x, y), amplitude in zip(points, amplitudes, strict=True):
        distance = np.hypot(along + x * np.sin(np.radians(theta)), cross - y)
        near = np.where(distance < 1, image.magnitude, 0)
        assert distance.flat[near.argmax()] < 0.05
        assert near.max() == pytest.approx(amplitude, rel=0.03)
        elsewhere &= distance >= 1
    assert image.magnitude[elsewhere].max() < 0.05


@pytest.mark.parametrize("middle", [0, 90])
def test_isar_takes_a_sector_even_across_the_bow(middle):
    phi = (middle + np.linspace(-2.5, 2.5, 101)) % 360
    sweeps = echoes([(4, 3)], [1], phi, X_BAND)
    cube = cube_of(sweeps, frequency=X_BAND, phi=phi, polarization="VV")
    (image,) = panel(cube, "isar").images
    levels, (left, right, near, far) = image.get_array(), image.get_extent()
    row, column = (np.array(np.unravel_index(levels.argmax(), levels.shape)) + 0.5) / levels.shape
    found = left + column * (right - left), near + row * (far - near)
    assert found == pytest.approx((-4, -3) if middle else (3, -4), abs=0.05)


def test_isar_refuses_coarse_angles():
    with pytest.raises(Unplottable, match="needs 8 or more looks within"):
        emdata.plot(point(), "isar")


def test_the_clutter_laws_match_their_closed_forms():
    x = np.array([0.1, 1, 5, 12])
    np.testing.assert_allclose(exceedance(x, "k", 2), 4 * x * special.kv(2, np.sqrt(8 * x)), 1e-3)
    np.testing.assert_allclose(exceedance(x, "rayleigh", None, 0.5), np.exp(-x), 1e-6)
    # A Weibull amplitude of shape 2 is Rayleigh, and stays so in noise.
    np.testing.assert_allclose(exceedance(x, "weibull", 2, 0.3), np.exp(-x), 1e-2)
    lognormal = stats.lognorm(1.6, scale=np.exp(-1.28)).sf(x)
    np.testing.assert_allclose(exceedance(x, "lognormal", 0.8), lognormal, 0.03)


@pytest.mark.parametrize(
    "options", [{}, {"reference": "look"}, {"clutter": "weibull", "shape": 1, "snr": 11}]
)
def test_measured_clutter_lies_on_its_curve(options):
    cube = emdata.augment(cube_of(fleet_echoes(5, length=30)), scr=6, **options)
    found, theory, rayleigh = (line.get_ydata() for line in panel(cube, "clutter").lines)
    assert np.abs(found - theory[: found.size]).max() < 0.03
    assert np.abs(found - rayleigh[: found.size]).max() > 0.07


def test_the_targets_sidelobes_do_not_pass_for_clutter():
    sweeps = fleet_echoes(5, length=30, frequency=3e9 + 1e6 * np.arange(256))
    cube = emdata.augment(cube_of(sweeps, frequency=3e9 + 1e6 * np.arange(256)), scr=30)
    found, theory, _ = (line.get_ydata() for line in panel(cube, "clutter").lines)
    assert np.abs(found - theory[: found.size]).max() < 0.03


def test_the_ship_is_the_one_that_was_simulated(tmp_path):
    cube = emdata.simulate("demo", phi=0)
    assert "trawler: 24 m × 7 m" in panel(emdata.derive(cube), "ship", ship="trawler").get_title()
    trimesh.creation.box((30, 6, 4)).export(tmp_path / "barge.stl")
    step = step_of(emdata.simulate(tmp_path / "barge.stl", phi=0))
    np.testing.assert_allclose(mesh_of(step, "barge").size, (30, 6, 4))
    trimesh.creation.box((31, 6, 4)).export(tmp_path / "barge.stl")
    with pytest.raises(Unplottable, match="cannot be rebuilt"):
        mesh_of(step, "barge")


def test_names_are_drawn_as_they_are(tmp_path):
    names = ["_hidden", r"$\nonsense$", "驱逐舰"]
    figure = emdata.plot(cube_of(fleet_echoes(), ship=names), "sweeps", out=tmp_path / "a.png")
    shown = {text.get_text().strip() for text in figure.findobj(Text)}
    assert shown >= set(names[:2])
    assert shown & {"驱逐舰", "<9A71><9010><8230>"}  # the codes, if no font has Chinese
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_every_guard_look_is_drawn():
    phi = np.arange(360.0)
    cube = emdata.split(
        cube_of(np.ones((1, 4, 360, 2)) * phi[:, None], phi=phi, frequency=[1e9, 2e9])
    )
    (lines,) = emdata.plot(cube, "split").subfigs[0].axes[0].collections
    drawn = [segment[0, 0] for segment in lines.get_segments()]
    np.testing.assert_allclose(drawn, phi[cube["split"].values.ravel() == -1])
