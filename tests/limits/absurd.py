"""Commands past a limit, each with words of its refusal, and the files that they name."""

import io
import json
import struct
import zipfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import trimesh
import zarr

import emdata
from tests.cubes import random_cube

ARRAY = "--polarization VV --dims frequency,angle --center 3GHz --bandwidth 1MHz --theta 90"
TUG = '[[fleet.ships]]\ntype = "tug"\nlength = 30\n'
CATALOGS = {
    "long": TUG.replace("30", "1e9"),
    "sisters": TUG + "sisters = 1000000000",
    "copies": TUG + "[augment]\nscr = 1\ncopies = 1e9",
    "gain": TUG + "[augment]\ngain = " + "9" * 400,
    "digits": "name = " + "9" * 5000,
    "like": TUG + "[derive]\nlike = { frequency = [2.95e9, 3.05e9, 10000000] }",
    "seeds": TUG + f"[train]\n[study]\nseeds = {list(range(10_001))}",
}
MANY_LEVELS = " ".join(f"--scr {n / 100} --snr {n / 100}" for n in range(2000))

REFUSALS = {
    "augment clean --scr 1 --copies 1e9": "from 1 to 10,000",
    "augment clean --scr 1 --copies=1e9": "from 1 to 10,000",
    "augment clean --scr 1 --scr 2 --copies 1e4": "limit of 10,000 draws",
    f"augment clean {MANY_LEVELS}": "limit of 10,000 draws",
    "augment clean --scr nan": "from -100 to 200",
    "augment clean --scr 1 --shape inf": "--shape must be",
    "augment clean --scr 1 --seed 1e30": "--seed must be",
    "augment clean --scr 1 --workers 1e9": "4096",
    "derive clean --cells 1e9": "to 32,768",
    "derive clean --window kaiser:1e9": "from 0 to 100",
    "split clean --block 1e-9": "from 0.001 to 180",
    "split clean --guard -1": "from 0 to 180",
    "split clean --folds 1e9": "to 1,000",
    "select clean --phi 0:360:1e-9": "10,000,000 points",
    "plot clean --dpi 1e5": "from 20 to 600",
    "simulate box.stl --phi 0:360:1e-9": "10,000,000 points",
    "simulate box.stl --phi 1e300": "from -720 to 720",
    "simulate box.stl --theta 0:90:0.01 --phi 0:360:0.01": "limit is 1,000,000",
    "simulate box.stl --points 1e9": "100000",
    "simulate box.stl --points 1e5 --phi 0:360:0.001": "1,000 GB",
    "simulate box.stl --bounces 1e9": "100",
    "simulate box.stl --center 1e308THz": "too high",
    "simulate claim.stl": "cut off",
    "simulate many.stl": "limit is 1,000,000",
    "simulate claim.ply": "limit is 1,000,000",
    "simulate claim.gltf": "limit of 1,000,000",
    "simulate cycle.gltf": "do not form a tree",
    "simulate points.obj": "limit is 3,000,000",
    "simulate nan.stl": "NaN or infinite",
    "simulate far.stl": "from its origin",
    "simulate tangle.stl": "limit is 100",
    f"ingest claim.npy {ARRAY}": "claims the shape",
    f"ingest claim.npz {ARRAY}": "claims the shape",
    f"ingest claim.h5 {ARRAY} --phi 0": "over 2 GiB",
    "ingest claim.nc": "10,000,000 values on an axis",
    "ingest claim.zarr": "10,000,000 values on an axis",
    "run long.toml": "1000",
    "run sisters.toml": "10000",
    "run copies.toml": "from 1 to 10,000",
    "run gain.toml": "from 0 to 100",
    "run digits.toml": "not valid TOML",
    "run like.toml": "to 4,194,304",
    "run seeds.toml": "limit is 10,000",
    "models --length 1e9": "to 100,000",
    "models --model keel --option width=1e9": "to 512",
    "train clean --epochs 1e9": "to 10,000",
    "train clean --batch-size -1": "from 2 to",
    "train long --model resnet18 --out run": "at most 32,768",
    "train long --model light-transformer --out run": "limit is 2048",
    "train long --model resnet --batch-size 1e4 --precision float32 --out run": "this machine has",
}


def write_inputs():
    """Into the working folder and the default store."""
    emdata.Store().commit(random_cube(), name="clean")
    profiles = np.random.default_rng(0).random((2, 1, 90, 60_000), np.float32)
    long = emdata.from_arrays(hrrp=profiles, polarization="VV", theta=90, phi=4 * np.arange(90))
    emdata.Store().commit(long, name="long")
    for name, text in CATALOGS.items():
        Path(f"{name}.toml").write_bytes(text.encode())
    _write_meshes()
    _write_arrays()


def _write_meshes():
    def stl(name, triangles, claimed=None):
        facets = np.zeros(len(triangles), "3<f4, (3, 3)<f4, <u2")
        facets["f1"] = triangles
        Path(name).write_bytes(struct.pack("<80xI", claimed or len(facets)) + facets.tobytes())

    def gltf(name, count, nodes):
        scene = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": nodes}
        scene["meshes"] = [{"primitives": [{"attributes": {"POSITION": 0}}]}]
        scene["accessors"] = [{"componentType": 5126, "count": count, "type": "VEC3"}]
        Path(name).write_bytes(json.dumps(scene | {"buffers": [], "bufferViews": []}).encode())

    box = trimesh.creation.box().triangles
    stl("box.stl", box)
    stl("claim.stl", box, 4_000_000_000)
    stl("nan.stl", box * np.nan)
    stl("far.stl", box * 1e30)
    stl("tangle.stl", np.random.default_rng(0).random((20_000, 3, 3)))
    stl("many.stl", box, 7_000_000)
    with Path("many.stl").open("r+b") as file:
        file.truncate(84 + 50 * 7_000_000)
    gltf("claim.gltf", 300_000_000, [{"mesh": 0}])
    gltf("cycle.gltf", 3, [{"children": [1]}, {"children": [0], "mesh": 0}])
    Path("claim.ply").write_bytes(b"ply\nformat ascii 1.0\nelement face 4000000000\nend_header\n")
    Path("points.obj").write_bytes(b"v 0 0 1\n" * 3_000_002)


def _write_arrays():
    header = io.BytesIO()
    described = {"descr": "<c8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, described)
    Path("claim.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("claim.npz", "w") as archive:
        archive.writestr("Es.npy", header.getvalue())
    with h5py.File("claim.h5", "w") as file:
        file.create_dataset("Es", (10**6, 10**6), "c8", chunks=(10, 10), compression="gzip")
    with netCDF4.Dataset("claim.nc", "w") as file:
        file.emdata_format = 1
        file.createDimension("frequency", 10**9)
        file.createVariable("frequency", "f8", ["frequency"], chunksizes=[1000])
    zarr.open_group("claim.zarr", mode="w").create_array(
        "frequency", shape=(10**9,), dtype="f8", dimension_names=["frequency"]
    )
