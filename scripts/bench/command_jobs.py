"""What commands.py times: each command beside its Python call, and the input that they work on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

import emdata
from emdata.cube import POLARIZATIONS

CENTER_HZ, BANDWIDTH_HZ = 18e9, 300e6
TRAINING_SAMPLES = 256
TEXT_SHARE = 25  # text takes ten times a cube's room, so it gets one frequency in this many
RECIPE = """
[[steps]]
step = "select"
from = "clean"
polarization = ["HH"]

[augment]
snr = 20
"""

# The libraries that a job cannot do without. Every command also needs Typer, with its Pydantic.
LOCKS = ("filelock",)
CUBE = ("xarray", "dask.array", "zarr")
KERNELS = (*CUBE, "numba", "scipy.fft")
FIGURES = (*KERNELS, "matplotlib.figure")
NETWORKS = (*CUBE, "numba", "torch")


@dataclass(frozen=True)
class Job:
    """A command's `words`, and the `call` that does the same, in the folder of its input.

    It works on what `needs` names, and leaves a version or a file under the name `makes`.
    """

    words: str
    call: Callable[[], object]
    libraries: Sequence[str] = ()
    needs: Sequence[str] = ("clean",)
    makes: str | None = None


def _phi(looks: int) -> np.ndarray:
    return np.arange(looks) * (math.floor(360e3 / looks) / 1e3)


def _write_exports(shape: Sequence[int]) -> None:
    ships, channels, looks, points = shape
    Path("exports").mkdir()
    for ship in range(ships):
        parts = np.random.default_rng(ship).standard_normal((channels, looks, 2 * points), "f4")
        np.savez(
            f"exports/ship{ship + 1}.npz",
            scattering=parts.view(np.complex64),
            polarization=POLARIZATIONS[:channels],
            theta=np.full(looks, 90.0),
            phi=_phi(looks),
            frequency=CENTER_HZ + BANDWIDTH_HZ * np.linspace(-0.5, 0.5, points),
        )


def _write_boxes(ships: int) -> None:
    """Meshes that cost the solver next to nothing: solver.py times it on ships."""
    Path("boxes").mkdir()
    for ship in range(ships):
        trimesh.creation.box([4 + ship / ships, 2, 1]).export(f"boxes/box{ship + 1}.stl")


def _stored(name: str, make: Callable, *sources: str, **options: object) -> Callable[[], object]:
    return lambda: emdata.Store().commit(make(*map(emdata.open, sources), **options), name)


def inputs(shape: Sequence[int]) -> dict[str, Job]:
    """What jobs need, and no job makes."""
    ships, channels, looks, _ = shape
    names = [f"ship{ship + 1}" for ship in range(ships)]
    halves = [{"ship": names[: ships // 2]}, {"ship": names[ships // 2 :]}]
    if ships == 1:
        halves = [{"polarization": POLARIZATIONS[start:channels:2]} for start in (0, 1)]
    # Every class needs a sample, and the parts must not overlap.
    share = min(0.5, max(1.5 / looks, TRAINING_SAMPLES / (ships * looks)))
    band = (CENTER_HZ - BANDWIDTH_HZ / 2, CENTER_HZ + BANDWIDTH_HZ * (1 / TEXT_SHARE - 0.5))
    thinned = {"by": "look", "train": share, "validation": 0, "test": 0.1}
    calls = {
        "exports": (lambda: _write_exports(shape), ()),
        "boxes": (lambda: _write_boxes(ships), ()),
        "recipe.toml": (lambda: Path("recipe.toml").write_text(RECIPE), ()),
        "first": (_stored("first", emdata.select, "clean", **halves[0]), ("clean",)),
        "second": (_stored("second", emdata.select, "clean", **halves[1]), ("clean",)),
        "narrow": (_stored("narrow", emdata.select, "clean", frequency=band), ("clean",)),
        "sector": (_stored("sector", emdata.select, "noisy", phi=(0, 35.9)), ("noisy",)),
        "thinned": (_stored("thinned", emdata.split, "noisy", **thinned), ("noisy",)),
        "spare": (_stored("spare", emdata.relabel, "clean", label={"ship1": "spare"}), ("clean",)),
    }
    return {name: Job("", call, needs=needs, makes=name) for name, (call, needs) in calls.items()}


def _step(
    words: str,
    make: Callable,
    libraries: Sequence[str],
    makes: str,
    *sources: str,
    **options: object,
) -> Job:
    command, _, flags = words.partition(" ")
    line = f"{command} {' '.join(sources)} {flags} --name {makes}"
    return Job(line, _stored(makes, make, *sources, **options), libraries, sources, makes)


def _output(words: str, call: Callable, libraries: Sequence[str], source: str, out: str) -> Job:
    line = words.format(source, out)
    return Job(line, lambda: call(emdata.open(source), out=out), libraries, (source,), out)


def _export(libraries: Sequence[str], source: str, out: str, kind: str) -> Job:
    def call(cube: object, out: str) -> object:
        return emdata.export(cube, out, kind)

    return _output(f"export {{}} {{}} --format {kind}", call, (*CUBE, *libraries), source, out)


def jobs(shape: Sequence[int], model: str) -> dict[str, Job]:
    """The jobs by name, in an order in which each finds its input. One look cannot be split."""
    ships, _, looks, points = shape
    store, phi = emdata.Store(), _phi(looks)
    grid = f"0:{phi[-1]:.3f}:{phi[1]:.3f}" if looks > 1 else "0"
    radar = {"center": "18GHz", "bandwidth": "300MHz", "points": points, "phi": grid, "theta": 80}
    radar["bounces"] = 1
    examined = "parts" if looks > 1 else "noisy"
    table = {
        "ingest": Job(
            "ingest exports --name clean",
            lambda: store.commit(emdata.read("exports"), "clean"),
            CUBE,
            ["exports"],
            "clean",
        ),
        "simulate": Job(
            "simulate boxes --name solved " + " ".join(f"--{k} {v}" for k, v in radar.items()),
            lambda: store.commit(emdata.simulate("boxes", **radar), "solved"),
            (*CUBE, "numba", "finufft", "trimesh"),
            ["boxes"],
            "solved",
        ),
        "derive": _step("derive", emdata.derive, KERNELS, "derived", "clean"),
        "augment": _step(
            "augment --scr 10 --snr 20", emdata.augment, KERNELS, "noisy", "clean", scr=10, snr=20
        ),
        "split": _step("split", emdata.split, CUBE, "parts", "noisy"),
        "select": _step("select --phi 0:180", emdata.select, CUBE, "port", "clean", phi=(0, 180)),
        "merge": _step("merge", lambda *both: emdata.merge(both), CUBE, "both", "first", "second"),
        "relabel": _step(
            "relabel --label ship1=tug",
            emdata.relabel,
            CUBE,
            "tug",
            "clean",
            label={"ship1": "tug"},
        ),
        "diff": Job(
            "diff clean noisy",
            lambda: emdata.diff(store.open("clean"), store.open("noisy")),
            CUBE,
            ["clean", "noisy"],
        ),
        "audit": Job(
            f"audit {examined}", lambda: emdata.audit(store.open(examined)), KERNELS, [examined]
        ),
        "verify": Job("verify clean", lambda: store.verify("clean"), ["xxhash"]),
        "export netcdf": _export(["netCDF4"], "clean", "out.nc", "netcdf"),
        "export mat": _export(["h5py"], "clean", "out.mat", "mat"),
        "export npz": _export([], "clean", "out.npz", "npz"),
        "export csv": _export([], "narrow", "out.csv", "csv"),
        "export cst": _export(["numba"], "narrow", "tables", "cst"),
        "plot": _output("plot {} --out {}", emdata.plot, FIGURES, examined, "out.png"),
        "report": _output(
            "report {} --out {}", emdata.report, (*FIGURES, "jinja2"), examined, "out.html"
        ),
        "copy": Job(
            "copy clean other", lambda: emdata.copy("clean", "other"), LOCKS, makes="other"
        ),
        "run": Job(
            "run recipe.toml",
            lambda: emdata.run("recipe.toml"),
            KERNELS,
            ["clean", "recipe.toml"],
        ),
        "list": Job("list", store.listing),
        "log": Job("log noisy", lambda: store.resolve("noisy").lineage(), needs=["noisy"]),
        "show": Job("show noisy", lambda: store.resolve("noisy").summary(), needs=["noisy"]),
        "tag": Job("tag clean kept", lambda: store.tag("clean", "kept"), LOCKS),
        "gc": Job("gc", store.gc, LOCKS),
        "remove": Job("remove spare", lambda: store.remove("spare"), LOCKS, ["spare"]),
        "models": Job(
            "models noisy", lambda: emdata.models(store.open("noisy")), NETWORKS, ["noisy"]
        ),
        "train": Job(
            f"train thinned --model {model} --epochs 1 --polarization HH --out trained",
            lambda: emdata.train(
                store.open("thinned"), model=model, epochs=1, polarization="HH", out="trained"
            ),
            NETWORKS,
            ["thinned"],
            "trained",
        ),
        "evaluate": Job(
            "evaluate trained thinned --polarization HH",
            lambda: emdata.evaluate("trained", store.open("thinned"), polarization="HH"),
            NETWORKS,
            ["trained", "thinned"],
        ),
        "predict": Job(
            "predict trained sector --polarization HH",
            lambda: emdata.predict("trained", store.open("sector"), polarization="HH"),
            NETWORKS,
            ["trained", "sector"],
        ),
        "compare": Job(
            "compare trained", lambda: emdata.compare("trained"), ["numpy"], ["trained"]
        ),
    }
    unfit = [] if looks > 1 else ["split", "train", "evaluate", "predict", "compare"]
    unfit += ["models"] * (ships > 10)  # it is slow, and reads no sample
    return {name: job for name, job in table.items() if name not in unfit}
