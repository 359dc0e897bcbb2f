"""Edge waves off the diffraction cone, against Sommerfeld's half-plane integrated numerically."""

import numpy as np
import pytest
from scipy.special import erfcx

from scripts.bench.ray_grid import basis
from tests.scattering.targets import distance, reciprocal, solve, wavenumber

F = 1e9
K = wavenumber(F)
TRIANGLE = np.array([[0.0, 0.0, 0.0], [1.0, 0.2, 0.3], [0.1, 0.9, -0.4]])


def jump(t, sign, angle, turn=0.0):
    """The diffracted field above the sheet less that below it, over exp(−t), where t = jκρ.

    The sign is +1 for H along the edge and −1 for E.
    """

    def wave(alpha):
        cosine = np.cos(alpha / 2)
        return -np.sign(cosine) * erfcx(np.sqrt(2 * t) * abs(cosine)) / 2

    above, below = (
        wave(phi - angle) + sign * wave(phi + angle) for phi in (turn, turn + 2 * np.pi)
    )
    return above - below


def edge_wave(start, end, normal, look):
    """(receive, transmit) for one side of a sheet, whose interior is to its left."""
    length, ray = np.linalg.norm(end - start), -look[2]
    z = (end - start) / length
    x = np.cross(normal, z)
    y, cos_beta = np.cross(z, x), ray @ z
    sin_beta, angle = np.sqrt(1 - cos_beta**2), np.arctan2(-ray @ y, -ray @ x) % (2 * np.pi)
    kappa, mu = K * sin_beta, (-ray @ (x * sin_beta + z * cos_beta) - cos_beta**2) / sin_beta**2
    # Along ρ = −jt/κ the integrand decays, and t = q² removes its singularity at the edge.
    q, weights = np.polynomial.legendre.leggauss(200)
    reach = 3 / np.sqrt(1 - mu)
    t, step = (reach * (q + 1)) ** 2, 1e-6
    d_rho = -1j / kappa * 2 * np.sqrt(t) * reach * weights * np.exp((mu - 1) * t)
    de_dy = (jump(t, -1, angle, step) - jump(t, -1, angle, -step)) / (2 * step * t)
    dh_dx = (jump(t * (1 + step), 1, angle) - jump(t * (1 - step), 1, angle)) / (2 * step * t)
    dh_dx -= jump(t, 1, angle)
    currents = []
    for field in look[:2]:
        e_z, h_z = field @ z, np.cross(ray, field) @ z
        h_x = -K / kappa * (e_z * de_dy - cos_beta * h_z * dh_dx)
        currents.append(x * (h_z * jump(t, 1, angle) @ d_rho) - z * (h_x @ d_rho))
    along = length * np.sinc(K * length * cos_beta / np.pi) * np.exp(-1j * K * ray @ (start + end))
    return -1j * K / (2 * np.sqrt(np.pi)) * along * look[:2] @ np.transpose(currents)


@pytest.mark.parametrize(("theta", "phi"), [(20, 10), (55, 100), (80, 230), (140, 310), (100, 20)])
def test_a_triangles_edges_add_the_fringe_currents_of_half_planes(theta, phi):
    normal = np.cross(TRIANGLE[1], TRIANGLE[2])
    sides = zip(TRIANGLE, np.roll(TRIANGLE, -1, axis=0), strict=True)
    look = basis(theta, phi)
    expected = sum(edge_wave(*side, normal / np.linalg.norm(normal), look) for side in sides)
    on, off = (solve(TRIANGLE[None], theta, phi, [F], edges=edges) for edges in (True, False))
    assert distance((on - off)[:, 0], reciprocal(expected)) < 1e-4
