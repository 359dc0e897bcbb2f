"""The channels that a file holds, from what it says, its path and --polarization."""

from emdata.cube import POLARIZATIONS
from emdata.formats.clues import Clues
from emdata.formats.names import incident_of, parse_name


class PolarizationFacts(Clues):
    """The part of `Facts` that names channels. The incident polarization is never guessed."""

    def _spellings(self, own_name_only: bool = False) -> set[str]:
        """The polarizations in the path. Those from the given folder up yield to nearer ones."""
        found = set(self._matched.polarizations)
        for depth, name in enumerate([] if found else self._names):
            if (found and depth >= len(self.place.inner)) or (depth and own_name_only):
                break
            if len({incident_of(spelling) for spelling in name.polarizations}) == 1:
                found |= name.polarizations
        if len(set(map(incident_of, found))) > 1:
            raise self.error(
                f"its path names two incident polarizations, {' and '.join(sorted(found))}. "
                "Rename the file or folder that is wrong."
            )
        if not found and not own_name_only:
            found.update([name.letter for name in self._names if name.letter][:1])
        return found

    def _note_embedded(self) -> None:
        """Say so where --polarization stands in for what a name seems to hold."""
        if (own := self._names[0]).lead and self.place.path.name not in self.selection.twins:
            self.assume(f"{own.lead} is part of the name {own.rest}.")
        for folder in self.place.inner:
            if (name := parse_name(folder)).embedded and folder not in self.selection.twins:
                self.assume(f"{min(name.polarizations)} is part of the name {folder}.")

    def keeps(self, channel: str) -> bool:
        """For a file that names several channels: whether --polarization asks for this one."""
        stated = self.options.polarization
        if stated and stated[0] not in POLARIZATIONS:
            return channel[1] == incident_of(stated[0])
        return not stated or channel in stated

    def channels(self, in_file: str | None = None) -> dict[str, int]:
        """For both received components of one wave: each channel's, 0 for θ and 1 for φ."""
        stated, named = self.options.polarization, self._spellings(in_file is not None)
        claims = {"the file": [in_file] if in_file else [], "its path": sorted(named)}
        claims["--polarization"] = list(stated)
        waves = {incident_of(each) for spellings in claims.values() for each in spellings}
        if len(waves) > 1:
            told = [f"{who} says {said[-1]}" for who, said in claims.items() if said]
            raise self.error(f"{', but '.join(told)}. One incident polarization must hold.")
        if not waves:
            raise self.lacking(
                "neither the file nor its path gives the incident polarization. State V or H, or "
                "put the file in a folder named VP or HP.",
                polarization="V",
            )
        incident = waves.pop()
        if stated and not in_file:
            self._note_embedded()
            self.assume(f"The incident polarization is {incident}, as --polarization says.")
        elif not in_file:
            self.assume(f"{min(named)} in a path means that {incident} is incident.")
        return {
            name: row for row, name in enumerate(r + incident for r in "VH") if self.keeps(name)
        }

    def channel(self, in_file: str | None = None, placeholder: str | None = None) -> str:
        """For one channel, which the file may name. `placeholder` serves if nothing does."""
        named = sorted(self._spellings(in_file is not None))
        stated = self.options.polarization
        stated = () if {in_file, *named} & set(stated) else stated
        claims = [claim for claim in (in_file, *named, *stated) if claim]
        channels = {claim for claim in claims if claim in POLARIZATIONS}
        if len(channels) > 1 or len(set(map(incident_of, claims))) > 1:
            raise self.error(
                f"the file, its name and --polarization disagree: {', '.join(claims)}. Rename it, "
                "or leave the option out."
            )
        if stated and not in_file:
            self._note_embedded()
        if channels:
            self.assume(
                "A channel's name, such as HV, gives the receiver and then the transmitter."
            )
            return channels.pop()
        if claims:
            self.assume("A file's only channel is co-polar, where just V or H is given.")
            return incident_of(claims[0]) * 2
        if placeholder:
            self.assume(
                f"The polarization is not known: {placeholder} stands in for it. --polarization "
                "states it."
            )
            return placeholder
        raise self.lacking("neither the file nor its path names its channel.", polarization="VV")
