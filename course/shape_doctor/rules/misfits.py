"""Two tensors that had to fit in a broadcast, a join or a product, and do not."""

from itertools import combinations, product

from course.shape_doctor.axes import BATCH, FEATURE, TIME, Axis
from course.shape_doctor.call import EARLIER_DOUBTS, TorchCall, explains
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import final_state, layout, losses
from course.shape_doctor.rules.attention import sized_from_batch
from course.shape_doctor.rules.weights import twice_as_wide, wrong_width

JOINS = "cat concat concatenate stack"
Clashes = dict[int, tuple[Axis, Axis]]


@explains(f"elementwise {JOINS}")
def explain_misfit(call: TorchCall) -> Suspicion | None:
    joins = call.name in JOINS.split()
    joined = call.dim() if joins and call.name != "stack" else None
    for pair in product(call.inputs[:2], call.inputs[1:]):
        big, small = sorted(pair, key=lambda trail: -len(trail.axes))
        extra = len(big.axes) - len(small.axes)
        clashes = {
            i: (a, b)
            for i, (a, b) in enumerate(zip(big.axes[extra:], small.axes), extra)
            if a.size != b.size and i != joined and (joins or 1 not in (a.size, b.size))
        }
        if joins and extra:
            cause = final_state.leftover_layers(call, big, small)
            cause = cause or _lacking_axes(call, big, small, joined=joined)
            return cause or _lacking_axes(call, big, small, by_size=True, joined=joined)
        if clashes:
            return _by_history(call, big, small, clashes) or _by_shape(call, big, small, clashes)
    return None


def _by_history(call: TorchCall, big: Trail, small: Trail, clashes: Clashes) -> Suspicion | None:
    """A cause that shows in where the axes came from."""
    prediction, target = (big, small) if big.learned else (small, big)
    against_target = prediction.learned > target.learned and call.name not in JOINS.split()
    if against_target and call.name in ("sub", "eq"):
        return losses.explain_mismatch(call, prediction, target)
    a, b = clashes[max(clashes)]
    cause = _lacking_axes(call, big, small) or _clash(call, big, a, small, b)
    cause = cause or (losses.compare(call, prediction, target) if against_target else None)
    return cause or call.carried(*EARLIER_DOUBTS)


def _by_shape(call: TorchCall, big: Trail, small: Trail, clashes: Clashes) -> Suspicion | None:
    """The one change that would make the shapes fit."""
    if lacking := _lacking_axes(call, big, small, by_size=True):
        return lacking
    axes = [axis for pair in clashes.values() for axis in pair]
    roles, sizes = {axis.role for axis in axes} - {None}, [axis.size for axis in axes]
    i, j, rank = min(clashes), max(clashes), len(big.axes)
    if len(clashes) == 2 and sizes == sizes[::-1]:
        first_two = j == 1 and FEATURE not in roles and (rank > 2 or TIME in roles)
        code = "opposite-orders" if first_two else "opposite-channels"
        return call.suspect(code, big, *axes, other=small.axes, i=i, j=j)
    # Where no layer has given the axis a role, take the usual order: batch, time, feature.
    roles = roles or {BATCH if i == 0 else FEATURE if i == rank - 1 else TIME}
    if i != j or not roles & {TIME, FEATURE}:
        return None
    code = "lengths-differ" if TIME in roles else "features-differ"
    return call.suspect(code, big, *axes, other=small.axes, axis=i)


def _lacking_axes(
    call: TorchCall, big: Trail, small: Trail, by_size: bool = False, joined: int | None = None
) -> Suspicion | None:
    """There is just one way to find the axes of `small` among those of `big`."""

    def matches(own: Axis, i: int) -> bool:
        return (own.size in (1, big.shape[i]) or i == joined) if by_size else own is big.axes[i]

    rank = len(big.axes)
    ways = combinations(range(rank), len(small.axes))
    places = [kept for kept in ways if all(map(matches, small.axes, kept))]
    if len(places) != 1 or len(small.axes) == rank:
        return None
    sizes = dict(zip(places[0], small.shape))
    index = ", ".join(":" if i in sizes else "None" for i in range(rank))
    wanted = tuple(sizes.get(i, 1) for i in range(rank))
    code = "lacks-axis" if joined is None else "piece-lacks-axis"
    return call.suspect(code, small, *small.axes, other=big.axes, wanted=wanted, index=index)


def _clash(call: TorchCall, x: Trail, a: Axis, y: Trail, b: Axis) -> Suspicion | None:
    """Axis `a` of `x` had to match axis `b` of `y`, and does not."""
    for data, own, other, theirs in ((x, a, y, b), (y, b, x, a)):
        features = own is data.axes[-1] and own.role != TIME
        if features and (suspicion := twice_as_wide(call, data, own, theirs.size)):
            return suspicion
        run = data.run
        order = [axis.size for axis in data.axes if run and axis in (run.batch, run.time)]
        opposite = len(order) == 2 and list(other.shape[:2]) == order[::-1] != order
        if run and (opposite or {own, theirs} == {run.batch, run.time}):
            return data.marks.get("unpacked") or layout.swapped(call, data, run, other=other.axes)
        batch = data.find(BATCH) or next((axis for axis in data.axes if axis.origin == 0), None)
        square = len(other.axes) > 1 and other.shape[-1] == other.shape[-2]
        counted = square or (theirs.made_by in ("arange", "prefix") and theirs.role != BATCH)
        batch_sized = batch is not None and own is not batch and theirs.size == batch.size
        if counted and batch_sized and own.role != FEATURE:
            return sized_from_batch(call, other, theirs, own)
        starts = any(axis.made_by == "zeros" for axis in other.path[0].axes) or other.learned
        rows = len(data.axes) == len(other.axes) == 2 and own is data.axes[0]
        if rows and starts and data.dropped and not other.dropped:
            return call.suspect("state-batch", other, theirs, other=data.axes)
    return final_state.leftover_layers(call, x, y)


@explains("matmul mm bmm mv addmm baddbmm")
def explain_matmul(call: TorchCall) -> Suspicion | None:
    left, right = call.inputs[1:3] if "add" in call.name else call.inputs[:2]
    if "bmm" in call.name and not len(left.axes) == len(right.axes) == 3:
        return None
    inner = right.axes[-2 if len(right.axes) > 1 else 0]
    if left.shape[-1] == inner.size:
        batched = len(left.axes) == len(right.axes) == 3
        return _clash(call, left, left.axes[0], right, right.axes[0]) if batched else None
    transposed = left.shape[-1] == right.shape[-1]
    code = "product-needs-transpose" if transposed else "product"
    plain = call.suspect(code, left, left.axes[-1], other=right.axes, wanted=inner.size)
    if transposed:
        return plain
    if right.is_weights or (len(right.axes) <= 2 and right.run is None):
        cause = wrong_width(call, left, inner.size)
        return cause if cause and cause.kind != plain.kind else plain
    return _clash(call, left, left.axes[-1], right, inner) or plain
