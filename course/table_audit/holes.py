"""Rows without a measurement: missing values, and values that are stuck."""

from typing import Any

import numpy as np
import pandas as pd

from course.language import _
from course.table_audit.common import (
    FILLED,
    RUN,
    TableFinding,
    floats,
    is_number,
    names,
    places,
    sentences,
)

LONGEST_FILL = 6  # rows; copying one value further than this invents too much
SHORTEST_STUCK = LONGEST_FILL + 2


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of equal values."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return starts, np.diff(starts, append=len(values))


def _by_series(series: pd.Series | None) -> np.ndarray | slice:
    return slice(None) if series is None else np.argsort(pd.factorize(series)[0], kind="stable")


def _source(series: pd.Series | None) -> str:
    return "frame" if series is None else f"frame.groupby({series.name!r}, observed=True)"


def _stuck_runs(values: np.ndarray) -> list[tuple[int, int]]:
    """Runs of one value that are far longer than this column's other repeats would suggest."""
    if np.count_nonzero(values[1:] == values[:-1]) < SHORTEST_STUCK - 1:
        return []
    values = np.where(np.isinf(values), np.nan, values)
    starts, lengths = _runs(values)
    long = lengths >= SHORTEST_STUCK
    if not 0 < lengths[long].sum() < len(values) / 2:
        return []
    repeats = 1 - np.count_nonzero(~long) / lengths[~long].sum()
    # Real repeats come in bursts, so only every third one counts as independent evidence.
    unlikely = long & (len(values) * repeats ** ((lengths - 1) / 3) < 0.01)
    move = np.nanmedian(np.abs(np.diff(values[starts])))
    limits, found = (np.nanmin(values), np.nanmax(values)), []
    for start, length in zip(starts[unlikely][:50], lengths[unlikely]):
        value = values[start]
        edges = values[[max(start - 1, 0), min(start + length, len(values) - 1)]]
        # Sunshine stays at 0 every night, and humidity at 100 in fog. Both get there gradually.
        often = np.count_nonzero((values[starts] == value) & (lengths > 2)) > 2
        gradual = not (np.abs(edges - value) > 1.5 * move).any()
        if not (value in limits and (often or gradual)):
            found.append((start, length))
    return found


def stuck(frame: pd.DataFrame, series: pd.Series | None) -> list[TableFinding]:
    order, found, lines = _by_series(series), {}, []
    for name in frame:
        values = floats(frame[name])[order] if is_number(frame[name]) else np.zeros(0)
        if runs := _stuck_runs(values):
            at = frame.index[order]
            found[name] = at[np.concatenate([start + np.arange(length) for start, length in runs])]
            held = sorted({float(values[start]) for start, _length in runs})
            cells, moves = f"frame[{name!r}]", f"{_source(series)}[{name!r}].diff()"
            lines.append(f"{cells} = {cells}.mask({cells}.isin({held}) & ({moves} == 0))")
    if not found:
        return []
    message = _(
        "The value stays exactly the same in {places}, although it changes often elsewhere. A "
        "sensor may have stopped, or a gap may have been filled. Such rows are easy to forecast, "
        "so the error would look too small. The fix turns the repeats into NaN.",
        places=places(found),
    )
    return [TableFinding("stuck-values", message, "\n".join(lines), columns=tuple(found))]


def missing(
    frame: pd.DataFrame, absent: dict[Any, np.ndarray], series: pd.Series | None, more_to_come: bool
) -> list[TableFinding]:
    """NaN and Inf among the features. `absent` marks the cells that are NaN in the table itself.

    With `more_to_come`, earlier fixes may make holes of any length before this one runs.
    """
    infinite = [
        n for n in absent if frame[n].dtype.kind == "f" and np.isinf(floats(frame[n])).any()
    ]
    absent = absent | {name: absent[name] | np.isinf(floats(frame[name])) for name in infinite}
    found = {name: frame.index[mask] for name, mask in absent.items() if mask.any()}
    if not found:
        return []
    problem = _(
        "Values are missing or infinite in {places}. One such value in a window makes the loss and "
        "the weights NaN.",
        places=places(found),
    )
    said, lines = [problem], []
    if infinite:
        target = f"frame[{infinite!r}]"
        lines.append(f"{target} = {target}.mask({target}.abs() == float('inf'))")
    sparse = [name for name, at in found.items() if 2 * len(at) > len(frame)]
    if not any(is_number(frame[name]) for name in frame if name not in sparse):
        sparse = [name for name in sparse if not is_number(frame[name])]  # or no feature is left
    if sparse:
        said.append(_("The fix drops {columns}, where most are missing.", columns=names(sparse)))
        lines.append(f"frame = frame.drop(columns={sparse!r})")
    if filled := [name for name in found if name not in sparse]:
        advice = _(
            "The fix fills holes of up to {n} rows with the last known value, and marks those rows "
            "in `{filled}`. Do not use them as labels.",
            n=LONGEST_FILL,
            filled=FILLED,
        )
        said.append(advice)
        order = _by_series(series)
        long = [name for name in filled if _longest_hole(absent[name][order]) > LONGEST_FILL]
        if long:
            advice = _(
                "There are longer holes in {columns}. The fix drops their rows, and numbers the "
                "parts between them in `{run}`. To keep those rows, drop the column instead.",
                columns=names(long),
                run=RUN,
            )
            said.append(advice)
        lines += _filling(filled, series, bool(long) or more_to_come)
    return [
        TableFinding("missing-values", sentences(*said), "\n".join(lines), columns=tuple(found))
    ]


def _longest_hole(absent: np.ndarray) -> int:
    starts, lengths = _runs(absent)
    return lengths[absent[starts]].max()


def _filling(columns: list[Any], series: pd.Series | None, long: bool) -> list[str]:
    lines = [
        f"columns = {columns!r}",
        "empty = frame[columns].isna()",
        f"frame[{FILLED!r}] = empty.any(axis=1) | frame.get({FILLED!r}, False)",
        f"frame[columns] = {_source(series)}[columns].ffill()",
    ]
    if long:
        if series is not None:
            lines.insert(0, f"frame = frame.sort_values({series.name!r}, kind='stable')")
        lines += [
            "length = empty.apply(lambda e: e * e.groupby((~e).cumsum()).transform('sum'))",
            f"long = (length > {LONGEST_FILL}).any(axis=1)",
            "if long.any():",
            "    run = (long & ~long.shift(fill_value=True)).cumsum()",
            f"    frame = frame.assign({RUN}=run + frame.get({RUN!r}, 0))[~long]",
        ]
    return [*lines, "frame = frame.dropna(subset=columns)"]
