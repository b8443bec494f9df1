"""Recognise a table's numbers after they have been scaled, shifted and rounded to float32."""

from dataclasses import dataclass

import numpy as np

ROUNDING = 2 * float(np.finfo(np.float32).eps)
CHUNK = 1 << 18  # elements of x converted at a time
MOST_TIES = 200


@dataclass(frozen=True)
class Scale:
    """Some values equal `slope * table[column] + shift`, to within `error`."""

    column: int
    slope: float
    shift: float
    error: float

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return self.slope * raw + self.shift

    @property
    def learnt(self) -> tuple[float, float]:
        """The centre and width of a scaler that computes `(raw - centre) / width`."""
        return -self.shift / self.slope, 1 / self.slope

    @property
    def unscaled(self) -> bool:
        return abs(self.slope - 1) < 1e-5 and abs(self.shift) <= 10 * self.error


def spread_out(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def allowed_error(values: np.ndarray, shift: np.ndarray | float) -> np.ndarray:
    """Rounding may have happened both before the scaling and after it."""
    return ROUNDING * (2 * np.abs(values).max() + np.abs(shift)) + 2e-6 * values.std()


def fit(values: np.ndarray, raw: np.ndarray, column: int) -> Scale | None:
    """The scale that turns `raw` into `values`, if one does. Missing numbers are left out."""
    known = np.isfinite(values) & np.isfinite(raw)
    values, raw = values[known].astype(float), raw[known]
    if len(raw) < 2 or np.ptp(raw) == 0 or np.ptp(values) == 0:
        return None
    centred = raw - raw.mean()
    slope = centred @ (values - values.mean()) / (centred @ centred)
    shift = values.mean() - slope * raw.mean()
    scale = Scale(column, slope, shift, float(allowed_error(values, shift)))
    close = np.abs(scale(raw) - values).max() <= min(2 * scale.error, np.ptp(values) / 50)
    return scale if slope > 0 and close else None


def same_shape(probe: np.ndarray, column: np.ndarray, gap: int) -> np.ndarray:
    """The rows from which `column`, read every `gap` rows, is the probe under some scaling."""
    count = len(column) - (len(probe) - 1) * gap
    if count < 1:
        return np.arange(0)
    low, high = probe.argmin(), probe.argmax()
    share = (probe - probe[low]) / np.ptp(probe)
    base = column[low * gap :][:count]
    rise = column[high * gap :][:count] - base
    error = 2 * allowed_error(probe, 0) / np.ptp(probe) * rise + 2 * ROUNDING * np.abs(base)
    # The most telling step is tried on every row. Few rows are left for the other steps.
    first, *others = np.argsort(np.abs(share - 0.5))
    miss = np.abs(column[first * gap :][:count] - base - share[first] * rise)
    starts = np.flatnonzero((miss <= error) & (rise > 0))
    for step in others:
        if len(starts):
            miss = column[starts + step * gap] - base[starts] - share[step] * rise[starts]
            starts = starts[np.abs(miss) <= error[starts]]
    return starts


@np.errstate(invalid="ignore")
def look_up(
    x: np.ndarray, samples: np.ndarray, values: np.ndarray, scales: dict[int, Scale], gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's first row in the table (or -1), and whether it fits nowhere else.

    A window's fingerprint is three random weighted sums of all its values. The table's
    fingerprints are sorted, so that each window costs one binary search.
    """
    steps, features = x.shape[1], list(scales)
    starts, matches = np.full(len(samples), -1), np.zeros(len(samples), int)
    if (steps - 1) * gap >= values.shape[1]:
        return starts, matches > 0
    random = np.random.default_rng(0)
    across = random.uniform(0.5, 1.5, len(scales)) / [scale.error for scale in scales.values()]
    along = np.zeros(((steps - 1) * gap + 1, 3))
    along[::gap] = random.normal(size=(steps, 3))
    if steps > 1:
        along[::gap, 1] -= along[::gap, 1].mean()  # so that it tells the shape, not the level
    tolerance = 2 * np.sqrt(len(scales)) * np.linalg.norm(along, axis=0)

    mixed = sum(w * scale(values[scale.column]) for w, scale in zip(across, scales.values()))
    known = np.stack([np.correlate(np.asarray(mixed), weights) for weights in along.T], axis=1)
    chunks = np.array_split(samples, 1 + len(samples) * x[0].size // CHUNK)
    chosen = slice(None) if features == list(range(x.shape[2])) else features
    wanted = np.concatenate([x[chunk][:, :, chosen] @ across @ along[::gap] for chunk in chunks])

    # Sort into bands of the first sum, then by the second. A window can lie on a band's edge.
    width = 16 * tolerance[0]
    reach = 4 * (np.nanmax(np.abs(known[:, 1]), initial=0) + tolerance[1])
    keys = known[:, 0] // width + known[:, 1] / reach
    order = np.argsort(keys)
    keys = keys[order]
    lower, upper = (wanted[:, 0] - tolerance[0]) // width, (wanted[:, 0] + tolerance[0]) // width
    active = np.r_[np.flatnonzero(np.isfinite(lower)), np.flatnonzero(upper > lower)]
    sought = np.r_[lower[np.isfinite(lower)], upper[upper > lower]] + wanted[active, 1] / reach
    # Searching in sorted order keeps a long table in the processor's cache.
    active, sought = active[by_key := np.argsort(sought)], sought[by_key]
    place = np.searchsorted(keys, sought - tolerance[1] / reach)
    stop = np.searchsorted(keys, sought + tolerance[1] / reach, side="right")
    for _attempt in range(MOST_TIES):
        going = (place < stop) & (matches[active] < 2)
        active, place, stop = active[going], place[going], stop[going]
        if not len(active):
            break
        same = (np.abs(known[order[place]] - wanted[active]) <= tolerance).all(axis=1)
        starts[active[same]] = order[place[same]]
        np.add.at(matches, active[same], 1)
        place = place + 1
    matches[active] = 2  # these were not compared with every candidate
    return starts, (matches == 1) & (starts >= 0)
