import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from emdata.geometry.mesh import Mesh
from emdata.geometry.shapes import block, lathe, tube

BOW_PORT_MASTHEAD = Mesh(np.eye(3), np.array([[0, 1, 2]]))


def test_signs_of_roll_pitch_and_yaw():
    assert BOW_PORT_MASTHEAD.turned(roll=10).vertices[1, 2] > 0  # port rises
    assert BOW_PORT_MASTHEAD.turned(pitch=10).vertices[0, 2] > 0
    assert BOW_PORT_MASTHEAD.turned(yaw=10).vertices[0, 1] > 0


def test_turning_agrees_with_scipy():
    expected = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).apply(np.eye(3))
    turned = BOW_PORT_MASTHEAD.turned(roll=20, pitch=35, yaw=50)
    np.testing.assert_allclose(turned.vertices, expected, atol=1e-14)


def test_the_hash_follows_the_facets_and_not_their_storage():
    stored_backwards = Mesh(np.eye(3)[::-1] - 1e-15, np.array([[2, 1, 0]]))
    assert stored_backwards.sha256() == BOW_PORT_MASTHEAD.sha256()
    assert BOW_PORT_MASTHEAD.at(x=1e-6).sha256() != BOW_PORT_MASTHEAD.sha256()


@pytest.mark.parametrize(
    ("solid", "volume"),
    [
        (block(2, 3, 4), 24),
        (block(4, 4, 1, slope=1), (16 + 8 + 4) / 3),
        (block(4, 4, 1, chamfer=1), 15),
        (tube((1, 1, 1), (3, 4, 7), 1), 2 * 7),
        (lathe([(1, 0), (0, 3)], sides=6), 1.5 * np.sqrt(3)),
    ],
)
def test_solids_are_watertight_with_the_textbook_volume(solid, volume):
    mesh = trimesh.Trimesh(solid.vertices, solid.faces)
    assert mesh.is_volume
    assert mesh.volume == pytest.approx(volume)
