"""`audit_windows`: check windows and labels against the table that they were cut from."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from course.display.drawing import Picture
from course.display.finding import Finding
from course.errors import CourseError
from course.language import _, later, plural
from course.table_audit.presenting import Report
from course.table_audit.windows import judging
from course.table_audit.windows.inputs import as_table, read_samples
from course.table_audit.windows.labels import find_labels
from course.table_audit.windows.locating import locate
from course.table_audit.windows.picture import window_picture
from course.table_audit.windows.scaling import scalings
from course.table_audit.windows.split import Split

METHODS = {
    "none": later("Scaling: none."),
    "standard": later("Scaling: by the mean and standard deviation."),
    "min-max": later("Scaling: by the minimum and maximum."),
    "maximum": later("Scaling: by the largest value."),
    "mean": later("Scaling: by the mean."),
    "median": later("Scaling: by the median and quartiles."),
    "unknown": later("Scaling: by a method that was not recognised."),
}


@dataclass(repr=False)
class WindowReport(Report):
    """The faults, the remarks, and how the training samples were cut (None where unknown)."""

    checked: bool = False  # every window and label was found, and every scaling explained
    window: int | None = None
    step: int | None = None
    horizon: int | None = None
    scaling: str | None = None
    picture: Picture | None = None

    def title(self) -> str:
        if self.findings:
            count = len(self.findings)
            return plural("Window audit: {n} finding", "Window audit: {n} findings", count)
        if self.checked:
            return _("Window audit: no findings")
        return _("Window audit: not everything could be checked")

    def tone(self) -> str:
        return super().tone() if self.findings or self.checked else "muted"

    def illustration(self) -> str:
        return self.picture.svg() if self.picture else ""


def _unchecked(split: Split) -> Iterator[Finding]:
    """What was not found in the table, and so was not judged."""
    found = split.found
    total, facts = len(found.x), {"name": split.name, "total": len(found.x)}
    if not found.groups:
        message = _(
            "The `{name}` windows were not found in the table, so nothing about them was checked. "
            "Pass the table just as it was before scaling: after any sorting, filling, logarithm "
            "or difference. If it holds several series, name their id column with `entity=`.",
            **facts,
        )
        yield Finding("windows-not-found", message, "")
        return
    if len(found.lost):
        message = _(
            "Windows of `{name}` that were not found, and so not checked: {n} of {total}. The "
            "first is sample {sample}. They may hold filled values, skip rows or join two series.",
            n=len(found.lost),
            sample=found.lost[0],
            **facts,
        )
        yield Finding("windows-not-found", message, "")
    if repeated := int((found.starts < 0).sum()) - len(found.lost):
        message = _(
            "Windows of `{name}` that fit several places in the table: {n} of {total}. Their "
            "values repeat, so their position in time was not checked.",
            n=repeated,
            **facts,
        )
        yield Finding("windows-ambiguous", message, "")
    if others := sorted(set(range(found.x.shape[2])) - set(found.scales)):
        message = _(
            "Features of `{name}` that were not checked: {features} (counting from 0). They are "
            "constant, or computed from other values. Make sure that they use no later rows.",
            features=", ".join(map(str, others)),
            **facts,
        )
        yield Finding("features-not-found", message, "")
    agreed = sum(
        int((labels.agree | ~labels.group.sure).sum()) for labels in split.labels if labels.complete
    )
    if missing := total - len(found.lost) - agreed:
        message = _(
            "Labels of `{name}` that were not found, and so not checked: {n} of {total}. That is "
            "expected for a class, a difference, a sum or a filled value. Otherwise, make sure "
            "that x and y were shuffled in the same order.",
            n=missing,
            **facts,
        )
        yield Finding("labels-not-found", message, "")


def _describe(report: WindowReport, train: Split) -> Iterator[str]:
    found, names = train.found, train.found.table.names
    report.window = found.x.shape[1]
    yield _("Window length: {n}.", n=report.window)
    if found.gap > 1:
        yield _("Rows between the steps of a window: {n}.", n=found.gap)
    report.step = found.step
    if report.step:
        yield _("Step between windows: {n}.", n=report.step)
    for labels in train.labels[:1]:
        ahead = train.ahead(labels)
        report.horizon = int(ahead[0])
        if len(ahead) == 1:
            yield _("Horizon: {n}.", n=report.horizon)
        else:
            yield _("Horizon: {first} to {last}.", first=ahead[0], last=ahead[-1])
        columns = ", ".join(repr(names[scale.column]) for scale in labels.scales)
        yield _("Label column: {columns}.", columns=columns)
    yield _(METHODS[report.scaling or "none"])


def audit_windows(
    table: Any,
    train: Any,
    test: Any = None,
    target: Any = None,
    horizon: int | None = None,
    entity: Hashable = None,
) -> WindowReport:
    """Find each window and label in `table`, and show how they were cut and what is wrong.

    `table` is the raw series in time order, as an array or a frame. `train` and `test` are each
    `(x, y)`, as arrays or tensors, and may be scaled and shuffled. The rest say what you meant:
    the label's column, how many rows after the window it lies, and the column of series ids.
    """
    if horizon is not None and (not isinstance(horizon, int | np.integer) or horizon < 0):
        raise CourseError(_("`horizon` is a number of rows: 1 means the row after the window."))
    raw = as_table(table, entity)
    named = target if isinstance(target, list) else [] if target is None else [target]
    targets = [raw.column(name) for name in named]
    splits: list[Split] = []
    for name, samples in {"train": train, "test": test}.items():
        if name == "train" or samples is not None:
            found = locate(
                raw, *read_samples(samples, name), targets, splits[0].found if splits else None
            )
            labels = (find_labels(found, group, targets, horizon) for group in found.groups)
            splits.append(Split(name, found, list(filter(None, labels)), horizon))

    faults = [fault for split in splits for fault in judging.layout_faults(split)]
    samples_named: list[tuple[Split, int | None]] = []
    for split in splits:
        if crossing := judging.first_crossing(split):
            faults.append(judging.crossing_fault(split, crossing, entity))
            samples_named.append((split, crossing[0]))
    for split in splits:
        for fault in judging.label_faults(split, targets):
            faults.append(fault)
            samples_named.append((split, None))
    if test is not None:
        faults += judging.overlap_faults(*splits)
    scaled = list(scalings(*splits)) if splits[0].found.groups else []
    faults += judging.scaling_faults(scaled)
    first_of_kind: dict[str, Finding] = {}
    for fault in faults:
        first_of_kind.setdefault(fault.kind, fault)

    notes = [note for split in splits for note in _unchecked(split)]
    if unknown := [repr(scaling.column) for scaling in scaled if not scaling.origin]:
        message = _(
            "Columns whose scaling was not recognised: {columns}. Make sure that it uses only "
            "fixed numbers or training rows.",
            columns=", ".join(dict.fromkeys(unknown)),
        )
        notes.append(Finding("scaling-unknown", message, ""))
    if entity is None and not raw.in_order:
        message = _(
            "The table's dates repeat or run backwards, so row order may not be time order. Sort "
            "the table before cutting windows, or name its id column with `entity=`."
        )
        notes.append(Finding("table-order", message, ""))
    report = WindowReport(list(first_of_kind.values()), notes, checked=not notes)
    if test is None:
        message = _("Pass `test=(x, y)` too, to check the split.")
        notes.append(Finding("no-test", message, ""))
    if target is None or horizon is None:
        message = _("Pass `target=` and `horizon=` to compare the labels with what you meant.")
        notes.append(Finding("no-intent", message, ""))
    if splits[0].found.groups:
        methods = [scaling.origin.method if scaling.origin else "unknown" for scaling in scaled]
        report.scaling = max(methods, key=methods.count, default="none")
        report.summary = " ".join(_describe(report, splits[0]))
        report.picture = window_picture(*next(iter(samples_named), (splits[0], None)))
    report.show()
    return report
