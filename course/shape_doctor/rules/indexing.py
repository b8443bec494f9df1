"""Operations that pick, slice, join or pool along an axis."""

from typing import Any

import torch
from torch.nn.parameter import is_lazy

from course.shape_doctor.axes import BATCH, FEATURE, TIME, UNMASKED, Axis, Claim
from course.shape_doctor.call import TorchCall, explains, follows, tensors_in
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import final_state, layout, readout, softmax
from course.shape_doctor.rules.arithmetic import best_known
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


def _one_block(axis: Axis, item: slice) -> int | None:
    """On two merged axes, a slice of one whole block is an index into the outer axis."""
    kept = range(axis.size)[item]
    if len(axis.parts) != 2 or kept.step != 1 or len(kept) != axis.parts[1].size:
        return None
    return None if kept.start % len(kept) else kept.start // len(kept)


@follows("getitem")
def getitem(call: TorchCall) -> Any:
    return _index(call, call.args[1])


@follows("select narrow")
def select(call: TorchCall) -> Any:
    dim, start = call.dim(), int(call.arg(2, "index", "start"))
    start %= call.first.shape[dim]
    item = start if call.name == "select" else slice(start, start + call.result.shape[dim])
    return _index(call, (*[slice(None)] * dim, item))


def _index(call: TorchCall, index: Any) -> Any:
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
        elif isinstance(item, slice) and (part := _one_block(taken[0], item)) is not None:
            picks.append((taken[0].parts[0], part))
            axes.append(taken[0].parts[1])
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
    trail = call.emit(axes, pick=time_picked)
    readout.samples_chosen(source, trail)
    if len(picks) > 1:
        trail.dropped = None
    for axis, position in picks:
        readout.picked(call, trail, axis, position, alone=len(picks) == 1 and not lookups)
    for axis, kept in slices:
        readout.sliced(call, trail, axis, kept)
    if len(lookups) == 2:
        _paired_lookup(call, trail, lookups)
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


def _paired_lookup(call: TorchCall, trail: Trail, lookups: list) -> None:
    """`x[arange(n), chosen]` chooses one entry of the second axis for each of the first."""
    counted = [axis for _, axis, index in lookups if _counts(index)]
    chosen = [axis for _, axis, index in lookups if not _counts(index)]
    if len(counted) == 1:
        softmax.chosen_from(call, call.first, chosen[0])
        if counted[0].role == TIME and chosen[0].role == BATCH:
            call.accuse(call.first.marks.get("unpacked"))


@follows("setitem")
def setitem(call: TorchCall) -> Any:
    call.first.learned |= call.inputs[-1].learned
    call.first.tags -= {UNMASKED}  # the padding may just have been overwritten
    return NotImplemented


@follows("unbind")
def unbind(call: TorchCall) -> None:
    axes = list(call.first.axes)
    axis = axes.pop(call.dim())
    trails = [call.emit(axes, piece) for piece in call.result]
    if trails:
        readout.unbound(call, trails, axis)


def _same_positions(source: Trail, result: torch.Tensor) -> list[Axis]:
    return [a if a.size == size else a.resized(size) for a, size in zip(source.axes, result.shape)]


@follows("to type type_as float double half bfloat16 long int bool cpu cuda contiguous clone")
@follows("detach data requires_grad dropout dropout1d dropout2d alpha_dropout normalize prelu")
@follows("layer_norm batch_norm group_norm instance_norm rms_norm tril triu log_sigmoid")
@follows("zeros_like ones_like full_like empty_like rand_like randn_like")
@follows("pad interpolate diff glu cumsum cumprod logcumsumexp")
@follows("split chunk tensor_split split_with_sizes")
@follows("max_pool1d avg_pool1d adaptive_avg_pool1d adaptive_max_pool1d")
@follows("max_pool2d avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d")
def same_order(call: TorchCall) -> None:
    """Every axis stays where it is, though its size may change."""
    source = call.first
    if call.result is call.tensors[0] and len(call.tensors) == 1 or is_lazy(call.tensors[0]):
        return
    if "cum" in call.name and source.axes:
        readout.mixed(source, source.axes[call.dim()])
    for result in tensors_in([call.result]):
        trail = call.emit(_same_positions(source, result), result)
        if isinstance(call.result, tuple):
            trail.marks.pop("end of both directions", None)
        if call.name.endswith("_like"):
            trail.marks, trail.run, trail.learned = {}, None, False


@follows("flip roll")
def reorder(call: TorchCall) -> Any:
    dims = call.kwargs.get("dims", call.args[1 if call.name == "flip" else 2 :])
    axes = list(call.first.axes)
    dims = _dims(dims[0] if isinstance(dims, tuple) and len(dims) == 1 else dims, len(axes))
    return call.emit(a.resized(a.size) if i in dims else a for i, a in enumerate(axes))


@follows("index_select gather take_along_dim")
def gather(call: TorchCall) -> Any:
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
def join(call: TorchCall) -> Any:
    pieces = [call.trail(tensor) for tensor in call.arg(0, "tensors")]
    if len({len(piece.axes) for piece in pieces}) > 1:
        return NotImplemented
    dim = call.dim()
    axes = [best_known(column) for column in zip(*(piece.axes for piece in pieces))]
    size = call.result.shape[dim]
    if call.name != "stack":
        old, axes[dim] = axes[dim], axes[dim].resized(size, made_by="joined")
        # The same samples again and again: the pieces become an outer axis, merged with them.
        if dim < len(axes) - 1 and 1 < old.size < size and all(p.axes[dim] is old for p in pieces):
            axes[dim].parts = (Axis(len(pieces), made_by="stack"), *old.atoms)
        return call.emit(axes)
    if not any(piece.learned for piece in pieces):
        axes = [axis.resized(axis.size, origin=i + (i >= dim)) for i, axis in enumerate(axes)]
    axes.insert(dim, Axis(size, made_by="stack", origin=dim))
    trail = call.emit(axes)
    run = trail.run
    # The outputs of one cell's steps, stacked, make a time axis.
    if run and run.time.made_by == "cell" and size == run.time.size > 1:
        axes[dim].cast(TIME, Claim(call.name, call.place))
        readout.stacked_steps(trail, run, axes[dim], dim)
    return None


def _dims(dim: Any, rank: int) -> set[int]:
    if dim is None or isinstance(dim, bool) or dim in ((), []):
        return set(range(rank))
    return {d % max(rank, 1) for d in (dim if isinstance(dim, tuple | list) else [dim])}


@follows("sum mean nansum nanmean prod amax amin max min median argmax argmin")
@follows("std var logsumexp any all norm linalg_norm linalg_vector_norm")
def reduce(call: TorchCall) -> Any:
    if len(call.inputs) > 1:
        return NotImplemented
    source = call.first
    dims = _dims(call.arg(2 if "norm" in call.name else 1, "dim", "axis"), len(source.axes))
    gone = [axis for i, axis in enumerate(source.axes) if i in dims]
    for result in tensors_in([call.result]):
        axes = [Axis(1, made_by="inserted") if i in dims else a for i, a in enumerate(source.axes)]
        if result.dim() != len(source.axes):
            axes = [axis for i, axis in enumerate(source.axes) if i not in dims]
        trail = call.emit(axes, result)
        softmax.summed(call, trail, gone, weighted="weighted" in source.marks)
        readout.pooled(call, trail, gone)
    return None


@explains("getitem select gather index_select take_along_dim")
def explain_index(call: TorchCall) -> Suspicion | None:
    source, run = call.first, call.first.run
    if run is None or run.time not in source.axes:
        return final_state.leftover_layers(call, source)
    indices = [tensor for tensor in call.tensors[1:] if tensor.numel() and tensor.dim()]
    if run.batch.size != run.time.size and any(len(i) == run.time.size for i in indices):
        return layout.swapped(call, source, run, "layout-against-index")
    if not source.find(FEATURE) or len(source.axes) < 3:
        return None
    return call.suspect("index-misfit", source, run.time, axis=source.axes.index(run.time))
