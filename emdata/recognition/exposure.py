"""What a recognizer has been exposed to, and how to find it again in any cube."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.batching.layout import Layout, Mask, Rows
from emdata.cube import PARTS
from emdata.curation.splits import group_ids


@dataclass(frozen=True, eq=False)
class Exposure:
    """The ids of the looks trained or validated on, and of the groups that `split` put them in.

    Both follow from a ship's name and angles, so they hold for every version of the data.
    """

    split: Mapping[str, Any]
    looks: NDArray[np.uint64]
    groups: NDArray[np.uint64]

    @classmethod
    def of(cls, layout: Layout, rows: Rows) -> Self:
        """The exposure of training on `rows` of a split cube."""
        cube = layout.cube
        split = {
            key: np.asarray(value).tolist()
            for key, value in cube["split"].attrs.items()
            if key not in ("units", "long_name")
        }
        looks, groups = layout.at(cube["look_id"], rows), _groups(layout, rows, split)
        if "block" in split or "train" in split:
            # What the guard or a training share left unused is still on the training side.
            every = np.arange(math.prod(layout.shape))
            guarded = every[layout.parts(every) == PARTS["unused"]]
            groups = np.union1d(groups, _groups(layout, guarded, split))
        return cls(split, np.unique(looks), np.unique(groups))

    @property
    def kind(self) -> str:
        """The kind of split: one of `splits.KINDS`, or "custom" for one made by hand."""
        return str(self.split.get("by") or "custom")

    def seen(self, layout: Layout, rows: Rows) -> Mask:
        """True for the rows of a look that was trained or validated on."""
        return np.isin(layout.at(layout.cube["look_id"], rows), self.looks)

    def tainted(self, layout: Layout, rows: Rows) -> Mask:
        """True for the rows that were seen, or that the split kept together with seen ones."""
        return self.seen(layout, rows) | np.isin(_groups(layout, rows, self.split), self.groups)

    def count(self, layout: Layout, rows: Rows) -> tuple[int, int]:
        """How many rows were seen, and how many more are tainted."""
        seen = int(self.seen(layout, rows).sum())
        return seen, int(self.tainted(layout, rows).sum()) - seen


def _groups(layout: Layout, rows: Rows, split: Mapping[str, Any]) -> NDArray[np.uint64]:
    groups = xr.DataArray(group_ids(layout.cube, split), dims=("ship", "angle"))
    return layout.at(groups, rows)
