"""Compare how the samples were cut with how they should have been."""

from collections.abc import Iterator

import numpy as np

from course.display.finding import Finding
from course.language import _, plural
from course.table_audit.windows.locating import Located
from course.table_audit.windows.matching import spread_out
from course.table_audit.windows.scaling import Scaling
from course.table_audit.windows.split import Split

Crossing = tuple[int, int, int]  # a sample that joins two series, and a row of each


def layout_faults(split: Split) -> Iterator[Finding]:
    samples, steps, features = split.found.x.shape
    facts = {"name": split.name, "B": samples, "T": steps, "F": features}
    if not split.found.groups:
        return
    if split.found.layout == "swapped":
        message = _(
            "The `{name}` windows are (B={B}, F={F}, T={T}): time is the last axis. A recurrent "
            "layer needs (B={B}, T={T}, F={F}).",
            **facts,
        )
        yield Finding("axes-swapped", message, "x = x.swapaxes(1, 2)")
    if split.found.layout == "time-first":
        message = _(
            "The `{name}` windows are (T={T}, B={B}, F={F}): time is the first axis. A batch "
            "taken from axis 0 would hold steps, not samples.",
            **facts,
        )
        yield Finding("axes-swapped", message, "x = x.swapaxes(0, 1)")
    if split.found.layout == "reshaped":
        message = _(
            "The `{name}` windows hold the right numbers in the wrong places. This happens when "
            "`reshape` or `view` is used to exchange two axes. Use `swapaxes` in its place.",
            **facts,
        )
        yield Finding("view-instead-of-permute", message, "x = x.swapaxes(1, 2)")


def _joined_series(found: Located, sample: int) -> tuple[int, int] | None:
    """The two series of a window whose start is only in one and whose end is only in another."""
    table, window = found.table, found.x[sample]

    def run(steps: range) -> tuple[int, int]:
        """How many of these steps lie together in one place, and that place's last row."""
        best = 0, 0
        for group in found.groups:
            rows = np.arange(len(table.rows))
            for length, step in enumerate(steps, 1):
                rows = rows[(rows >= 0) & (rows < len(table.rows))]
                for feature, scale in group.scales.items():
                    raw = table.values[scale.column, rows]
                    miss = np.abs(scale(raw) - window[step, feature])
                    rows = rows[~(miss > 4 * scale.error)]
                if not len(rows):
                    break
                if len(rows) == 1 and length > best[0]:
                    best = length, rows[0]
                rows = rows + steps.step * found.gap
        return best

    (head, first), (tail, last) = run(range(len(window))), run(range(len(window))[::-1])
    enough = min(head, tail) >= min(2, len(window) // 2) and head + tail >= len(window)
    return (first, last) if enough and table.series[first] != table.series[last] else None


def first_crossing(split: Split) -> Crossing | None:
    found, table = split.found, split.found.table
    if len(table.ids) < 2:
        return None
    sure = np.flatnonzero(found.starts >= 0)
    changes = np.cumsum(np.diff(table.series, prepend=0) != 0)
    crossings = []
    for samples, rows in [(sure, found.starts[sure] + found.span), *split.label_rows()]:
        for sample in samples[changes[found.starts[samples]] < changes[rows]][:1]:
            first = found.starts[sample]
            crossings.append((sample, first, np.searchsorted(changes, changes[first] + 1)))
    for sample in spread_out(found.lost, 24) if found.x.shape[1] > 1 else []:
        if not crossings and (joined := _joined_series(found, sample)):
            crossings.append((sample, *joined))
    return crossings[0] if crossings else None


def crossing_fault(split: Split, crossing: Crossing, entity: object) -> Finding:
    table = split.found.table
    sample, first, last = crossing
    message = _(
        "Sample {sample} of `{name}` starts in the series {first} and continues in the series "
        "{last}. Their rows have nothing to do with each other. Cut the windows and labels of "
        "each series separately, then join the results.",
        sample=sample,
        name=split.name,
        first=repr(table.ids[table.series[first]]),
        last=repr(table.ids[table.series[last]]),
    )
    fix = (
        f"parts = [cut(rows) for key, rows in table.groupby({entity!r})]\n"
        "x, y = (np.concatenate(part) for part in zip(*parts))"
    )
    return Finding("window-crosses-series", message, fix)


def label_faults(split: Split, targets: list[int]) -> Iterator[Finding]:
    found, names = split.found, split.found.table.names
    inputs = {scale.column for scale in found.scales.values()}
    for labels in split.labels:
        columns = [scale.column for scale in labels.scales]
        ahead = split.ahead(labels)
        offset, meant = int(ahead[0]), 1 if split.meant is None else split.meant
        if np.array_equal(ahead, np.arange(1, meant + 1)):
            meant = 1  # a horizon of K also means "the next K rows"
        first = found.span + meant
        rows = f"i + {first}" if len(ahead) == 1 else f"i + {first} : i + {first + len(ahead)}"
        if len(ahead) < len(labels.offsets):
            rows = f"i + {meant} : i + {first + 1}"
        every = f" : {found.gap}" if found.gap > 1 else ""
        wanted = targets or columns
        column = wanted[0] if len(wanted) == 1 else wanted
        fix = f"x[i] = values[i : i + {found.span + 1}{every}]\ny[i] = values[{rows}, {column}]"
        start = labels.group.starts[labels.agree.argmax()]
        facts = {
            "name": split.name,
            "first": found.table.rows[start],
            "last": found.table.rows[start + found.span],
            "label": found.table.rows[
                np.clip(start + found.span + offset, 0, len(found.table.rows) - 1)
            ],
        }
        copied = inputs & set(columns)
        if -found.span <= offset <= 0 and (copied or (split.meant or 0) > 0):
            message = _(
                "In `{name}`, the window of rows {first} to {last} has its label in row {label}, "
                "which is inside the window. The model sees the row that it should forecast, so "
                "its error will look too small. Take the label from after the window.",
                **facts,
            )
            yield Finding("label-inside-window", message, fix)
        elif offset != meant and (split.meant is not None or offset < -found.span):
            message = _(
                "In `{name}`, the window of rows {first} to {last} has its label in row {label}. "
                "That is a horizon of {found}, but it should be {meant}. Remember that the slice "
                "`a:b` ends at row b - 1.",
                found=offset,
                meant=meant,
                **facts,
            )
            yield Finding("label-offset", message, fix)
        if labels.complete and not set(targets) <= set(columns):
            message = _(
                "The labels of `{name}` come from column {found}, but the target is column "
                "{meant}. The model would learn to forecast the wrong quantity.",
                name=split.name,
                found=", ".join(repr(names[column]) for column in columns),
                meant=", ".join(repr(names[column]) for column in targets),
            )
            yield Finding("label-wrong-column", message, fix)


def overlap_faults(train: Split, test: Split) -> Iterator[Finding]:
    if len(shared := np.flatnonzero(train.used & test.is_label)):
        message = plural(
            "Training has already used {n} of the {total} rows that give the test labels: "
            "row {row}.",
            "Training has already used {n} of the {total} rows that give the test labels. "
            "The first is row {row}.",
            len(shared),
            total=test.is_label.sum(),
            row=shared[0],
        )
        advice = _(
            "So the test error will look too small. Split the rows by time first, then cut "
            "windows from each part. Shuffle only the training samples."
        )
        fix = "train, test = cut(values[:split]), cut(values[split:])"
        yield Finding("test-overlaps-train", f"{message} {advice}", fix)


def scaling_faults(scalings: list[Scaling]) -> Iterator[Finding]:
    for scaling in scalings:
        if (source := scaling.origin) and source.future_rows:
            message = _(
                "In `{name}`, column {column} is scaled with statistics from {rows} rows, and "
                "{future} of these lie in the test period. A real forecast cannot know them. "
                "Compute the statistics from the training rows only, and use them for every part.",
                name=scaling.split,
                column=repr(scaling.column),
                rows=source.rows,
                future=source.future_rows,
            )
            fix = "mean, std = values[:split].mean(axis=0), values[:split].std(axis=0)\n"
            fix += "scaled = (values - mean) / std"
            if source.method == "min-max":
                fix = "low, high = values[:split].min(axis=0), values[:split].max(axis=0)\n"
                fix += "scaled = (values - low) / (high - low)"
            yield Finding("scaled-with-future", message, fix)
