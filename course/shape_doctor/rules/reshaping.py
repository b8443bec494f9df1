"""Operations that reorder, add, remove, merge or split axes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import Any

import torch

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, Axis, without_ones
from course.shape_doctor.call import TorchCall, explains, follows
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import final_state
from course.shape_doctor.rules.weights import twice_as_wide

_RESHAPES = "view reshape view_as reshape_as flatten unflatten ravel"


def _numbers(call: TorchCall) -> list[int]:
    given = [*call.args[1:], *call.kwargs.values()]
    return list(given[0] if isinstance(given[0], tuple | list) else given)


@follows("transpose swapaxes swapdims mT t T permute movedim moveaxis")
def reorder(call: TorchCall) -> None:
    """The same call, on a tensor whose axis i has size i + 2, shows where each axis goes."""
    probe = torch.empty(()).expand([i + 2 for i in range(len(call.first.axes))])
    moved = call.function(probe, *call.args[1:], **call.kwargs)
    call.emit(call.first.axes[size - 2] for size in moved.shape)


@follows("unsqueeze")
def unsqueeze(call: TorchCall) -> None:
    axes = list(call.first.axes)
    axes.insert(call.dim(), Axis(1, made_by="inserted"))
    call.emit(axes)


@follows("squeeze")
def squeeze(call: TorchCall) -> None:
    source, dim = call.first, call.arg(1, "dim", "axis")
    rank = len(source.axes)
    dims = range(rank) if dim is None else dim if isinstance(dim, tuple | list) else [dim]
    gone = {d % rank for d in dims if rank and source.shape[d] == 1}
    trail = call.emit(axis for i, axis in enumerate(source.axes) if i not in gone)
    for axis in (source.axes[i] for i in gone):
        unnamed = axis.role is None and axis.origin == 0 and not source.find(BATCH)
        if axis.role == BATCH or unnamed:
            trail.marks["squeezed"] = call.suspect("squeezed-batch", trail, axis)


@follows("expand expand_as broadcast_to repeat tile repeat_interleave")
def expand(call: TorchCall) -> Any:
    """Copies of an axis are a new axis that is merged with it, outside it or inside."""
    new = call.result.dim() - len(call.first.axes)
    if new < 0:
        return NotImplemented
    axes = [Axis(size) for size in call.result.shape[:new]]
    for axis, size in zip(call.first.axes, call.result.shape[new:]):
        axes.append(axis if axis.size == size else Axis(size, made_by="repeated"))
        if size > axis.size > 1 and len(call.inputs) == 1:
            copies, inside = Axis(size // axis.size, made_by="repeated"), "interleave" in call.name
            axes[-1].parts = (*axis.atoms, copies) if inside else (copies, *axis.atoms)
    return call.emit(axes)


@follows("unfold")
def unfold(call: TorchCall) -> Any:
    if call.result.dim() != len(call.first.axes) + 1:
        return NotImplemented
    axes, dim = list(call.first.axes), call.dim()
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
def reshape(call: TorchCall) -> Any:
    source, shape = call.first, tuple(call.result.shape)
    if prod(shape) != prod(source.shape) or 0 in shape:
        return NotImplemented
    if shape == source.shape:
        return call.emit(source.axes)
    atoms = [atom for axis in source.axes for atom in axis.atoms if atom.size > 1]
    axes: list[Axis] = []
    cuts = []
    for before, after in _groups(atoms, without_ones(shape)):
        made = _regrouped(before, after, source)
        if made is None:
            made = [Axis(size, mixes=tuple(axis.family for axis in before)) for size in after]
        if len(before) > 1 and len(after) > 1:
            cuts.append((before, made))
            for axis in made:
                axis.made_by = "cut"
        axes += made
    trail = call.emit(_with_ones(source, axes, shape))
    recut = source.marks.get("recut")
    if recut and (2 in shape[1:] or shape[-1] == 2 * source.shape[-1]):
        recut.cleared = True  # two directions, folded into the rows, are told apart again
    cut = source.marks.get("scrambled")
    if cut and shape == tuple(axis.size for axis in cut.facts["input"]):  # this undoes it
        del trail.marks["scrambled"]
        trail.marks.pop("regrouped", None)
        return None
    for before, made in cuts:
        _judge_cut(call, trail, before, made)
    _judge_rows(call, trail)
    return None


def _regrouped(before: list[Axis], sizes: list[int], source: Trail) -> list[Axis] | None:
    """The new axes, if splitting the old ones and merging the pieces can give these sizes."""
    ends = sorted({1, *accumulate((axis.size for axis in before), mul), *accumulate(sizes, mul)})
    if any(later % earlier for earlier, later in pairwise(ends)):
        return None
    pieces = [later // earlier for earlier, later in pairwise(ends)]
    atoms = [atom for (axis,), own in _groups(before, pieces) for atom in _split(axis, own)]
    return [_merged(own, source) for own, _ in _groups(atoms, sizes)]


def _merged(atoms: list[Axis], source: Trail) -> Axis:
    if len(atoms) == 1:
        return atoms[0]
    same = [axis for axis in source.axes if axis.parts == tuple(atoms)]
    size = prod(atom.size for atom in atoms)
    return same[0] if same else Axis(size, parts=tuple(atoms), origin=atoms[0].origin)


def _split(axis: Axis, sizes: list[int]) -> list[Axis]:
    if len(sizes) == 1:
        return [axis]
    role = axis.role if axis.role == LAYERS else None
    pieces = [Axis(size, role, made_by="split", family=axis.family) for size in sizes]
    pieces[0].origin = axis.origin
    if axis.role == FEATURE:
        pieces[-1].role = FEATURE
    return pieces


def _with_ones(source: Trail, axes: list[Axis], shape: tuple[int, ...]) -> list[Axis]:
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


def _judge_cut(call: TorchCall, trail: Trail, before: list[Axis], made: list[Axis]) -> None:
    """A reshape cut across axes. If one's size turns up elsewhere, it was meant to move."""
    old, new = [axis.size for axis in before], [axis.size for axis in made]
    one_axis = len({axis.family for axis in before}) == 1
    if not set(old) & set(new) or one_axis or before[0].made_by == "weights":
        return
    trail.marks["scrambled"] = scrambled = call.suspect("scrambled", trail, *before, on_use=True)
    role = _role_if_segments(call.first, before, made)
    if role is None:
        return
    # The sizes fit both readings, so the layers that follow must tell which was meant.
    steps_of_a_layer = call.first.run and made[-1].atoms[0].family == call.first.run.time.family
    fitting = (role,) if steps_of_a_layer else (role, None)

    def segments() -> bool:
        return made[0].role in fitting and made[-1].role != BATCH

    scrambled.holds = lambda: not segments()
    if old == new[::-1]:
        trail.marks["regrouped"] = call.suspect("regrouped", trail, holds=segments, on_use=True)


def _role_if_segments(source: Trail, before: list[Axis], made: list[Axis]) -> str | None:
    """The role of the first new axis, if the cut can be read as making segments.

    Segments of time or of features (heads) may join the batch. Steps may join the features.
    """
    outer, inner, roles = before[0], before[-1], [axis.role for axis in before]
    first = next(axis for axis in source.axes if axis.size > 1).atoms[0]
    role = outer.role or (BATCH if outer is first else TIME)
    if len(made) != 2 or made[0].mixes or FEATURE in roles[:-1]:
        return None
    heads = inner.role == FEATURE and inner.made_by != "embedding" and inner.size > made[1].size
    if heads and (outer.role != TIME or len(before) > 2) and outer.role != LAYERS:
        return role
    if BATCH in roles[1:]:
        return None
    if made[0].size > outer.size:
        return role if role == BATCH else None
    features_last = inner is source.axes[-1].atoms[-1] and inner.role != TIME
    return role if role == TIME and len(before) == 2 and features_last else None


def _judge_rows(call: TorchCall, trail: Trail) -> None:
    """A `-1` can hide a wrong width by changing the number of rows. A later failure shows it."""
    source = call.first
    if len(trail.axes) < 2 or trail.axes[-1].made_by not in ("cut", "split") or not source.learned:
        return
    scrambled = trail.marks.get("scrambled")
    if -1 in _numbers(call)[:-1] and (scrambled is None or scrambled.holds):
        suspicion = _wrong_width(call, trail.shape[-1])
        if suspicion:
            suspicion.path = trail.path
            # Rows that alternate between the two directions are wrong even where nothing fails.
            both_directions = suspicion.axes == source.axes[-1:] and not source.find(LAYERS)
            suspicion.on_use = suspicion.kind == "bidirectional-width" and both_directions
            trail.marks["recut"] = suspicion


def _wrong_width(call: TorchCall, width: int) -> Suspicion | None:
    source = call.first
    sample = Axis(prod(source.shape[1:]), parts=source.axes[1:])
    for axis in (source.axes[-1], sample):
        if suspicion := twice_as_wide(call, source, axis, width):
            return suspicion
    if source.find(LAYERS) or len(source.axes) < 3:
        return final_state.leftover_layers(call, source)
    return call.suspect("flatten-rows", source, sample, wanted=width)


@explains(_RESHAPES)
def explain_reshape(call: TorchCall) -> Suspicion | None:
    source = call.first
    if len(call.tensors) > 1:
        return final_state.leftover_layers(call, source)
    sizes = _numbers(call)
    have, asked = prod(source.shape), abs(prod(sizes))
    if len(sizes) == 2:
        return _wrong_width(call, sizes[-1])
    wide = twice_as_wide(call, source, Axis(have), asked)
    return wide or final_state.leftover_layers(call, source)
