"""The check for ships that are the same data under two names."""

from collections.abc import Iterator

import numpy as np

from emdata.curation.audit.neighbours import nearest
from emdata.curation.audit.survey import FEWEST_CELLS, Survey
from emdata.findings import Finding
from emdata.looks import angle_keys, mix, occurrences
from emdata.wording import some

_SHARED, _PARTLY_SHARED = 0.9, 0.1  # of the smaller ship's samples
# Twins under different clutter, or at another gain: their shapes correlate this well, and their
# levels rise and fall together to within this share of the swing.
_CORRELATION, _LEVEL_SCATTER = 0.7, 0.45
_SAME_SHAPE = 0.999


def identical_ships(survey: Survey) -> Iterator[Finding]:
    keys = np.array([mix(row, occurrences(row)) for row in angle_keys(*survey.angles)])
    shares = _shared_values(survey, keys)
    exact = [pair for pair, share in shares.items() if share >= _SHARED]
    classes = survey.class_of_ship
    if pairs := [(a, b) for a, b in exact if classes[a] != classes[b]]:
        yield Finding(
            "identical_ships",
            "error",
            f"Ships of different classes hold identical data: {_named(survey, pairs)}. No model "
            "can tell them apart. Look for files that were copied, and remove or remake one.",
        )
    if pairs := [(a, b) for a, b in exact if classes[a] == classes[b]]:
        yield Finding(
            "identical_ships",
            "warning",
            f"Ships of one class hold identical data: {_named(survey, pairs)}. Remove one: it "
            "adds nothing, and would defeat a split by ship.",
        )
    copies = {later for _, later in exact}
    if pairs := [pair for pair, share in shares.items() if _PARTLY_SHARED <= share < _SHARED]:
        yield Finding(
            "identical_ships",
            "warning",
            f"Ships hold identical data in up to {max(shares[pair] for pair in pairs):.0%} of "
            f"their samples: {_named(survey, pairs)}. Look for files that were copied, such as "
            "one polarization's, and make them again.",
        )
    if pairs := [pair for pair in _same_echoes(survey, keys) if not copies & {*pair}]:
        yield Finding(
            "identical_ships",
            "warning",
            f"Ships are nearly identical at every angle, apart from gain or noise: "
            f"{_named(survey, pairs)}. If they are one hull, remove one.",
        )


def _named(survey: Survey, pairs: list[tuple[int, int]]) -> str:
    return some([f"{survey.ships[a]} and {survey.ships[b]}" for a, b in pairs], 4)


def _shared_values(survey: Survey, keys: np.ndarray) -> dict[tuple[int, int], float]:
    """For pairs of ships, the share of the smaller's samples that the other has, bit for bit."""
    digests, usable = survey.samples["digest"][survey.clearest], survey.usable[survey.clearest]
    if not survey.shaped:  # a few digits may agree by chance
        digests = mix(digests, keys[:, None])
    distinct = [np.unique(row[mine]) for row, mine in zip(digests, usable, strict=True)]
    sizes = np.array([row.size for row in distinct])
    owners = np.repeat(np.arange(sizes.size), sizes)
    _, first, group = np.unique(np.concatenate(distinct), return_index=True, return_inverse=True)
    earliest = owners[first][group]
    repeats = (earliest * sizes.size + owners)[earliest < owners]
    codes, shared = np.unique(repeats, return_counts=True)
    a, b = np.divmod(codes, sizes.size)
    shares = shared / np.minimum(sizes[a], sizes[b])
    return dict(zip(zip(a.tolist(), b.tolist(), strict=True), shares.tolist(), strict=True))


def _same_echoes(survey: Survey, keys: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of ships whose samples agree look by look, though not to the bit."""
    if not survey.shaped:
        return []
    usable, ships = survey.usable[survey.clearest], np.arange(len(keys))
    # Summed with a sign that follows from the angle, a ship's sketches make one for the ship.
    signs = (mix(keys[:, None], np.arange(usable.shape[1])[:, None]) >> np.uint64(63)) - 0.5
    sums = np.array([np.einsum("pa,pak", signs[s] * usable[s], survey.sketches[s]) for s in ships])
    sums *= 30_000 / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1)
    closest, _ = nearest(sums.astype(np.int16), ships, ships)
    pairs = {(min(a, b), max(a, b)) for a, b in enumerate(closest.tolist()) if b >= 0}
    return [pair for pair in sorted(pairs) if _agree(survey, keys, *pair)]


def _agree(survey: Survey, keys: np.ndarray, a: int, b: int) -> bool:
    usable, levels = survey.usable[survey.clearest], survey.samples["level_db"][survey.clearest]
    _, at_a, at_b = np.intersect1d(keys[a], keys[b], assume_unique=True, return_indices=True)
    both = usable[a][:, at_a] & usable[b][:, at_b]
    if both.sum() < 2:
        return False
    x, y = (survey.sketches[s][:, at][both].astype(np.float32) for s, at in ((a, at_a), (b, at_b)))
    correlation = (x * y).sum() / max(np.linalg.norm(x) * np.linalg.norm(y), 1)
    if correlation < _CORRELATION or correlation > _SAME_SHAPE:
        return bool(correlation > _SAME_SHAPE)
    x, y = (levels[s][:, at][both] for s, at in ((a, at_a), (b, at_b)))
    swing, scatter = (np.median(np.abs(np.diff(each))) for each in (x, x - y))
    return bool(x.size > FEWEST_CELLS and scatter < _LEVEL_SCATTER * swing)
