"""Adaptive gradient clipping: AutoClip (Seetharaman, Wichern, Pardo and Le Roux, 2020)."""

import bisect
import math
from array import array
from collections.abc import Iterable

import torch
from torch import Tensor


class AutoClip:
    """Clips each gradient's global norm to a percentile (0 to 100) of all the norms so far."""

    def __init__(self, percentile: float) -> None:
        if not 0 <= percentile <= 100:
            raise ValueError(f"the clipping percentile must be from 0 to 100, not {percentile}")
        self.percentile = percentile
        self._norms = array("d")
        self._sorted = array("d")

    def clip(self, parameters: Iterable[Tensor]) -> float:
        """Record the gradients' norm, clip them in place, and return the unclipped norm.

        A norm that is not finite is not recorded, and its gradients are left as they are.
        """
        gradients = [p.grad for p in parameters if p.grad is not None]
        if not gradients:
            return 0.0
        norm = float(torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients))))
        if math.isfinite(norm):
            self._norms.append(norm)
            bisect.insort(self._sorted, norm)
            limit = self._limit()
            if norm > limit:
                torch._foreach_mul_(gradients, limit / norm)
        return norm

    def history(self) -> Tensor:
        """The recorded norms, oldest first."""
        return torch.tensor(self._norms, dtype=torch.float64)

    def restore(self, history: Tensor) -> None:
        """Go on from what `history` returned."""
        self._norms = array("d", filter(math.isfinite, history.tolist()))
        self._sorted = array("d", sorted(self._norms))

    def _limit(self) -> float:
        """The percentile, interpolated linearly between ranks as NumPy does."""
        rank = (len(self._sorted) - 1) * self.percentile / 100
        below, above = self._sorted[math.floor(rank)], self._sorted[math.ceil(rank)]
        return below + (above - below) * (rank % 1)
