"""Chapter 02: reshape and permute reach one shape, and read the same memory differently."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
from torch import Tensor

from course.display.drawing import Box, Cell, Picture, number
from course.language import _, later
from course.widgets.bike_block import Index, draw_block, element, meaning, mornings
from course.widgets.explorer import Explorer, buttons, menu, slider, switch

SHAPE = (2, 4, 3)
LETTERS = "BTF"
AXES = {"batch": later("batch"), "time": later("time"), "feature": later("feature")}
CELL = (31, 20)
SLOT = 36
MEMORY_TOP = 408


def _position(index: Sequence[int], tensor: Tensor) -> int:
    return sum(i * stride for i, stride in zip(index, tensor.stride()))


def _address(name: str, index: Sequence[int], tensor: Tensor, strides: bool) -> str:
    terms = " + ".join(f"{i}×{stride}" for i, stride in zip(index, tensor.stride()))
    position = f"{terms} = {_position(index, tensor)}" if strides else _position(index, tensor)
    return _("{element} is at position {position}", element=element(name, index), position=position)


def _draw_heading(
    picture: Picture,
    x: float,
    y: float,
    name: str,
    view: Tensor,
    letters: Sequence[str],
    strides: bool,
) -> None:
    heading = picture.shape(x, y, name, list(zip(letters, view.shape)))
    if strides:
        picture.text(
            heading.right + 12, y, _("strides {strides}", strides=view.stride()), mono=True
        )


def _draw_view(
    picture: Picture,
    left: float,
    name: str,
    view: Tensor,
    letters: Sequence[str],
    cell: Callable[[int], Cell],
    follow: int,
    strides: bool,
) -> None:
    """One way of reading the memory, with an arrow from the followed element down to its slot."""
    _draw_heading(picture, left, 204, name, view, letters, strides)
    places = draw_block(
        picture,
        left + 22,
        276,
        list(zip(letters, view.shape)),
        lambda index: cell(_position(index, view)),
        CELL,
    )
    index = next(index for index in places if _position(index, view) == follow)
    picture.text(left, 223, _address(name, index, view, strides), mono=True)
    remark = (
        _("Each axis keeps its meaning.")
        if all(letters)
        else _("An axis with no letter has no meaning.")
    )
    if strides:
        remark += " " + (_("Contiguous.") if view.is_contiguous() else _("Not contiguous."))
    picture.text(left, 242, remark, "muted", size=12)
    spot, floor = places[index], max(box.bottom for box in places.values()) + 8
    picture.rect(spot, "ink", outline=2.5)
    # Down the cell's edge first, so that the line crosses no number.
    slot = (follow + (0.7 if left else 0.3)) * SLOT
    path = [(spot.right, spot.bottom), (spot.right, floor), (slot, MEMORY_TOP - 16)]
    picture.line([*path, (slot, MEMORY_TOP - 3)], "ink", arrow=True)


def draw_reshape(order: Index, follow: int, shade: str, strides: bool = True) -> Picture:
    x = mornings()[: SHAPE[0], : SHAPE[1], : SHAPE[2]].contiguous()
    permuted = x.permute(order)
    reshaped = x.reshape(permuted.shape)
    memory, sources = x.flatten().tolist(), list(np.ndindex(SHAPE))
    in_r, in_p = (
        {_position(index, view): index for index in np.ndindex(*view.shape)}
        for view in (reshaped, permuted)
    )
    shaded = list(AXES).index(shade)

    def cell(position: int) -> Cell:
        index, value = sources[position], number(memory[position])
        names = map(element, "xrp", (index, in_r[position], in_p[position]))
        note = _(
            "Position {position}: {equation}, {meaning}",
            position=position,
            equation=" = ".join([*names, value]),
            meaning=meaning(index),
        )
        strength = 0.5 - 0.48 * index[shaded] / (SHAPE[shaded] - 1)
        return Cell(value, shade, strength, str(position), note=note, marked=position == follow)

    reshape_code, permute_code = f"r = x.reshape{tuple(permuted.shape)}", f"p = x.permute{order}"
    picture = Picture(
        _(
            "x is {shape}. {reshape} and {permute} have the same shape. {followed}.",
            shape=SHAPE,
            reshape=reshape_code,
            permute=permute_code,
            followed=cell(follow).note,
        )
    )
    axes = list(zip(LETTERS, SHAPE))
    _draw_heading(picture, 0, 12, "x", x, LETTERS, strides)
    places = draw_block(picture, 22, 48, axes, lambda index: cell(_position(index, x)), CELL)
    picture.rect(places[sources[follow]], "ink", outline=2.5)
    followed = _(
        "Following {value}: {meaning}",
        value=number(memory[follow]),
        meaning=meaning(sources[follow]),
    )
    picture.text(270, 66, followed, bold=True)
    picture.text(270, 88, _address("x", sources[follow], x, strides), mono=True)
    legend = _("Cells of one shade have the same {axis} index in x.", axis=_(AXES[shade]))
    picture.text(270, 110, legend, "muted")

    # An axis survives a reshape only if it keeps both its size and its stride.
    survivors = [
        letter if (reshaped.size(k), reshaped.stride(k)) == (x.size(k), x.stride(k)) else ""
        for k, letter in enumerate(LETTERS)
    ]
    picture.code(0, 154, reshape_code)
    _draw_view(picture, 0, "r", reshaped, survivors, cell, follow, strides)
    picture.code(450, 154, permute_code)
    _draw_view(
        picture, 450, "p", permuted, [LETTERS[axis] for axis in order], cell, follow, strides
    )

    for position in range(len(memory)):
        slot = picture.cell(Box(position * SLOT, MEMORY_TOP, SLOT, 22), cell(position))
        picture.text(
            slot.centre_x, slot.bottom + 14, str(position), "muted", size=11, anchor="middle"
        )
    picture.rect(Box(follow * SLOT, MEMORY_TOP, SLOT, 22), "ink", outline=2.5)
    picture.text(0, MEMORY_TOP + 58, _("Memory: x, r and p all read this one row."))
    return picture


def reshape_explorer() -> Explorer:
    """Follow one element through reshape and permute, down to flat memory."""
    orders = [
        (f"({', '.join(LETTERS[axis] for axis in order)})", order)
        for order in permutations(range(3))
    ]
    return Explorer(
        draw_reshape,
        order=menu(_("order of the axes"), orders, (0, 2, 1)),
        follow=slider(_("follow position"), 0, 23, 6),
        shade=buttons(_("shade by"), [(_(word), axis) for axis, word in AXES.items()], "feature"),
        strides=switch(_("show strides")),
    )
