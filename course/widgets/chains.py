"""Chapters 04 to 06: still diagrams of a loop over time, with one box for each step."""

from collections.abc import Sequence
from itertools import pairwise

from course.display.drawing import Box, Cell, Picture
from course.language import _


def _row(
    picture: Picture, x: float, y: float, texts: Sequence[str], tone: str, width: float = 56
) -> list[Box]:
    boxes = [Box(x + 92 * k, y, width, 26) for k in range(len(texts))]
    return [picture.cell(box, Cell(text, tone, 0.18)) for box, text in zip(boxes, texts)]


def _across(picture: Picture, boxes: Sequence[Box], tone: str = "time") -> None:
    """An arrow from each box to the next, whether that is on its right or on its left."""
    for a, b in pairwise(boxes):
        start, end = (a.right, b.x - 2) if a.x < b.x else (a.x, b.right + 2)
        picture.line([(start, a.centre_y), (end, a.centre_y)], tone, arrow=True)


def _up(picture: Picture, *rows: Sequence[Box]) -> None:
    """An arrow from each box to the box above it, placed by the narrower of the two."""
    for below, above in pairwise(rows):
        for a, b in zip(below, above):
            x = min(a, b, key=lambda box: box.width).centre_x
            picture.line([(x, a.y), (x, b.bottom + 2)], arrow=True)


def _titled(title: str) -> Picture:
    picture = Picture(title)
    picture.text(0, 10, title, bold=True)
    return picture


def loop_diagram(backward: bool = False) -> Picture:
    """Five steps of a cell that end in a loss, and if asked the gradient's way back."""
    picture = _titled(
        _("The loop runs from left to right. The gradient goes back from right to left.")
        if backward
        else _("The same cell runs at every step, and passes its state to the next step.")
    )
    chain = _row(picture, 0, 62, [_("zeros")], "muted")
    chain += _row(picture, 92, 62, [_("cell")] * 5, "hidden")
    chain += _row(picture, 552, 62, ["head", _("loss")] if backward else ["h"], "muted")
    _across(picture, chain)
    steps = [_("step {t}", t=t) for t in range(5)]
    _up(picture, _row(picture, 92, 120, steps, "feature"), chain[1:])
    if not backward:
        for box in chain[1:6]:
            picture.text(box.right + 17, 66, "h", "time", anchor="middle", mono=True)
        return picture
    for k, (a, b) in enumerate(pairwise(chain[1:])):
        path = [(b.x + 16, b.y), (b.x + 16, 42), (a.right - 16, 42), (a.right - 16, a.y - 2)]
        picture.line(path, "bad", width=min(0.6 * 1.5**k, 3), arrow=True)
    picture.text(0, 46, _("gradient"), "bad")
    return picture


def decoding_diagram() -> Picture:
    """Teacher forcing beside generation, on the word "rose"."""
    picture = _titled(_("In training the input is the true text. In generation it is the output."))
    for left, title, inputs, outputs in [
        (90, _("Training: teacher forcing"), "ros", "ese"),
        (460, _("Generation"), "red", "ed,"),
    ]:
        picture.text(left, 40, title)
        tops = _row(picture, left, 86, outputs, "vocabulary")
        cells = _row(picture, left, 136, ["step"] * 3, "hidden")
        bottoms = _row(picture, left, 186, inputs, "feature")
        _across(picture, cells)
        _up(picture, bottoms, cells, tops)
    for a, b in zip(tops, bottoms[1:]):
        corners = [(a.right, 99), (a.right + 12, 99), (a.right + 12, 199), (b.x - 2, 199)]
        picture.line(corners, "vocabulary", width=2.5, arrow=True)
    _row(picture, 90, 52, "ose", "good")
    for y, name in [(69, _("label")), (103, _("output")), (203, _("input"))]:
        picture.text(80, y, name, "muted", anchor="end")
    return picture


def _layer_frame(picture: Picture, rows: int) -> tuple[list[Box], list[Box]]:
    """The boxes of `x` and `output` for seven steps, with room for `rows` of cells between."""
    steps = range(7)
    return (
        _row(picture, 110, 80 + 46 * rows, [f"x[:, {t}]" for t in steps], "feature", 78),
        _row(picture, 110, 34, [f"output[:, {t}]" for t in steps], "hidden", 78),
    )


def layers_diagram(layers: int) -> Picture:
    """Where `output` and `h_n` come from, in a stack with one direction."""
    picture = _titled(_("output comes from the top row of cells, and h_n from the last column."))
    inputs, outputs = _layer_frame(picture, layers)
    rows = [_row(picture, 121, 34 + 46 * (layers - k), [""] * 7, "layer") for k in range(layers)]
    for k, row in enumerate(rows):
        picture.text(100, row[0].centre_y + 4, _("layer {k}", k=k), "layer", anchor="end")
        _across(picture, row + _row(picture, 780, row[0].y, [f"h_n[{k}]"], "hidden"))
    _up(picture, inputs, *rows, outputs)
    return picture


def directions_diagram() -> Picture:
    """Where `output` and `h_n` come from, in one layer with two directions."""
    picture = _titled(_("Two cells read the same steps, in opposite directions."))
    inputs, outputs = _layer_frame(picture, 2)
    forward = _row(picture, 114, 126, ["→"] * 7, "layer", 30)
    backward = _row(picture, 154, 80, ["←"] * 7, "direction", 30)
    _across(picture, forward + _row(picture, 780, 126, ["h_n[0]"], "hidden"), "layer")
    _across(picture, backward[::-1] + _row(picture, 30, 80, ["h_n[1]"], "hidden"), "direction")
    picture.text(100, 143, _("forward"), "layer", anchor="end")
    picture.text(760, 97, _("backward"), "direction")
    for cells in (forward, backward):
        _up(picture, inputs, cells, outputs)
    return picture


def encoder_diagram() -> Picture:
    """The two ways in which an encoder's result can enter a cell."""
    picture = _titled(_("The encoder's result can be the cell's input, or its starting state."))
    for left, y, title, rule in [
        (0, 106, _("As the input"), "input_size == 2 * H"),
        (380, 56, _("As the state"), "hidden_size == 2 * H"),
    ]:
        picture.text(left, 42, title)
        picture.text(left, 156, rule, mono=True)
        (encoder,) = _row(picture, left, y, [_("encoder")], "layer", 78)
        (cell,) = _row(picture, left + 170, 56, [_("cell")], "hidden")
        (below,) = _row(picture, left + 170, 106, ["x_t" if left else "h"], "feature")
        _across(picture, [encoder, cell if left else below])
        _up(picture, [below], [cell])
        picture.text(left + 124, y + 6, "(h, c)" if left else "(B, 2H)", anchor="middle", mono=True)
    return picture
