"""Running the checks, in the order in which their fixes can be applied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from course.errors import CourseError
from course.language import _, plural
from course.table_audit import holes, layout, numbers, values
from course.table_audit.common import FILLED, RUN, TableFinding, names, plain, rows, sentences
from course.table_audit.date_formats import looks_like_date
from course.table_audit.keys import Keys, as_list, find_keys
from course.table_audit.presenting import Report
from course.table_audit.timeline import Timeline, ambiguity, plausible
from course.table_audit.times import read_times

YEAR = re.compile(r"(19|20)\d\d")


@dataclass(repr=False)
class AuditReport(Report):
    """The findings, in the order in which to run their fixes, and the times as they were read."""

    findings: Sequence[TableFinding]
    step: str | float | None = None  # a pandas frequency, or the step of a plain number
    times: pd.Series | None = None  # sorted, on whole steps, and indexed by row position

    def title(self) -> str:
        if not self.findings:
            return _("Table audit: no findings")
        return plural("Table audit: {n} finding", "Table audit: {n} findings", len(self.findings))

    def closing(self) -> str:
        advice = _("Run the fixes from the top, then audit again. Rows count from 0, as in iloc.")
        return advice if self.findings else ""


def examine(frame: pd.DataFrame, time: Any, entity: Any) -> AuditReport:
    _require_table(frame, time, entity)
    garbled = layout.garbled_names(frame)
    if garbled and not set(map(plain, as_list(time))) <= set(map(plain, frame.columns)):
        fault: TableFinding | None = garbled[0]
    else:
        fault = None if frame.columns.empty else layout.misread(frame, as_list(time))
    if fault:
        return AuditReport([fault], [], _("The other checks need a table that is read correctly."))
    if frame.empty or (frame.head(1).isna().all(axis=None) and frame.isna().all(axis=None)):
        message = _(
            "The table has no values. Check that the file has rows, and that no filter or dropna "
            "removed them all."
        )
        return AuditReport([TableFinding("missing-values", message, layout.read_again(""))], [])
    labels, findings = layout.distinct_names(frame)
    frame = frame.set_axis(labels, axis=1) if findings else frame
    keys = find_keys(frame, time, entity)
    # From here on `table` is our own, and its index is each row's position in `frame`.
    table = frame.rename_axis(keys.levels).reset_index() if keys.levels else frame
    table = table.reset_index(drop=True).drop(columns=FILLED, errors="ignore")

    skipped, units = layout.unit_rows(table)
    table, empty = _without_empty(table.iloc[skipped:], keys)
    table, merged = _with_merged_cells_filled(table, keys)
    table, unplaced, timelines = _read_timelines(table, keys)
    report = _on_times(table, keys, timelines)
    findings += units + [keys.for_index(finding, frame) for finding in empty + merged + unplaced]

    features = table.drop(columns=[*keys.time, *keys.levels, keys.entity, RUN], errors="ignore")
    absent = {name: features[name].isna().to_numpy() for name in features}
    converted, as_text = numbers.convert(features)
    as_text += numbers.thousands_points(features)
    for name, column in converted.items():
        features[name] = column
    series = None if keys.entity is None else table[keys.entity]
    sentinels = values.sentinels(features)
    uncoded = features.drop(columns=[name for finding in sentinels for name in finding.columns])
    findings += as_text + sentinels + [keys.for_index(found, frame) for found in report.findings]
    findings += holes.stuck(uncoded, series)
    findings += holes.missing(features, absent, series, more_to_come=bool(findings))
    # Last, because the other fixes use the names as they are.
    report.findings = findings + values.non_features(uncoded, series) + garbled
    return report


def _require_table(frame: Any, time: Any, entity: Any) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise CourseError(
            _(
                "audit needs a pandas DataFrame, not a {kind}. Read a file with "
                "pd.read_csv(path), or wrap your values in pd.DataFrame(...).",
                kind=type(frame).__name__,
            )
        )
    if frame.columns.nlevels > 1:
        fix = "frame.columns = [' '.join(map(str, name)) for name in frame.columns]"
        raise CourseError(_("The columns have several levels of names. Join them: {fix}", fix=fix))
    if any(
        isinstance(key, pd.Series | pd.Index | np.ndarray) and len(key) == len(frame) > 6
        for key in (time, entity)
    ):
        raise CourseError(_("Give the column's name, such as time='Date', and not its values."))


def _without_empty(table: pd.DataFrame, keys: Keys) -> tuple[pd.DataFrame, list[TableFinding]]:
    findings = []
    absent = table.isna()
    if (blank := absent.all(axis=1)).any():
        message = _(
            "There is nothing in {rows}. An empty row would become a step of NaN.",
            rows=rows(table.index[blank]),
        )
        findings.append(TableFinding("missing-values", message, "frame = frame.dropna(how='all')"))
        table = table[~blank]
    key_columns = [*keys.time, *keys.levels, keys.entity]
    if unused := [name for name in table.columns[absent.all()].tolist() if name not in key_columns]:
        message = _(
            "There is nothing in {columns}. A separator at the end of each line makes such a "
            "column. It would put NaN in every window, and dropna() would remove every row.",
            columns=names(unused),
        )
        findings.append(values.drop("missing-values", message, unused))
        table = table.drop(columns=unused)
    return table, findings


def _with_merged_cells_filled(
    table: pd.DataFrame, keys: Keys
) -> tuple[pd.DataFrame, list[TableFinding]]:
    """A spreadsheet writes a merged id, year or date in its first row only."""
    labels = [*keys.time * (len(keys.time) > 1), *[keys.entity] * (keys.entity is not None)]
    blanks = {name: table[name].isna() for name in labels}
    merged = [name for name, blank in blanks.items() if blank.mean() >= 0.5 and not blank.iloc[0]]
    if not merged:
        return table, []
    message = _(
        "Most rows are blank in {columns}, like the merged cells of a spreadsheet. The fix copies "
        "each value down into the blank cells below it.",
        columns=names(merged),
    )
    fix = f"frame[{merged!r}] = frame[{merged!r}].ffill()"
    table = table.copy()
    table[merged] = table[merged].ffill()
    return table, [TableFinding("missing-values", message, fix, columns=tuple(merged))]


def _read_timelines(
    table: pd.DataFrame, keys: Keys
) -> tuple[pd.DataFrame, list[TableFinding], dict[str, Timeline]]:
    """The rows that have a place in time, findings on the others, and each likely reading."""
    if not keys.time:
        return table, [], {}
    readings = read_times(table, keys.time)
    when = next(iter(readings.values())).when
    unplaced = []
    timed = when.values.notna() if when.values.dtype.kind == "M" else np.isfinite(when.values)
    if not (timed := timed.fillna(False).astype(bool)).all():
        written = table.loc[~timed, keys.time[0]].dropna().astype(str).unique()
        message = sentences(
            _("There is no readable time in {rows}.", rows=rows(table.index[~timed])),
            _("The time column holds {cells}.", cells=names(written[:3])) if len(written) else "",
            _(
                "A total, a footnote or a repeated header would become a step. The fix drops such "
                "rows. If they are real data, correct their times instead."
            ),
        )
        test = ".notna()" if when.values.dtype.kind == "M" else ".abs() < float('inf')"
        fix = f"frame = frame[{when.code}{test}].copy()"
        unplaced.append(TableFinding("missing-values", message, fix, columns=tuple(keys.time)))
        table = table[timed]
    if keys.entity is not None and (nameless := table[keys.entity].isna()).any():
        name = repr(keys.entity)
        if nameless.all():
            raise CourseError(_("{name} is empty. Name the column that holds the ids.", name=name))
        message = _(
            "{name} is missing in {rows}. Such a row belongs to no series, and groupby would leave "
            "it out with no warning.",
            name=name,
            rows=rows(table.index[nameless]),
        )
        fix = f"frame = frame.dropna(subset=[{name}])"
        unplaced.append(TableFinding("missing-values", message, fix, columns=(keys.entity,)))
        table = table[~nameless]
    timelines = {order: Timeline(table, times, keys.entity) for order, times in readings.items()}
    return table, unplaced, plausible(timelines)


def _on_times(table: pd.DataFrame, keys: Keys, timelines: dict[str, Timeline]) -> AuditReport:
    """The part of the report that is about order and spacing."""
    if not timelines:
        advice = _("Name the time column with time=.")
        if sum(looks_like_date(n) or bool(YEAR.fullmatch(n)) for n in map(str, table)) > 2:
            advice = _("Time seems to run across the columns. Make it run down with frame.melt.")
        message = _("No dates were found, so order and gaps were not checked.")
        return AuditReport([], [TableFinding("no-times", sentences(message, advice), "")])
    if len(timelines) > 1:
        return AuditReport([ambiguity(timelines)], [])
    (timeline,) = timelines.values()
    summary = sentences(
        _("The time is in {columns}.", columns=names(keys.time)), timeline.describe()
    )
    report = AuditReport(timeline.findings(), timeline.notes(), summary)
    if timeline.spacing:
        report.step, report.times = timeline.spacing.frequency, timeline.spacing.on_step.values
    return report
