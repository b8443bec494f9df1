"""Chapter 03: any model's shapes, layer by layer, with the batch size free."""

import math
from textwrap import wrap
from typing import Any

import torch
from torch import nn

from course.display.drawing import MAX_WIDTH, Box, Cell, Picture, text_width, visible
from course.display.palette import tone_of
from course.errors import CourseError
from course.language import _, later
from course.shape_doctor.layer_inputs import Names
from course.shape_doctor.layer_table import LayerCall, LayerTable, SeenTensor
from course.shape_doctor.layer_trace import LayerTracer
from course.widgets.explorer import Explorer, slider

LINE = 25  # the height of one tensor
MOST_LINES = 15
MOST_TENSORS = 5  # on one side of one layer
TAKES, GIVES, COLUMN = 232, 524, 268
RIGHT = MAX_WIDTH - 14
_TAKES = later("{layer} takes {shape}. Number of values: {n:,}.")
_GIVES = later("{layer} gives {shape}. Number of values: {n:,}.")


def _cut(text: str, width: float, size: float = 13, mono: bool = False, bold: bool = False) -> str:
    """The text on one line, with its end left off if it would be wider than `width`."""
    text = " ".join(text.split())[:200]
    while len(text) > 1 and text_width(text, size, mono, bold) > width:
        text = text[:-2] + "…"
    return text


def _tone(name: str) -> str:
    return tone_of("channel" if name == "C" else name.removeprefix("D*"))


def _draw_shape(picture: Picture, left: float, y: float, shape: SeenTensor, whole: str) -> None:
    """A tensor as a row of cells, one for each axis. `whole` is a sentence about the tensor."""
    label, remark = _cut(shape.label, 76, 11, mono=True), _cut(shape.remark, 76, 11)
    x = picture.text(left, y + 15, label, "muted", size=11, mono=True).right + 4 if label else left
    room = left + COLUMN - x - (text_width(remark, 11) + 4 if remark else 0)
    for texts in (shape.axes, [str(size) for size in shape.sizes]):
        widths = [max(30, text_width(text, 11) + 14) for text in texts]
        if sum(widths) <= room:
            break
    squeeze = min(1, room / max(sum(widths), 1))
    for axis, (name, size) in enumerate(zip(shape.names, shape.sizes)):
        note = [whole, _("Axis {axis} is {size}.", axis=axis, size=shape.axes[axis])]
        if shape.packed and axis == 0:
            note.append(_("This axis counts the real steps of all the sequences."))
        key = name if name in ("B", "T") else f"{shape.serial}:{axis}"
        cell = Cell(
            texts[axis], _tone(name), 0.25 if name and size else 0.1, key, note=" ".join(note)
        )
        x = picture.cell(Box(x, y, widths[axis] * squeeze, LINE - 4), cell).right
    if not shape.sizes:
        cell = Cell("()", key=f"{shape.serial}", note=whole)
        x = picture.cell(Box(x, y, 30, LINE - 4), cell).right
    if remark:
        picture.text(x + 4, y + 15, remark, "muted", size=11)


def _lines(step: LayerCall) -> int:
    return max(min(max(len(step.takes), len(step.gives)), MOST_TENSORS), 2 if step.repeats else 1)


def _draw_step(picture: Picture, y: float, step: LayerCall, chosen: bool) -> None:
    band, tone = Box(0, y - 2, RIGHT + 4, _lines(step) * LINE), "bad" if step.failed else "ink"
    if chosen or step.failed:
        picture.rect(band, "bad" if step.failed else "muted", strength=0.08, outline=int(chosen))
    x: float = 6 + 12 * min(step.depth, 5)
    name = step.name if step.kind else step.title
    name = name if len(name) <= 16 else "…" + name[-15:]
    if name:
        x = picture.text(x, y + 15, name, tone, size=12, mono=True).right + 7
    if step.kind:
        kind = _cut(step.kind, TAKES - 18 - x, 12, bold=True)
        picture.text(x, y + 15, kind, tone, size=12, bold=True)
    if step.repeats:
        picture.text(6 + 12 * min(step.depth, 5), y + LINE + 9, step.repeats, "muted", size=11)
    for left, sentence, shapes in ((TAKES, _TAKES, step.takes), (GIVES, _GIVES, step.gives)):
        for line, index in enumerate(visible(len(shapes), MOST_TENSORS)):
            if index is None:
                more = _("⋮ {n} more", n=len(shapes) - MOST_TENSORS + 1)
                picture.text(left, y + line * LINE + 15, more, "muted", size=11)
            else:
                shape = shapes[index]
                whole = _(sentence, layer=step.title, shape=shape, n=math.prod(shape.sizes))
                _draw_shape(picture, left, y + line * LINE, shape, whole)
    picture.text(GIVES - 13, y + 15, "→", "muted", anchor="middle")
    if not step.gives:
        tone = "muted" if step.finished else "bad"
        picture.text(GIVES, y + 15, step.outcome, tone, size=12, bold=step.failed)
    if step.parameters:
        count = f"{step.parameters:,}" if step.parameters < 1e7 else f"{step.parameters / 1e6:.0f}M"
        picture.text(RIGHT, y + 15, count, "muted", size=12, anchor="end")


def _window(steps: list[LayerCall], chosen: int, most: int) -> range:
    """As many steps around the chosen one as fit in `most` lines."""
    low, high, used = chosen, chosen + 1, _lines(steps[chosen])
    for _turn in range(most):
        if low and used + _lines(steps[low - 1]) <= most:
            low, used = low - 1, used + _lines(steps[low - 1])
        if high < len(steps) and used + _lines(steps[high]) <= most:
            high, used = high + 1, used + _lines(steps[high])
    return range(low, high)


def _heading(picture: Picture, step: LayerCall) -> float:
    """The chosen layer as code, and the parameters that it holds."""
    layer = f"{step.kind}({step.settings})" if step.kind else ""
    source = f"{step.line}   # {layer}" if step.line and layer else step.line or layer or step.title
    strip = picture.code(0, 0, _cut(source, RIGHT - 20, mono=True))
    weights = ", ".join(f"{name} {shape}" for name, shape in step.weights.items())
    if weights:
        holds = _("It holds {weights}.", weights=weights)
    elif step.parameters:
        holds = _("Its layers hold {n:,} parameters, for any batch size.", n=step.parameters)
    else:
        holds = _("It has no parameters.") if step.kind else _("This line runs between the layers.")
    return picture.text(0, strip.bottom + 19, _cut(holds, RIGHT)).bottom


def draw_layers(trace: LayerTable, row: int) -> Picture:
    model = trace.steps[0]
    takes, gives = (", ".join(map(str, side)) for side in (model.takes, model.gives))
    result = trace.verdict or _("It gives {shapes}.", shapes=gives or model.outcome)
    subject = _("{model} on {shapes}, by layer.", model=model.kind, shapes=takes)
    picture = Picture(f"{subject} {result}")
    row = min(row, len(trace.steps) - 1)
    y = _heading(picture, trace.steps[row]) + 24
    for x, title in ((6, _("layer")), (TAKES, _("takes")), (GIVES, _("gives"))):
        picture.text(x, y, title, "muted", size=12)
    picture.text(RIGHT, y, _("parameters"), "muted", size=12, anchor="end")
    picture.line([(0, y + 6), (RIGHT + 4, y + 6)], width=0.7)
    y += 12
    error = wrap(trace.error, 112, max_lines=4, placeholder=" …")
    shown = _window(trace.steps, row, MOST_LINES - len(error))
    for index in shown:
        _draw_step(picture, y, trace.steps[index], index == row)
        y += _lines(trace.steps[index]) * LINE
    if error:
        y = picture.text(0, y + 18, _cut(trace.verdict, RIGHT, bold=True), "bad", bold=True).bottom
        for line in error:
            y = picture.text(0, y + 15, _cut(line, RIGHT, 12, True), size=12, mono=True).bottom
    remarks = []
    if len(shown) < len(trace.steps):
        remarks.append(_("Move the layer slider to see more rows."))
    if trace.assumed_batch:
        remarks.append(_('If B is on the wrong axis, name the axes: names="batch time feature".'))
    if remarks:
        picture.text(0, y + 18, " ".join(remarks), "muted", size=12)
    return picture


class _LayerExplorer(Explorer):
    """As plain text, it is the whole table."""

    def __init__(self, tracer: LayerTracer) -> None:
        self.tracer, trace = tracer, tracer.trace()
        last, batch = len(trace.steps) - 1, tracer.batch
        controls = {"B": slider(_("batch B"), 1, max(32, batch), batch)} if batch else {}
        controls["row"] = slider(_("layer"), 0, last, last if trace.error else min(1, last))
        # The first row is the whole model, so any number would disagree with names like "0".
        controls["row"].readout = False
        super().__init__(lambda row, B=None: draw_layers(tracer.trace(B), row), **controls)

    def _current(self) -> LayerTable:
        return self.tracer.trace(self.controls["B"].value if self.tracer.batch else None)

    def redraw(self) -> None:
        # A model that fails at one batch size may get further at another.
        rows = self.controls["row"]
        rows.max = max(rows.max, len(self._current().steps) - 1)
        super().redraw()

    def still(self) -> dict[str, str]:
        return {**super().still(), "text/plain": str(self._current())}


def _digits_cnn() -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        return nn.Sequential(
            nn.Conv2d(1, 6, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(96, 10),
        )


def layer_explorer(model: nn.Module | None = None, *inputs: Any, names: Names = None) -> Explorer:
    """Show what each layer takes and gives in `model(*inputs)`, up to the one that fails.

    The model is from PyTorch or Keras. Axis 0 of the first input is the batch, unless the layers
    read it as time, or `names` says otherwise: `names="time batch feature"`, or a list with one
    such string for each input tensor.
    The model is left as it was. With no arguments, this shows a small CNN for the digits.
    """
    if model is None:
        if inputs or names is not None:
            raise CourseError(_("Give the model first, then its input: layer_explorer(model, x)."))
        model, inputs, names = _digits_cnn(), (torch.zeros(3, 1, 8, 8),), "B C height width"
    return _LayerExplorer(LayerTracer(model, *inputs, names=names))
