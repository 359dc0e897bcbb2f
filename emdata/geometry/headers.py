"""What a mesh file says of its own size, checked before a parser makes room for it."""

import json
import re

from emdata.errors import EmdataError
from emdata.geometry.mesh import MAX_FACETS, MAX_VERTICES, check_facet_count, check_vertex_count

_MOST_GLTF_ITEMS = 10 * MAX_VERTICES  # in all accessors: positions, indices, normals and so on


def is_binary_stl(data: bytes) -> bool:
    """Whether the file is as long as its count of facets says."""
    return len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")


def check_header(data: bytes, kind: str) -> None:
    """Refuse a size that is past the limits. Damage is left to the parser."""
    if kind == "stl" and is_binary_stl(data):
        check_facet_count((len(data) - 84) // 50)
    elif kind == "ply":
        header = data[: max(0, data.find(b"end_header"))]
        counts = dict(re.findall(rb"(?m)^element\s+(\w+)\s+(\d{1,30})", header))
        check_facet_count(int(counts.get(b"face", 0)))
        check_vertex_count(int(counts.get(b"vertex", 0)))
    elif kind in ("gltf", "glb"):
        text = data if kind == "gltf" else data[20 : 20 + int.from_bytes(data[12:16], "little")]
        if (items := _accessor_items(text)) > _MOST_GLTF_ITEMS:
            raise EmdataError(
                f"its arrays claim {items:,} items, which is past the limit of {MAX_FACETS:,} "
                "facets. Decimate it, and export it without animations."
            )


def _accessor_items(text: bytes) -> int:
    try:
        return sum(abs(int(accessor["count"])) for accessor in json.loads(text)["accessors"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return 0
