"""Operations that reorder, add, remove, merge or split axes."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from course.shape_doctor.axes import (
    BATCH,
    FEATURE,
    LAYERS,
    TIME,
    Axis,
    Trace,
    describe,
    without_ones,
)
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import final_state
from course.shape_doctor.rules.weights import FLATTEN_FIX, twice_as_wide

_RESHAPES = "view reshape view_as reshape_as flatten unflatten ravel"


def _numbers(call: Call) -> list[int]:
    given = [*call.args[1:], *call.kwargs.values()]
    return list(given[0] if isinstance(given[0], tuple | list) else given)


@follows("transpose swapaxes swapdims mT")
def transpose(call: Call) -> None:
    axes = list(call.first.axes)
    i, j = (-2, -1) if call.name == "mT" else _numbers(call)
    axes[i], axes[j] = axes[j], axes[i]
    call.emit(axes)


@follows("t T")
def reverse(call: Call) -> None:
    call.emit(call.first.axes[::-1])


@follows("permute")
def permute(call: Call) -> None:
    call.emit(call.first.axes[i] for i in _numbers(call))


@follows("movedim moveaxis")
def move(call: Call) -> Any:
    source, destination = call.arg(1, "source"), call.arg(2, "destination")
    if not isinstance(source, int):
        return NotImplemented
    axes = list(call.first.axes)
    axes.insert(destination % call.result.dim(), axes.pop(source))
    return call.emit(axes)


@follows("unsqueeze")
def unsqueeze(call: Call) -> None:
    axes = list(call.first.axes)
    axes.insert(call.arg(1, "dim", "axis") % call.result.dim(), Axis(1, made_by="inserted"))
    call.emit(axes)


@follows("squeeze")
def squeeze(call: Call) -> None:
    source, dim = call.first, call.arg(1, "dim", "axis")
    rank = len(source.axes)
    dims = range(rank) if dim is None else dim if isinstance(dim, tuple | list) else [dim]
    gone = {d % rank for d in dims if rank and source.shape[d] == 1}
    trace = call.emit(axis for i, axis in enumerate(source.axes) if i not in gone)
    for axis in (source.axes[i] for i in gone):
        unnamed = axis.role is None and axis.origin == 0 and not source.find(BATCH)
        if axis.role == BATCH or unnamed:
            trace.marks["squeezed"] = call.suspect(
                "squeeze-drops-batch",
                f"The batch holds one sample, so squeeze removes the batch axis: {source} "
                f"becomes {trace}.",
                "Squeeze only the axis that you mean, as in squeeze(-1), or leave the squeeze out.",
                trace,
                axis,
            )


@follows("expand expand_as broadcast_to repeat tile")
def expand(call: Call) -> None:
    new = call.result.dim() - len(call.first.axes)
    axes = [Axis(size) for size in call.result.shape[:new]]
    for axis, size in zip(call.first.axes, call.result.shape[new:]):
        axes.append(axis if axis.size == size else Axis(size, made_by="repeated"))
    call.emit(axes)


@follows("unfold")
def unfold(call: Call) -> Any:
    if call.result.dim() != len(call.first.axes) + 1:
        return NotImplemented
    axes, dim = list(call.first.axes), call.arg(1, "dimension") % len(call.first.axes)
    axes[dim] = Axis(call.result.shape[dim], origin=dim)
    return call.emit([*axes, Axis(call.result.shape[-1], made_by="window")])


def _groups(axes: Sequence[Axis], sizes: Sequence[int]) -> Iterator[tuple[list[Axis], list[int]]]:
    """The shortest runs of old axes and new sizes that hold the same values."""
    old, new = list(axes), list(sizes)
    while old:
        before, after = [old.pop(0)], [new.pop(0)]
        while (have := prod(axis.size for axis in before)) != prod(after):
            if have < prod(after):
                before.append(old.pop(0))
            else:
                after.append(new.pop(0))
        yield before, after


@follows(_RESHAPES)
def reshape(call: Call) -> Any:
    source, shape = call.first, tuple(call.result.shape)
    if prod(shape) != prod(source.shape) or 0 in shape:
        return NotImplemented
    if shape == source.shape:
        return call.emit(source.axes)
    atoms = [atom for axis in source.axes for atom in axis.atoms if atom.size > 1]
    axes: list[Axis] = []
    cuts = []
    for before, after in _groups(atoms, without_ones(shape)):
        if len(after) == 1:
            axes.append(_merged(before, source))
        elif len(before) == 1:
            axes += _split(before[0], after)
        else:
            made = [Axis(size, made_by="cut", family=before[0].family) for size in after]
            cuts.append((before, made))
            axes += made
    trace = call.emit(_with_ones(source, axes, shape))
    recut = source.marks.get("recut")
    if recut and (2 in shape[1:] or shape[-1] == 2 * source.shape[-1]):
        recut.cleared = True  # two directions, folded into the rows, are told apart again
    if _undoes_cut(source, shape):
        del trace.marks["scrambled"]
        return None
    for before, made in cuts:
        _judge_cut(call, trace, before, made)
    _judge_rows(call, trace)
    return None


def _undoes_cut(source: Trace, shape: tuple[int, ...]) -> bool:
    cut = source.marks.get("scrambled")
    return cut is not None and shape == tuple(axis.size for axis in cut.path[-2].axes)


def _merged(atoms: list[Axis], source: Trace) -> Axis:
    if len(atoms) == 1:
        return atoms[0]
    same = [axis for axis in source.axes if axis.parts == tuple(atoms)]
    size = prod(atom.size for atom in atoms)
    return same[0] if same else Axis(size, parts=tuple(atoms), origin=atoms[0].origin)


def _split(axis: Axis, sizes: list[int]) -> list[Axis]:
    role = axis.role if axis.role == LAYERS else None
    pieces = [Axis(size, role, made_by="split", family=axis.family) for size in sizes]
    pieces[0].origin = axis.origin
    if axis.role == FEATURE:
        pieces[-1].role = FEATURE
    return pieces


def _with_ones(source: Trace, axes: list[Axis], shape: tuple[int, ...]) -> list[Axis]:
    """Put the axes of size one back. One keeps its identity if it is alone in the same place."""
    result: list[Axis] = []
    wide = iter(axes)
    for i, size in enumerate(shape):
        ones = [
            axis
            for j, axis in enumerate(source.axes)
            if axis.size == 1 and prod(source.shape[:j]) == prod(shape[:i]) and axis not in result
        ]
        ones.sort(key=lambda axis: axis.role == LAYERS)
        result.append(next(wide) if size > 1 else ones[0] if ones else Axis(1, made_by="reshape"))
    return result


def _judge_cut(call: Call, trace: Trace, before: list[Axis], made: list[Axis]) -> None:
    """A reshape cut across axes. If one's size turns up elsewhere, it was meant to move."""
    source = call.first
    old, new = [axis.size for axis in before], [axis.size for axis in made]
    moved = [axis for axis in before if axis.size in new]
    one_axis = len({axis.family for axis in before}) == 1
    if not moved or one_axis or before[0].made_by == "weights":
        return
    # (time, feature) to (time / k, k * feature) stacks neighbouring steps, which is sound.
    stacks_steps = (
        len(old) == len(new) == 2
        and new[1] % old[1] == 0
        and before[1] is source.axes[-1].atoms[-1]
        and before[1].role != TIME
        and before[0].role not in (BATCH, LAYERS)
        and before[0] is not source.axes[0]
    )
    # (batch, heads * width) to (batch * heads, width) is how attention folds its heads.
    folds_heads = (
        len(new) == 2
        and old[-1] % new[1] == 0
        and before[-1].role == FEATURE
        and before[-1].made_by != "embedding"
        and not stacks_steps
    )
    if folds_heads and (before[0].role == BATCH or old != new[::-1]):
        return
    suspicion = call.suspect(
        "view-instead-of-permute",
        f"{call.name} turns {source} into {describe(trace.shape)}. It keeps the values in their "
        "old order and only cuts them anew, so the axis of size "
        f"{moved[0].size} is scrambled and not moved.",
        "Reorder the axes with permute or transpose. Reshape only to merge or split neighbours.",
        trace,
        *before,
        on_use=not (stacks_steps or (folds_heads and before[0].role is None)),
    )
    trace.marks["scrambled"] = suspicion


def _judge_rows(call: Call, trace: Trace) -> None:
    """A `-1` can hide a wrong width by changing the number of rows. A later failure shows it."""
    source = call.first
    if len(trace.axes) < 2 or trace.axes[-1].made_by not in ("cut", "split") or not source.learned:
        return
    if -1 in _numbers(call)[:-1] and "scrambled" not in trace.marks:
        suspicion = _wrong_width(call, trace.shape[-1])
        if suspicion:
            suspicion.path = trace.path
            # Rows that alternate between the two directions are wrong even where nothing fails.
            both_directions = suspicion.axes == source.axes[-1:] and not source.find(LAYERS)
            suspicion.on_use = suspicion.kind == "bidirectional-width" and both_directions
            trace.marks["recut"] = suspicion


def _wrong_width(call: Call, width: int) -> Suspicion | None:
    source = call.first
    per_sample = prod(source.shape[1:])
    for axis in (source.axes[-1], Axis(per_sample)):
        if suspicion := twice_as_wide(call, source, axis, width):
            return suspicion
    if source.find(LAYERS):
        return final_state.leftover_layers(call, source)
    if len(source.axes) < 3:
        return None
    return call.suspect(
        "flatten-size",
        f"Each sample of {source} holds {per_sample} values, but {call.name} asks for rows "
        f"of {width}.",
        FLATTEN_FIX.format(per_sample),
        source,
        *source.axes[1:],
    )


@explains(_RESHAPES)
def explain_reshape(call: Call) -> Suspicion | None:
    source = call.first
    if len(call.tensors) > 1:
        return final_state.leftover_layers(call, source)
    sizes = _numbers(call)
    have, asked = prod(source.shape), abs(prod(sizes))
    if asked == have or (-1 in sizes and have % asked == 0):
        return None  # the sizes fit, so it was the memory layout that view refused
    if len(sizes) == 2:
        return _wrong_width(call, sizes[-1])
    return twice_as_wide(call, source, Axis(have), asked) or final_state.leftover_layers(
        call, source
    )
