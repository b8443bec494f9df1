"""Broadcasting and matrix products: where the axes of two tensors meet."""

from collections.abc import Iterable, Sequence
from typing import Any

from course.shape_doctor.axes import FEATURE, FROM_CELL, UNMASKED, Axis
from course.shape_doctor.call import TorchCall, follows
from course.shape_doctor.evidence import Trail
from course.shape_doctor.rules import losses, softmax


def best_known(axes: Iterable[Axis]) -> Axis:
    """Of the axes that line up, the one that the result keeps."""
    return max(axes, key=lambda a: (a.size != 1, a.role is not None, bool(a.parts), a.padded))


def _lined_up(shapes: Sequence[Sequence[Axis]]) -> list[Axis]:
    shapes = sorted(shapes, key=lambda axes: -sum(axis.size > 1 for axis in axes))
    rank = max(map(len, shapes))
    return [best_known(axes[i] for axes in shapes if len(axes) >= -i) for i in range(-rank, 0)]


@follows("elementwise")
def elementwise(call: TorchCall) -> Any:
    axes = _lined_up([trail.axes for trail in call.inputs])
    if tuple(axis.size for axis in axes) != getattr(call.result, "shape", None):
        return NotImplemented
    main = max(call.inputs, key=lambda trail: (trail.run is not None, len(trail.axes)))
    trail = call.emit(axes, main=main)
    softmax.combined(call, trail)
    if len(call.inputs) == 1:
        return None
    trail.tags -= {UNMASKED}
    if call.name in ("mul", "where", "masked_fill", "lerp"):
        # A mask may choose, for each sample, whether this step counts.
        trail.marks.pop("step", None)
        trail.tags -= {FROM_CELL}
    if len(call.inputs) == 2:
        a, b = call.inputs
        if call.name == "add":
            _note_positions(call, trail, a, b)
            _note_positions(call, trail, b, a)
        if a.learned != b.learned and a.axes and b.axes:
            losses.written_by_hand(call, trail, *((a, b) if a.learned else (b, a)))
    return None


def _note_positions(call: TorchCall, result: Trail, table: Trail, data: Trail) -> None:
    """Remember along which axis a table with numbered rows was added to a batch."""
    wide = [i for i in range(-len(table.axes), -1) if table.shape[i] > 1]
    wide = [i for i in wide if table.axes[i].made_by != "repeated"]
    if len(data.axes) == len(result.axes) == 3 and len(wide) == 1:
        rows, own = table.axes[wide[0]], data.axes[wide[0]]
        if rows.cut_from and rows.cut_from == own.cut_from:
            return  # both were cut from one data set, so the table has a row for each sample
        if rows.made_by in ("arange", "prefix", "weights") and own.size > 1:
            result.axes[wide[0]].numbered = call.place


@follows("matmul mm bmm mv")
def matmul(call: TorchCall) -> None:
    left, right = call.inputs[:2]
    inner = right.axes[-2 if len(right.axes) > 1 else 0]
    columns = list(right.axes[-1:]) if len(right.axes) > 1 else []
    if columns and right.is_weights:
        columns = [Axis(columns[0].size, FEATURE, made_by="linear")]
    axes = [*_lined_up([left.axes[:-2], right.axes[:-2]]), *left.axes[-2:-1], *columns]
    _contracted(call, axes, [left.axes[-1], inner])


def _contracted(call: TorchCall, axes: list[Axis], gone: list[Axis]) -> None:
    for source in call.inputs:
        for suspicion in source.marks.values():
            if suspicion.on_use:
                call.accuse(suspicion)
    trail = call.emit(axes)
    trail.marks.pop("crossed", None)
    trail.tags -= {UNMASKED}
    softmax.summed(call, trail, gone, weighted=True)
    for source in call.inputs:
        if source.run and source.run.time in gone:
            source.run.all_steps_read = True


@follows("einsum")
def einsum(call: TorchCall) -> Any:
    equation = call.args[0]
    if not isinstance(equation, str) or "." in equation or "->" not in equation:
        return NotImplemented
    terms, result = equation.replace(" ", "").split("->")
    meeting: dict[str, list[Axis]] = {}
    for term, trail in zip(terms.split(","), call.inputs):
        for letter, axis in zip(term, trail.axes):
            meeting.setdefault(letter, []).append(axis)
    gone = [axis for letter, axes in meeting.items() if letter not in result for axis in axes]
    return _contracted(call, [best_known(meeting[letter]) for letter in result], gone)
