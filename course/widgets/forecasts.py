"""Chapter 13: forecasts beside the real values.

This is not a matplotlib figure, because the browser can show a column's name in any script.
"""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from course.display.drawing import Picture
from course.language import _

LEFT, TOP, WIDTH, HEIGHT = 80, 46, 700, 170


def forecast_plot(actual: Any, forecasts: Any, name: str) -> Picture:
    """Two equally long series of numbers, in the units of the column `name`."""
    series = np.array([np.asarray(actual), np.asarray(forecasts)], dtype=float)
    levels = np.asarray(MaxNLocator(4).tick_values(series.min(), series.max()))
    across = np.linspace(LEFT, LEFT + WIDTH, series.shape[1])

    def down(values: np.ndarray) -> np.ndarray:
        return TOP + HEIGHT * (levels[-1] - values) / np.ptp(levels)

    picture = Picture(_("Real values and forecasts of {name}", name=name))
    picture.text(0, 12, picture.description, size=14, bold=True)
    for level, y in zip(levels, down(levels)):
        picture.line([(LEFT, y), (LEFT + WIDTH, y)], width=0.8 if level == 0 else 0.2)
        picture.text(LEFT - 8, y + 4, f"{level:z,.12g}", "muted", size=12, anchor="end")
    for sample in range(0, len(across), 1 + len(across) // 7):
        picture.text(across[sample], TOP + HEIGHT + 16, str(sample), "muted", anchor="middle")
    picture.text(LEFT + WIDTH / 2, TOP + HEIGHT + 34, _("test sample"), "muted", anchor="middle")

    left = float(LEFT)
    lines = [(_("real"), "batch", False), (_("forecast, one row ahead"), "time", True)]
    for values, (label, tone, dashed) in zip(series, lines):
        picture.line(zip(across, down(values)), tone, dashed=dashed)
        picture.line([(left, 30), (left + 24, 30)], tone, dashed=dashed)
        left = picture.text(left + 30, 34, label, tone).right + 20
    return picture
