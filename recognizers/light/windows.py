"""Cutting a profile into overlapping windows, and limiting the networks' size."""

from collections.abc import Mapping

from torch import Tensor, nn

from recognizers.model import Shapes
from recognizers.options import check_choice, check_count

MOST_TOKENS = 2048
MOST_PARAMETERS = 200_000_000


def check_size(parameters: int) -> None:
    """Refuse a network too large to allocate."""
    if parameters > MOST_PARAMETERS:
        raise ValueError(
            f"these options need over {MOST_PARAMETERS:,} parameters: lower the depth or the widths"
        )


class Windows(nn.Module):
    """Turns the one input that `shapes` names into tokens, (tokens, batch, channels × window).

    Zeros fill up the last window, so that no cell is lost.
    """

    def __init__(self, shapes: Shapes, window: int, stride: int, rescale: bool) -> None:
        super().__init__()
        check_count("window", window, 1, 4096)
        check_count("stride (at most the window)", stride, 1, window)
        check_choice("rescale", rescale)
        ((self.reads, (channels, length)),) = shapes.items()
        self.window, self.stride = window, stride
        # An L2-normalized profile's cells are too small for SGD. Other inputs are standardized.
        self.rescale = rescale and self.reads == "hrrp"
        self.features, self.tokens = channels * window, self._count(length)
        if self.tokens > MOST_TOKENS:
            raise ValueError(
                f"{length} cells give {self.tokens} tokens, and the limit is {MOST_TOKENS}: "
                "raise the window and the stride"
            )

    def _count(self, length: int) -> int:
        return 1 + max(0, -((self.window - length) // self.stride))

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        x = inputs[self.reads]
        length = x.shape[-1]
        if self.rescale:
            x = x * length**0.5
        covered = self.window + (self._count(length) - 1) * self.stride
        x = nn.functional.pad(x, (0, covered - length))
        return x.unfold(-1, self.window, self.stride).permute(2, 0, 1, 3).flatten(2)
