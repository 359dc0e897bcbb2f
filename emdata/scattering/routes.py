"""Add up the routes between the radar and the ship: one in free space, and four over a sea."""

import math

import numpy as np

from emdata.scattering.compiling import entry
from emdata.scattering.sweep import phasor


@entry
def add_routes(
    sums: np.ndarray,
    wavenumbers: np.ndarray,
    depths: np.ndarray,
    reflection: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, (4, N), with the amplitudes from each route's `sums`, (route, 4, N).

    `depths` are how far the scene's centre lies along each view. The second view is by way of
    the sea, whose `reflection` is (2, N), for H and V.
    """
    views = len(depths)
    for n, k in enumerate(wavenumbers):
        hh = hv = vh = vv = 0j
        for sender in range(views):
            for receiver in range(views):
                route = sums[sender * views + receiver]
                phase = complex(*phasor(-k * (depths[sender] + depths[receiver]) / math.tau))
                sent = (reflection[0, n], reflection[1, n]) if sender else (1 + 0j, 1 + 0j)
                back = (reflection[0, n], reflection[1, n]) if receiver else (1 + 0j, 1 + 0j)
                h, v = phase * back[0], phase * back[1]
                hh, hv = hh + h * route[0, n] * sent[0], hv + h * route[1, n] * sent[1]
                vh, vv = vh + v * route[2, n] * sent[0], vv + v * route[3, n] * sent[1]
        scale = 1j * (1 / (k * math.sqrt(math.pi)))
        out[0, n], out[3, n] = hh * scale, vv * scale
        # Physical optics is not quite reciprocal: HV and VH are two estimates of one amplitude.
        out[1, n] = out[2, n] = (hv + vh) * 0.5 * scale
