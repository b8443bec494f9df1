"""Broadcasting and matrix products: where the axes of two tensors meet."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import torch

from course.shape_doctor.axes import BATCH, FEATURE, FROM_CELL, TIME, UNMASKED, Axis, Trace
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import final_state, losses, misfits, readout, softmax
from course.shape_doctor.rules.attention import sized_from_batch
from course.shape_doctor.rules.weights import twice_as_wide, wrong_width

_ALSO_ELEMENTWISE = "truediv floordiv mod and or invert where masked_fill square leaky_relu elu"


@cache
def is_elementwise(name: str) -> bool:
    if name in _ALSO_ELEMENTWISE.split():
        return True
    operator: Any = getattr(torch.ops.aten, name, None)
    overloads = operator.overloads() if hasattr(operator, "overloads") else []
    return any(torch.Tag.pointwise in getattr(operator, each).tags for each in overloads)


def best_known(axes: Iterable[Axis]) -> Axis:
    """Of the axes that line up, the one that the result keeps."""
    return max(axes, key=lambda a: (a.size != 1, a.role is not None, bool(a.parts), a.padded))


def _lined_up(shapes: Sequence[Sequence[Axis]]) -> list[Axis]:
    shapes = sorted(shapes, key=lambda axes: -sum(axis.size > 1 for axis in axes))
    rank = max(map(len, shapes))
    return [best_known(axes[i] for axes in shapes if len(axes) >= -i) for i in range(-rank, 0)]


@follows("to type type_as float double half bfloat16 long int bool cpu cuda contiguous clone")
@follows("detach data requires_grad dropout dropout1d dropout2d alpha_dropout normalize prelu")
@follows("layer_norm batch_norm group_norm instance_norm rms_norm tril triu log_sigmoid")
@follows("zeros_like ones_like full_like empty_like rand_like randn_like")
def same_axes(call: Call) -> Any:
    if not isinstance(call.result, torch.Tensor) or call.result.shape != call.first.shape:
        return NotImplemented
    if call.result is call.tensors[0] and len(call.tensors) == 1:
        return None
    trace = call.emit(call.first.axes)
    if call.name.endswith("_like"):
        trace.marks, trace.run, trace.learned = {}, None, False
    return None


@follows("cumsum cumprod logcumsumexp")
def accumulate(call: Call) -> None:
    if call.first.axes:
        readout.mixed(call.first, call.first.axes[call.arg(1, "dim", "axis")])
    call.emit(call.first.axes)


def elementwise(call: Call) -> Any:
    axes = _lined_up([trace.axes for trace in call.inputs])
    if tuple(axis.size for axis in axes) != call.result.shape:
        return NotImplemented
    main = max(call.inputs, key=lambda trace: (trace.run is not None, len(trace.axes)))
    trace = call.emit(axes, main=main)
    softmax.combined(call, trace)
    if len(call.inputs) == 1:
        return None
    trace.tags -= {UNMASKED}
    if call.name in ("mul", "where", "masked_fill", "lerp"):
        # A mask may choose, for each sample, whether this step counts.
        trace.marks.pop("step", None)
        trace.tags -= {FROM_CELL}
    if len(call.inputs) == 2:
        a, b = call.inputs
        if call.name == "add":
            _note_positions(call, trace, a, b)
            _note_positions(call, trace, b, a)
        if a.learned != b.learned and a.axes and b.axes:
            losses.written_by_hand(call, trace, *((a, b) if a.learned else (b, a)))
    return None


def _note_positions(call: Call, result: Trace, table: Trace, data: Trace) -> None:
    """Remember along which axis a table with numbered rows was added to a batch."""
    wide = [i for i in range(-len(table.axes), -1) if table.shape[i] > 1]
    wide = [i for i in wide if table.axes[i].made_by != "repeated"]
    if len(data.axes) == len(result.axes) == 3 and len(wide) == 1:
        rows, own = table.axes[wide[0]], data.axes[wide[0]]
        if rows.cut_from and rows.cut_from == own.cut_from:
            return  # both were cut from one data set, so the table has a row for each sample
        if rows.made_by in ("arange", "prefix", "weights") and own.size > 1:
            result.axes[wide[0]].numbered = call.place


def explain_elementwise(call: Call) -> Suspicion | None:
    if len(call.inputs) < 2:
        return None
    first, second = sorted(call.inputs, key=lambda trace: -len(trace.axes))[:2]
    pairs = list(zip(first.axes[::-1], second.axes[::-1]))
    clashes = [(a, b) for a, b in pairs if a.size != b.size and 1 not in (a.size, b.size)]
    if not clashes:
        return None
    prediction, target = (first, second) if first.learned else (second, first)
    against_target = prediction.learned and not target.learned
    if against_target and call.name in ("sub", "eq"):
        return losses.compare(call, prediction, target)
    cause = misfits.lacking_axes(call, first, second)
    cause = cause or explain_clash(call, first, clashes[0][0], second, clashes[0][1])
    return cause or (losses.compare(call, prediction, target) if against_target else None)


def plain_misfit(call: Call) -> Suspicion | None:
    """What the shapes of a failed join or broadcast show, when nothing earlier explains it."""
    if call.name in misfits.JOINS.split():
        return misfits.join(call)
    if len(call.inputs) < 2 or not is_elementwise(call.name):
        return None
    first, second = sorted(call.inputs, key=lambda trace: -len(trace.axes))[:2]
    pairs = zip(first.shape[::-1], second.shape[::-1])
    if all(a == b or 1 in (a, b) for a, b in pairs):
        return None
    # A prediction that does not fit its target is seldom mended by a broadcast.
    if call.name in ("sub", "eq") and first.learned != second.learned:
        return None
    return misfits.broadcast(call, first, second)


def explain_clash(call: Call, x: Trace, a: Axis, y: Trace, b: Axis) -> Suspicion | None:
    """Axis `a` of `x` had to match axis `b` of `y`, and does not."""
    for data, own, other, theirs in ((x, a, y, b), (y, b, x, a)):
        features = own is data.axes[-1] and own.role != TIME
        if features and (suspicion := twice_as_wide(call, data, own, theirs.size)):
            return suspicion
        run = data.run
        if run and {own, theirs} == {run.batch, run.time}:
            return readout.swapped(call, data, run, f"Here {data} meets {other}.")
        if run and run.batch in data.axes and run.time in data.axes:
            order = [axis.size for axis in data.axes if axis in (run.batch, run.time)]
            if list(other.shape[:2]) == order[::-1]:
                return data.marks.get("unpacked") or readout.swapped(
                    call, data, run, f"Here {data} meets {other}."
                )
        batch = data.find(BATCH) or next((axis for axis in data.axes if axis.origin == 0), None)
        square = len(other.axes) > 1 and other.shape[-1] == other.shape[-2]
        counted = square or (theirs.made_by in ("arange", "prefix") and theirs.role != BATCH)
        batch_sized = batch is not None and own is not batch and theirs.size == batch.size
        if counted and batch_sized and own.role != FEATURE:
            return sized_from_batch(call, other, theirs, own)
    for data, own, other, theirs in ((x, a, y, b), (y, b, x, a)):
        starts = any(axis.made_by == "zeros" for axis in other.path[0].axes) or other.learned
        rows = len(data.axes) == len(other.axes) == 2 and own is data.axes[0]
        if rows and starts and data.dropped and not other.dropped:
            return call.suspect(
                "state-batch-size",
                f"This step's input is {data}, but the state that it meets is {other}.",
                "Build the state from the input's own batch size, for every batch.",
                other,
                theirs,
            )
    return final_state.leftover_layers(call, x) or final_state.leftover_layers(call, y)


@follows("matmul mm bmm mv")
def matmul(call: Call) -> None:
    left, right = call.inputs[:2]
    inner = right.axes[-2 if len(right.axes) > 1 else 0]
    columns = list(right.axes[-1:]) if len(right.axes) > 1 else []
    if columns and _is_weights(right):
        columns = [Axis(columns[0].size, FEATURE, made_by="linear")]
    axes = [*_lined_up([left.axes[:-2], right.axes[:-2]]), *left.axes[-2:-1], *columns]
    _contracted(call, axes, [left.axes[-1], inner])


def _is_weights(trace: Trace) -> bool:
    return trace.path[0].operation == "weights" and all(a.made_by == "weights" for a in trace.axes)


def _contracted(call: Call, axes: list[Axis], gone: list[Axis]) -> None:
    for source in call.inputs:
        for suspicion in source.marks.values():
            if suspicion.on_use:
                call.accuse(suspicion)
    trace = call.emit(axes)
    trace.marks.pop("crossed", None)
    trace.tags -= {UNMASKED}
    softmax.summed(call, trace, gone, weighted=True)
    for source in call.inputs:
        if source.run and source.run.time in gone:
            source.run.all_steps_read = True


@follows("einsum")
def einsum(call: Call) -> Any:
    equation = call.args[0]
    if not isinstance(equation, str) or "." in equation or "->" not in equation:
        return NotImplemented
    terms, result = equation.replace(" ", "").split("->")
    meeting: dict[str, list[Axis]] = {}
    for term, trace in zip(terms.split(","), call.inputs):
        for letter, axis in zip(term, trace.axes):
            meeting.setdefault(letter, []).append(axis)
    gone = [axis for letter, axes in meeting.items() if letter not in result for axis in axes]
    return _contracted(call, [best_known(meeting[letter]) for letter in result], gone)


@explains("matmul mm bmm mv addmm baddbmm")
def explain_matmul(call: Call) -> Suspicion | None:
    left, right = call.inputs[1:3] if "add" in call.name else call.inputs[:2]
    if "bmm" in call.name and not len(left.axes) == len(right.axes) == 3:
        return None
    inner = right.axes[-2 if len(right.axes) > 1 else 0]
    if left.shape[-1] == inner.size:
        if len(left.axes) == len(right.axes) == 3:
            return explain_clash(call, left, left.axes[0], right, right.axes[0])
        return None
    plain = misfits.product(call, left, right, inner)
    if len(right.axes) > 1 and left.shape[-1] == right.shape[-1]:
        return plain
    if _is_weights(right) or (len(right.axes) <= 2 and right.run is None):
        cause = wrong_width(call, left, inner.size)
        return cause if cause and cause.kind != plain.kind else plain
    return twice_as_wide(call, left, left.axes[-1], inner.size) or twice_as_wide(
        call, right, inner, left.shape[-1]
    )
