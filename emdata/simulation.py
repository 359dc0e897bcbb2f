"""`emdata.simulate`: from catalogs, mesh files and meshes in memory to a cube."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from emdata.catalog import (
    Catalog,
    bundled,
    folder_of,
    from_folder,
    is_catalog,
    load_catalog,
    validated,
)
from emdata.cube import canonical
from emdata.errors import EmdataError
from emdata.geometry import files
from emdata.geometry.files import AnyMesh
from emdata.geometry.fleet import Fleet
from emdata.paths import expand
from emdata.provenance import Source
from emdata.scattering.settings import Settings
from emdata.scattering.tasks import Simulation, Target, arrange, check_run

Item = str | os.PathLike[str] | AnyMesh
Ships = Item | Sequence[Item] | Mapping[str, Item]


def simulate(ships: Ships, **options: Any) -> xr.Dataset:
    """A lazy cube of the ships' monostatic scattering, by SBR-PO with edge diffraction.

    Parameters
    ----------
    ships
        A bundled catalog's name, a catalog file, a mesh file, a folder of meshes or a trimesh
        object; a list of those; or a dict from ships' names to meshes or mesh files.
    center, bandwidth, points : default "3GHz", "150MHz", 360
        The sweep, in hertz or as text. One point needs no bandwidth.
    theta, phi : default 90, "0:359:1"
        Degrees to the radar, as numbers or a grid. Every θ is paired with every φ.
    polarization : default all four
    bounces, edges : default 3, True
    sea_state : 0 to 9, or "none" for free space (default)
    waterline, roll, pitch : default 0
        Metres above the mesh's origin; degrees to starboard; degrees bow up.
    origin : "auto" (default), "mesh" or "center"
        Where phase is referred to. "auto" leaves the mesh's origin only to avoid wrapping.
    unit, up, bow : default "m", "z" ("y" for glTF), "x"
        How the meshes were drawn.
    label : dict from ships' names to classes

    An option that is left out, or None, comes from the catalog if there is one.

    Examples
    --------
    >>> simulate("demo", phi="0:90:10").sizes["angle"]
    10
    """
    return plan(ships, **options).cube()


def plan(ships: Ships, **options: Any) -> Simulation:
    """Everything that `simulate` checks and decides, short of building the cube."""
    items = list(_named_items(ships))
    catalogs = [str(item) for name, item in items if name is None]
    if len(catalogs) > 1:
        raise EmdataError(f"Give one catalog at a time, not {' and '.join(catalogs)}.")
    meshes = [(name, item) for name, item in items if name is not None]
    title = "meshes" if len(items) != 1 else items[0][0] or Path(catalogs[0]).stem
    if not catalogs:
        return _plan(meshes, None, title, **_without_none(options))
    return plan_catalog(load_catalog(catalogs[0]), folder_of(catalogs[0]), title, meshes, **options)


def plan_catalog(
    catalog: Catalog,
    folder: Path,
    title: str,
    meshes: Sequence[tuple[str, Item]] = (),
    **options: Any,
) -> Simulation:
    """`plan` for a catalog that lies in `folder`, with any further named meshes and options."""
    given = catalog.simulate.model_dump(exclude_unset=True, exclude={"name"})
    listed = list(_named_items(from_folder(folder, given.pop("meshes", None) or [])))
    own = [(name, item) for name, item in listed if name is not None]
    if len(own) < len(listed):
        raise EmdataError("`simulate.meshes` takes mesh files and folders, not catalogs.")
    options = given | _without_none({**options, "label": options.get("label") or None})
    return _plan([*meshes, *own], catalog.fleet, canonical(title), **options)


def _plan(
    meshes: Sequence[tuple[str, Item]],
    fleet: Fleet | None,
    title: str,
    *,
    unit: str | None = None,
    up: str | None = None,
    bow: str | None = None,
    label: Mapping[str, str] | None = None,
    **options: Any,
) -> Simulation:
    settings = validated(Settings, options, "Simulation settings")
    drawn_in = _without_none({"unit": unit, "up": up, "bow": bow})
    if not meshes and (files.ship_frame(**drawn_in) != files.ship_frame()).any():
        raise EmdataError("--unit, --up and --bow are for meshes. A fleet is in metres, z up.")
    names = [name for name, _ in meshes] + list(fleet.labels() if fleet else [])
    if not isinstance(label or {}, Mapping):
        raise EmdataError(f"`label` maps ships' names to classes, and cannot be {label!r}.")
    labels = {canonical(str(ship)): str(value) for ship, value in (label or {}).items()}
    _check_names(names, labels)
    check_run(len(names), settings)

    targets = [_mesh_target(name, item, drawn_in) for name, item in meshes]
    targets += _fleet_targets(fleet) if fleet else []
    targets = [replace(t, label=labels.get(t.name, t.label)) for t in targets]
    return arrange(targets, settings, title, _default_notes(settings))


def _without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _named_items(ships: Ships) -> Iterator[tuple[str | None, Item]]:
    """Each mesh or mesh file with its ship's name, and each catalog with None."""
    if isinstance(ships, Mapping):
        yield from ((canonical(str(name)), item) for name, item in ships.items())
        return
    items = list(ships) if isinstance(ships, Sequence) and not isinstance(ships, str) else [ships]
    for number, item in enumerate(items, 1):
        if not isinstance(item, str | os.PathLike):
            yield "mesh" if len(items) == 1 else f"mesh-{number}", item
        elif is_catalog(item if isinstance(item, str) else Path(item)):
            yield None, item
        else:
            yield from ((canonical(path.stem), path) for path in _mesh_files(Path(item)))


def _mesh_files(path: Path) -> list[Path]:
    """A file, the meshes in a folder, or the matches of a wildcard that no shell has expanded."""
    try:
        matches = expand(path)
    except EmdataError:
        matches = []  # refused below, where the catalogs are named too
    found = [match for match in matches if not match.is_dir()]
    found += [
        file
        for folder in matches
        if folder.is_dir()
        for file in folder.iterdir()
        if files.file_format(file) in files.READ_FORMATS and not file.name.startswith(".")
    ]
    if not found:
        raise EmdataError(
            f"There is no mesh at '{path}'. Give {', '.join(files.READ_FORMATS)} files, a TOML "
            f"catalog, or one of {', '.join(bundled())}."
        )
    return sorted(found)


def _check_names(names: list[str], labels: Mapping[str, str]) -> None:
    if not names:
        raise EmdataError("There is nothing to simulate. Give meshes or a catalog.")
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise EmdataError(f"Two ships are called {name!r}. Rename the file of one.")
        seen.add(name)
    if unknown := labels.keys() - seen:
        raise EmdataError(
            f"There is no ship {min(unknown)!r} to label. The ships are {', '.join(names[:20])}."
        )


def _mesh_target(name: str, item: Item, drawn_in: dict[str, str]) -> Target:
    source, up, notes = None, "z", []
    if isinstance(item, str | os.PathLike):
        path = Path(item)
        mesh, up = files.read_mesh(path, **drawn_in), files.default_up(files.file_format(path))
        with path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        source = Source(str(path.absolute()), sha256, path.stat().st_size, {"ship": name})
    elif isinstance(item, AnyMesh):
        mesh = files.adopt_mesh(item, name, **drawn_in)
    else:
        raise EmdataError(f"{name} is a {type(item).__name__}. Give a path or a trimesh.Trimesh.")
    if "unit" not in drawn_in:
        notes.append("Meshes are taken to be in metres (--unit).")
    if "up" not in drawn_in and up != "z":
        notes.append(f"glTF meshes are taken to be {up}-up, as the format specifies (--up).")
    if "bow" not in drawn_in and mesh.size[1] > 2 * mesh.size[0]:
        notes.append(f"{name} is wider than it is long, with its bow taken to be at +x (--bow).")
    recipe = {"unit": "m", "up": up, "bow": "x"}
    recipe |= {key: value.lower().removeprefix("+") for key, value in drawn_in.items()}
    return Target(name, name, mesh, source, recipe, tuple(notes))


def _fleet_targets(fleet: Fleet) -> list[Target]:
    labels, meshes = fleet.labels(), fleet.meshes()
    recipes = {
        name: {**ship.model_dump(include={"type", "length", "beam"}), "seed": fleet.seed}
        for ship in fleet.ships
        for name in ship.names
    }
    return [Target(name, labels[name], meshes[name], recipe=recipes[name]) for name in meshes]


def _default_notes(settings: Settings) -> list[str]:
    """Say which of the radar's settings nobody chose."""
    defaults = {
        "center": f"{settings.center / 1e9:g}GHz",
        "bandwidth": f"{settings.span_hz / 1e6:g}MHz",
        "points": settings.points,
    }
    chosen = settings.model_fields_set | ({"bandwidth"} if settings.points == 1 else set())
    flags = [f"--{key} {value}" for key, value in defaults.items() if key not in chosen]
    return [f"The sweep takes the default {' '.join(flags)}."] if flags else []
