"""Find the labels in the table: which column each comes from, and how far after its window."""

from dataclasses import dataclass

import numpy as np

from course.table_audit.windows.locating import Group, Located
from course.table_audit.windows.matching import Scale, allowed_error, fit, spread_out

FURTHEST = 400  # rows after the window, beyond the stated horizon


@dataclass(frozen=True)
class Labels:
    """Where the labels of one group of windows lie."""

    group: Group
    offsets: np.ndarray  # rows after the window's last, in order, each once
    scales: list[Scale]  # one for each column
    agree: np.ndarray  # for each window, whether its label is there
    complete: bool  # false if some part of the label was not found


def _read(values: np.ndarray, columns: np.ndarray | int, rows: np.ndarray) -> np.ndarray:
    inside = (rows >= 0) & (rows < values.shape[1])
    return np.where(inside, values[columns, np.where(inside, rows, 0)], np.nan)


def _source(
    label: np.ndarray, ends: np.ndarray, values: np.ndarray, places: np.ndarray, group: Group
) -> tuple[int, Scale] | None:
    """The offset and scale of the first of `places`, each (column, offset), that fits best."""
    known = np.flatnonzero(np.isfinite(label))
    distinct = np.unique(label[known])
    if len(distinct) < 2 or len(known) < 4:
        return None
    # Half the samples have low labels and half high, so that a run of zeros proves nothing.
    low = label[known] < distinct[len(distinct) // 2]
    picks = np.concatenate([np.resize(spread_out(known[side], 24), 24) for side in (low, ~low)])
    seen = label[picks].astype(float)
    raw = _read(values, places[:, :1], ends[picks] + places[:, 1:])
    with np.errstate(all="ignore"):
        # Medians, so that a few filled or misplaced labels do not hide the rest.
        slope = _median((seen[24:] - seen[:24]) / (raw[:, 24:] - raw[:, :24]))
        shift = _median(seen - slope * raw)
        error = np.minimum(8 * allowed_error(seen, shift), np.ptp(seen) / 100)
        close = (np.abs(slope * raw + shift - seen) <= error) & (slope > 0)
        compared = np.isfinite(raw).sum(axis=1)
        share = close.sum(axis=1) / compared * (compared >= 24)
        # A straight line fits at every offset. The right one has the inputs' scaling, or none.
        usual = np.isclose(raw, seen, 1e-6).sum(axis=1) >= 24
        for known_scale in group.scales.values():
            own = places[:, 0] == known_scale.column
            usual[own] |= (np.abs(known_scale(raw[own]) - seen) <= error[own]).sum(axis=1) >= 24
    # Filled labels fit nowhere, and must not count against the likeliest place.
    usual = usual + 20 * (np.arange(len(places)) == 0) * np.isnan(values[places[0, 0]]).any()
    best = np.nan_to_num(share + usual / 100).argmax()
    # Among few distinct values, many agree by chance.
    needed = 0.6 if len(distinct) > min(len(known) / 2, 50) else 0.9
    if not share[best] >= needed or len(set(picks[close[best]])) < 4:
        return None
    column, offset = map(int, places[best])
    scale = fit(seen[close[best]], raw[best, close[best]], column)
    return (offset, scale) if scale else None


def _median(rows: np.ndarray) -> np.ndarray:
    """Of the finite numbers in each row. It is much faster than np.nanmedian."""
    finite = np.isfinite(rows)
    ordered = np.sort(np.where(finite, rows, np.nan), axis=1)
    return np.take_along_axis(ordered, finite.sum(axis=1, keepdims=True) // 2, axis=1)


def find_labels(
    found: Located, group: Group, targets: list[int], horizon: int | None
) -> Labels | None:
    if group.sure.mean() < 0.5 and len(group.scales) < found.x.shape[2]:
        return None  # the features that were found may be lagged copies of the others
    values, ends = found.table.values, group.starts + found.span
    y = found.y.reshape(len(found.y), -1) if found.y.ndim < 3 else found.y
    trusted = np.flatnonzero(group.sure) if group.sure.sum() >= 8 else np.arange(len(ends))
    trial = spread_out(trusted, 2000)
    checked = np.zeros(len(ends), bool)
    checked[trusted] = True

    # Where several places fit equally, as with a repeating signal, the intended one wins.
    meant = 1 if horizon is None else horizon
    offsets = np.arange(-found.span - 2, min(meant + FURTHEST, values.shape[1]))
    everywhere = np.stack(np.meshgrid(np.arange(len(values)), offsets), axis=-1).reshape(-1, 2)
    nearness = np.abs(everywhere[:, 1] - meant - 0.25)
    everywhere = everywhere[np.lexsort((nearness, ~np.isin(everywhere[:, 0], targets)))]

    agree, scales = np.ones(len(ends), bool), {}
    at: list[int] = []
    failures = 0
    for part in np.ndindex(y.shape[1:]):
        label = y[(slice(None), *part)][group.samples]
        searches = [everywhere]
        if at:
            near = [(c, o) for o in (at[-1] + 1, at[-1], at[0]) for c in range(len(values))]
            searches.insert(0, np.array(near))
        sources = (_source(label[trial], ends[trial], values, places, group) for places in searches)
        if source := next(filter(None, sources), None):
            offset, scale = source
            at.append(offset)
            scales[scale.column] = scale
            expected = scale(_read(values, scale.column, ends + offset))
            agree &= np.abs(expected - label) <= 20 * scale.error + 1e-5 * np.abs(label)
        elif (failures := failures + 1) > 3:
            break
    if not at:
        return None
    return Labels(group, np.unique(at), list(scales.values()), agree & checked, not failures)
