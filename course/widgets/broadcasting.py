"""Chapter 02: two shapes aligned from the right, stretched to meet, or refused."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from course.display.drawing import Box, Cell, Picture, number
from course.display.palette import tone_of
from course.display.text import as_tuple
from course.display.wrapping import wrap
from course.language import _
from course.widgets.bike_block import Index, draw_block, element, mornings
from course.widgets.explorer import Explorer, menu, slider

CELL = (39, 22)
PITCH = 300
BLOCKS_TOP = 290

# Each operand's axes, its code, and that code as a function of x.
Pieces = dict[str, tuple[str, Callable[[Tensor], Tensor]]]
LEFT: Pieces = {
    "B T F": ("x", lambda x: x),
    "T F": ("x[0]", lambda x: x[0]),
    "B T": ("x[:, :, 0]", lambda x: x[:, :, 0]),
    "T 1": ("x[0, :, :1]", lambda x: x[0, :, :1]),
    "B 1": ("x[:, 0, :1]", lambda x: x[:, 0, :1]),
}
RIGHT: Pieces = {
    "F": ("x.mean(dim=(0, 1))", lambda x: x.mean(dim=(0, 1))),
    "T F": ("x.mean(dim=0)", lambda x: x.mean(dim=0)),
    "B F": ("x.mean(dim=1)", lambda x: x.mean(dim=1)),
    "B 1 F": ("x.mean(dim=1, keepdim=True)", lambda x: x.mean(dim=1, keepdim=True)),
    "T": ("x[1, :, 0]", lambda x: x[1, :, 0]),
    "B": ("x[:, 1, 0]", lambda x: x[:, 1, 0]),
    "B 1": ("x[:, 1, :1]", lambda x: x[:, 1, :1]),
}

Axis = tuple[str, int]  # a letter, or "" for an axis that stands for nothing, and a size


@dataclass(frozen=True)
class _Operand:
    name: str
    values: Tensor
    axes: list[Axis]

    def source(self, index: Index) -> Index:
        """The stored element that stands at this place once the operand is stretched."""
        own = index[len(index) - len(self.axes) :]
        return tuple(0 if size == 1 else i for i, (letter, size) in zip(own, self.axes))

    def home(self, index: Index) -> Index:
        """Where that stored element is drawn."""
        return (0,) * (len(index) - len(self.axes)) + self.source(index)

    def text(self, index: Index) -> str:
        return number(self.values[self.source(index)].item())

    def cell(self, index: Index) -> Cell:
        note = f"{element(self.name, self.source(index))} = {self.text(index)}"
        key, home = _key(self.name, index), _key(self.name, self.home(index))
        if key == home:
            return Cell(self.text(index), "feature", 0.3, key, note=note, marked=True)
        note = _("This is a repeat of {equation}", equation=note)
        return Cell(self.text(index), "muted", 0.02, key, [home], note)


def _key(name: str, index: Index) -> str:
    return ":".join([name, *map(str, index)])


def _operand(name: str, letters: str, values: Tensor) -> _Operand:
    axes = [(letter.strip("1"), size) for letter, size in zip(letters.split(), values.shape)]
    return _Operand(name, values, axes)


def _meet(a: Axis | None, b: Axis | None) -> tuple[Axis | None, str, str]:
    """One column of the alignment: the result's axis if there is one, a remark and its tone."""
    if a and b and a[1] == b[1]:
        if a[0] != b[0]:
            return ("", a[1]), _("equal by chance"), "bad"
        return a, _("equal"), "good"
    if b and (not a or a[1] == 1):
        return b, _("a stretches"), "ink"
    if a and (not b or b[1] == 1):
        return a, _("b stretches"), "ink"
    return None, _("different"), "bad"


def _draw_alignment(picture: Picture, a: _Operand, b: _Operand) -> tuple[list[Axis], bool]:
    """The shapes, flush right. Returns the axes that meet, and whether any met by chance."""
    rank = max(len(a.axes), len(b.axes))
    padded = [[None] * (rank - len(side.axes)) + side.axes for side in (a, b)]
    for row, name in enumerate(("a", "b", "a - b")):
        picture.text(0, 104 + 32 * row, name, mono=True, bold=True)
    result, by_chance = [], False
    for column, pair in enumerate(zip(*padded), start=3 - rank):
        met, remark, tone = _meet(*pair)
        result += [met] if met else []
        by_chance |= met is not None and tone == "bad"
        for row, axis in enumerate((*pair, met)):
            box = Box(60 + 108 * column, 86 + 32 * row, 100, 26)
            if axis:
                text, colour = "=".join(filter(None, map(str, axis))), tone_of(axis[0])
            else:
                text, colour = (
                    (_("no size fits"), "bad") if row == 2 else (_("missing: 1"), "muted")
                )
            picture.rect(box, colour, strength=0.1 if axis else 0, dashed=not axis)
            picture.text(box.centre_x, box.y + 18, text, colour, anchor="middle")
        picture.text(box.centre_x, box.bottom + 18, remark, tone, size=12, anchor="middle")
    return result, by_chance


def _draw_verdict(picture: Picture, headline: str, tone: str, detail: str) -> None:
    picture.description += f" {headline} {detail}"
    picture.text(430, 104, headline, tone, bold=True)
    for row, line in enumerate(wrap(detail, 420)):
        picture.text(430, 126 + 19 * row, line)


def draw_broadcast(left: str, right: str, T: int) -> Picture:
    x = mornings()[:2, :T, :3]
    (a_code, make_a), (b_code, make_b) = LEFT[left], RIGHT[right]
    a, b = _operand("a", left, make_a(x)), _operand("b", right, make_b(x))
    picture = Picture(_("a is {a} and b is {b}.", a=tuple(a.values.shape), b=tuple(b.values.shape)))
    strip = picture.code(0, 0, f"a = {a_code}\nb = {b_code}\ny = a - b")
    picture.shape(strip.right + 20, 18, "x", list(zip("BTF", x.shape)))
    axes, by_chance = _draw_alignment(picture, a, b)
    try:
        y = a.values - b.values
    except RuntimeError as error:
        _draw_verdict(picture, _("It raises RuntimeError."), "bad", str(error))
        axes = []
    for column, side in enumerate((a, b)):
        picture.shape(column * PITCH, BLOCKS_TOP - 56, side.name, side.axes)
        if axes and side.values.numel() < y.numel():
            remark = _("stretched: the outlined cells are repeated")
            picture.text(column * PITCH, BLOCKS_TOP - 38, remark, "muted", size=11)
        draw_block(picture, column * PITCH + 22, BLOCKS_TOP, axes or side.axes, side.cell, CELL)
    if not axes:
        return picture

    def cell(index: Index) -> Cell:
        value = number(y[index].item())
        links = [_key(side.name, at) for side in (a, b) for at in (index, side.home(index))]
        names = " - ".join(element(side.name, side.source(index)) for side in (a, b))
        note = f"{element('y', index)} = {names} = {a.text(index)} - {b.text(index)} = {value}"
        return Cell(value, "muted", 0.12, _key("y", index), links, note)

    picture.shape(2 * PITCH, BLOCKS_TOP - 56, "y", axes)
    draw_block(picture, 2 * PITCH + 22, BLOCKS_TOP, axes, cell, CELL)
    if by_chance:
        detail = _("Two axes with different meanings were paired, because their sizes are equal.")
        _draw_verdict(picture, _("It runs, and pairs the wrong axes."), "bad", detail)
    elif y.numel() > max(a.values.numel(), b.values.numel()):
        detail = _("Both tensors stretch, so the result is larger than either. Did you want that?")
        _draw_verdict(picture, _("It runs, and makes a table of pairs."), "bad", detail)
    else:
        detail = _("In every column the sizes are equal, or one of them is 1 or missing.")
        _draw_verdict(picture, _("It runs."), "good", detail)
    return picture


def _shapes(pieces: Pieces) -> list[tuple[str, str]]:
    return [(as_tuple(axes.split()), axes) for axes in pieces]


def broadcast_explorer() -> Explorer:
    """Subtract one piece of the bike tensor from another, and see what stretches."""
    return Explorer(
        draw_broadcast,
        left=menu(_("shape of a"), _shapes(LEFT)),
        right=menu(_("shape of b"), _shapes(RIGHT)),
        T=slider(_("hours T"), 2, 4, 4),
    )
