"""Chapter 09: one batch padded, masked and packed, and what an LSTM makes of each form."""

from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from course.display.drawing import Box, Cell, Picture
from course.language import _
from course.widgets.explorer import Explorer, buttons, slider

LONGEST = 7
CELL = (40, 22)
LEFT, RIGHT = 24, 460
SEQUENCE_TONES = ("feature", "vocabulary", "layer")
CODE = (
    "mask = torch.arange(T) < lengths[:, None]\n"
    "packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)"
)


@cache
def small_lstm() -> nn.LSTM:
    """One feature and one unit, with the same weights both ways and a memory that drifts."""
    with torch.random.fork_rng(devices=[]):
        lstm = nn.LSTM(1, 1, batch_first=True, bidirectional=True).requires_grad_(False)
    gates = {"weight_ih": [0.2, 0.1, 0.6, 0.2], "weight_hh": [0.1] * 4, "bias_ih": [0, 1, -0.7, 1]}
    for name, parameter in lstm.named_parameters():
        values = gates.get(name.split("_l0")[0], [0] * 4)
        parameter.copy_(torch.tensor(values).view_as(parameter))
    return lstm


@dataclass
class _Batch:
    """Draws the forms of one batch. Every cell about sequence b at step t has the key `b:t`."""

    picture: Picture
    lengths: list[int]
    steps: int
    backward: bool

    def __post_init__(self) -> None:
        lengths, steps = torch.tensor(self.lengths), torch.arange(self.steps)
        self.mask = steps < lengths[:, None]
        # Sequence b at step t holds the number (b + 1).t, so that a frame says where it is from.
        self.x = ((torch.arange(1, 4)[:, None] + steps / 10) * self.mask)[:, :, None]
        self.packed = pack_padded_sequence(self.x, lengths, batch_first=True, enforce_sorted=False)
        unpacked = pad_packed_sequence(small_lstm()(self.packed)[0], True, 0, self.steps)[0]
        self.from_packed = unpacked[:, :, int(self.backward)]
        self.from_padded = small_lstm()(self.x)[0][:, :, int(self.backward)]

    def frame(self, b: int, t: int, text: str, note: str) -> Cell:
        tone, strength = (SEQUENCE_TONES[b], 0.3) if t < self.lengths[b] else ("muted", 0.03)
        return Cell(text, tone, strength, f"{b}:{t}", note=note)

    def padded_cell(self, b: int, t: int) -> Cell:
        if t < self.lengths[b]:
            note = _("x[{b}, {t}] is frame {t} of sequence {b}.", b=b, t=t)
        else:
            note = _("x[{b}, {t}] is padding, so it is not in the packed batch.", b=b, t=t)
        return self.frame(b, t, f"{self.x[b, t, 0]:.1f}", note)

    def mask_cell(self, b: int, t: int) -> Cell:
        real = str(bool(self.mask[b, t]))
        return self.frame(b, t, real, f"mask[{b}, {t}] = {t} < {self.lengths[b]} = {real}")

    def output_cell(self, packed: bool, b: int, t: int) -> Cell:
        length, out = self.lengths[b], self.from_packed if packed else self.from_padded
        end = length if packed else self.steps
        read = range(t, end) if self.backward else range(t + 1 if t < end else 0)
        zeros = sum(step >= length for step in read)
        final = t == (0 if self.backward else end - 1)
        if read:
            note = _(
                "out[{b}, {t}] has read real frames: {real}, and frames of padding: {zeros}.",
                b=b,
                t=t,
                real=len(read) - zeros,
                zeros=zeros,
            )
        else:
            note = _("out[{b}, {t}] was never computed. Unpacking put a zero here.", b=b, t=t)
        if final:
            note += " " + _("This is the sequence's h_n.")
        tone = "bad" if zeros else "hidden" if read else "muted"
        return Cell(
            f"{out[b, t]:z.2f}{'*' if zeros else ''}",
            tone,
            0.2 if read else 0.03,
            f"out:{b}:{t}",
            [f"{b}:{step}" for step in read],
            note,
            marked=final,
        )

    def draw_padded(self, top: float) -> Box:
        shape, axes = (3, self.steps), [("B", 3), ("T", self.steps)]
        self.picture.shape(LEFT, top, "x", [*axes, ("F", 1)])
        self.picture.grid(LEFT, top + 28, shape, self.padded_cell, size=CELL, rows="B", columns="T")
        self.picture.shape(RIGHT, top, "mask", axes)
        return self.picture.grid(
            RIGHT, top + 28, shape, self.mask_cell, size=CELL, rows="B", columns="T"
        )

    def draw_packed(self, top: float) -> float:
        picture, data, order = self.picture, self.packed.data, self.packed.sorted_indices
        assert isinstance(order, Tensor)
        sizes = self.packed.batch_sizes.tolist()
        heading = picture.shape(LEFT, top, "packed.data", [("", len(data)), ("F", 1)])
        facts = f"batch_sizes {sizes}   sorted_indices {order.tolist()}"
        picture.text(heading.right + 24, top, facts, "muted", mono=True)
        left, row = float(LEFT), 0
        for t, size in enumerate(sizes):
            picture.axis_across(left, left + 36 * size, top + 28, f"t={t}")
            for b in order[:size].tolist():
                note = f"packed.data[{row}] = x[{b}, {t}]"
                cell = self.frame(b, t, f"{data[row, 0]:.1f}", note)
                picture.cell(Box(left, top + 32, 36, CELL[1]), cell)
                left, row = left + 36, row + 1
            left += 10
        return top + 32 + CELL[1]

    def draw_outputs(self, top: float) -> None:
        for left, name in ((LEFT, "x"), (RIGHT, "packed")):
            self.picture.text(left, top, f"lstm({name})", mono=True, bold=True)
            cell = partial(self.output_cell, name == "packed")
            box = self.picture.grid(
                left, top + 28, (3, self.steps), cell, size=CELL, rows="B", columns="T"
            )
        legend = _("A thick outline marks each h_n. A star marks an output that has read padding.")
        self.picture.text(LEFT, box.bottom + 24, legend, "muted")


def draw_padding(first: int, second: int, third: int, extra: int, direction: str) -> Picture:
    lengths = [first, second, third]
    steps = max(lengths) + extra
    description = _(
        "Three sequences of lengths {lengths}, padded to T={steps}, as a mask, and packed. "
        "Below them is an LSTM's output for the padded batch and for the packed batch.",
        lengths=lengths,
        steps=steps,
    )
    picture = Picture(description)
    batch = _Batch(picture, lengths, steps, direction == "backward")
    padded = batch.draw_padded(picture.code(0, 0, CODE).bottom + 28)
    batch.draw_outputs(batch.draw_packed(padded.bottom + 36) + 36)
    return picture


def padding_explorer() -> Explorer:
    """Follow each frame through the padded, masked and packed forms of one batch."""
    return Explorer(
        draw_padding,
        first=slider(_("length of sequence {b}", b=0), 1, LONGEST, 4),
        second=slider(_("length of sequence {b}", b=1), 1, LONGEST, 7),
        third=slider(_("length of sequence {b}", b=2), 1, LONGEST, 2),
        extra=slider(_("extra padding"), 0, 2, 0),
        direction=buttons(_("direction"), [(_("forward"), "forward"), (_("backward"), "backward")]),
    )
