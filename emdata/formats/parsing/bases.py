"""CST's far-field bases, as directions (θ, φ) and components along θ̂ and φ̂."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from emdata.looks import angle_keys, occurrences


@dataclass(frozen=True)
class Basis:
    """The headings of the two angles and of the two components, in lower case."""

    angles: tuple[str, str]
    components: tuple[str, str]
    assumption: str = ""


_TURNED = "components are turned into θ and φ ones, which are the radar's V and H."
SPHERICAL = Basis(("theta", "phi"), ("theta", "phi"))
LUDWIG_3 = Basis(("theta", "phi"), ("horiz", "verti"), f"Ludwig 3 {_TURNED}")
CIRCULAR = Basis(
    ("theta", "phi"), ("left", "right"), f"Circular (spherical, not Ludwig 3) {_TURNED}"
)
AZIMUTH_OVER_ELEVATION = Basis(("elev.", "azim."), ("azimu", "eleva"), f"Ludwig 2 {_TURNED}")
ELEVATION_OVER_AZIMUTH = Basis(("alpha", "epsi."), ("alpha", "epsil"), f"Ludwig 2 {_TURNED}")
BASES = (SPHERICAL, LUDWIG_3, CIRCULAR, AZIMUTH_OVER_ELEVATION, ELEVATION_OVER_AZIMUTH)


def directions(basis: Basis, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """θ in [0°, 180°] and φ, from a table's two angles."""
    if basis.angles == SPHERICAL.angles:
        theta, phi = angles
        if (signed := _signed_theta(theta)) is None:
            return theta, phi
        return np.abs(signed), np.where(signed < 0, (phi + 180) % 360, phi)
    x, y, z = _ludwig_2(basis, angles)[0].round(14) + 0.0  # on the z axis, φ is 0° and not noise
    theta, phi = np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)]).round(9)
    return theta, phi % 360


def first_in_each_direction(theta: np.ndarray, phi: np.ndarray) -> NDArray[np.bool_]:
    """Ludwig 2 lists its poles once for every azimuth. They differ only by rounding."""
    return occurrences(angle_keys(theta, phi)) == 0


def to_spherical(basis: Basis, angles: np.ndarray, field: np.ndarray) -> NDArray[np.complex64]:
    """A field of shape (component, row) along θ̂ and φ̂ of its `directions`."""
    first, second = field
    if basis.angles != SPHERICAL.angles:
        _, along_first, along_second = _ludwig_2(basis, angles)
        vector = first * along_first + second * along_second
        return (unit_vectors(*directions(basis, angles)) * vector).sum(axis=1).astype(np.complex64)
    if basis is LUDWIG_3:
        cos, sin = np.cos(np.radians(angles[1])), np.sin(np.radians(angles[1]))
        field = np.array([first * cos + second * sin, second * cos - first * sin], np.complex64)
    elif basis is CIRCULAR:
        field = np.array([first + second, 1j * (first - second)], np.complex64) / np.float32(2**0.5)
    # Beyond a pole, θ̂ and φ̂ are reversed.
    signed = _signed_theta(angles[0])
    return field if signed is None else np.where(signed < 0, -field, field)


def unit_vectors(theta_deg: np.ndarray, phi_deg: np.ndarray) -> np.ndarray:
    """θ̂ and φ̂, as (θ or φ, x y z, direction)."""
    theta, phi = np.radians(theta_deg), np.radians(phi_deg)
    along_theta = [np.cos(theta) * np.cos(phi), np.cos(theta) * np.sin(phi), -np.sin(theta)]
    return np.array([along_theta, [-np.sin(phi), np.cos(phi), np.zeros_like(phi)]])


def _signed_theta(theta: np.ndarray) -> np.ndarray | None:
    """θ in (−180°, 180°], or None if all lie in [0°, 180°] already."""
    if theta.min() >= 0 and theta.max() <= 180:
        return None
    return np.where(theta == -180, -180, np.round(180 - (180 - theta) % 360, 9))


def _ludwig_2(basis: Basis, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direction, and the unit vectors of the two components. Angles (0°, 0°) are +z."""
    (sin_up, sin_round), (cos_up, cos_round) = (
        np.sin(np.radians(angles)),
        np.cos(np.radians(angles)),
    )
    radial = np.array([cos_up * sin_round, sin_up, cos_up * cos_round])
    up = np.array([-sin_up * sin_round, cos_up, -sin_up * cos_round])
    around = np.array([cos_round, np.zeros_like(cos_up), -sin_round])
    if basis is AZIMUTH_OVER_ELEVATION:
        return radial, around, up
    swapped = [1, 0, 2]  # the poles lie on x, not on y
    return radial[swapped], up[swapped], around[swapped]
