"""A line chart inside a picture. Unlike a matplotlib figure, it can be pointed at."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from course.display.drawing import Box, Picture, number, text_width


def round_levels(values: Iterable[float]) -> list[float]:
    """A few round values, evenly spaced, that span the finite ones of these."""
    from matplotlib.ticker import MaxNLocator  # slow

    finite = list(filter(math.isfinite, values)) or [0, 1]
    return list(MaxNLocator(4).tick_values(min(finite), max(finite)))


def round_counts(last: int) -> list[int]:
    """A few round whole numbers from 0 to `last`."""
    return [int(mark) for mark in round_levels([0, last]) if mark in range(last + 1)]


class Chart:
    """Axes around `box`: x from 0 to `end`, and y from the first of `levels` to the last."""

    def __init__(
        self,
        picture: Picture,
        box: Box,
        end: float,
        marks: Iterable[float],
        levels: Sequence[float],
        label: str,
    ) -> None:
        self.picture, self.box, self.end, self.levels = picture, box, end or 1, levels
        for level in levels:
            height = self.place(0, level)[1]
            picture.line([(box.x, height), (box.right, height)], width=0.3 if level else 0.8)
            in_full = f"{level:z,.12g}"
            text = in_full if text_width(in_full, 11) <= box.x else number(level)
            picture.text(box.x - 8, height + 4, text, "muted", size=11, anchor="end")
        for mark in marks:
            across = self.place(mark, 0)[0]
            picture.text(across, box.bottom + 18, str(mark), "muted", size=11, anchor="middle")
        picture.text(box.centre_x, box.bottom + 36, label, anchor="middle")

    def place(self, x: float, y: float) -> tuple[float, float]:
        box, low, high = self.box, self.levels[0], self.levels[-1]
        return box.x + box.width * x / self.end, box.bottom - box.height * (y - low) / (high - low)

    def line(self, points: Iterable[tuple[float, float]], tone: str, **style: Any) -> None:
        """A line through the points, with a gap at each NaN or infinity."""
        for finite, run in groupby(points, lambda point: math.isfinite(point[1])):
            if finite:
                self.picture.line((self.place(*point) for point in run), tone, **style)


def legend(picture: Picture, x: float, y: float, lines: Iterable[tuple[str, str, bool]]) -> None:
    """In a row, each line's label, its tone and whether it is dashed."""
    for label, tone, dashed in lines:
        picture.line([(x, y - 4), (x + 24, y - 4)], tone, width=2, dashed=dashed)
        x = picture.text(x + 30, y, label, tone).right + 20
