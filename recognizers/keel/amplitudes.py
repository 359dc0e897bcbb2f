"""What the convolutions see of a profile. Tensors are (batch, channels, cells)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d

VIEWS = 3
OUTLINE = 17
"""The values that `outline` gives for each channel."""

_LOWEST_FLOOR = 1e-4
_FLAT = 0.7
"""A natural logarithm of peak over median. A profile below it holds no linear echo."""
_USUAL = 2.8


def floor_of(profiles: Tensor) -> Tensor:
    """The median cell of profiles that peak at 1: the clutter, for all but the longest ships."""
    return profiles.median(dim=-1, keepdim=True).values.clamp(min=_LOWEST_FLOOR)


def peaking_at_one(profiles: Tensor) -> Tensor:
    """Each channel's magnitudes over the largest. A silent channel stays zero."""
    magnitudes = profiles.abs()
    return magnitudes / magnitudes.amax(dim=-1, keepdim=True).clamp(min=1e-30)


class Compression(nn.Module):
    """Views of a profile that show both its weak cells and its flashes, at any gain.

    Published sets come on scales of their own, such as dB/100 taken for dB. Profiles that are too
    flat to be linear echoes are raised to the power that gives them a usual contrast.
    """

    power: Tensor
    contrast: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("power", torch.tensor(1.0))
        self.register_buffer("contrast", torch.tensor(_USUAL))

    def adapt(self, profiles: Tensor) -> None:
        """Take the scale from training profiles."""
        profiles = peaking_at_one(profiles).flatten(0, 1)
        profiles = profiles[profiles.amin(dim=-1) < profiles.amax(dim=-1)]
        if not len(profiles):
            return
        contrast = -math.log(floor_of(profiles).median())
        # Where the dips go deeper than the peaks rise, a power would wipe out what matters.
        depth = -math.log(profiles.amin(dim=-1).median().clamp(min=_LOWEST_FLOOR))
        if 0 < contrast < _FLAT:
            self.power.fill_(max(1.0, min(_USUAL / contrast, 3 * _USUAL / depth)))
        self.contrast.fill_(max(contrast * float(self.power), _FLAT))

    def linear(self, profiles: Tensor) -> Tensor:
        """Linear amplitudes that peak at 1."""
        return peaking_at_one(profiles) ** self.power

    def forward(self, linear: Tensor) -> Tensor:
        """The height above the floor in log units, the amplitude, and its square root."""
        linear = peaking_at_one(linear)
        height = (0.5 + 0.5 * linear / floor_of(linear)).log() * (3 / self.contrast)
        rms = linear.square().mean(dim=-1, keepdim=True).sqrt().clamp(min=1e-15)
        return torch.cat([height, 3 * linear, (linear / rms).sqrt()], dim=1)


def ripple(sweeps: Tensor) -> Tensor:
    """The spectrum of sweeps in dB. Two scatterers d apart give a peak d from its middle."""
    centred = sweeps - sweeps.mean(dim=-1, keepdim=True)
    return torch.fft.fftshift(torch.fft.fft(centred), dim=-1).abs()


def outline(sweeps: Tensor) -> Tensor:
    """What `ripple` loses of sweeps: their level in 16 bands, and their spread."""
    spread = sweeps.std(dim=-1, keepdim=True, correction=0)
    return torch.cat([adaptive_avg_pool1d(sweeps, OUTLINE - 1), spread], dim=-1)
