"""Chapter 10: one tensor as two frameworks lay it out, and the code that leads between them."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from course.display.drawing import Box, Cell, Picture
from course.display.palette import tone_of
from course.language import _, later
from course.widgets.explorer import Explorer, buttons
from course.widgets.framework_layouts import (
    FRAMEWORKS,
    KERAS,
    ONNX,
    ORDERS,
    TORCH,
    B,
    D,
    F,
    H,
    Part,
    conversion,
    layout,
)

_LABELS = {
    "w_ih": later("input weights"),
    "w_hh": later("recurrent weights"),
    "bias": later("bias"),
    "input": later("input"),
    "output": later("output"),
}
_GATES = {
    "i": later("It belongs to unit {unit} of the input gate."),
    "f": later("It belongs to unit {unit} of the forget gate."),
    "o": later("It belongs to unit {unit} of the output gate."),
    "r": later("It belongs to unit {unit} of the reset gate."),
    "z": later("It belongs to unit {unit} of the update gate."),
    **dict.fromkeys("gn", later("It belongs to unit {unit} of the candidate.")),
}
_LESSONS = {
    "w_ih": later("Keras stores (in, out). PyTorch and ONNX store (out, in). ONNX adds an axis D."),
    "w_hh": later(
        "The blocks move as in the input weights. The axis that meets h keeps its order."
    ),
    "input": later("Keras is batch-first. ONNX Runtime is time-first, like PyTorch by default."),
    "output": later(
        "ONNX gives the two directions an axis. The others join them on the last axis."
    ),
    "LSTM": later("An LSTM uses only the sum of its two biases, so Keras keeps just one."),
    "GRU": later("A GRU's reset gate multiplies part of the second bias, so both biases are kept."),
}


@dataclass(frozen=True)
class _Block:
    """One gate's share of an array, as drawn."""

    box: Box
    ids: frozenset[int]


class _Drawing:
    """Draws the two layouts. The source counts from 1, and each number keeps its key."""

    def __init__(self, picture: Picture, source: str, target: str, cell: str, tensor: str) -> None:
        self.picture, self.cell, self.tensor = picture, cell, tensor
        self.frameworks = source, target
        self.parts = [layout(framework, cell, tensor) for framework in self.frameworks]
        ids = [int(id) for part in self.parts[0] for id in part.ids.flat]
        self.values = {id: place + 1 for place, id in enumerate(ids)}
        self.summed = tensor == "bias" and cell == "LSTM" and KERAS in self.frameworks
        self.meanings = cache(self.meaning)  # each element is drawn on both sides

    def terms(self, side: int, id: int) -> list[int]:
        """The source's elements that make up this one: two of them in Keras's summed bias."""
        both = self.summed and self.frameworks[side] == KERAS
        return [k for k in ([id, id + 4 * H] if both else [id]) if k in self.values]

    def meaning(self, id: int) -> tuple[str, str, float]:
        """What an element is, in words, and its tone and strength."""
        if self.tensor in ("input", "output"):
            place, last = divmod(id, F if self.tensor == "input" else D * H)
            step, sample = divmod(place, B)
            words = _("It belongs to step {step} of sample {sample}.", step=step, sample=sample)
            tone = "direction" if last >= H else "batch"
            if self.tensor == "output":
                way = (
                    _("Its direction is backward.") if last >= H else _("Its direction is forward.")
                )
                words += f" {way}"
            return words, tone, 0.06 + 0.17 * sample
        width = {"w_ih": F, "w_hh": H, "bias": 1}[self.tensor]
        gates = ORDERS[self.cell][TORCH]
        block, unit = divmod(id // width % (len(gates) * H), H)
        words = _(_GATES[gates[block]], unit=unit)
        if self.tensor != "bias":
            name = "x" if self.tensor == "w_ih" else "h"
            words += " " + _("It multiplies {name}[{index}].", name=name, index=id % width)
        return words, "hidden", 0.04 + 0.14 * block

    def grid(
        self, side: int, part: Part, x: float, y: float, size: tuple[int, int], *lead: int
    ) -> Box:
        """The last two axes of a part, at the indices `lead` of any others."""
        ids = np.atleast_2d(part.ids[lead])

        def cell(row: int, column: int) -> Cell:
            id = int(ids[row, column])
            terms = [self.values[k] for k in self.terms(side, id)]
            words, tone, strength = self.meanings(id)
            place = ", ".join(map(str, (*lead, row, column)[-part.ids.ndim :]))
            working = " + ".join(map(str, terms)) or "0"
            note = f"{self.frameworks[side]}: {part.name}[{place}] = {working}. {words}"
            key = f"e{id % (4 * H) if self.summed else id}"
            return Cell(str(sum(terms)), tone, strength, key, note=note)

        return self.picture.grid(x, y, ids.shape, cell, size=size, limit=(40, 40))

    def heading(self, side: int, part: Part, x: float, y: float) -> None:
        letters = ["" if axis.isdigit() else axis for axis in part.axes.split()]
        title = f"{self.frameworks[side]} {part.name}"
        self.picture.shape(x, y, title, list(zip(letters, part.ids.shape)))

    def blocks(self, side: int, part: Part, box: Box, label_at: str) -> list[_Block]:
        """Outline each gate's block, with its letter on the side away from the arrows."""
        down = label_at in ("left", "right")
        count = part.ids.shape[-2 if down else -1] // H
        gates, blocks = 2 * ORDERS[self.cell][self.frameworks[side]], []
        for k, ids in enumerate(np.split(part.ids, count, axis=-2 if down else -1)):
            if down:
                spot = Box(box.x, box.y + k * box.height / count, box.width, box.height / count)
            else:
                spot = Box(box.x + k * box.width / count, box.y, box.width / count, box.height)
            x, y = {
                "left": (spot.x - 12, spot.centre_y + 4),
                "right": (spot.right + 12, spot.centre_y + 4),
                "above": (spot.centre_x, spot.y - 7),
                "below": (spot.centre_x, spot.bottom + 16),
            }[label_at]
            self.picture.rect(spot, "ink")
            self.picture.text(x, y, gates[k], "hidden", anchor="middle", bold=True, size=14)
            made_of = frozenset(term for id in ids.flat for term in self.terms(side, int(id)))
            blocks.append(_Block(spot, made_of))
        return blocks

    def linked(self, sides: list[list[_Block]]) -> list[tuple[Box, Box]]:
        return [(a.box, b.box) for a, b in product(*sides) if a.ids & b.ids]

    def one_above_the_other(self, top: float) -> None:
        """For layouts whose gates both run across."""
        sides: list[list[_Block]] = [[], []]
        y = top + 36
        for side, parts in enumerate(self.parts):
            x = 0.0
            for part in parts:
                box = self.grid(side, part, x, y, (21 if self.tensor == "bias" else 25, 22))
                self.heading(side, part, x, box.bottom + 38 if side else top + 8)
                sides[side] += self.blocks(side, part, box, "below" if side else "above")
                x = box.right + 24
            y = box.bottom + 110
        for a, b in self.linked(sides):
            self.picture.line([(a.centre_x, a.bottom + 4), (b.centre_x, b.y - 5)], arrow=True)

    def side_by_side(self, top: float) -> None:
        """For weights, of which at least one has its gates running down."""
        across = [framework == KERAS for framework in self.frameworks]
        sides = []
        for side, (part,) in enumerate(self.parts):
            x = (24, 600 if across[0] else 310 if across[1] else 420)[side]
            # A tall matrix starts below a wide one's middle, so that the arrows clear it.
            y = top + (36 if across[side] else 84 if any(across) else 22)
            box = self.grid(side, part, x, y, (25, 16), *[0] * (part.ids.ndim - 2))
            self.heading(side, part, x - 24 * (not side), y - (28 if across[side] else 12))
            at = "above" if across[side] else ("left", "right")[side]
            sides.append(self.blocks(side, part, box, at))
        for a, b in self.linked(sides):
            start = (a.centre_x, a.bottom + 2) if across[0] else (a.right + 4, a.centre_y + 12)
            end = (b.centre_x, b.bottom + 3) if across[1] else (b.x - 5, b.centre_y + 12)
            corner = (start[0], end[1]) if across[0] else (end[0], start[1])
            self.picture.line([start, corner, end] if any(across) else [start, end], arrow=True)

    def sequences(self, top: float) -> None:
        """A grid for each index of the leading axes: time or batch down, and directions across."""
        for side, (part,) in enumerate(self.parts):
            letters, left = part.axes.split(), 440 * side
            self.heading(side, part, left, top + 8)
            rows, columns = part.ids.shape[-2:]
            for lead in np.ndindex(part.ids.shape[:-2]):
                x = left + 70 + (columns * 28 + 30) * sum(lead[1:])
                y = top + 46 + lead[0] * (rows * 20 + 14)
                box = self.grid(side, part, x, y, (28, 20), *lead)
                self.picture.axis_down(x - 4, y, box.bottom, letters[-2])
                if lead[0] == 0:
                    name = f"d={lead[1]}" if lead[1:] else ""
                    self.picture.axis_across(x, box.right, y - 4, letters[-1])
                    self.picture.text(x, y - 10, name, "direction", size=12, mono=True)
                if not sum(lead[1:]):
                    label, tone = f"{letters[0].lower()}={lead[0]}", tone_of(letters[0])
                    self.picture.text(left, box.centre_y + 4, label, tone, size=12, mono=True)


def draw_conventions(source: str, target: str, cell: str, tensor: str) -> Picture:
    code = conversion(source, target, cell, tensor)
    lesson = _(_LESSONS[cell if tensor == "bias" else tensor])
    spoken = "; ".join(code.splitlines())
    picture = Picture(f"{cell}, {source} → {target}: {spoken}. {lesson}")
    strip = picture.code(0, 0, code)
    picture.text(0, strip.bottom + 20, lesson)
    drawing, top = _Drawing(picture, source, target, cell, tensor), strip.bottom + 42
    if tensor in ("input", "output"):
        drawing.sequences(top)
    elif tensor == "bias" or source == target == KERAS:
        drawing.one_above_the_other(top)
    else:
        drawing.side_by_side(top)
    return picture


def framework_explorer() -> Explorer:
    """Pick two frameworks and a tensor, and see both layouts and the conversion."""
    return Explorer(
        draw_conventions,
        source=buttons(_("from"), FRAMEWORKS),
        target=buttons(_("to"), FRAMEWORKS, ONNX),
        cell=buttons(_("cell"), list(ORDERS)),
        tensor=buttons(_("tensor"), [(_(label), key) for key, label in _LABELS.items()]),
    )
