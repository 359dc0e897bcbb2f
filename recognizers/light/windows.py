"""Cutting a profile into overlapping windows, and checking the networks' options."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn

from recognizers.model import Shapes

MOST_TOKENS = 2048
MOST_PARAMETERS = 200_000_000


def check_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse all but a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")


def check_choice(name: str, value: object, choices: Sequence[object] = (True, False)) -> None:
    """Refuse all but one of the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(str, choices))}, not {value!r}")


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
