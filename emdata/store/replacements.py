"""Which versions hold a ship whose source has since been replaced.

A ship's *origin* is a short hash of what it was made from: its files, or its mesh. Steps such as
`augment` pass origins on, so one replacement marks everything that came of the old source.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from emdata.identity import sha256_of

Record = Mapping[str, Any]
Origins = dict[str, str]

_SOURCE_STEPS = ("ingest", "simulate", "external")
_LENGTH = 16


def ship_origins(lineage: Sequence[Record], ships: Iterable[str]) -> tuple[Origins, Origins]:
    """The origins of a version's ships, and the earlier ones that its own step replaced."""
    records = {record["id"]: record for record in lineage}
    brought = {key: _brought(record) for key, record in records.items()}

    def trace(key: str, ship: str) -> str:
        while ship not in brought[key] and records[key]["parents"]:
            key = _holders(records[key], ship)[-1]
        return brought[key].get(ship, key[:_LENGTH])

    own = lineage[0]
    origins = {ship: trace(own["id"], ship) for ship in ships}
    replaces = {}
    if own["given"].get("replaced"):
        replaces = {ship: trace(_holders(own, ship)[0], ship) for ship in own["given"]["replaced"]}
    return origins, replaces


def replaced_versions(
    writes: Iterable[tuple[str, str]], summaries: Mapping[str, Record]
) -> dict[str, dict[str, str]]:
    """For each version that has any, its replaced ships and the version that replaced each.

    `writes` are the journal's names and ids, oldest first. Going back to an old source clears
    its mark.
    """
    successors: dict[tuple[str, str], str] = {}
    holders: dict[str, Origins] = {}
    for name, key in writes:
        if (summary := summaries.get(key)) is None:
            continue
        origins, old = summary["origins"], dict(summary["replaces"])
        # Cubes from Python that nobody named share the name "external", and nothing else.
        if summary["step"] in _SOURCE_STEPS and name != "external":
            before, holders[name] = holders.get(name, {}), origins
            if origins.items() - before.items():
                old |= before
        for ship, origin in old.items() - origins.items():
            successors[ship, origin] = key
            successors.pop((ship, origins.get(ship, "")), None)
    marks = {
        key: {
            held[0]: successors[held] for held in summary["origins"].items() if held in successors
        }
        for key, summary in summaries.items()
    }
    return {key: ships for key, ships in marks.items() if ships}


def _holders(record: Record, ship: str) -> list[str]:
    """The parents that had this ship."""
    if record["step"] != "merge":
        return list(record["parents"][:1])
    pairs = zip(record["parents"], record["given"]["ships"], strict=True)
    return [parent for parent, ships in pairs if ship in ships]


def _brought(record: Record) -> Origins:
    """The origins of the ships that a step itself made or read."""
    if record["step"] == "simulate":
        return {ship["name"]: ship["mesh"][:_LENGTH] for ship in record["parameters"]["ships"]}
    files = defaultdict(set)
    for source in record["sources"]:
        for use in source["labels"].get("parts", [source["labels"]]):
            for ship in use.get("ships", [use.get("ship")]):
                files[ship].add(source["sha256"])
    return {ship: sha256_of(sorted(hashes))[:_LENGTH] for ship, hashes in files.items()}
