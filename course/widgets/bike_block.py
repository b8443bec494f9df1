"""The small real tensor that chapters 01 and 02 take apart, and a way to draw any piece of it."""

from collections.abc import Callable, Sequence
from functools import cache

import torch

from course import data
from course.display.drawing import Box, Cell, Picture
from course.display.palette import tone_of
from course.language import _, later

DAYS = (later("Friday"), later("Saturday"), later("Sunday"))
HOURS = tuple(f"{hour:02}:00" for hour in range(6, 13))
PANEL_GAP = 10

Index = tuple[int, ...]


@cache
def mornings() -> torch.Tensor:
    """(B=3, T=7, F=4): the bike features from 06:00 to 12:00 on 10, 11 and 12 June 2011."""
    hours = data.bikes_every_hour().loc["2011-06-10":"2011-06-12", data.BIKE_FEATURES]
    return torch.tensor(hours.to_numpy("float32")).reshape(3, 24, 4)[:, 6:13].contiguous()


def meaning(index: Sequence[int]) -> str:
    """What one element of `mornings()` measures."""
    day, hour, feature = index
    column = data.BIKE_FEATURES[feature]
    return _("{column} on {day} at {time}", column=column, day=_(DAYS[day]), time=HOURS[hour])


def element(name: str, index: Sequence[int]) -> str:
    """An element as code names it: `x[0, 2]`."""
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def draw_block(
    picture: Picture,
    x: float,
    y: float,
    axes: Sequence[tuple[str, int]],
    cell: Callable[[Index], Cell],
    size: tuple[float, float],
) -> dict[Index, Box]:
    """Up to three (letter, size) axes, as panels, rows and columns. Returns each cell's place.

    The labels take the 22 pixels to the left of x and above y.
    """
    missing = 3 - len(axes)
    (outer, panels), (down, rows), (across, columns) = [("", 1)] * missing + list(axes)
    width, height = size
    places = {}
    for panel in range(panels):
        left = x + panel * (columns * width + PANEL_GAP)
        for row in range(rows):
            for column in range(columns):
                index = (panel, row, column)[missing:]
                spot = Box(left + column * width, y + row * height, width, height)
                places[index] = picture.cell(spot, cell(index))
        if not missing:
            picture.text(left, y - 10, f"[{panel}]", tone_of(outer), size=12, bold=True)
        if across:
            right = left + columns * width
            picture.line([(left, y - 4), (right, y - 4)], tone_of(across), width=3)
            picture.text(right, y - 10, across, tone_of(across), size=12, anchor="end")
    if down:
        picture.axis_down(x - 4, y, y + rows * height, down)
    return places
