"""How the sea reflects: Fresnel's coefficients for salt water, weakened by roughness."""

import numpy as np
from scipy.constants import epsilon_0, speed_of_light

WAVE_HEIGHT_M = (0.0, 0.05, 0.3, 0.875, 1.875, 3.25, 5.0, 7.5, 11.5, 14.0)
"""Significant wave height by WMO sea state: the middle of each band, and the start of the last."""


def permittivity(frequency_hz: np.ndarray) -> np.ndarray:
    """The relative permittivity of sea water at 20 °C and 35 ‰, by one Debye relaxation."""
    static, optical, relaxation_s, conductivity = 72.5, 4.9, 9.1e-12, 4.8
    omega = 2 * np.pi * frequency_hz
    relaxing = (static - optical) / (1 + 1j * omega * relaxation_s)
    return optical + relaxing - 1j * conductivity / (omega * epsilon_0)


def reflection(sea_state: int, theta_deg: float, frequency_hz: np.ndarray) -> np.ndarray:
    """The coherent reflection coefficients for H and V, as (2, frequency).

    A perfect conductor would give −1 and +1. Roughness is Ament's factor exp(−2(kσ cos θ)²),
    where σ, the surface's RMS height, is a quarter of the significant wave height.
    """
    epsilon, cosine = permittivity(frequency_hz), np.cos(np.radians(theta_deg))
    root = np.sqrt(epsilon - 1 + cosine**2)
    fresnel = [(weight * cosine - root) / (weight * cosine + root) for weight in (1.0, epsilon)]
    wavenumber = 2 * np.pi * frequency_hz / speed_of_light
    roughness = np.exp(-2 * (wavenumber * WAVE_HEIGHT_M[sea_state] / 4 * cosine) ** 2)
    return np.array(fresnel) * roughness
