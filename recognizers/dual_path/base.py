"""What the family's networks share: checking options, counting operations, and solving."""

import copy
import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from recognizers.classical.samples import Solved, Stream
from recognizers.light.windows import check_count
from recognizers.model import Shapes

LONGEST = 32_768


def check_number(name: str, value: object, below: float = math.inf) -> None:
    """Refuse all but a number from 0 up to the limit."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < below:
        limit = "" if below == math.inf else f" and under {below:g}"
        raise ValueError(f"{name} must be a number of at least 0{limit}, not {value!r}")


def check_counts(name: str, values: object, most: int, like: tuple[int, ...] | None = None) -> None:
    """Refuse all but a whole number for each layer. `like` says how many layers there are."""
    counts = range(1, 9) if like is None else [len(like)]
    if not isinstance(values, tuple | list) or len(values) not in counts:
        count = "1 to 8" if like is None else len(like)
        raise ValueError(f"{name} must list {count} numbers, one for each layer, not {values!r}")
    for value in values:
        check_count(f"each of {name}", value, 1, most)


class Network(nn.Module):
    """A network over inputs of these shapes."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        for name, (_, length) in shapes.items():
            if length > LONGEST:
                raise ValueError(
                    f"`{name}` has {length:,} values, and this model reads at most {LONGEST:,}: "
                    "select fewer frequencies or cells"
                )
        self.shapes = dict(shapes)

    def flops(self) -> int:
        """Twice the multiplications in all matrix products, for one sample."""
        from torch.utils.flop_counter import FlopCounterMode

        # Without data, every layer takes the form that the counter can see.
        ghost = copy.deepcopy(self).to("meta").eval()
        inputs = {n: torch.empty(1, *shape, device="meta") for n, shape in self.shapes.items()}
        with FlopCounterMode(display=False) as counter:
            ghost(inputs)
        return counter.get_total_flops()


class Derived(Solved):
    """A classifier that is solved for on `width` values derived from each sample."""

    def __init__(self, width: int, classes: int, samples: int) -> None:
        super().__init__({"derived": (1, width)}, classes, samples)

    def solve_on(
        self,
        derive: Callable[[Mapping[str, Tensor]], Tensor],
        training: Stream,
        validation: Stream | None,
    ) -> None:
        """As `solve`, with `derive` applied to each batch's inputs."""

        def derived(batches: Stream) -> Stream:
            return (({self.reads: derive(inputs)}, labels) for inputs, labels, *_ in batches)

        with torch.no_grad():
            self.solve(derived(training), derived(validation or ()))
