"""Work out which rows a scaling's statistics came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from course.table_audit.windows.matching import ROUNDING, Scale
from course.table_audit.windows.split import Split

Statistics = tuple[str, np.ndarray | float, np.ndarray | float]  # method, centre, width


@dataclass(frozen=True)
class Origin:
    method: str
    rows: int
    future_rows: int


@dataclass(frozen=True)
class Scaling:
    split: str
    column: object
    origin: Origin | None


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
    found_centre, found_width = scale.learnt
    error = 3e-5 * found_width + 4 * ROUNDING * abs(found_centre)
    low, high = np.add.outer([-error, error], scale.learnt)
    return (low[0] <= centre) & (centre <= high[0]) & (low[1] <= width) & (width <= high[1])


def origin(
    scale: Scale,
    values: np.ndarray,
    orders: list[np.ndarray],
    future: np.ndarray,
    uses: np.ndarray,
) -> Origin | None:
    """The rows whose statistics give `scale`, if there are such rows.

    `values` is (rows, columns scaled together). A scaler may have seen the first or the last rows
    of any of `orders`, or whole windows, in which case `uses` says how often it saw each row.
    """
    known = np.isfinite(values).all(axis=1)
    orders = [order[known[order]] for order in orders if known[order].any()]

    def explained(method: str, rows: np.ndarray) -> Origin:
        return Origin(method, len(rows), int(future[rows].sum()))

    def from_start(rows: np.ndarray) -> Origin | None:
        matches = ((m, _same(scale, *learnt)) for m, *learnt in _running(values[rows]))
        ends = {int(same.argmax()): method for method, same in matches if same.any()}
        return explained(ends[min(ends)], rows[: min(ends) + 1]) if ends else None

    if found := next(filter(None, map(from_start, orders)), None):
        return found
    for counts in uses:
        if len(rows := np.flatnonzero(known & (counts > 0))):
            weights = np.broadcast_to(counts[rows, None], values[rows].shape)
            mean = np.average(values[rows], weights=weights)
            variance = np.average((values[rows] - mean) ** 2, weights=weights)
            if _same(scale, mean, np.sqrt(variance * np.array([1, 1 + 1 / weights.sum()]))).any():
                return explained("standard", rows)
    for order in orders:
        for rows in filter(len, (order[~future[order]], order)):
            low, median, high = np.percentile(values[rows], [25, 50, 75])
            if _same(scale, median, high - low):
                return explained("median", rows)
        if (found := from_start(order[::-1])) and 3 * found.future_rows > found.rows:
            return found
    return None


def scalings(train: Split, test: Split | None = None) -> Iterator[Scaling]:
    """Each scaling in use, once, with the rows that explain it."""
    splits, table = [train, test] if test else [train], train.found.table
    back = np.argsort(table.rows)
    series = table.series[back]
    future = _future(train, test, series)
    uses = np.cumsum([split.input_uses for split in splits], axis=0)
    position = pd.Series(series).groupby(series).cumcount().to_numpy()
    in_time = np.lexsort((position, future))
    # Rows at the start may have been dropped, as after diff() or rolling().
    starts = sorted({0, position[uses[-1] > 0].min(initial=len(series))})

    done: list[Scale] = []
    for split in splits:
        for group in split.found.groups:
            own = np.isin(series[in_time], split.found.table.series[group.starts])
            scopes = [in_time] if own.all() else [in_time[own], in_time]
            orders = [order[position[order] >= start] for order in scopes for start in starts]
            targets = [s for labels in split.labels if labels.group is group for s in labels.scales]
            together = sorted({scale.column for scale in group.scales.values()})
            for scale in [*targets, *group.scales.values()]:
                if scale.unscaled or any(
                    _same(scale, *other.learnt) for other in done if other.column == scale.column
                ):
                    continue
                done.append(scale)
                versions = [table.values] + [table.filled] * (table.filled is not table.values)
                columns = [[scale.column]] + [together] * (len(together) > 1)
                sources = (
                    origin(scale, version[chosen].T[back], orders, future, uses)
                    for chosen in columns
                    for version in versions
                )
                source = next(filter(None, sources), None)
                fixed = scale not in targets and _is_calendar(table.values[scale.column])
                if source and source.future_rows and fixed:
                    source = None
                yield Scaling(split.name, table.names[scale.column], source)


def _future(train: Split, test: Split | None, series: np.ndarray) -> np.ndarray:
    """The rows of each series after training ends, from its first test label on."""
    rows, count = np.arange(len(series)), series.max() + 1
    last, first = np.full(count, -1), np.full(count, len(rows))
    np.maximum.at(last, series[train.used], rows[train.used])
    if test:
        np.minimum.at(first, series[test.is_label], rows[test.is_label])
        return (rows > last[series]) & (rows >= first[series])
    # With no test samples, rows that were too few for one more window are not a test period.
    spare = train.found.span + (train.found.step or 1) + (train.meant or 1)
    return (rows > last[series] + spare) & (train.found.starts >= 0).all()


def _is_calendar(values: np.ndarray) -> bool:
    """Whether a column may be, say, a month, which is divided by 12 without looking at the data."""
    limits = (6, 7, 11, 12, 23, 24, 31, 52, 53, 365, 366)
    return bool(np.nanmax(values) in limits and np.nanmin(values) in (0, 1))
