"""Names, tags and the current version: a folder of small files that is only ever added to.

{"name": ..., "id": ...}   a write. The last one is current.
{"tag": ..., "id": ...}    a tag is set or, with a null id, deleted.
{"removed": ...}           the entries of this id that come before are void.

A file is named by its time, a random part and the hash of its bytes. Early ones have no hash.
"""

import json
import re
import secrets
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import xxhash

from emdata.errors import DamagedDataError, EmdataError
from emdata.store.files import publish
from emdata.store.places import Place, names_in, published, read_ahead

_ENTRY = re.compile(r"\d{20}-[0-9a-f-]+\.json")
_HASHED = re.compile(r"\d{20}-[0-9a-f]+-([0-9a-f]+)\.json")
_ID = re.compile(r"[0-9a-f]{64}")
_KINDS = ({"name", "id"}, {"tag", "id"}, {"removed"})
_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class Journal:
    """A store's references at one moment.

    `writes` (name and id, oldest first) and `tags` are those of the versions in `ids`. `lost` are
    the names, by id, of versions that went without being removed.
    """

    root: Place
    ids: frozenset[str]
    writes: list[tuple[str, str]]
    tags: dict[str, str]
    lost: dict[str, str]

    @classmethod
    def read(cls, root: Place, unreadable: list[DamagedDataError] | None = None) -> Self:
        """The journal of the store at `root`. Damage raises, or is added to `unreadable`."""
        writes: list[tuple[str, str]] = []
        tags: dict[str, str] = {}
        folder = root / "journal"
        for path in read_ahead(folder / name for name in _matching(folder, _ENTRY)):
            try:
                entry = _read_entry(path)
            except DamagedDataError as error:
                if unreadable is None:
                    raise
                unreadable.append(error)
                continue
            if "name" in entry:
                writes.append((entry["name"], entry["id"]))
            elif "tag" in entry:
                tags[entry["tag"]] = entry["id"]
            else:
                writes = [write for write in writes if write[1] != entry["removed"]]
                tags = {tag: key for tag, key in tags.items() if key != entry["removed"]}
        # Versions are published before they are named, so this finds every named one.
        ids = published(root / "versions", _matching(root / "versions", _ID), writes)
        return cls(
            root,
            ids,
            [(name, key) for name, key in writes if key in ids],
            {tag: key for tag, key in sorted(tags.items()) if key in ids},
            {key: name for name, key in writes if key not in ids},
        )

    @cached_property
    def names(self) -> dict[str, str]:
        """Each version's latest name, by id."""
        return {key: name for name, key in self.writes}

    @cached_property
    def latest(self) -> dict[str, str]:
        """The id that each name stands for."""
        return dict(self.writes)

    @property
    def current(self) -> str | None:
        return self.writes[-1][1] if self.writes else None

    def tags_of(self, version_id: str) -> list[str]:
        return [tag for tag, key in self.tags.items() if key == version_id]

    def find(self, ref: str | None) -> str:
        """The id of a name's latest version, else a tag's, else the one with this prefix."""
        if ref is None and self.current:
            return self.current
        if not self.ids:
            raise EmdataError(
                f"The store {self.root} has no version yet. Make one with `emdata ingest` or "
                "`emdata simulate`, or name another store with --store."
            )
        if ref is None:
            raise EmdataError("No version is current. Give the id of one that `emdata list` shows.")
        hidden = ref.removeprefix("tag:")  # reaches a tag that a name hides
        for known, key in ((self.latest, ref), (self.tags, ref), (self.tags, hidden)):
            if key in known:
                return known[key]
        matches = [key for key in self.ids if key.startswith(ref.lower())]
        if len(ref) >= _SHORTEST_PREFIX and len(matches) == 1:
            return matches[0]
        if len(ref) >= _SHORTEST_PREFIX and matches:
            raise EmdataError(f"{len(matches)} ids begin with {ref!r}. Give more of the id.")
        recent = list(dict.fromkeys(name for name, _ in reversed(self.writes)))[:8]
        raise EmdataError(
            f"The store {self.root} has no version {ref!r}. Its latest names are "
            f"{', '.join(recent) or 'gone'}; `emdata list` shows all."
        )


def append(root: Path, scratch: Path, entry: dict[str, Any]) -> None:
    """Add an entry, by way of the folder `scratch`."""
    name, content = entry_file(root, entry)
    (scratch / "entry").write_bytes(content)
    publish(scratch / "entry", root / "journal" / name)


def entry_file(root: Place, entry: dict[str, Any]) -> tuple[str, bytes]:
    """The name and the bytes of an entry that is about to be added."""
    # An entry sorts after all that are there, even if this machine's clock is behind.
    entries = _matching(root / "journal", _ENTRY)
    moment = max(time.time_ns(), int(entries[-1][:20]) + 1 if entries else 0)
    content = json.dumps(entry, indent=1).encode()
    return f"{moment:020}-{secrets.token_hex(8)}-{xxhash.xxh3_64_hexdigest(content)}.json", content


def check_text(kind: str, text: Any) -> None:
    """Refuse a name or a tag that could not be shown or typed."""
    if not (isinstance(text, str) and text.strip() and text.isprintable() and len(text) <= 200):
        raise EmdataError(f"A {kind} is 1 to 200 printable characters, which {text!r} is not.")


def _matching(folder: Place, pattern: re.Pattern[str]) -> list[str]:
    return sorted(filter(pattern.fullmatch, names_in(folder)))


def _read_entry(path: Place) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        entry = json.loads(content)
    except (FileNotFoundError, json.JSONDecodeError, UnicodeError):
        content, entry = b"", None
    hashed = _HASHED.fullmatch(path.name)
    intact = not hashed or hashed[1] == xxhash.xxh3_64_hexdigest(content)
    if intact and isinstance(entry, dict) and set(entry) in _KINDS:
        return entry
    if intact and hashed:
        raise EmdataError(f"{path} is in a newer format than this emdata reads. Upgrade emdata.")
    raise DamagedDataError(
        f"{path} is damaged. Restore it from a backup, or delete it: that loses one name or "
        "tag, and no data."
    )
