"""Other looks that a ship might have given. Profiles are linear, (batch, channels, cells)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from recognizers.keel.amplitudes import floor_of

_SLENDERNESS = 0.15
"""A usual beam over length. It keeps the stretch finite abeam."""
_MOST_STRETCH = 1.6
_FADING_CELLS = 8


@dataclass(frozen=True)
class Variation:
    """The strength of each change. See docs/keel.md."""

    share: float
    turn: float
    stretch: float
    shift: float
    fading: float
    clutter: float

    def __call__(self, profiles: Tensor, azimuths: Tensor) -> tuple[Tensor, Tensor]:
        """Varied profiles, and their azimuths in degrees. NaN stands for an unknown azimuth."""
        varied = _chance(profiles, self.share)
        before = azimuths[:, None, None]
        after = before + self.turn * _normal(profiles) * varied
        scale = stretch_between(before, after) * (self.stretch * _normal(profiles) * varied).exp()
        profiles = resampled(profiles, scale, self.shift * _normal(profiles) * varied)
        floor = floor_of(profiles)
        profiles = faded(profiles, floor, self.fading * varied)
        deviation = 0.5 * floor * _uniform(profiles)
        # Some samples get clutter at an SCR of 5 to 35 dB, however clean they were.
        rms = profiles.square().mean(dim=-1, keepdim=True).sqrt()
        heavy = rms * 10 ** (-0.25 - 1.5 * _uniform(profiles)) * _chance(profiles, 0.2)
        deviation = torch.hypot(deviation, heavy * 0.5**0.5) * self.clutter * varied
        return noisy(profiles, deviation), after.flatten()


def stretch_between(before: Tensor, after: Tensor) -> Tensor:
    """How much longer a ship is along the line of sight at one azimuth than at another."""
    ratio = _extent(after) / _extent(before)
    return ratio.nan_to_num(1.0).clamp(1 / _MOST_STRETCH, _MOST_STRETCH)


def _extent(azimuths: Tensor) -> Tensor:
    angle = azimuths.deg2rad()
    return torch.hypot(angle.cos(), _SLENDERNESS * angle.sin())


def resampled(profiles: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Stretched about the middle cell, then shifted by `shift` cells, round the window.

    Each cell takes the nearest one's value. Interpolation would smooth the clutter.
    """
    cells = profiles.shape[-1]
    places = torch.arange(cells, device=profiles.device) - cells // 2
    sources = ((places - shift) / scale).round().long().add_(cells // 2).remainder_(cells)
    return profiles.gather(-1, sources.expand_as(profiles))


def faded(profiles: Tensor, floor: Tensor, strength: Tensor) -> Tensor:
    """With what rises above the floor scaled by a log-normal gain that wanders along the ship."""
    batch, _, cells = profiles.shape
    knots = torch.randn(batch, 1, max(cells // _FADING_CELLS, 1), device=profiles.device)
    gain = interpolate(knots * strength, cells, mode="linear").exp()
    return profiles + (profiles - floor).clamp(min=0) * (gain - 1)


def noisy(profiles: Tensor, deviation: Tensor) -> Tensor:
    """The magnitudes after adding circular Gaussian noise, of this deviation in each part."""
    real, imaginary = deviation * torch.randn(2, *profiles.shape, device=profiles.device)
    return torch.hypot(profiles + real, imaginary)


def _normal(profiles: Tensor) -> Tensor:
    return torch.randn(len(profiles), 1, 1, device=profiles.device)


def _uniform(profiles: Tensor) -> Tensor:
    return torch.rand(len(profiles), 1, 1, device=profiles.device)


def _chance(profiles: Tensor, probability: float) -> Tensor:
    return (_uniform(profiles) < probability).float()
