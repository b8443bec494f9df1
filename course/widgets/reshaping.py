"""Chapter 02: reshape and permute reach one shape, and read the same memory differently."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
from torch import Tensor

from course.display.drawing import Box, Cell, Picture, number
from course.widgets.bike_block import Index, draw_block, element, meaning, mornings
from course.widgets.explorer import Explorer, buttons, menu, slider

SHAPE = (2, 4, 3)
LETTERS = "BTF"
AXES = ("batch", "time", "feature")
CELL = (31, 20)
SLOT = 36
MEMORY_TOP = 408


def _position(index: Sequence[int], tensor: Tensor) -> int:
    return sum(i * stride for i, stride in zip(index, tensor.stride()))


def _address(name: str, index: Sequence[int], tensor: Tensor) -> str:
    terms = " + ".join(f"{i}×{stride}" for i, stride in zip(index, tensor.stride()))
    return f"{element(name, index)} is at {terms} = {_position(index, tensor)}"


def _draw_view(
    picture: Picture,
    left: float,
    name: str,
    view: Tensor,
    letters: Sequence[str],
    cell: Callable[[int], Cell],
    follow: int,
) -> None:
    """One way of reading the memory, with an arrow from the followed element down to its slot."""
    heading = picture.shape(left, 204, name, list(zip(letters, view.shape)))
    picture.text(heading.right + 12, 204, f"strides {view.stride()}", mono=True)
    places = draw_block(
        picture,
        left + 22,
        276,
        list(zip(letters, view.shape)),
        lambda index: cell(_position(index, view)),
        CELL,
    )
    index = next(index for index in places if _position(index, view) == follow)
    picture.text(left, 223, _address(name, index, view), mono=True)
    order = "Contiguous." if view.is_contiguous() else "Not contiguous."
    names = (
        "Each axis keeps its meaning." if all(letters) else "The axes with no letter mean nothing."
    )
    picture.text(left, 242, f"{order} {names}", "muted", size=12)
    spot, floor = places[index], max(box.bottom for box in places.values()) + 8
    picture.rect(spot, "ink", outline=2.5)
    # Down the cell's edge first, so that the line crosses no number.
    slot = (follow + (0.7 if left else 0.3)) * SLOT
    path = [(spot.right, spot.bottom), (spot.right, floor), (slot, MEMORY_TOP - 16)]
    picture.line([*path, (slot, MEMORY_TOP - 3)], "ink", arrow=True)


def draw_reshape(order: Index, follow: int, shade: str) -> Picture:
    x = mornings()[: SHAPE[0], : SHAPE[1], : SHAPE[2]].contiguous()
    permuted = x.permute(order)
    reshaped = x.reshape(permuted.shape)
    memory, sources = x.flatten().tolist(), list(np.ndindex(SHAPE))
    in_r, in_p = (
        {_position(index, view): index for index in np.ndindex(*view.shape)}
        for view in (reshaped, permuted)
    )
    shaded = AXES.index(shade)

    def cell(position: int) -> Cell:
        index, value = sources[position], number(memory[position])
        names = map(element, "xrp", (index, in_r[position], in_p[position]))
        note = f"Position {position}: {' = '.join(names)} = {value}, {meaning(index)}"
        strength = 0.5 - 0.48 * index[shaded] / (SHAPE[shaded] - 1)
        return Cell(value, shade, strength, str(position), note=note, marked=position == follow)

    reshape_code, permute_code = f"r = x.reshape{tuple(permuted.shape)}", f"p = x.permute{order}"
    picture = Picture(
        f"x is {SHAPE}. {reshape_code} and {permute_code} have one shape. {cell(follow).note}."
    )
    axes = list(zip(LETTERS, SHAPE))
    heading = picture.shape(0, 12, "x", axes)
    picture.text(heading.right + 12, 12, f"strides {x.stride()}", mono=True)
    places = draw_block(picture, 22, 48, axes, lambda index: cell(_position(index, x)), CELL)
    picture.rect(places[sources[follow]], "ink", outline=2.5)
    followed = f"Following {number(memory[follow])}: {meaning(sources[follow])}"
    picture.text(270, 66, followed, bold=True)
    picture.text(270, 88, _address("x", sources[follow], x), mono=True)
    picture.text(270, 110, f"Cells of one shade have the same {shade} index in x.", "muted")

    # An axis survives a reshape only if it keeps both its size and its stride.
    survivors = [
        letter if (reshaped.size(k), reshaped.stride(k)) == (x.size(k), x.stride(k)) else ""
        for k, letter in enumerate(LETTERS)
    ]
    picture.code(0, 154, reshape_code)
    _draw_view(picture, 0, "r", reshaped, survivors, cell, follow)
    picture.code(450, 154, permute_code)
    _draw_view(picture, 450, "p", permuted, [LETTERS[axis] for axis in order], cell, follow)

    for position in range(len(memory)):
        slot = picture.cell(Box(position * SLOT, MEMORY_TOP, SLOT, 22), cell(position))
        picture.text(
            slot.centre_x, slot.bottom + 14, str(position), "muted", size=11, anchor="middle"
        )
    picture.rect(Box(follow * SLOT, MEMORY_TOP, SLOT, 22), "ink", outline=2.5)
    picture.text(0, MEMORY_TOP + 58, "Memory: x, r and p all read this one row. No number moves.")
    return picture


def reshape_explorer() -> Explorer:
    """Follow one element through reshape and permute, down to flat memory."""
    orders = [
        (f"({', '.join(LETTERS[axis] for axis in order)})", order)
        for order in permutations(range(3))
    ]
    return Explorer(
        draw_reshape,
        order=menu("wanted order", orders, (0, 2, 1)),
        follow=slider("follow position", 0, 23, 6),
        shade=buttons("shade by", AXES, "feature"),
    )
