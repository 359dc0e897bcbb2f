"""Facts that a file does not hold, from the user's options or from its path.

Readers ask here. Each answer is recorded as an assumption, and each refusal names the option
that would supply the fact.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from emdata.cube import POLARIZATIONS
from emdata.errors import EmdataError
from emdata.formats.names import Name, parse_path
from emdata.units import frequency_unit, parse_frequency

_MOST_GHZ, _LEAST_HZ = 300, 10**6


@dataclass(frozen=True)
class Options:
    """What the user states about a file, as typed."""

    ship: str | None = None
    polarization: str | None = None
    monostatic: bool = False
    frequency_unit: str | None = None
    center: str | float | None = None
    allow_gaps: bool = False

    def __post_init__(self) -> None:
        if (self.polarization or "V").upper() not in ("H", "V", "HP", "VP", *POLARIZATIONS):
            raise EmdataError(
                f"--polarization takes V or H (incident), or a channel such as VV, "
                f"not {self.polarization!r}."
            )
        if self.frequency_unit is not None:
            frequency_unit(self.frequency_unit)
        if self.ship is not None and not self.ship.strip():
            raise EmdataError("--ship needs a name.")
        if self.center is not None and parse_frequency(self.center) == 0:
            raise EmdataError("--center must be above 0 Hz.")


@dataclass(frozen=True)
class Place:
    """Where a file was found. Both lists of folder names run outwards from the file.

    `inner` ends with the folder that the user gave. The `outer` ones, above it, are trusted
    only if they hold nothing but a fact, since "HP backup" says nothing of an export in it.
    """

    path: Path
    inner: tuple[str, ...]
    outer: tuple[str, ...]

    @cached_property
    def names(self) -> list[Name]:
        """What the file's name says, then each inner and outer folder's."""
        return parse_path(self.path.name, self.inner + self.outer)


class Facts:
    """The facts about one file, and the assumptions made in reading it."""

    def __init__(self, place: Place, options: Options) -> None:
        self.place, self.options = place, options
        self.assumptions: list[str] = []
        self._stated = (options.polarization or "").upper()
        given = 1 + len(place.inner)
        self._names = place.names[:given] + [n for n in place.names[given:][:2] if not n.rest]

    def assume(self, assumption: str) -> None:
        """Record an assumption. Equal ones from many files are shown once."""
        self.assumptions.append(assumption)

    def _error(self, problem: str) -> EmdataError:
        return EmdataError(f"{self.place.path}: {problem}")

    def _spellings(self) -> set[str]:
        """The polarizations in the path. Those from the given folder up yield to nearer ones."""
        found: set[str] = set()
        for depth, name in enumerate(self._names):
            if found and depth >= len(self.place.inner):
                break
            if len({_incident(spelling) for spelling in name.polarizations}) == 1:
                found |= name.polarizations
        if len(set(map(_incident, found))) > 1:
            raise self._error(
                f"its path names two incident polarizations, {' and '.join(sorted(found))}. "
                "Rename the file or folder that is wrong."
            )
        return found

    def require_monostatic(self) -> None:
        """For a table that looks the same whether it is monostatic or not."""
        if self.options.monostatic:
            self.assume("The tables are monostatic, as --monostatic says.")
            return
        names = (self.place.path.name, *self.place.inner)
        if not self._spellings() & {"HP", "VP"} or "bistatic" in "/".join(names).lower():
            raise self._error(
                "this table may be bistatic: an ordinary plane-wave run lists observation angles "
                "for one incident direction, and the file does not say which kind it is. If every "
                "row is backscatter, pass --monostatic."
            )
        self.assume("The tables are monostatic: HP or VP in a path marks CST's asymptotic solver.")

    def channels(self) -> dict[str, int]:
        """For a file with both received components: each channel's, 0 for θ and 1 for φ."""
        stated, named = self._stated, self._spellings()
        if stated:
            if named and _incident(min(named)) != _incident(stated):
                raise self._error(f"its path says {min(named)}, but --polarization says {stated}.")
            incident = _incident(stated)
            self.assume(f"The incident polarization is {incident}, as --polarization says.")
        elif named:
            incident = _incident(min(named))
            self.assume(f"{min(named)} in a path means that {incident} is incident.")
        else:
            raise self._error(
                "neither the file nor its path gives the incident polarization. Pass "
                "--polarization V or --polarization H, or put the file in a folder named VP or HP."
            )
        both = {"V" + incident: 0, "H" + incident: 1}
        return {stated: both[stated]} if stated in both else both

    def channel(self, in_file: str | None) -> str:
        """For a file with one channel, which it may name itself."""
        named = sorted(self._names[0].polarizations if in_file else self._spellings())
        claims = [claim for claim in (in_file, *named, self._stated) if claim]
        channels = {claim for claim in claims if claim in POLARIZATIONS}
        if len(channels) > 1 or len(set(map(_incident, claims))) > 1:
            raise self._error(
                f"the file, its name and --polarization disagree: {', '.join(claims)}. Rename it, "
                "or leave the option out."
            )
        if not channels:
            raise self._error("it does not name its channel. Pass one, as in --polarization VV.")
        self.assume("A channel's name, such as HV, gives the receiver and then the transmitter.")
        return channels.pop()

    def frequency(self) -> float:
        """In Hz, for a file that holds one frequency and does not say which."""
        name = next((name for name in self._names if name.frequency is not None), None)
        if name is None or name.frequency is None:
            if self.options.center is None:
                raise self._error(
                    "neither the file nor its path gives the frequency. Name it as CST does, "
                    '"farfield (f=9.5) [pw].txt", or pass it, as in --center 9.5GHz.'
                )
            self.assume(f"Where a path has no frequency it is {self.options.center} (--center).")
            return parse_frequency(self.options.center)
        if name.frequency == 0:
            raise self._error("its name gives the frequency 0. Rename it.")
        unit = name.unit or self.options.frequency_unit
        if unit is None:
            if _MOST_GHZ < name.frequency < _LEAST_HZ:
                raise self._error(
                    f"the frequency {name.frequency} in its name has no unit, and is too high for "
                    "GHz. Pass the project's unit, as in --frequency-unit MHz."
                )
            unit = "GHz" if name.frequency <= _MOST_GHZ else "Hz"
            self.assume(f"Frequencies in names are in {unit}. If not, pass --frequency-unit.")
        elif name.unit is None:
            self.assume(f"Frequencies in names are in {unit}, as --frequency-unit says.")
        return float(name.frequency * frequency_unit(unit))

    def hertz_per_unit(self, in_file: str | None) -> int:
        """For a file whose frequencies are in a unit that it may name itself."""
        unit = in_file or self.options.frequency_unit
        if unit is None:
            raise self._error("its frequencies have no unit. Pass one, as in --frequency-unit GHz.")
        if not in_file:
            self.assume(f"Frequencies without a unit are in {unit}, as --frequency-unit says.")
        try:
            return frequency_unit(unit)
        except EmdataError as error:
            raise self._error(str(error)) from None


def _incident(spelling: str) -> str:
    return spelling.removesuffix("P")[-1]
