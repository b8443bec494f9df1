"""Chapter 03: move a line's weight and bias by hand, and watch its errors and its loss."""

from functools import cache

import ipywidgets

from course import data
from course.display.drawing import Box, Cell, Picture
from course.language import _
from course.widgets.explorer import Explorer

PLOT = Box(44, 44, 480, 240)
Y_RANGE = (-1, 5)


@cache
def _months() -> list[tuple[float, float]]:
    """Each month's mean temperature, and its mean rentals in hundreds."""
    means = data.bikes_every_hour().resample("MS").mean()
    return list(zip(means["temp"], means["rentals"] / 100))


def _place(x: float, y: float) -> tuple[float, float]:
    low, high = Y_RANGE
    return PLOT.x + x * PLOT.width, PLOT.bottom - (y - low) / (high - low) * PLOT.height


def _draw_axes(picture: Picture) -> None:
    picture.line([(PLOT.x, PLOT.y), (PLOT.x, PLOT.bottom), (PLOT.right, PLOT.bottom)])
    for y in range(Y_RANGE[0], Y_RANGE[1] + 1):
        picture.text(PLOT.x - 6, _place(0, y)[1] + 4, str(y), "muted", size=11, anchor="end")
    for x in (0, 0.25, 0.5, 0.75, 1):
        picture.text(_place(x, 0)[0], PLOT.bottom + 16, str(x), "muted", size=11, anchor="middle")
    picture.text(PLOT.centre_x, PLOT.bottom + 36, _("x: temperature"), anchor="middle")
    picture.text(10, PLOT.centre_y, _("y: hundreds of rentals"), upright=True)


def draw_line(w: float, b: float) -> Picture:
    loss = sum((w * x + b - y) ** 2 for x, y in _months()) / len(_months())
    numbers = {"w": f"{w:.1f}", "b": f"{b:z.1f}", "loss": f"{loss:.3f}"}
    picture = Picture(_("With w = {w} and b = {b}, the loss is {loss}.", **numbers))
    picture.code(0, 0, f"predictions = {numbers['w']} * x + {numbers['b']}")
    _draw_axes(picture)
    picture.line([_place(0, b), _place(1, w + b)], "time", width=2.5)
    for month, (x, y) in enumerate(_months(), start=1):
        left, top = _place(x, y)
        picture.line([(left, top), _place(x, w * x + b)], "muted", dashed=True)
        note = _(
            "Month {month}: the prediction is {prediction}, and the label is {label}.",
            month=month,
            prediction=format(w * x + b, ".2f"),
            label=format(y, ".2f"),
        )
        picture.cell(Box(left - 4, top - 4, 8, 8), Cell("", "batch", 0.9, str(month), note=note))
    verdict = _("loss = {loss}", loss=numbers["loss"])
    picture.text(PLOT.right + 24, PLOT.centre_y, verdict, size=18, bold=True)
    return picture


def _tenths(label: str, low: int, high: int, value: int) -> ipywidgets.SelectionSlider:
    options = [tenths / 10 for tenths in range(10 * low, 10 * high + 1)]
    return ipywidgets.SelectionSlider(options=options, value=value, description=label)


def line_explorer() -> Explorer:
    """Fit a line to twelve months of rentals by hand."""
    return Explorer(draw_line, w=_tenths(_("weight w"), 0, 4, 1), b=_tenths(_("bias b"), -1, 1, 0))
