"""The names and tags that copied versions take in the store where they arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from emdata.errors import EmdataError
from emdata.store.journal import Journal, check_text
from emdata.store.manifest import SHORT_ID, Version

ON_CONFLICT = ("refuse", "take", "suffix")


@dataclass
class Arrival:
    """Journal entries that give `versions` their names and tags, and make the last one current.

    `notes` tell of every name and tag that is not simply added.
    """

    here: Journal
    there: Journal
    on_conflict: str
    entries: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def of(self, versions: Sequence[Version], name: str | None) -> "Arrival":
        *ancestors, last = versions
        for version in ancestors:
            if version.id not in self.there.names:
                self._name(version)
            self._tag(version.id)
        self._tag(last.id)
        if name is None:
            self._name(last)
        else:
            self._add("name", name, last.id, "take")
        return self

    def _name(self, version: Version) -> None:
        key = version.id
        names = [name for name, holder in self.here.latest.items() if holder == key]
        for name in sorted(names, key=lambda name: name == version.name):
            # A name that went on from the same version in the source may do so here.
            follows = (name, self.there.latest.get(name)) in self.here.writes
            self._add("name", name, key, "take" if follows else self.on_conflict)
        if not names:
            # Its name has since passed to another version, so it takes that from nobody.
            self._add("name", self.there.names.get(key, version.name), key, "suffix")

    def _tag(self, key: str) -> None:
        for tag in self.here.tags_of(key):
            if self.there.tags.get(tag) != key:
                self._add("tag", tag, key, self.on_conflict)

    def _add(self, kind: str, text: str, key: str, on_conflict: str) -> None:
        check_text(kind, text)
        if rival := self._rival(kind, text, key):
            held = f"{text!r} is the {rival[0]} of {rival[1][:SHORT_ID]} in {self.there.root}"
            if on_conflict == "refuse":
                raise EmdataError(
                    f"{held}, and the {kind} of {key[:SHORT_ID]} in the source. Add "
                    "--on-conflict take to give it to the copy, or --on-conflict suffix to call "
                    f"the copy {text}-{key[:4]}."
                )
            if on_conflict == "suffix":
                self.notes.append(f"{held}, so the copy's {kind} ends in -{key[:4]}.")
                self._add(kind, f"{text[:195]}-{key[:4]}", key, "suffix")
                return
            if rival[0] == kind:
                self.notes.append(f"{held} no longer. That version stays, under its id.")
            else:
                self.notes.append(f"{held} too. A name comes first: reach the tag as 'tag:{text}'.")
        self.entries.append({kind: text, "id": key})

    def _rival(self, kind: str, text: str, key: str) -> tuple[str, str] | None:
        """What else `text` stands for. A name hides a tag, so each is a rival of the other."""
        holders = {"name": self.there.latest.get(text, key), "tag": self.there.tags.get(text, key)}
        if (self.there.latest if kind == "name" else self.there.tags).get(text) == key:
            return None
        return next((held for held in holders.items() if held[1] != key), None)
