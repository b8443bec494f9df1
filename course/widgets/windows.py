"""Chapter 07: slide a window along a series, and watch x and y fill."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from course import data
from course.display.drawing import Box, Cell, Picture, number
from course.errors import CourseError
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
    def count(self) -> int:
        return max(0, (len(self.series) - self.steps - self.horizon) // self.stride + 1)

    def inputs(self, window: int) -> range:
        return range(window * self.stride, window * self.stride + self.steps)

    def labels(self, window: int) -> range:
        return range(self.inputs(window).stop, self.inputs(window).stop + self.horizon)

    def cell(self, row: int, tone: str, name: str, marked: bool = False) -> Cell:
        """A copy of one row. Every copy has the row's key, so that they light up together."""
        value = number(self.series[row])
        uses = [
            sum(row in part(k) for k in range(self.count)) for part in (self.inputs, self.labels)
        ]
        note = (
            f"{name}series[{row}] = {value}. This row is an input in {uses[0]} of the windows, "
            f"and a label in {uses[1]}."
        )
        return Cell(value, tone, 0.3 if marked else 0.1, f"row{row}", (), note, marked)


def _draw_series(picture: Picture, cut: _Cut, window: int) -> None:
    inputs, labels = cut.inputs(window), cut.labels(window)
    tallest = max(abs(value) for value in cut.series) or 1
    picture.shape(0, BARS_BASE - BARS_HEIGHT - 10, "series", [("N", len(cut.series))])
    picture.text(LEFT - 6, BARS_BASE + 40, "row", "row", size=11, anchor="end")
    for row, value in enumerate(cut.series):
        x = LEFT + row * PITCH
        tone = "time" if row in inputs else "good" if row in labels else "muted"
        height = max(1, BARS_HEIGHT * abs(value) / tallest)
        picture.rect(
            Box(x + 5, BARS_BASE - height, PITCH - 10, height), tone, strength=0.45, outline=0
        )
        picture.cell(Box(x, BARS_BASE + 3, PITCH, 22), cut.cell(row, tone, "", tone != "muted"))
        picture.text(x + PITCH / 2, BARS_BASE + 40, str(row), "row", size=11, anchor="middle")
    end = LEFT + len(cut.series) * PITCH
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


def _draw_examples(picture: Picture, cut: _Cut, window: int) -> None:
    """x and y, filled as far as the current window."""
    top, x = BARS_BASE + 104, float(LEFT)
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
        side = "window" if name == "x" else ""
        box = picture.grid(x, top, shape, cell, size=(PITCH, ROW_HEIGHT), limit=(20, 20), rows=side)
        x = max(box.right, heading.right) + 24
    N, T, K, S = len(cut.series), cut.steps, cut.horizon, cut.stride
    x = max(x + 10, 470)
    picture.text(x, top - 10, f"{cut.count} window{'s' * (cut.count != 1)}", "batch", bold=True)
    picture.text(x, top + 12, "(N - T - K) // S + 1", "muted", mono=True, size=12)
    picture.text(x, top + 30, f"({N} - {T} - {K}) // {S} + 1", "muted", mono=True, size=12)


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
    picture = Picture(f"{len(series)} rows cut into {cut.count} windows of {steps} steps. {code}")
    strip = picture.code(0, 0, code)
    if window == cut.count:
        advice = "This one is left out" if cut.count else "Shorten the window or the horizon"
        warning = f"{advice}: it would need row {labels[-1]}, and the last is {len(series) - 1}."
        picture.text(0, strip.bottom + 17, warning, "bad")
    _draw_series(picture, cut, window)
    if cut.count:
        _draw_examples(picture, cut, window)
    return picture


def _short_series(series: Any) -> list[float]:
    if series is None:
        return data.bikes_every_hour()["rentals"][MONDAY_MORNING:].head(16).tolist()
    try:
        values = np.asarray(series, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        values = np.asarray(np.nan)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise CourseError("Pass one column of numbers with no NaN, such as series[:16, 0].")
    return values.tolist()


def window_explorer(series: Any = None, steps: int = 4) -> Explorer:
    """Cut a short series into windows: by default, 16 hours of rentals on a Monday in June."""
    values = _short_series(series)
    if steps >= len(values):
        raise CourseError(
            f"A window of {steps} steps and its label need {steps + 1} rows, and the series has "
            f"{len(values)}. Choose fewer steps or a longer series."
        )
    if len(values) > MOST_ROWS:
        raise CourseError(f"The picture has room for {MOST_ROWS} rows. Pass series[:{MOST_ROWS}].")
    window = slider("window", 0, len(values), 2)
    cutting = {
        "steps": slider("steps T", 1, min(10, len(values) - 1), steps),
        "stride": slider("stride S", 1, 4, 1),
        "horizon": slider("horizon K", 1, 3, 1),
    }

    def stop_one_past_the_last(_: object = None) -> None:
        window.max = _Cut(values, *(control.value for control in cutting.values())).count

    for control in cutting.values():
        control.observe(stop_one_past_the_last, "value")
    stop_one_past_the_last()
    return Explorer(partial(draw_windows, values), window=window, **cutting)
