"""Facts that a file does not hold, from the user's options or from its path.

Readers ask here. Each answer is recorded as an assumption, and each refusal shows the flag and
the layout file's line that would supply the fact.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emdata.cube import POLARIZATIONS
from emdata.errors import EmdataError
from emdata.formats.names import (
    Name,
    incident_of,
    number_as_frequency,
    parse_name,
    parse_path,
    twin_files,
    twins_among,
    words_before_digits,
)
from emdata.formats.options import Options, how_to_state
from emdata.units import frequency_unit

_MOST_GHZ, _LEAST_HZ = 300, 10**6
_SAME_DIRECTION_DEG = 2e-3


@dataclass(frozen=True)
class Place:
    """Where a file was found. Both lists of folder names run outwards from the file.

    `inner` ends with the folder that the user gave. The `outer` ones, above it, are trusted
    only if they hold nothing but a fact, since "HP backup" says nothing of an export in it.
    """

    path: Path
    inner: tuple[str, ...]
    outer: tuple[str, ...]

    def names(self, twins: Collection[str] = ()) -> list[Name]:
        """What the file's name says, then each inner and outer folder's."""
        return parse_path(self.path.name, self.inner + self.outer, len(self.inner), twins)


@dataclass(frozen=True)
class Selection:
    """The files that are being read, for formats whose files accompany each other."""

    paths: Sequence[Path] = ()
    excludes: Callable[[Path], bool] = lambda path: False
    _json: dict[Path, list[Path]] = field(default_factory=dict)

    def json_beside(self, path: Path) -> list[Path]:
        """The JSON files in a file's folder, selected or not. Each folder is listed once."""
        if (folder := path.parent) not in self._json:
            self._json[folder] = list(folder.glob("*.[jJ][sS][oO][nN]"))
        return self._json[folder]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(map(str, self.paths))

    def namesakes(self, path: Path) -> list[str]:
        """The selected paths that begin as this one does, up to its extension."""
        stem = str(path).removesuffix(path.suffix)
        start, end = (bisect_left(self._sorted, each) for each in (stem, stem + "\U0010ffff"))
        return self._sorted[start:end]

    @cached_property
    def twins(self) -> frozenset[str]:
        """The folders' and files' names that differ from another only in their polarization."""
        folders = twins_among(name for folder in self._inside for name in folder.parts)
        return folders | twin_files(path.name for path in self.paths)

    @cached_property
    def signed(self) -> dict[Path, set[str]]:
        """For each folder, the angles' words after which a hyphen in it is a minus sign."""
        return {folder: words_before_digits(names) for folder, names in self._inside.items()}

    @cached_property
    def _inside(self) -> dict[Path, set[str]]:
        """The names of the files and folders in each folder."""
        inside: dict[Path, set[str]] = {}
        for path in self.paths:
            while (folder := path.parent) not in inside:
                inside[folder], path = {path.name}, folder
            inside[folder].add(path.name)
        return inside


class Facts:
    """The facts about one file, the options that were `used`, and the `assumptions` made.

    `matched` is what a path pattern found. It takes the place of what names seem to say.
    """

    def __init__(
        self,
        place: Place,
        options: Options,
        matched: Name | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.place, self.options = place, options
        self.selection = selection or Selection()
        self.assumptions: list[str] = []
        self.used: dict[str, Any] = {}
        given = 1 + len(place.inner)
        names = place.names(self.selection.twins)
        self._names = names[:given] + [Name() if n.rest else n for n in names[given:][:2]]
        self._matched = matched or Name()

    def stated(self, key: str) -> Any:
        """An option that shapes the data, and so the version's id."""
        if value := getattr(self.options, key):
            self.used[key] = value
        return value

    def assume(self, assumption: str) -> None:
        """Record an assumption. Equal ones from many files are shown once."""
        self.assumptions.append(assumption)

    def error(self, problem: str) -> EmdataError:
        return EmdataError(f"{self.place.path}: {problem}")

    def lacking(self, problem: str, **examples: str | float | dict[str, str]) -> EmdataError:
        """The error for a fact that the options in `examples` would supply."""
        return self.error(f"{problem} {how_to_state(**examples)}")

    # Polarization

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

    # Directions

    def angle(self, name: str, count: int) -> NDArray[np.float64]:
        """θ or φ of `count` looks, for a file that does not hold it. NaN if nothing gives it."""
        stated = self.stated(name)
        if not stated:
            if stated := self._named_angle(name):
                self.used[name] = stated
                self.assume("Angles in names are degrees: azimuth is φ, elevation is 90° − θ.")
            else:
                self.assume(f"{name} is not known, and is NaN. --{name} states it.")
        if len(stated) not in (0, 1, count):
            raise self.error(
                f"--{name} has {len(stated):,} values, but the file has {count:,} looks. Give one "
                "for all, or one for each. The stop of start:stop:step is included."
            )
        return np.broadcast_to(np.array(stated or [np.nan], np.float64), count)

    def _named_angle(self, angle: str) -> list[float]:
        """The angle in the pattern or the nearest name, if there is one."""
        for depth, name in enumerate((self._matched, *self._names), -1):
            self._refuse_split(name, angle)
            if (degrees := dict(name.angles).get(angle)) is None:
                continue
            for hyphen in (each for each in name.hyphens if each.angle == angle):
                if hyphen.word in self.selection.signed.get(self.place.path.parents[depth], ()):
                    return [hyphen.degrees]
                reading = "a minus sign" if degrees == hyphen.degrees else "no minus sign"
                self.assume(
                    f"The hyphen in names such as {hyphen.word}-30{'' if hyphen.word else 'deg'} "
                    f"is {reading}. If that is wrong, pass --pattern."
                )
            return [degrees]
        return []

    def _refuse_split(self, name: Name, fact: str) -> None:
        for split in (each for each in name.splits if each.fact == fact):
            raise self.lacking(
                f"{split.text} in its path is ambiguous: {split.text.replace('_', '.')}, or two "
                f"numbers. A pattern says which: {{{fact}:_}} reads the underscore as a decimal "
                f"point, and {{ship}}_{{{fact}}} gives the first number to the ship.",
                pattern=split.pattern,
            )

    def backscatter(self, theta: np.ndarray, phi: np.ndarray, what: str) -> NDArray[np.bool_]:
        """The monostatic rows of a file that looks the same whether they all are or one is.

        `what` says what the file is, or may be, if nothing is stated.
        """
        if (rows := self.incident_rows(theta, phi)) is not None:
            return rows
        if self.options.monostatic:
            self.assume("The tables are monostatic, as --monostatic says.")
        elif self._spellings() & {"HP", "VP"} and not self.named_bistatic():
            self.assume(
                "The tables are monostatic: HP or VP in a path marks CST's asymptotic solver."
            )
        else:
            raise self.lacking(
                f"{what} If every row is backscatter, pass --monostatic (monostatic = true). For "
                "a run with one plane wave, state the direction that it comes from, and that row "
                "is kept.",
                theta="90",
                phi="0",
            )
        return np.ones(theta.shape, bool)

    def incident_rows(self, theta: np.ndarray, phi: np.ndarray) -> NDArray[np.bool_] | None:
        """The rows in the direction from which the wave comes, if that is stated."""
        matched = dict(self._matched.angles)
        names = ("theta", "phi")
        if not all(len(getattr(self.options, n)) == 1 or n in matched for n in names):
            return None
        source = [self.angle(name, 1)[0] for name in names]
        rows = same_direction(theta, phi, *source)
        if not rows.any():
            raise self.error(
                f"it has no row at θ = {source[0]:g}°, φ = {source[1]:g}°, so it holds no "
                "backscatter. --theta and --phi point to the source, against the wave's travel."
            )
        self.assume("Of a plane-wave run, only the row towards the source is kept.")
        return rows

    def named_bistatic(self) -> bool:
        return "bistatic" in "/".join((self.place.path.name, *self.place.inner)).lower()

    # Frequencies

    def frequency(self) -> float:
        """In Hz, for a file that holds one frequency and does not say which."""
        names = (self._matched, *self._names)
        name = next((name for name in names if name.frequency is not None), None)
        if name is None or name.frequency is None:
            if not (center := self.stated("center")):
                raise self.lacking(
                    "neither the file nor its path gives the frequency. Put it in the name, as in "
                    '"farfield (f=9.5) [pw].txt" or "tug_9.5GHz.csv", or state it.'
                    + number_as_frequency(self.place.path.name),
                    center="9.5GHz",
                )
            self.assume(f"Where a path has no frequency it is {center / 1e9:g} GHz (--center).")
            return float(center)
        self._refuse_split(name, "frequency")
        if name.frequency == 0:
            raise self.error("its name gives the frequency 0. Rename it.")
        unit = name.unit or self.stated("frequency_unit")
        if unit is None:
            if _MOST_GHZ < name.frequency < _LEAST_HZ:
                raise self.lacking(
                    f"the frequency {name.frequency} in its name has no unit, and is too high for "
                    "GHz.",
                    frequency_unit="MHz",
                )
            unit = "GHz" if name.frequency <= _MOST_GHZ else "Hz"
            self.assume(f"Frequencies in names are in {unit}. If not, pass --frequency-unit.")
        elif name.unit is None:
            self.assume(f"Frequencies in names are in {unit}, as --frequency-unit says.")
        return float(name.frequency * frequency_unit(unit))

    def frequencies(self, count: int) -> NDArray[np.float64]:
        """In Hz, for a sweep of `count` values without its axis."""
        if count == 1:
            return np.array([self.frequency()])
        center, bandwidth = self.stated("center"), self.stated("bandwidth")
        if not (center and bandwidth) or bandwidth >= 2 * center:
            raise self.lacking(
                f"it does not hold the {count:,} frequencies of its sweep. State their centre, and "
                "the bandwidth from the first to the last.",
                center="9.5GHz",
                bandwidth="200MHz",
            )
        self.assume("Sweeps without frequencies rise evenly over --bandwidth, ends included.")
        return _even_band(center, bandwidth, count).copy()

    def hertz(self, values: np.ndarray, in_file: str | None) -> NDArray[np.float64]:
        """Frequencies in Hz, from ones whose unit the file may name."""
        unit = in_file or self.stated("frequency_unit")
        if unit is None:
            if values.max() < _LEAST_HZ:
                raise self.lacking("its frequencies have no unit.", frequency_unit="GHz")
            self.assume("Frequencies of a million or more, without a unit, are in Hz.")
        elif not in_file:
            self.assume(f"Frequencies without a unit are in {unit}, as --frequency-unit says.")
        try:
            hertz = np.multiply(values, frequency_unit(unit or "Hz"), dtype=np.float64)
        except EmdataError as error:
            raise self.error(str(error)) from None
        if hertz.max() > 1e15:
            raise self.error(
                f"{values.max():g} {unit or 'Hz'} is no radar frequency. Check the unit."
            )
        return hertz

    # Fields

    def metres_per_volt(self) -> float:
        """The factor √(4π)/E₀ from a far field rE to the scattering amplitude."""
        volts = self.stated("amplitude") or 1.0
        self.assume(
            f"Fields are those of an incident wave of {volts:g} V/m along +θ (V) or +φ (H). "
            "--amplitude states another; it is negative for the opposite sense."
        )
        return math.sqrt(4 * math.pi) / volts


def same_direction(theta: Any, phi: Any, other_theta: Any, other_phi: Any) -> NDArray[np.bool_]:
    """Whether directions agree as printed. (−θ, φ + 180°) is the direction (θ, φ)."""

    def near(difference: np.ndarray) -> NDArray[np.bool_]:
        return np.abs((difference + 180) % 360 - 180) <= _SAME_DIRECTION_DEG

    return (near(theta - other_theta) & near(phi - other_phi)) | (
        near(theta + other_theta) & near(phi - other_phi + 180)
    )


@lru_cache(maxsize=4)
def _even_band(center: float, bandwidth: float, count: int) -> NDArray[np.float64]:
    return np.linspace(center - bandwidth / 2, center + bandwidth / 2, count)
