"""`emdata simulate` and `emdata fleet`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emdata.cli.common import (
    AsJson,
    Name,
    Scheduler,
    StorePath,
    Workers,
    note,
    parse_labels,
    report,
    report_written,
)
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.wording import contents_rows, count

if TYPE_CHECKING:
    from emdata.geometry.mesh import Mesh


def _in(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


def simulate(
    ships: Annotated[
        list[str],
        typer.Argument(
            metavar="MESH...|FLEET",
            help="STL, OBJ, PLY or glTF files, a TOML catalog, or a bundled one such as demo.",
        ),
    ],
    center: Annotated[str | None, _in("Radar", "F", "Centre frequency. Default: 3GHz.")] = None,
    bandwidth: Annotated[str | None, _in("Radar", "F", "Default: 150MHz.")] = None,
    points: Annotated[int | None, _in("Radar", "N", "Frequencies. Default: 360.")] = None,
    theta: Annotated[str | None, _in("Radar", "GRID", "Degrees from zenith. Default: 90.")] = None,
    phi: Annotated[
        str | None, _in("Radar", "GRID", "Degrees from the bow to port. Default: 0:359:1.")
    ] = None,
    polarization: Annotated[
        list[str] | None, _in("Radar", "P", "HH, HV, VH or VV; may be repeated. Default: all.")
    ] = None,
    bounces: Annotated[
        int | None, _in("Physics", "N", "Reflections to follow. Default: 3.")
    ] = None,
    edges: Annotated[
        bool | None, _in("Physics", None, "Edge diffraction. Default: on.", "--edges/--no-edges")
    ] = None,
    sea_state: Annotated[
        str | None, _in("Physics", "N", "0 to 9; needs θ under 90. Default: none, free space.")
    ] = None,
    roll: Annotated[float | None, _in("Ships", "DEG", "Positive lowers starboard.")] = None,
    pitch: Annotated[float | None, _in("Ships", "DEG", "Positive raises the bow.")] = None,
    waterline: Annotated[
        float | None, _in("Ships", "M", "Its height above the mesh's origin. Default: 0.")
    ] = None,
    origin: Annotated[
        str | None,
        _in("Ships", "WHERE", "Of phase: mesh, center, or auto (default): mesh unless it wraps."),
    ] = None,
    unit: Annotated[
        str | None, _in("Ships", "U", "Of the meshes: m (default), cm, mm, in or ft.")
    ] = None,
    up: Annotated[str | None, _in("Ships", "AXIS", "Default: z, or y for glTF.")] = None,
    bow: Annotated[str | None, _in("Ships", "AXIS", "Such as -y. Default: x.")] = None,
    label: Annotated[
        list[str] | None, _in("Ships", "SHIP=CLASS", "A ship's class; may be repeated.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check, and estimate size and time. Write nothing.")
    ] = False,
    name: Name = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Compute the radar returns of meshes or of a procedural fleet.

    Flags override a catalog's settings, and those override the defaults.
    """
    from emdata.cube import contents
    from emdata.execution import running_on, worker_count
    from emdata.simulation import plan

    simulation = plan(
        ships,
        center=center,
        bandwidth=bandwidth,
        points=points,
        theta=theta,
        phi=phi,
        polarization=polarization or None,
        bounces=bounces,
        edges=edges,
        sea_state=sea_state,
        roll=roll,
        pitch=pitch,
        waterline=waterline,
        origin=origin,
        unit=unit,
        up=up,
        bow=bow,
        label=parse_labels(label or []),
    )
    sizes = [_measure(target.name, target.label, target.mesh) for target in simulation.targets]
    found = {"meshes": sizes, "assumptions": list(simulation.step.assumptions)}
    note("\n".join([_size_table(sizes), *simulation.step.assumptions]))
    cube = simulation.cube()

    if dry_run:
        seconds, cores = simulation.estimate_cpu_seconds(), workers or worker_count()
        held = contents(cube)
        rows = [
            *contents_rows(held),
            ("time", f"about {_duration(seconds / cores)} on {count(cores, 'core')}"),
        ]
        result = {"id": simulation.step.id, "contents": held, "cpu_seconds": seconds}
        report(as_json, {**result, **found, "dry_run": True}, f"Would write\n{table(rows)}")
        return
    with running_on(workers, scheduler):
        version = Store(store).commit(cube, name)
    dropped = version.open()["dropped_power"].values
    share = {"mean": float(dropped.mean()), "max": float(dropped.max())}
    note(f"Share of power in dropped beams: {share['mean']:.2g} mean, {share['max']:.2g} at most.")
    report_written(as_json, version, dropped_power=share, **found)


def fleet(
    catalog: Annotated[
        str | None, typer.Argument(metavar="[FLEET]", help="A TOML catalog, or a bundled one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each ship's mesh into this folder.")
    ] = None,
    kind: Annotated[str, typer.Option("--format", help="stl, obj, ply or glb.")] = "stl",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """List a fleet's ships and export their meshes, or list the bundled fleets and ship types."""
    from emdata.catalog import bundled, load_catalog
    from emdata.geometry.files import write_meshes
    from emdata.geometry.fleet import TYPES

    if catalog is None:
        if out is not None:
            raise EmdataError(f"Name the fleet to export: a TOML file or {', '.join(bundled())}.")
        catalogs = {name: load_catalog(name).description for name in bundled()}
        text = f"Bundled fleets\n{table(catalogs.items())}\nShip types\n  {', '.join(TYPES)}"
        report(as_json, {"catalogs": catalogs, "types": list(TYPES)}, text)
        return
    described = load_catalog(catalog).fleet
    if described is None:
        raise EmdataError(f"{catalog} has no [fleet]. Add one, or name another catalog.")
    meshes = described.meshes()
    paths = [] if out is None else write_meshes(meshes, out, kind.lower(), overwrite=overwrite)
    sizes = [_measure(name, label, meshes[name]) for name, label in described.labels().items()]
    written = f"\nWrote {count(len(paths), 'mesh', 'meshes')} to {out}" if paths else ""
    report(as_json, {"meshes": sizes, "files": list(map(str, paths))}, _size_table(sizes) + written)


def _measure(name: str, label: str, mesh: "Mesh") -> dict[str, Any]:
    size = dict(zip(("length_m", "beam_m", "height_m"), mesh.size.tolist(), strict=True))
    return {"ship": name, "label": label, **size, "facets": len(mesh.faces)}


def _size_table(sizes: list[dict[str, Any]]) -> str:
    def row(size: Mapping[str, Any]) -> list[str]:
        metres = [f"{size[key]:.4g} m" for key in ("length_m", "beam_m", "height_m")]
        return [size["ship"], size["label"], *metres, f"{size['facets']:,}"]

    header = ["ship", "class", "length", "beam", "height", "facets"]
    return table([header, *map(row, sizes)], right=(2, 3, 4, 5))


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return count(max(1, round(seconds)), "second")
