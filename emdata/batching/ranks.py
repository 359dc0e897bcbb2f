"""One process's share of an epoch, when several train or evaluate side by side."""

import math
from dataclasses import dataclass

from emdata.errors import EmdataError


@dataclass(frozen=True)
class Share:
    """That of process `rank` among `world_size`. All have as many batches, and no sample twice."""

    rank: int = 0
    world_size: int = 1

    def run(self, samples: int) -> slice:
        """Its part of an epoch's order. A run, so that it streams from few of the chunks."""
        first, last = (samples * rank // self.world_size for rank in (self.rank, self.rank + 1))
        return slice(first, last)

    def batches(self, samples: int, batch_size: int, drop_last: bool) -> int:
        """The batches of each rank."""
        if drop_last:
            return samples // (self.world_size * batch_size)
        count = math.ceil(samples / (self.world_size * batch_size))
        if samples // self.world_size < count:
            larger = "a batch_size of 2 or more" if samples > self.world_size else "fewer ranks"
            raise EmdataError(
                f"{samples:,} samples cannot give {self.world_size:,} ranks the same number of "
                f"batches. Use {larger}, drop_last=True, or world_size=1 to give each rank all."
            )
        return count

    def edges(self, samples: int, batch_size: int, drop_last: bool) -> list[int]:
        """Where in its run each batch starts, and where the last one ends."""
        count, run = self.batches(samples, batch_size, drop_last), self.run(samples)
        edges = [min(number * batch_size, run.stop - run.start) for number in range(count + 1)]
        if self.world_size > 1 and count > 1:  # Otherwise the last might be empty on some ranks.
            edges[-2] = math.ceil((edges[-3] + edges[-1]) / 2)
        return edges
