"""Windows over a frequency sweep. All are symmetric."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.options import choice, number

DEFAULT_WINDOW = "hamming"

# Importing scipy.signal takes longer than a small job, so the usual windows come from NumPy.
_PLAIN: dict[str, Callable[[int], np.ndarray]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "blackman": np.blackman,
    "rectangular": np.ones,
}
# The default, least and greatest parameter: Kaiser's β, or sidelobes in dB below the peak.
_TUNABLE = {"kaiser": (6.0, 0, 100), "taylor": (35.0, 14, 150), "chebyshev": (60.0, 14, 150)}
_NAMES = (*_PLAIN, "blackmanharris", *_TUNABLE)
_ALIASES = {"hanning": "hann", "chebwin": "chebyshev"} | dict.fromkeys(
    ("rect", "boxcar", "none"), "rectangular"
)


def window_name(window: str) -> str:
    """The one spelling of a window, with its parameter if it has one: "Kaiser" → "kaiser:6"."""
    name, colon, parameter = str(window).strip().lower().partition(":")
    name = choice("window", _ALIASES.get(name, name), _NAMES)
    if name not in _TUNABLE:
        if colon:
            raise EmdataError(f"The {name} window takes no parameter.")
        return name
    default, low, high = _TUNABLE[name]
    try:
        value = abs(float(parameter)) if colon else default
    except ValueError:
        raise EmdataError(f"Write the window as {name}:{default:g}, not {window!r}.") from None
    return f"{name}:{number(f'window {name}', value, low, high):g}"


def window_weights(window: str, points: int) -> NDArray[np.float32]:
    """The window over `points` frequencies, scaled to sum to one."""
    name, _, parameter = window_name(window).partition(":")
    weights = _PLAIN[name](points) if name in _PLAIN else _from_scipy(name, parameter, points)
    if weights.sum() < 1e-3:
        raise EmdataError(f"A {name} window leaves nothing of {points} frequencies. Use another.")
    return (weights / weights.sum()).astype(np.float32)


def _from_scipy(name: str, parameter: str, points: int) -> NDArray[np.float64]:
    from scipy.signal import windows

    if name == "blackmanharris":
        return windows.blackmanharris(points)
    if name == "kaiser":
        return windows.kaiser(points, float(parameter))
    if name == "taylor":
        # The sidelobes reach their level only with at least 2A² + 1/2 of them held equal.
        a = np.arccosh(10 ** (float(parameter) / 20)) / np.pi
        return windows.taylor(points, max(4, int(np.ceil(2 * a * a + 0.5))), float(parameter))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This window is not suitable for spectral analysis")
        return windows.chebwin(points, float(parameter))
