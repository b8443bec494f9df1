"""Running the checks, in the order in which their fixes can be applied."""

import re
from typing import Any

import numpy as np
import pandas as pd

from course.errors import CourseError
from course.table_audit import layout, numbers, values
from course.table_audit.common import TableFinding, count, names, rows
from course.table_audit.date_formats import looks_like_date
from course.table_audit.keys import Keys, as_list, find_keys
from course.table_audit.timeline import Timeline, ambiguity, plausible
from course.table_audit.times import read_times

YEAR = re.compile(r"(19|20)\d\d")
NO_ROWS = TableFinding(
    "missing-values",
    "The table has no values, so there is nothing to window. Check that the file has rows, and "
    "that no filter or dropna removed them all.",
    f"frame = pd.read_csv(path){layout.KEEP} and sep=",
)


def examine(frame: pd.DataFrame, time: Any, entity: Any) -> tuple[list[TableFinding], str]:
    """The findings, and a sentence on what was understood of the table's times."""
    _require_table(frame, time, entity)
    if not frame.columns.empty and (fault := layout.misread(frame, as_list(time))):
        return [fault], "The other checks wait until the table is read correctly."
    if frame.empty or (frame.head(1).isna().all(axis=None) and frame.isna().all(axis=None)):
        return [NO_ROWS], ""
    labels, findings = layout.distinct_names(frame)
    frame = frame.set_axis(labels, axis=1) if findings else frame
    keys = find_keys(frame, time, entity)
    # From here on `table` is our own, and its index is each row's position in `frame`.
    table = frame.rename_axis(keys.levels).reset_index() if keys.levels else frame
    table = table.reset_index(drop=True)

    skipped, units = layout.unit_rows(table)
    table, empty = _without_empty(table.iloc[skipped:], keys)
    table, merged = _with_merged_cells_filled(table, keys)
    table, unplaced, timeline, summary = _check_times(table, keys)
    findings += units + [keys.for_index(finding, frame) for finding in empty + merged + unplaced]

    features = table.drop(columns=[*keys.time, *keys.levels, keys.entity], errors="ignore")
    holes = {name: features[name].isna().to_numpy() for name in features}
    converted, as_text = numbers.convert(features)
    as_text += numbers.thousands_points(features)
    for name, column in converted.items():
        features[name] = column
    sentinels = values.sentinels(features)
    findings += as_text + sentinels + [keys.for_index(finding, frame) for finding in timeline]
    findings += values.missing(features, holes, keys.entity)
    coded = [name for finding in sentinels for name in finding.columns]
    series = None if keys.entity is None else table[keys.entity]
    return findings + values.non_features(features.drop(columns=coded), series), summary


def _require_table(frame: Any, time: Any, entity: Any) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise CourseError(
            f"audit needs a pandas DataFrame, not a {type(frame).__name__}. Read a file with "
            "pd.read_csv(path), or wrap your values in pd.DataFrame(...)."
        )
    if frame.columns.nlevels > 1:
        raise CourseError(
            "The columns have several levels of names. Join them first: "
            "frame.columns = [' '.join(map(str, name)) for name in frame.columns]"
        )
    if any(
        isinstance(key, pd.Series | pd.Index | np.ndarray) and len(key) == len(frame) > 6
        for key in (time, entity)
    ):
        raise CourseError("Give the column's name, such as time='Date', rather than its values.")


def _without_empty(table: pd.DataFrame, keys: Keys) -> tuple[pd.DataFrame, list[TableFinding]]:
    findings = []
    absent = table.isna()
    if (blank := absent.all(axis=1)).any():
        message = (
            f"There is nothing in {rows(table.index[blank])}. An empty row would be windowed as "
            "a time step of NaN."
        )
        findings.append(TableFinding("missing-values", message, "frame = frame.dropna(how='all')"))
        table = table[~blank]
    key_columns = [*keys.time, *keys.levels, keys.entity]
    if unused := [name for name in table.columns[absent.all()].tolist() if name not in key_columns]:
        message = (
            f"There is nothing in {names(unused)}; a separator at the end of each line makes such "
            "a column. It would put NaN in every window, and dropna() would remove every row."
        )
        findings.append(values.drop("missing-values", message, unused))
        table = table.drop(columns=unused)
    return table, findings


def _with_merged_cells_filled(
    table: pd.DataFrame, keys: Keys
) -> tuple[pd.DataFrame, list[TableFinding]]:
    """A spreadsheet writes a merged id, year or date in its first row only."""
    labels = [*keys.time * (len(keys.time) > 1), *[keys.entity] * (keys.entity is not None)]
    holes = {name: table[name].isna() for name in labels}
    merged = [name for name, hole in holes.items() if hole.mean() >= 0.5 and not hole.iloc[0]]
    if not merged:
        return table, []
    message = (
        f"Most rows are blank in {names(merged)}, as merged cells of a spreadsheet are. Such rows "
        "have no place in a series. The fix copies each value down into the blanks below it."
    )
    fix = f"frame[{merged!r}] = frame[{merged!r}].ffill()"
    table = table.copy()
    table[merged] = table[merged].ffill()
    return table, [TableFinding("missing-values", message, fix, columns=tuple(merged))]


def _check_times(
    table: pd.DataFrame, keys: Keys
) -> tuple[pd.DataFrame, list[TableFinding], list[TableFinding], str]:
    """The rows that have a place in time, findings on the others and on the order, a summary."""
    if not keys.time:
        advice = "Name the time column with time=."
        if sum(looks_like_date(n) or bool(YEAR.fullmatch(n)) for n in map(str, table)) > 2:
            advice = "Time seems to run across the columns: make it run down with frame.melt."
        return table, [], [], f"No dates were found, so order and gaps are unchecked. {advice}"
    readings = read_times(table, keys.time)
    when = next(iter(readings.values())).when
    unplaced = []
    timed = when.values.notna() if when.values.dtype.kind == "M" else np.isfinite(when.values)
    if not (timed := timed.fillna(False).astype(bool)).all():
        written = table.loc[~timed, keys.time[0]].dropna().astype(str).unique()
        message = (
            f"There is no readable time in {rows(table.index[~timed])}"
            + f", where {names(keys.time[:1])} holds {names(written[:3])}" * (len(written) > 0)
            + ". A total, a footnote or a repeated header would be windowed as a time step. The "
            "fix drops such rows; if they are real data, correct their times instead."
        )
        test = ".notna()" if when.values.dtype.kind == "M" else ".abs() < float('inf')"
        fix = f"frame = frame[{when.code}{test}].copy()"
        unplaced.append(TableFinding("missing-values", message, fix, columns=tuple(keys.time)))
        table = table[timed]
    if keys.entity is not None and (nameless := table[keys.entity].isna()).any():
        if nameless.all():
            raise CourseError(f"{keys.entity!r} is empty. Name the column that holds the ids.")
        message = (
            f"{keys.entity!r} is missing in {rows(table.index[nameless])}. Such a row belongs to "
            "no series, and groupby would leave it out without a word."
        )
        fix = f"frame = frame.dropna(subset=[{keys.entity!r}])"
        unplaced.append(TableFinding("missing-values", message, fix, columns=(keys.entity,)))
        table = table[~nameless]

    timelines = plausible({o: Timeline(table, times, keys.entity) for o, times in readings.items()})
    if len(timelines) > 1:
        return table, unplaced, [ambiguity(timelines)], ""
    (timeline,) = timelines.values()
    summary = f"The times in {names(keys.time)} run {timeline.describe()}."
    if timeline.spacing and timeline.spacing.holidays:
        summary += f" That allows for {count(timeline.spacing.holidays, 'absent public holiday')}."
    return table, unplaced, timeline.findings(), summary
