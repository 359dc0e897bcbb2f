"""Facts that a file does not hold, from the user's options or from its path.

Readers ask here. Each answer is recorded as an assumption, and each refusal shows the flag and
the layout file's line that would supply the fact.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.formats.names import Name, number_as_frequency
from emdata.formats.polarization_facts import PolarizationFacts
from emdata.units import frequency_unit

_MOST_GHZ, _LEAST_HZ = 300, 10**6
_SAME_DIRECTION_DEG = 2e-3


class Facts(PolarizationFacts):
    """The facts about one file: its channels, directions, frequencies and incident field."""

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
