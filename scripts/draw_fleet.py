"""Draw one ship of every type into docs/images/fleet.png.

python scripts/draw_fleet.py [--theta 68] [--phi -55] [--seed 0] [--out FILE]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emdata.geometry.fleet import TYPES, build_ship
from emdata.geometry.render import render


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theta", type=float, default=68)
    parser.add_argument("--phi", type=float, default=-55)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default=Path(__file__).parents[1] / "docs/images/fleet.png")
    options = parser.parse_args()

    figure = Figure(figsize=(16, 12), layout="constrained")
    panels = figure.subplots(4, 3).ravel()
    for panel in panels:
        panel.set_axis_off()
    for panel, (kind, plan) in zip(panels, TYPES.items(), strict=False):
        length = float(np.mean(plan.lengths))
        mesh = build_ship(kind, length, seed=options.seed)
        panel.imshow(render(mesh, options.theta, options.phi, pixels=1200, waterline=True))
        panel.set_title(f"{kind}: {length:.0f} m, {len(mesh.faces):,} facets")
    figure.savefig(options.out, dpi=100)


if __name__ == "__main__":
    main()
