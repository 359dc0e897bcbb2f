"""Centring profiles that come unaligned. Profiles are linear, (batch, channels, cells)."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from recognizers.keel.amplitudes import floor_of
from recognizers.keel.variation import resampled

_ECHO = 2.5
"""Times the floor. Few cells of clutter pass it."""
_WORTHWHILE = 1.5
"""Centring raises the likeness of aligned sets by up to 1.1, and of unaligned ones by 3 to 7."""


def centred(profiles: Tensor) -> Tensor:
    """Rolled so that the circular centroid of each one's echoes lies in the middle cell."""
    cells = profiles.shape[-1]
    turns = (torch.arange(cells, device=profiles.device) - cells // 2) * (2 * math.pi / cells)
    weights = _echoes(profiles)
    offset = torch.atan2((weights * turns.sin()).sum(dim=1), (weights * turns.cos()).sum(dim=1))
    shift = -offset[:, None, None] * (cells / (2 * math.pi))
    return resampled(profiles, torch.ones_like(shift), shift.round())


def needs_centring(profiles: Tensor, labels: Tensor) -> bool:
    """Whether centring makes the profiles of each class much more alike."""
    return _likeness(centred(profiles), labels) > _WORTHWHILE * _likeness(profiles, labels)


def _echoes(profiles: Tensor) -> Tensor:
    above = (profiles / (_ECHO * floor_of(profiles))).clamp(min=1).log()
    return (above + 1e-3 * profiles).sum(dim=1)


def _likeness(profiles: Tensor, labels: Tensor) -> float:
    """The summed cosines between all pairs of different profiles of one class."""
    shapes = normalize(_echoes(profiles), dim=1)
    sums = shapes.new_zeros(int(labels.max()) + 1, shapes.shape[1]).index_add_(0, labels, shapes)
    return max(float(sums.square().sum() - shapes.square().sum()), 1e-3)
