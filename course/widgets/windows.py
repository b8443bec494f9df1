"""Chapter 07: slide a window along a series, and watch x and y fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from course import data
from course.display.drawing import Box, Cell, Picture, number
from course.errors import CourseError
from course.language import _, plural
from course.widgets.explorer import Explorer, slider

MOST_ROWS = 20
LEFT, PITCH, ROW_HEIGHT = 40, 40, 20
BARS_BASE, BARS_HEIGHT = 136, 60
MONDAY_MORNING = "2011-06-06 05:00"


@dataclass(frozen=True)
class _Cut:
    """A series, and one way of cutting it into windows."""

    series: Sequence[float]
    steps: int
    stride: int
    horizon: int

    @property
    def last_start(self) -> int:
        return len(self.series) - self.steps - self.horizon

    @property
    def count(self) -> int:
        return max(0, self.last_start // self.stride + 1)

    def inputs(self, window: int) -> range:
        return range(window * self.stride, window * self.stride + self.steps)

    def labels(self, window: int) -> range:
        return range(self.inputs(window).stop, self.inputs(window).stop + self.horizon)

    def cell(self, row: int, tone: str, name: str, marked: bool = False) -> Cell:
        """A copy of one row. Every copy has the row's key, so that they light up together."""
        value = number(self.series[row])
        inputs, labels = (
            sum(row in part(k) for k in range(self.count)) for part in (self.inputs, self.labels)
        )
        uses = _(
            "This row is in {inputs} of the windows, and in {labels} of the labels.",
            inputs=inputs,
            labels=labels,
        )
        note = f"{name}series[{row}] = {value}. {uses}"
        return Cell(value, tone, 0.3 if marked else 0.1, f"row{row}", (), note, marked)


def _draw_series(picture: Picture, cut: _Cut, window: int) -> None:
    inputs, labels = cut.inputs(window), cut.labels(window)
    low, high = min(0, *cut.series), max(0, *cut.series)
    unit = BARS_HEIGHT / (high - low or 1)
    zero = BARS_BASE + low * unit
    picture.shape(0, BARS_BASE - BARS_HEIGHT - 10, "series", [("N", len(cut.series))])
    picture.text(LEFT - 6, BARS_BASE + 40, _("row"), "row", size=11, anchor="end")
    for row, value in enumerate(cut.series):
        x = LEFT + row * PITCH
        tone = "time" if row in inputs else "good" if row in labels else "muted"
        height = max(1, abs(value) * unit)
        bar = Box(x + 5, zero if value < 0 else zero - height, PITCH - 10, height)
        picture.rect(bar, tone, strength=0.45, outline=0)
        picture.cell(Box(x, BARS_BASE + 3, PITCH, 22), cut.cell(row, tone, "", tone != "muted"))
        picture.text(x + PITCH / 2, BARS_BASE + 40, str(row), "row", size=11, anchor="middle")
    end = LEFT + len(cut.series) * PITCH
    if low < 0:
        picture.line([(LEFT, zero), (end, zero)], width=0.5)
    if labels.stop > len(cut.series):
        picture.rect(Box(end + 2, BARS_BASE + 3, 30, 22), "bad", dashed=True)
        picture.text(end + 17, BARS_BASE + 19, "?", "bad", anchor="middle", bold=True)
    for rows, tone, name in ((inputs, "time", "x"), (labels, "good", "y")):
        left, right = LEFT + rows.start * PITCH + 2, min(LEFT + rows.stop * PITCH - 2, end + 32)
        if left < right:
            y = BARS_BASE + 50
            picture.line([(left, y - 5), (left, y), (right, y), (right, y - 5)], tone, width=2)
            picture.text(
                (left + right) / 2, y + 15, f"{name}[{window}]", tone, anchor="middle", size=12
            )


def _draw_starts(picture: Picture, cut: _Cut) -> None:
    """A number line under the rows, with a hop from each sample's first row to the next one's."""
    y, hop = BARS_BASE + 96, cut.stride * PITCH
    first, limit = LEFT + PITCH / 2, LEFT + (cut.last_start + 0.5) * PITCH
    picture.text(LEFT - 2, y + 4, _("starts"), "batch", size=11, anchor="end")
    picture.line([(first, y), (limit, y)], width=1)
    clear = 0 if cut.last_start % cut.stride else 10  # of the number of a start on that row
    for side in (-1, 1):
        picture.line([(limit, y + side * clear), (limit, y + side * 20)], dashed=True)
    caption = _("the last possible start: row {row}", row=cut.last_start)
    picture.text(max(limit + 10, 220), y + 30, caption, "muted", size=12, anchor="end")
    for k in range(cut.count):
        x, row = first + k * hop, k * cut.stride
        if k:
            picture.line([(x - hop, y - 10), (x - hop / 2, y - 20), (x, y - 10)], "batch")
        note = _("Sample {k} starts at row {row}.", k=k, row=row)
        picture.cell(
            Box(x - 11, y - 9, 22, 18), Cell(str(row), "batch", 0.3, f"row{row}", (), note)
        )


def _draw_samples(picture: Picture, cut: _Cut, window: int) -> None:
    """x and y, filled as far as the current window."""
    top, x = BARS_BASE + 164, float(LEFT)
    for name, tone, rows, letter in (
        ("x", "time", cut.inputs, "T"),
        ("y", "good", cut.labels, "K"),
    ):

        def cell(k: int, step: int, name: str = name, tone: str = tone, rows: Any = rows) -> Cell:
            if k > window:
                return Cell(strength=0)
            return cut.cell(rows(k)[step], tone, f"{name}[{k}, {step}] = ", marked=k == window)

        shape = (cut.count, len(rows(0)))
        heading = picture.shape(x, top - 10, name, list(zip(("", letter), shape)))
        side = _("sample") if name == "x" else ""
        box = picture.grid(x, top, shape, cell, size=(PITCH, ROW_HEIGHT), limit=(20, 20), rows=side)
        x = max(box.right, heading.right) + 24
    count = plural("{n} sample", "{n} samples", cut.count)
    picture.text(x + 10, top - 10, count, "batch", bold=True)


def draw_windows(
    series: Sequence[float], window: int, steps: int, stride: int, horizon: int
) -> Picture:
    cut = _Cut(series, steps, stride, horizon)
    window = min(window, cut.count)
    inputs, labels = cut.inputs(window), cut.labels(window)
    code = (
        f"x[{window}], y[{window}] = series[{inputs.start}:{inputs.stop}], "
        f"series[{labels.start}:{labels.stop}]"
    )
    summary = _(
        "Cutting {rows} rows with T={steps}, S={stride} and K={horizon}.",
        rows=len(series),
        steps=steps,
        stride=stride,
        horizon=horizon,
    )
    picture = Picture(f"{summary} {code}")
    strip = picture.code(0, 0, code)
    if window == cut.count:
        advice = (
            _("This sample is left out.") if window else _("Shorten the window or the horizon.")
        )
        reason = _(
            "It needs row {row}, but the last row is {last}.", row=labels[-1], last=len(series) - 1
        )
        picture.text(0, strip.bottom + 17, f"{advice} {reason}", "bad")
    _draw_series(picture, cut, window)
    if cut.count:
        _draw_starts(picture, cut)
        _draw_samples(picture, cut, window)
    return picture


def _short_series(series: Any) -> list[float]:
    if series is None:
        return data.bikes_every_hour()["rentals"][MONDAY_MORNING:].head(16).tolist()
    try:
        values = np.asarray(series, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        values = np.asarray(np.nan)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise CourseError(_("Pass one column of numbers with no NaN, such as series[:16, 0]."))
    return values.tolist()


def window_explorer(
    series: Any = None, steps: int = 4, stride: int = 1, horizon: int = 1
) -> Explorer:
    """Cut a short series into windows: by default, 16 hours of rentals on a Monday in June."""
    values = _short_series(series)
    if steps >= len(values):
        message = _(
            "A window with T={steps} and its label need {needed} rows, but the series has {rows}. "
            "Choose fewer steps or a longer series.",
            steps=steps,
            needed=steps + 1,
            rows=len(values),
        )
        raise CourseError(message)
    if len(values) > MOST_ROWS:
        raise CourseError(_("The picture has room for {n} rows. Pass series[:{n}].", n=MOST_ROWS))
    window = slider(_("sample"), 0, len(values), 2)
    cutting = {
        "steps": slider(_("steps T"), 1, min(10, len(values) - 1), steps),
        "stride": slider(_("stride S"), 1, 4, stride),
        "horizon": slider(_("horizon K"), 1, 3, horizon),
    }

    def stop_one_past_the_last(change: object = None) -> None:
        window.max = _Cut(values, *(control.value for control in cutting.values())).count

    for control in cutting.values():
        control.observe(stop_one_past_the_last, "value")
    stop_one_past_the_last()
    return Explorer(partial(draw_windows, values), window=window, **cutting)
