"""Chapter 13: forecasts beside the real values.

This is not a matplotlib figure, because the browser can show a column's name in any script.
"""

from typing import Any

import numpy as np

from course.display.chart import Chart, legend, round_counts, round_levels
from course.display.drawing import Box, Picture
from course.language import _

PLOT = Box(80, 46, 700, 170)


def forecast_plot(actual: Any, forecasts: Any, name: str) -> Picture:
    """Two equally long series of numbers, in the units of the column `name`."""
    series = np.array([np.asarray(actual), np.asarray(forecasts)], dtype=float)
    last, levels = series.shape[1] - 1, round_levels(series.flat)
    picture = Picture(_("Real values and forecasts of {name}", name=name))
    picture.text(0, 12, picture.description, size=14, bold=True)
    chart = Chart(picture, PLOT, last, round_counts(last), levels, _("test sample"))
    lines = [(_("real"), "batch", False), (_("forecast, one row ahead"), "time", True)]
    legend(picture, PLOT.x, 34, lines)
    for values, (_label, tone, dashed) in zip(series, lines):
        chart.line(enumerate(values), tone, dashed=dashed)
    return picture
