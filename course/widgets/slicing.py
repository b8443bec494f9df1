"""Chapter 01: keep, index or slice each axis of a real tensor, and see what is left."""

import numpy as np

from course.data import BIKE_FEATURES
from course.display.drawing import Cell, Picture, number
from course.display.palette import tone_of
from course.language import _, later, plural
from course.widgets.bike_block import DAYS, HOURS, Index, draw_block, element, meaning, mornings
from course.widgets.explorer import Explorer, buttons

CELL = (54, 18)
LEFT = 84
AXES = {"B": later("day"), "T": later("hour"), "F": later("feature")}


def _entry(text: str) -> int | slice:
    """One axis's part of an index, as Python reads it."""
    if ":" not in text:
        return int(text)
    return slice(*(int(part) if part else None for part in text.split(":")))


def _verdict(text: str, size: int) -> str:
    entry = _entry(text)
    if isinstance(entry, int):
        return _("an integer removes the axis")
    if text == ":":
        return _("a colon keeps all {size}", size=size)
    return _("a slice keeps the axis: {kept} of {size}", kept=len(range(size)[entry]), size=size)


def _draw_source(picture: Picture, top: float, cells: dict[Index, Cell]) -> float:
    """The whole tensor, with what each index stands for. Returns its lower edge."""
    width, height = CELL
    for day, weekday in enumerate(DAYS):
        left = LEFT + day * (len(BIKE_FEATURES) * width + 24)
        title = _("day {index}, {weekday}", index=day, weekday=_(weekday))
        picture.text(left, top - 22, title, "batch", size=12, bold=True)
        for column, name in enumerate(BIKE_FEATURES):
            centre = left + (column + 0.5) * width
            short = name.removesuffix("speed")
            picture.text(centre, top - 6, short, "feature", size=11, anchor="middle")
        box = picture.grid(
            left,
            top,
            (len(HOURS), len(BIKE_FEATURES)),
            lambda hour, feature, day=day: cells[day, hour, feature],  # type: ignore[misc]
            size=CELL,
        )
    for hour, clock in enumerate(HOURS):
        baseline = top + hour * height + 13
        picture.text(LEFT - 8, baseline, f"{hour}  {clock}", "time", size=11, anchor="end")
    return box.bottom


def draw_slice(day: str, hour: str, feature: str, new_axis: str) -> Picture:
    x, typed = mornings().numpy(), [day, hour, feature]
    # Indexing the elements' own numbers tells us where each part of the result came from.
    chosen = np.asarray(np.arange(x.size).reshape(x.shape)[tuple(map(_entry, typed))])
    kept = list(zip([axis for axis, text in zip(AXES, typed) if ":" in text], chosen.shape))
    front, back = int(new_axis == "first"), int(new_axis == "last")
    code = f"y = x[{', '.join(['None'] * front + typed + ['None'] * back)}]"
    shape = [("", 1)] * front + kept + [("", 1)] * back
    sizes = (1,) * front + chosen.shape + (1,) * back
    picture = Picture(_("x is {x}, and {code} is {y}.", x=x.shape, code=code, y=sizes))

    picture.code(0, 0, code)
    for axis, ((letter, word), text) in enumerate(zip(AXES.items(), typed)):
        left = LEFT + axis * 240
        title = _("axis {axis}, {name}:  {entry}", axis=axis, name=_(word), entry=text)
        picture.text(left, 50, title, tone_of(letter), bold=True)
        picture.text(left, 68, _verdict(text, x.shape[axis]), size=12)

    sources = list(np.ndindex(x.shape))
    lands_at = {sources[chosen[place]]: place for place in np.ndindex(chosen.shape)}

    def cell(index: Index) -> Cell:
        value, name = number(x[index].item()), element("x", index)
        taken = index in lands_at
        if taken:
            name += " = " + element("y", (0,) * front + lands_at[index] + (0,) * back)
        note = f"{name} = {value}: {meaning(index)}"
        tone, strength = ("feature", 0.25) if taken else ("muted", 0.02)
        return Cell(value, tone, strength, ":".join(map(str, index)), note=note, marked=taken)

    cells = {index: cell(index) for index in sources}
    picture.shape(0, 100, "x", list(zip(AXES, x.shape)))
    bottom = _draw_source(picture, 144, cells)
    heading = picture.shape(0, bottom + 32, "y", shape)
    remark = plural("It has {n} axis.", "It has {n} axes.", len(shape))
    if front or back:
        remark += " " + _("None adds an axis of size 1, and no numbers.")
    picture.text(heading.right + 14, bottom + 32, remark, "muted", size=12)
    # A block has room for three axes, so a fourth, of size 1, shows only in the heading.
    drawn = shape if len(shape) <= 3 else kept
    laid_out = chosen.reshape([size for letter, size in drawn])
    draw_block(picture, LEFT, bottom + 66, drawn, lambda at: cells[sources[laid_out[at]]], CELL)
    return picture


def slice_explorer() -> Explorer:
    """Index three mornings of bike rentals, one axis at a time."""
    return Explorer(
        draw_slice,
        day=buttons(_("day"), [":", "0", "1", "-1", "1:2", "1:", "-1:", "::2"]),
        hour=buttons(_("hour"), [":", "0", "2", "-1", "2:3", "1:6", "-2:", "::2", "5:99"], "1:6"),
        feature=buttons(_("feature"), [":", "0", "1", "-1", "0:1", ":2", "1:"], "0"),
        new_axis=buttons(
            _("new axis"), [(_("none"), "no"), (_("first"), "first"), (_("last"), "last")]
        ),
    )
