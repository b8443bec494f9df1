"""Work out which rows a scaling's statistics came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from course.table_audit.windows.matching import ROUNDING, Scale

Statistics = tuple[str, np.ndarray | float, np.ndarray | float]  # method, centre, width


@dataclass(frozen=True)
class Origin:
    method: str
    rows: int
    future_rows: int


def _running(values: np.ndarray) -> Iterator[Statistics]:
    """What each usual scaler would learn from the first 1, 2, 3, ... rows of `values`."""
    count = np.arange(1, len(values) + 1) * values.shape[1]
    moved = values - values[0, 0]
    mean = moved.sum(axis=1).cumsum() / count
    variance = np.maximum((moved**2).sum(axis=1).cumsum() / count - mean**2, 0)
    mean += values[0, 0]
    yield "standard", mean, np.sqrt(variance)
    yield "standard", mean, np.sqrt(variance * count / np.maximum(count - 1, 1))
    low, high = np.minimum.accumulate(values.min(axis=1)), np.maximum.accumulate(values.max(axis=1))
    yield "min-max", low, high - low
    yield "min-max", (low + high) / 2, (high - low) / 2
    yield "maximum", 0.0, np.maximum(high, -low)
    yield "mean", mean, 1.0
    yield "mean", 0.0, mean
    yield "mean", mean, high - low


def _same(scale: Scale, centre: np.ndarray | float, width: np.ndarray | float) -> np.ndarray:
    found_centre, found_width = -scale.shift / scale.slope, 1 / scale.slope
    error = 3e-5 * found_width + 4 * ROUNDING * abs(found_centre)
    return (np.abs(centre - found_centre) <= error) & (np.abs(width - found_width) <= error)


def origin(
    scale: Scale,
    values: np.ndarray,
    orders: list[np.ndarray],
    future: np.ndarray,
    uses: list[np.ndarray],
) -> Origin | None:
    """The explanation of `scale` that needs the fewest future rows, if there is any.

    `values` is (rows, columns scaled together). A scaler may have seen the first rows of any of
    `orders`, or whole windows, in which case `uses` says how often it saw each row.
    """
    known = np.isfinite(values).all(axis=1)

    def explanations() -> Iterator[Origin]:
        for order in orders:
            rows = order[known[order]]
            if not len(rows):
                continue
            for method, centre, width in _running(values[rows]):
                if (same := _same(scale, centre, width)).any():
                    seen = rows[: same.argmax() + 1]
                    yield Origin(method, len(seen), int(future[seen].sum()))
            for seen in (rows[~future[rows]], rows):
                if len(seen):
                    low, median, high = np.percentile(values[seen], [25, 50, 75])
                    if _same(scale, median, high - low):
                        yield Origin("median", len(seen), int(future[seen].sum()))
        for counts in uses:
            if len(seen := np.flatnonzero(known & (counts > 0))):
                weights = np.broadcast_to(counts[seen, None], values[seen].shape)
                mean = np.average(values[seen], weights=weights)
                variance = np.average((values[seen] - mean) ** 2, weights=weights)
                widths = np.sqrt(variance * np.array([1, 1 + 1 / weights.sum()]))
                if _same(scale, mean, widths).any():
                    yield Origin("standard", len(seen), int(future[seen].sum()))

    guilty = []
    for explanation in explanations():
        if not explanation.future_rows:
            return explanation
        guilty.append(explanation)
    return min(guilty, key=lambda explanation: explanation.future_rows, default=None)
