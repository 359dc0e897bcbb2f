"""A picture of the ship itself, rebuilt from the recipe that simulated it."""

from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.axes import Axes

from emdata.curation.plots.style import literal
from emdata.curation.plots.view import Unplottable, View
from emdata.errors import EmdataError
from emdata.geometry.mesh import Mesh
from emdata.geometry.render import render
from emdata.provenance import Step

_THETA_DEG, _PHI_DEG = 68.0, -50.0  # from above the starboard bow


def ship(axes: Axes, view: View) -> None:
    """The first ship, seen from the chosen angles or else from above its bow."""
    name = str(view.cube["ship"].values[view.ships[0]])
    mesh = mesh_of(view.step, name)
    theta = _THETA_DEG if view.theta is None else view.theta
    axes.imshow(render(mesh, theta, _PHI_DEG if view.phi is None else view.phi, pixels=900))
    length, beam, _ = mesh.size
    axes.set_title(f"{literal(name)}: {length:.4g} m × {beam:.3g} m, {len(mesh.faces):,} facets")
    axes.set_axis_off()


def mesh_of(step: Step, name: str) -> Mesh:
    """The very mesh that was simulated, as its hash confirms."""
    for simulation, recipe in _recipes(step, name):
        if (mesh := _rebuilt(simulation, recipe)) is None or mesh.sha256() != recipe["mesh"]:
            raise Unplottable(
                f"The mesh of {name} cannot be rebuilt as it was simulated. Put its file back, or "
                "simulate it again from a file or a fleet."
            )
        return mesh
    raise Unplottable(f"{name} was not simulated in this cube's history, so it has no mesh.")


def _recipes(step: Step, name: str) -> Iterator[tuple[Step, Mapping[str, Any]]]:
    if step.name == "simulate":
        yield from ((step, each) for each in step.parameters["ships"] if each["name"] == name)
    elif not any(source.labels.get("ship") == name for source in step.sources):
        for parent in reversed(step.parents):
            yield from _recipes(parent, name)


def _rebuilt(simulation: Step, recipe: Mapping[str, Any]) -> Mesh | None:
    if "type" in recipe:
        from emdata.geometry.fleet import Fleet, Ship

        entry = Ship(**{key: recipe[key] for key in ("type", "length", "beam")})
        named = entry.model_copy(update={"name": recipe["name"]})
        return Fleet(seed=recipe["seed"], ships=[named]).meshes()[recipe["name"]]
    from emdata.geometry.files import read_mesh

    for source in simulation.sources:
        if source.labels["ship"] == recipe["name"]:
            try:
                return read_mesh(source.path, **{key: recipe[key] for key in ("unit", "up", "bow")})
            except EmdataError:
                break
    return None
