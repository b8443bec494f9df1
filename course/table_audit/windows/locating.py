"""Find each window in the table.

One window is found by its shape alone, which reveals its column and scaling. That scaling then
finds the rest. What is left over is tried again, since each series may have its own scaling.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from course.table_audit.windows.inputs import Table
from course.table_audit.windows.matching import Scale, fit, look_up, same_shape, spread_out

TRIAL = 200  # windows on which a guess is tried
MOST_SCALINGS = 100
GAPS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 24)  # for windows that take every nth row


@dataclass(frozen=True)
class Group:
    """Windows that share one scaling, and where each starts."""

    scales: dict[int, Scale]  # by feature
    samples: np.ndarray
    starts: np.ndarray
    sure: np.ndarray  # false where the same values occur elsewhere too


@dataclass(frozen=True)
class Located:
    """Samples, with x turned to (samples, steps, features), and the groups that were found."""

    table: Table
    x: np.ndarray
    y: np.ndarray
    layout: str
    gap: int
    groups: list[Group]

    @property
    def span(self) -> int:
        """Rows from a window's first to its last."""
        return (self.x.shape[1] - 1) * self.gap

    @cached_property
    def starts(self) -> np.ndarray:
        """Each sample's first row, or -1 where that is not certain."""
        starts = np.full(len(self.x), -1)
        for group in self.groups:
            starts[group.samples[group.sure]] = group.starts[group.sure]
        return starts

    @cached_property
    def lost(self) -> np.ndarray:
        lost = np.ones(len(self.x), bool)
        for group in self.groups:
            lost[group.samples] = False
        return np.flatnonzero(lost)

    @property
    def step(self) -> int | None:
        """The usual number of rows from one window to the next."""
        moves = np.diff(np.flatnonzero(np.bincount(self.starts[self.starts >= 0])))
        return int(np.bincount(moves).argmax()) if len(moves) else None

    @property
    def scales(self) -> dict[int, Scale]:
        return {f: scale for group in self.groups[::-1] for f, scale in group.scales.items()}


def _found(
    x: np.ndarray, samples: np.ndarray, table: Table, scales: dict[int, Scale], gap: int
) -> Group:
    # A column with missing values would hide every window in which one was filled.
    whole = {f: s for f, s in scales.items() if not np.isnan(table.values[s.column]).any()}
    anchor = next(iter(scales))
    used = dict(sorted({**whole, anchor: scales[anchor]}.items()))
    starts, sure = look_up(x, samples, table.filled, used, gap)
    found = starts >= 0
    if not found.all() and sure.sum() < (0.8 if anchor in whole else 0.98) * found.sum():
        # Where values repeat, a window that is not in the table may still match by chance.
        sure[:] = False
    return Group(scales, samples[found], starts[found], sure[found])


def _refitted(x: np.ndarray, group: Group, table: Table, gap: int) -> dict[int, Scale]:
    """The column and scale of every feature, judging by the windows found so far."""
    keep = np.flatnonzero(group.sure) if group.sure.any() else np.arange(len(group.sure))
    steps = spread_out(np.arange(x.shape[1]), 12)
    raw = table.values[:, (group.starts[keep, None] + steps * gap).ravel()]
    windows = x[group.samples[keep, None], steps].reshape(-1, x.shape[2])
    scales = dict(group.scales)
    for feature, values in enumerate(windows.T):
        columns = sorted(range(len(raw)), key=lambda column: column != feature)
        if scale := next(filter(None, (fit(values, raw[c], c) for c in columns)), None):
            scales[feature] = scale
    return scales


def _guesses(
    x: np.ndarray, samples: np.ndarray, feature: int, table: Table, gap: int
) -> Iterator[Scale]:
    """Scales under which some stretch of this feature appears in the table."""
    windows = x[spread_out(samples, 24), :32, feature].astype(float)
    windows[np.isinf(windows)] = np.nan
    varied = sorted(windows, key=lambda window: -len(np.unique(np.diff(window).round(5))))
    probes = [(window, gap) for window in varied[:4]]
    if x.shape[1] < 8 and gap == 1:
        # Short windows say little alone. Unless shuffled, their first steps form a longer run.
        probes.insert(0, (x[samples[:24], 0, feature].astype(float), 1))
    seen = windows[np.isfinite(windows)]
    for column, raw in enumerate(table.values if len(seen) and gap == 1 else []):
        error = float(np.abs(seen).max() * 1e-6) or 1e-9
        if all((np.abs(raw - value) <= error).any() for value in spread_out(np.unique(seen), 3)):
            yield Scale(column, 1.0, 0.0, error)
    for probe, every in probes:
        # Under some scaling, a straight line fits any other straight line.
        if not np.abs(np.diff(probe, 2)).sum() > np.ptp(probe) / 100 + np.abs(probe[0]) * 1e-5:
            continue
        for column, raw in enumerate(table.filled):
            for start in spread_out(same_shape(probe, raw, every), 4):
                if scale := fit(probe, raw[start::every][: len(probe)], column):
                    yield scale


def _anchored(
    x: np.ndarray, samples: np.ndarray, feature: int, table: Table, gap: int
) -> Group | None:
    """The trial windows that the best guess about one feature finds."""
    trial = np.union1d(spread_out(samples, TRIAL), samples[:8])
    best, most = None, min(2, len(trial) - 1)
    for _attempt, scale in zip(range(24), _guesses(x, samples, feature, table, gap)):
        group = _found(x, trial, table, {feature: scale}, gap)
        if len(group.samples) > most:
            group = _found(x, trial, table, _refitted(x, group, table, gap), gap)
        if len(group.samples) > most:
            best, most = group, len(group.samples)
        if most > 0.9 * len(trial):
            break
    return best


def _calibrated(
    x: np.ndarray, samples: np.ndarray, table: Table, gap: int, targets: list[int]
) -> Group | None:
    """Trial windows, found by the features that best tell where a window ends."""
    some = x[spread_out(samples, 24)]
    features = sorted(range(x.shape[2]), key=lambda f: -len(np.unique(some[:, :, f])))
    groups: list[Group] = []
    failures = 0
    for feature in features:
        if failures < (8 if gap == 1 else 2) and not any(feature in g.scales for g in groups):
            group = _anchored(x, samples, feature, table, gap)
            groups += [group] if group else []
            failures += group is None
    if len(groups) < 2:
        return groups[0] if groups else None
    # A lagged copy of a column is in the table too, some rows earlier. Trust the latest.
    most = max(len(group.samples) for group in groups)
    groups = [group for group in groups if len(group.samples) >= 0.7 * most]
    most = max(group.sure.sum() for group in groups)
    groups = [group for group in groups if group.sure.sum() >= most / 10]
    votes = np.bincount(np.concatenate([group.samples[group.sure] for group in groups]))
    shared = np.flatnonzero(votes == len(groups))
    return max(
        groups,
        key=lambda group: (
            any(scale.column in targets for scale in group.scales.values()),
            group.starts[np.isin(group.samples, shared)].sum(),
            len(group.scales),
        ),
    )


def _layouts(x: np.ndarray, columns: int) -> Iterator[tuple[str, np.ndarray]]:
    """The ways in which x may hold its steps and features, the expected one first."""
    if x.ndim == 2:
        for features in range(1, min(x.shape[1], 2 * columns) + 1):
            if x.shape[1] % features == 0:
                yield "flat", x.reshape(len(x), -1, features)
        return
    yield "expected", x
    yield "swapped", x.swapaxes(1, 2)
    if x.flags.c_contiguous and min(x.shape[1:]) > 1:
        other = x.reshape(len(x), x.shape[2], x.shape[1])
        yield "reshaped", other
        yield "reshaped", other.swapaxes(1, 2)


def locate(
    table: Table, x: np.ndarray, y: np.ndarray, targets: list[int], train: Located | None
) -> Located:
    """Try each reading of x, and find every window under the one that explains the most."""
    layouts = list(_layouts(x, len(table.names)))
    if len(y) != len(x):
        y = y if len(y) == x.shape[1] else y.swapaxes(0, 1)
        layouts = [("time-first", np.atleast_3d(x).swapaxes(0, 1))]
    grouped = table.grouped()
    readings = [(grouped, name, turned, 1) for name, turned in layouts]
    if grouped is not table:
        readings.append((table, *layouts[0], 1))
    readings += [(grouped, *layouts[0], gap) for gap in GAPS]

    left = np.arange(len(y))
    best, trial, most = readings[0], None, 0.0
    for reading in readings:
        rows, layout, windows, gap = reading
        if trial and gap > 1:
            break
        group = None
        if train and train.groups and windows.shape[1:] == train.x.shape[1:]:
            # Test windows are usually scaled like the training windows.
            group = _found(windows, spread_out(left, TRIAL), rows, train.groups[0].scales, gap)
        if not group or len(group.samples) < 0.7 * min(len(left), TRIAL):
            group = _calibrated(windows, left, rows, gap, targets)
        if group:
            share = len(group.samples) / min(len(left), TRIAL + 8)
            explained = share * len(group.scales) / windows.shape[2]
            # Calling the axes wrong is a finding, so it needs stronger evidence.
            needed = {"swapped": 0.3 if windows.shape[1] > 2 else 0.9, "reshaped": 0.9}
            if explained > max(most, needed.get(layout, 0)):
                best, trial, most = reading, group, explained
            if most > 0.5:
                break

    rows, layout, windows, gap = best
    groups: list[Group] = []
    while trial:
        groups.append(_found(windows, left, rows, trial.scales, gap))
        left = np.setdiff1d(left, groups[-1].samples, assume_unique=True)
        if len(left) < 3 or len(groups) >= min(len(table.ids), MOST_SCALINGS):
            break
        trial = _anchored(windows, left, next(iter(trial.scales)), rows, gap)
    return Located(rows, windows, y, layout, gap, groups)
