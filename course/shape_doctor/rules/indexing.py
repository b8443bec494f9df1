"""Operations that pick, slice, join or pool along an axis."""

from typing import Any

import torch

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, UNMASKED, Axis, Claim, Trace
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import final_state, readout, softmax
from course.shape_doctor.rules.arithmetic import best_known, explain_clash
from course.shape_doctor.rules.misfits import JOINS


def _spelt_out(index: Any, rank: int) -> list[Any]:
    """The index with its ellipsis written as slices, and whole numbers as plain ints."""
    items = []
    for item in index if isinstance(index, tuple) else (index,):
        if not (item is None or item is ... or isinstance(item, int | slice | torch.Tensor)):
            item = torch.as_tensor(item)
        scalar = isinstance(item, torch.Tensor) and item.dim() == 0
        items.append(item.item() if scalar else item)
    rest = [slice(None)] * (rank - sum(map(_axes_taken, items)))
    at = next((i for i, item in enumerate(items) if item is ...), len(items))
    return items[:at] + rest + items[at + 1 :]


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.dim() if isinstance(item, torch.Tensor) and item.dtype == torch.bool else 1


def _slice(axis: Axis, item: slice) -> Axis:
    kept = range(axis.size)[item]
    if len(kept) == axis.size:
        return axis
    if item.start is None and kept and kept.step == 1 and kept.stop == item.stop:
        return axis.resized(len(kept), made_by="prefix", cut_from=axis.size)
    # Dropping one end, as for shifted targets, leaves the padding where it was.
    return axis.resized(len(kept), padded=axis.padded if len(kept) == axis.size - 1 else 0)


@follows("getitem")
def getitem(call: Call) -> Any:
    return _index(call, call.args[1])


@follows("select narrow")
def select(call: Call) -> Any:
    dim, start = call.arg(1, "dim") % len(call.first.axes), int(call.arg(2, "index", "start"))
    start %= call.first.shape[dim]
    item = start if call.name == "select" else slice(start, start + call.result.shape[dim])
    return _index(call, (*[slice(None)] * dim, item))


def _index(call: Call, index: Any) -> Any:
    source = call.first
    items = _spelt_out(index, len(source.axes))
    if any(isinstance(item, bool) for item in items):
        return NotImplemented
    remaining = iter(source.axes)
    axes: list[Axis] = []
    picks: list[tuple[Axis, int]] = []
    slices: list[tuple[Axis, range]] = []
    lookups: list[tuple[int, Axis, torch.Tensor]] = []
    for item in items:
        taken = [next(remaining) for _ in range(_axes_taken(item))]
        if item is None:
            axes.append(Axis(1, made_by="inserted"))
        elif isinstance(item, int):
            picks.append((taken[0], item))
        elif isinstance(item, slice):
            axes.append(_slice(taken[0], item))
            kept = range(taken[0].size)[item]
            if len(kept) < taken[0].size:
                slices.append((taken[0], kept))
                if len(kept) == 1 and taken[0].role == TIME:
                    picks.append((taken[0], kept[0]))
        else:
            lookups.append((len(axes), taken[0], item))
    if lookups:
        at = lookups[0][0] if lookups[0][0] == lookups[-1][0] else 0
        shape = call.result.shape[at : at + call.result.dim() - len(axes)]
        axes[at:at] = _looked_up(lookups, shape)
    time_picked = any(source.run and axis is source.run.time for axis, _ in picks)
    trace = call.emit(axes, pick=time_picked)
    readout.samples_chosen(source, trace)
    if len(picks) > 1:
        trace.dropped = None
    for axis, position in picks:
        readout.picked(call, trace, axis, position, alone=len(picks) == 1 and not lookups)
    for axis, kept in slices:
        readout.sliced(call, trace, axis, kept)
    if len(lookups) == 2:
        _paired_lookup(call, trace, lookups)
    return None


def _counts(index: torch.Tensor) -> bool:
    """Whether an index is 0, 1, 2 and so on, which keeps the axis that it indexes."""
    return index.dim() == 1 and index.tolist() == list(range(len(index)))


def _looked_up(lookups: list, shape: torch.Size) -> list[Axis]:
    if len(shape) == 1:
        for _, axis, index in lookups:
            if axis.size == shape[0] and _counts(index):
                return [axis]
        if len(lookups) == 1 and _axes_taken(lookups[0][2]) == 1:
            return [lookups[0][1].resized(shape[0], made_by="")]
    return [Axis(size, origin=i) for i, size in enumerate(shape)]


def _paired_lookup(call: Call, trace: Trace, lookups: list) -> None:
    """`x[arange(n), chosen]` chooses one entry of the second axis for each of the first."""
    counted = [axis for _, axis, index in lookups if _counts(index)]
    chosen = [axis for _, axis, index in lookups if not _counts(index)]
    if len(counted) == 1:
        softmax.chosen_from(call, call.first, chosen[0])
        if counted[0].role == TIME and chosen[0].role == BATCH:
            call.accuse(call.first.marks.get("unpacked"))


@follows("setitem")
def setitem(call: Call) -> Any:
    call.first.learned |= call.inputs[-1].learned
    call.first.tags -= {UNMASKED}  # the padding may just have been overwritten
    return NotImplemented


@follows("unbind")
def unbind(call: Call) -> None:
    axes = list(call.first.axes)
    axis = axes.pop(call.arg(1, "dim", default=0))
    traces = [call.emit(axes, piece) for piece in call.result]
    if traces:
        readout.unbound(call, traces, axis)


@follows("split chunk tensor_split split_with_sizes")
def split(call: Call) -> None:
    for piece in call.result:
        trace = call.emit(_same_positions(call.first, piece), piece)
        trace.marks.pop("end of both directions", None)


def _same_positions(source: Trace, result: torch.Tensor) -> list[Axis]:
    return [a if a.size == size else a.resized(size) for a, size in zip(source.axes, result.shape)]


@follows("pad interpolate repeat_interleave diff")
@follows("max_pool1d avg_pool1d adaptive_avg_pool1d adaptive_max_pool1d glu")
@follows("max_pool2d avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d")
def resize(call: Call) -> Any:
    if not isinstance(call.result, torch.Tensor) or call.result.dim() != len(call.first.axes):
        return NotImplemented
    return call.emit(_same_positions(call.first, call.result))


@follows("flip roll")
def reorder(call: Call) -> Any:
    dims = call.kwargs.get("dims", call.args[1 if call.name == "flip" else 2 :])
    axes = list(call.first.axes)
    dims = _dims(dims[0] if isinstance(dims, tuple) and len(dims) == 1 else dims, len(axes))
    return call.emit(a.resized(a.size) if i in dims else a for i, a in enumerate(axes))


@follows("index_select gather take_along_dim")
def gather(call: Call) -> Any:
    dim = call.arg(2 if call.name == "take_along_dim" else 1, "dim")
    if dim is None or not call.first.axes:
        return NotImplemented
    axes, old = _same_positions(call.first, call.result), call.first.axes[dim]
    if old.role != BATCH:
        size = call.result.shape[dim]
        axes[dim] = old.resized(size, made_by="selection" if size < old.size else old.made_by)
    elif axes[dim].size < old.size:
        axes[dim].made_by = "selection"
    if call.name != "index_select":
        softmax.chosen_from(call, call.first, old)
    return readout.samples_chosen(call.first, call.emit(axes))


@follows(JOINS)
def join(call: Call) -> Any:
    pieces = [call.trace(tensor) for tensor in call.arg(0, "tensors")]
    if len({len(piece.axes) for piece in pieces}) > 1:
        return NotImplemented
    dim = call.arg(1, "dim", "axis", default=0) % call.result.dim()
    axes = [best_known(column) for column in zip(*(piece.axes for piece in pieces))]
    size = call.result.shape[dim]
    if call.name != "stack":
        axes[dim] = axes[dim].resized(size, made_by="joined")
        return call.emit(axes)
    if not any(piece.learned for piece in pieces):
        axes = [axis.resized(axis.size, origin=i + (i >= dim)) for i, axis in enumerate(axes)]
    axes.insert(dim, Axis(size, made_by="stack", origin=dim))
    trace = call.emit(axes)
    run = trace.run
    # The outputs of one cell's steps, stacked, make a time axis.
    if run and run.time.made_by == "cell" and size == run.time.size > 1:
        axes[dim].cast(TIME, Claim("the stacked steps", call.place))
        readout.stacked_steps(trace, run, axes[dim], dim)
    return None


@explains(JOINS)
def explain_join(call: Call) -> Suspicion | None:
    first = call.first
    dim = call.arg(1, "dim", "axis", default=0) % max(len(first.axes), 1)
    for other in call.inputs[1:]:
        if len(other.axes) != len(first.axes):
            return final_state.leftover_layers(call, first) or final_state.leftover_layers(
                call, other
            )
        for i, (a, b) in enumerate(zip(first.axes, other.axes)):
            if a.size != b.size and (i != dim or call.name == "stack"):
                return explain_clash(call, first, a, other, b)
    return None


def _dims(dim: Any, rank: int) -> set[int]:
    if dim is None or isinstance(dim, bool) or dim in ((), []):
        return set(range(rank))
    return {d % max(rank, 1) for d in (dim if isinstance(dim, tuple | list) else [dim])}


@follows("sum mean nansum nanmean prod amax amin max min median argmax argmin")
@follows("std var logsumexp any all norm linalg_norm linalg_vector_norm")
def reduce(call: Call) -> Any:
    if len(call.inputs) > 1:
        return NotImplemented
    source = call.first
    dims = _dims(call.arg(2 if "norm" in call.name else 1, "dim", "axis"), len(source.axes))
    gone = [axis for i, axis in enumerate(source.axes) if i in dims]
    for result in call.result if isinstance(call.result, tuple) else [call.result]:
        axes = [axis for i, axis in enumerate(source.axes) if i not in dims]
        if result.dim() == len(source.axes):
            axes = [
                Axis(1, made_by="inserted") if i in dims else a for i, a in enumerate(source.axes)
            ]
        trace = call.emit(axes, result)
        softmax.summed(call, trace, gone, weighted="weighted" in source.marks)
        readout.pooled(call, trace, gone)
    return None


@explains("getitem select gather index_select take_along_dim")
def explain_index(call: Call) -> Suspicion | None:
    source, run = call.first, call.first.run
    if run is None or run.time not in source.axes:
        return final_state.leftover_layers(call, source) if source.find(LAYERS) else None
    indices = [tensor for tensor in call.tensors[1:] if tensor.numel() and tensor.dim()]
    if run.batch.size != run.time.size and any(len(i) == run.time.size for i in indices):
        return readout.swapped(call, source, run, "It is indexed with one entry for each step.")
    if not source.find(FEATURE) or len(source.axes) < 3:
        return None
    return call.suspect(
        "wrong-time-readout",
        f"This index does not fit the output of {run.name}, which is {source}.",
        f"Index axis {source.axes.index(run.time)} for a step. A sequence's last step is its "
        "length minus one.",
        source,
        run.time,
    )
