"""Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017)."""

import math

from torch import Tensor

FEWEST_SAMPLES = 20
_RANGE = 1e-2, 1e2
_LOWEST_LOGIT = -1e6


def fit_temperature(logits: Tensor, labels: Tensor) -> float | None:
    """What to divide logits by for the least log loss on these samples. None if they are too few.

    If all n samples are right, the plain optimum is certainty. So, by the rule of succession,
    each gives 1/(n + 2) of its target to the strongest wrong class.
    """
    if len(labels) < FEWEST_SAMPLES:
        return None
    logits = (logits.double() - logits.amax(dim=1, keepdim=True)).clamp(min=_LOWEST_LOGIT)
    right = logits.gather(1, labels[:, None])[:, 0]
    rival = logits.scatter(1, labels[:, None], -math.inf).amax(dim=1)
    target = right.lerp(rival, 1 / (len(labels) + 2)).mean()
    # The loss is convex in 1/T, and least where the expected logit equals the target's.
    low, high = _RANGE
    for _ in range(30):
        middle = math.sqrt(low * high)
        expected = ((logits / middle).softmax(dim=1) * logits).sum(dim=1).mean()
        low, high = (middle, high) if expected > target else (low, middle)
    return middle
