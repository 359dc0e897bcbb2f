"""What the family's networks share: a limit on length, counting operations, and solving."""

import copy
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from recognizers.classical.samples import Solved, Stream
from recognizers.model import Shapes

LONGEST = 32_768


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
