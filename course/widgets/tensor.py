"""`show`: any tensor or array, drawn with its axes named."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from course.display.drawing import MAX_WIDTH, Box, Cell, Picture, number, text_width, visible
from course.display.palette import letter_of, tone_of
from course.display.text import split_names
from course.errors import CourseError
from course.language import _, plural

CELL_HEIGHT = 22
GAP = 16
ELISION = 22


def show(x: Any, names: str | Sequence[str] | None = None, title: str = "") -> Picture:
    """Draw x with one name for each axis: `show(x, "batch time feature")`.

    The last two axes are the rows and columns of a grid. A third sets grids side by side and a
    fourth stacks those rows. Of any axis before them, only index 0 is drawn.
    """
    picture = draw_tensor(x, names, title)
    picture.show()
    return picture


def draw_tensor(x: Any, names: str | Sequence[str] | None = None, title: str = "") -> Picture:
    x = _as_array(x)
    shape = tuple(x.shape)
    axes = _axis_names(names, shape)
    dtype = str(x.dtype).removeprefix("torch.")
    sized = ", ".join(f"{axis}={size}" if axis else str(size) for axis, size in zip(axes, shape))
    picture = Picture(f"{title} ({sized}) {dtype}".lstrip())
    heading = picture.shape(0, 12, title, list(zip(axes, shape)))
    picture.text(heading.right + 12, 12, dtype, "muted", size=12)
    if 0 in shape or getattr(x, "is_meta", False):
        picture.text(0, 36, _("It holds no numbers."), "muted")
        return picture
    top = 26
    if len(shape) > 4:
        index = f"[{'0, ' * (len(shape) - 4)}...]"
        picture.text(0, 34, _("Only {index} is shown.", index=index), "muted")
        x, axes, top = x[(0,) * (len(shape) - 4)], axes[-4:], 46
    _draw_grids(picture, top, x, axes)
    return picture


def _as_array(x: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(x, torch.Tensor):
        return x.detach().to_dense()
    if isinstance(x, tuple) and any(getattr(part, "ndim", 0) for part in x):
        raise CourseError(
            _(
                "show draws one tensor, and this is a tuple of length {length}. "
                "Unpack it and show one of its items.",
                length=len(x),
            )
        )
    try:
        array = np.asarray(x)
    except (ValueError, TypeError, RuntimeError):
        array = np.asarray(None)
    if array.dtype.kind not in "biufc":
        raise CourseError(
            _(
                "show draws a rectangular block of numbers, and this {kind} is not one. "
                "Pass a tensor, an array, or a table's numeric columns.",
                kind=type(x).__name__,
            )
        )
    return array


def _axis_names(names: str | Sequence[str] | None, shape: tuple[int, ...]) -> list[str]:
    if names is None:
        return [""] * len(shape)
    if not isinstance(names, str | list | tuple):
        raise CourseError(_('Name the axes in one string, such as "batch time feature".'))
    axes = split_names(names) if isinstance(names, str) else list(map(str, names))
    if len(axes) != len(shape):
        raise CourseError(
            plural(
                "The shape {shape} has {n} axis, but you gave the names {names}. "
                "Give one name for each axis, in order.",
                "The shape {shape} has {n} axes, but you gave the names {names}. "
                "Give one name for each axis, in order.",
                len(shape),
                shape=shape,
                names=axes,
            )
        )
    return axes


def _read(x: Any, indices: Sequence[list[int | None]]) -> dict[tuple[int, ...], Any]:
    """The visible elements by four-part index. The rest of x is never touched."""
    kept = [[index for index in axis if index is not None] for axis in indices]
    values = x[(None,) * (4 - x.ndim)][np.ix_(*kept)].reshape(-1).tolist()
    spots = [(a, b, r, c) for a in kept[0] for b in kept[1] for r in kept[2] for c in kept[3]]
    return dict(zip(spots, values))


def _label(value: Any) -> str:
    return f"{value:.1f}" if isinstance(value, complex) else number(value)


def _draw_grids(picture: Picture, top: float, x: Any, axes: list[str]) -> None:
    rank = x.ndim
    bands, panels, rows, columns = (1,) * (4 - rank) + tuple(x.shape)
    band_axis, panel_axis, row_axis, column_axis = [""] * (4 - rank) + axes
    limit = (12, 16) if rank <= 2 else (8, 8) if rank == 3 else (5, 5)
    indices = [visible(bands, 4), visible(panels, 6), *map(visible, (rows, columns), limit)]
    values = _read(x, indices)
    width = max(26, math.ceil(max(text_width(_label(v), 11) for v in values.values())) + 8)
    largest = max((abs(v) for v in values.values() if math.isfinite(abs(v))), default=0) or 1
    left = 24 if rank < 4 else 62
    panel_width = max(width * len(indices[3]), text_width(f"{panel_axis} {panels}", 12, bold=True))
    room = MAX_WIDTH - left
    if panels * (panel_width + GAP) > room + GAP or panels > 6:
        fitting = int((room - ELISION) // (panel_width + GAP))
        indices[1] = visible(panels, min(6, max(fitting, 2) + 1))
        values = _read(x, indices)

    def draw_panel(x0: float, y0: float, band: int, panel: int, first: bool) -> Box:
        def cell(row: int, column: int) -> Cell:
            value = values[band, panel, row, column]
            if not math.isfinite(abs(value)):
                return Cell(_label(value), "bad", 0.3, marked=True)
            return Cell(_label(value), "muted", 0.03 + 0.35 * abs(value) / largest)

        if rank >= 3:
            name = f"{panel_axis} {panel}" if panel_axis else f"[{panel}]"
            picture.text(x0, y0 - 26, name, tone_of(panel_axis), size=12, bold=True)
        short = len(indices[2]) * CELL_HEIGHT < text_width(row_axis, 12) - 20
        return picture.grid(
            x0,
            y0,
            (rows, columns),
            cell,
            size=(width, CELL_HEIGHT),
            limit=limit,
            rows=(letter_of(row_axis) if short else row_axis) if first else "",
            columns=column_axis if first or width * columns > text_width(column_axis, 12) else "",
        )

    y = top
    for band in indices[0]:
        if band is None:
            picture.text(left, y + 10, "⋮", tone_of(band_axis), size=16)
            y += ELISION
            continue
        x0, grid_top = float(left), y + (42 if rank >= 3 else 20)
        bottom = grid_top + len(indices[2]) * CELL_HEIGHT
        for panel in indices[1]:
            if panel is None:
                picture.text(x0 - 4, (grid_top + bottom) / 2 + 5, "⋯", tone_of(panel_axis), size=16)
                x0 += ELISION
            else:
                draw_panel(x0, grid_top, band, panel, first=panel == 0)
                x0 += panel_width + GAP
        if rank == 4:
            picture.axis_down(
                22, y + 4, bottom, f"{band_axis} {band}" if band_axis else f"[{band}]"
            )
        y = bottom + GAP
    corner = np.array([[values[0, 0, r, c] for c in indices[3] if c is not None]
                       for r in indices[2] if r is not None])  # fmt: skip
    heading, index = picture.description, [0] * (rank - 2)
    if corner.shape == (rows, columns):
        heading = _("{tensor}, at {index}", tensor=heading, index=index) if index else heading
    elif index:
        heading = _("{tensor}, at {index} (middle left out)", tensor=heading, index=index)
    else:
        heading = _("{tensor} (middle left out)", tensor=heading)
    numbers = np.array2string(corner if rank >= 2 else corner.squeeze(), precision=2)
    picture.description = f"{heading}:\n{numbers}"
