"""Chapter 03: move a line's weight and bias by hand, and watch its errors and its loss."""

from functools import cache

from course import data
from course.display.chart import Chart
from course.display.drawing import Box, Cell, Picture
from course.language import _
from course.widgets.explorer import Explorer, stops

PLOT = Box(44, 44, 480, 240)


@cache
def _months() -> list[tuple[float, float]]:
    """Each month's mean temperature, and its mean rentals in hundreds."""
    means = data.bikes_every_hour().resample("MS").mean()
    return list(zip(means["temp"], means["rentals"] / 100))


def draw_line(w: float, b: float) -> Picture:
    loss = sum((w * x + b - y) ** 2 for x, y in _months()) / len(_months())
    numbers = {"w": f"{w:.1f}", "b": f"{b:z.1f}", "loss": f"{loss:.3f}"}
    picture = Picture(_("With w = {w} and b = {b}, the loss is {loss}.", **numbers))
    picture.code(0, 0, f"predictions = {numbers['w']} * x + {numbers['b']}")
    picture.text(10, PLOT.centre_y, _("y: hundreds of rentals"), upright=True)
    chart = Chart(picture, PLOT, 1, (0, 0.25, 0.5, 0.75, 1), range(-1, 6), _("x: temperature"))
    chart.line([(0, b), (1, w + b)], "time", width=2.5)
    for month, (x, y) in enumerate(_months(), start=1):
        left, top = chart.place(x, y)
        chart.line([(x, y), (x, w * x + b)], "muted", dashed=True)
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


def line_explorer() -> Explorer:
    """Fit a line to twelve months of rentals by hand."""
    return Explorer(
        draw_line,
        w=stops(_("weight w"), [tenths / 10 for tenths in range(41)], 1),
        b=stops(_("bias b"), [tenths / 10 for tenths in range(-10, 11)], 0),
    )
