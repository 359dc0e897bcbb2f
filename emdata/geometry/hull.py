"""Lofted hulls, with flare, sheer, a raked stem, a transom and bulwarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emdata.geometry.mesh import Mesh
from emdata.geometry.shapes import loft

# Shares of the length from the stern, closer together where the hull curves most.
_AFT_STATIONS = (0, 0.025, 0.06, 0.1, 0.15, 0.22, 0.4)
_FORE_STATIONS = (0.5, 0.58, 0.65, 0.71, 0.77, 0.82, 0.86, 0.89, 0.92, 0.95, 0.975, 0.992, 1)


@dataclass(frozen=True)
class Hull:
    """A hull form, centred on x = 0. Heights are metres; "share" is a share of the length."""

    length: float
    beam: float
    freeboard: float  # of the deck amidships
    draft: float
    entrance: float = 0.25  # share over which the deck narrows to the stem
    sharpness: float = 0.7  # of the bow in plan: 0.5 is an ellipse, 1 a parabola's point
    run: float = 0.18  # share over which the deck narrows to the transom
    transom: float = 0.8  # its width over the beam
    flare: float = 0.0  # how much narrower the waterline is than the deck amidships, over the beam
    vee: float = 0.0  # of the bottom: 0 is flat, 1 a deep V
    rake: float = 0.04  # share by which the stem overhangs the waterline
    sheer: float = 0.0  # rise of the deck at the stem
    forecastle: float = 0.0  # height of the raised foredeck
    forecastle_share: float = 0.09
    bulwark: float = 1.0  # its height at the stem
    waist: float = 0.2  # and aft of the entrance

    def x(self, share: float) -> float:
        """The place that lies ``share`` of the length from the stern."""
        return (share - 0.5) * self.length

    def deck(self, x: float) -> float:
        """The height of the deck."""
        return float(np.interp(x, self._deck_edge[:, 0], self._deck_edge[:, 2]))

    def half_beam(self, x: float) -> float:
        """Half the width of the deck."""
        return float(np.interp(x, self._deck_edge[:, 0], self._deck_edge[:, 1]))

    def place(self, part: Mesh, share: float, across: float = 0.0) -> Mesh:
        """Stand a part on deck, ``across`` running from −1 at starboard to 1 at port.

        It is sunk to the lowest deck under it, so that sheer leaves no gap.
        """
        x = self.x(share)
        ends = x + part.vertices[part.vertices[:, 2] <= 0, 0]
        return part.at(x, across * self.half_beam(x), min(map(self.deck, [x, *ends])))

    def mesh(self) -> Mesh:
        """The closed shell: up the outside from the keel, over the bulwark and across the deck."""
        wet, deck = 1 - self.flare, self._deck_height()
        forward = np.clip((self._stations - 1) / self.entrance + 1, 0, 1)
        rail = deck + self.waist + (self.bulwark - self.waist) * np.minimum(2 * forward, 1)
        upright = (self._sheer_line(), deck, rail) if self.forecastle else (deck, rail)
        lines = [
            self._line(-self.draft, wet * (0.8 - 0.72 * self.vee), depth=1.9),
            self._line(-0.65 * self.draft, wet * (1 - 0.35 * self.vee), depth=1.4),
            self._line(0.0, wet, depth=1.0),
            self._line(0.55 * self._sheer_line(), 1 - 0.55 * self.flare, depth=0.55),
            # The sides are upright from the main deck on. Flare there would twist the shell at a
            # forecastle's break, and fold it through the bulwark.
            *(self._line(z, 1.0, depth=0.0) for z in upright),
            self._deck_edge,
        ]
        return loft([np.concatenate([line * (1, -1, 1), line[::-1]]) for line in lines])

    @cached_property
    def _stations(self) -> np.ndarray:
        step = 1 - self.forecastle_share
        breaks = (step - 0.004, step) if self.forecastle else ()
        return np.unique(np.round([*_AFT_STATIONS, *_FORE_STATIONS, *breaks], 4))

    @cached_property
    def _deck_edge(self) -> np.ndarray:
        """The port foot of the bulwark, inside the shell."""
        edge = self._line(self._deck_height(), 1.0, depth=0.0)
        # Only the ends draw in lengthwise: a forecastle's break must stay in line with the shell's.
        edge[:, 0] -= (
            np.interp(self._stations, (0, 0.06, 0.95, 1), (-1, 0, 0, 1)) * self.length / 250
        )
        return edge * (1, 0.97, 1)

    def _sheer_line(self) -> np.ndarray:
        return self.freeboard + self.sheer * np.clip((self._stations - 0.4) / 0.6, 0, 1) ** 2

    def _deck_height(self) -> np.ndarray:
        raised = self._stations > 1 - self.forecastle_share - 0.002
        return self._sheer_line() + self.forecastle * raised

    def _line(self, z: np.ndarray | float, width: float, depth: float) -> np.ndarray:
        """One line along the port side, from stern to stem.

        ``depth`` is 0 at the deck and 1 at the waterline. Deeper lines are shorter and finer,
        which gives the bow its flare and the stern its counter.
        """
        t = self._stations
        entrance = self.entrance * (1 + 0.3 * depth)
        bow = (1 - np.clip(1 - (1 - t) / entrance, 0, 1) ** 2) ** (self.sharpness + 0.2 * depth)
        transom = self.transom * (1 - 0.22 * depth**2)
        stern = 1 - (1 - transom) * np.clip(1 - t / self.run, 0, 1) ** 2
        aft = 0.012 * depth + 0.06 * max(depth - 1, 0)
        fore = 1 - self.rake * min(depth, 1 + 0.4 * (depth - 1))
        x = (aft + t * (fore - aft) - 0.5) * self.length
        y = width * bow * stern * self.beam / 2
        return np.column_stack([x, y, np.broadcast_to(z, t.shape)])
