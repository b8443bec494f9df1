"""Failed products, joins and broadcasts where one change of an axis would make the shapes fit."""

from itertools import combinations

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, Axis, Trace
from course.shape_doctor.call import Call
from course.shape_doctor.case import Suspicion

JOINS = "cat concat concatenate stack"


def product(call: Call, left: Trace, right: Trace, inner: Axis) -> Suspicion:
    """The inner sizes of a matrix product differ."""
    last = left.axes[-1]
    rows = left.shape[-2] if len(left.axes) > 1 and left.axes[-2].role != BATCH else None
    hint = ""
    if len(right.axes) > 1 and last.size == right.shape[-1]:
        hint = f" The axis of {last.size} is last in both."
        fix = "Transpose the weights and put the data on the left, as in x @ w.T."
        if right.run or min(len(left.axes), len(right.axes)) > 2:
            fix = "Transpose the second tensor's last two axes, as in a @ b.transpose(-2, -1)."
    elif rows == inner.size:
        hint = f" The first tensor has its axis of {rows} one place too early."
        fix = "Transpose the first tensor's last two axes, or drop the transpose that it has."
    elif rows == right.shape[-1]:
        hint = " They would fit the other way round."
        fix = "Swap the two tensors: the data goes on the left."
    else:
        fix = f"Check that these two belong together: the first needs weights for {last.size}."
    message = (
        f"{call.title} multiplies {left} by {right}, so the inner sizes must agree, but they are "
        f"{last.size} and {inner.size}.{hint}"
    )
    return call.suspect("feature-size-mismatch", message, fix, left, last)


def broadcast(call: Call, big: Trace, small: Trace) -> Suspicion | None:
    """`small` has no more axes than `big`, and the two do not broadcast."""
    start = f"{call.title} lines {small} up with {big} from the right"
    if len(small.axes) < len(big.axes):
        return lacking_axes(call, big, small) or lacking_axes(call, big, small, by_size=True)
    clashes = [
        i for i, pair in enumerate(zip(big.shape, small.shape)) if 1 != min(pair) != max(pair)
    ]
    if len(clashes) == 2:
        return _swapped(call, big, small, *clashes)
    ends = [*big.axes[-1:], *small.axes[-1:]]
    if clashes == [len(big.axes) - 1] and FEATURE in (axis.role for axis in ends):
        message = f"{start}, but one has {ends[0].size} features and the other {ends[1].size}."
        fix = "Give both the same number of features, with a Linear if need be."
        return call.suspect("feature-size-mismatch", message, fix, big, *ends)
    return None


def lacking_axes(call: Call, big: Trace, small: Trace, by_size: bool = False) -> Suspicion | None:
    """There is just one way to find the axes of `small` among those of `big`."""

    def matches(own: Axis, other: Axis) -> bool:
        return own.size in (1, other.size) if by_size else own is other

    rank = len(big.axes)
    places = [
        kept
        for kept in combinations(range(rank), len(small.axes))
        if all(matches(axis, big.axes[i]) for axis, i in zip(small.axes, kept))
    ]
    if len(places) != 1 or len(small.axes) == rank:
        return None
    index = ", ".join(":" if i in places[0] else "None" for i in range(rank))
    shape = tuple(small.shape[places[0].index(i)] if i in places[0] else 1 for i in range(rank))
    pooled = small.dropped is not None and small.dropped[1] is None
    return call.suspect(
        "missing-input-axis",
        f"{call.title} lines {small} up with {big} from the right, so the wrong axes meet. "
        f"As {shape} it would fit.",
        f"Index the smaller tensor with [{index}]"
        + (", or reduce with keepdim=True." if pooled else "."),
        small,
        *small.axes,
    )


def _swapped(call: Call, a: Trace, b: Trace, i: int, j: int) -> Suspicion | None:
    if (a.shape[i], a.shape[j]) != (b.shape[j], b.shape[i]):
        return None
    roles = {trace.axes[k].role for trace in (a, b) for k in (i, j)}
    layout = j == 1 and FEATURE not in roles and (len(a.axes) > 2 or TIME in roles)
    return call.suspect(
        "batch-first-mismatch" if layout else "channel-axis-order",
        f"{call.title} gets {a} and {b}, which have axes {i} and {j} in opposite orders.",
        f"Bring one of them into the other's order with transpose({i}, {j}).",
        a,
        a.axes[i],
        a.axes[j],
    )


def join(call: Call) -> Suspicion | None:
    """The pieces of a `cat` or `stack` differ where they must agree."""
    other = next((piece for piece in call.inputs if piece.shape != call.first.shape), None)
    if other is None:
        return None
    big, small = sorted((call.first, other), key=lambda piece: -len(piece.axes))
    rank, dim = len(big.axes), call.arg(1, "dim", "axis", default=0)
    if call.name != "stack" and not -rank <= dim < rank:
        return None
    dim = None if call.name == "stack" else dim % rank
    if len(small.axes) < rank:
        return _piece_lacks_axis(call, big, small, dim)
    differing = [i for i in range(rank) if big.shape[i] != small.shape[i]]
    if len(differing) == 1 and differing[0] != dim:
        return _joined_elsewhere(call, big, small, differing[0], dim)
    misfits = [i for i in differing if i != dim]
    return _swapped(call, big, small, *misfits) if len(misfits) == 2 else None


def _piece_lacks_axis(call: Call, big: Trace, small: Trace, dim: int | None) -> Suspicion | None:
    if dim is None or len(small.axes) + 1 != len(big.axes):
        return None

    def fits(at: int) -> bool:
        sizes = (*small.shape[:at], 1, *small.shape[at:])
        return all(sizes[i] == size for i, size in enumerate(big.shape) if i not in (at, dim))

    places = [at for at in range(len(big.axes)) if fits(at)]
    if len(places) != 1:
        return None
    at = places[0]
    repeat = f", then expand it to {big.shape[at]}" if at != dim and big.shape[at] > 1 else ""
    return call.suspect(
        "missing-input-axis",
        f"{call.title} never broadcasts, and {small} has one axis fewer than {big}.",
        f"Give the smaller piece that axis with unsqueeze({at}){repeat}.",
        small,
        *small.axes,
    )


def _joined_elsewhere(call: Call, a: Trace, b: Trace, at: int, dim: int | None) -> Suspicion | None:
    """The pieces differ on one axis only, and it is not the one that they are joined along."""
    axes, rank = (a.axes[at], b.axes[at]), len(a.axes)
    roles = {axis.role for axis in axes}
    if at == rank - 1 > 0 and not roles & {TIME, BATCH}:
        kind = "feature-size-mismatch"
    elif dim is None:
        return None  # sequences of different lengths want padding, and not another axis
    elif rank == 3 and {at, dim} == {0, 1} and not roles & {FEATURE, LAYERS}:
        kind = "batch-first-mismatch"
    elif at > 0:
        kind = "channel-axis-order"
    else:
        return None
    rule = "every axis" if dim is None else f"every axis but axis {dim}, along which it joins"
    fix = f"To put them end to end on that axis, use torch.cat with dim={at}."
    if 1 in (axis.size for axis in axes):
        fix += " To repeat the single entry, expand it first."
    return call.suspect(
        kind,
        f"{call.title} needs its pieces to agree on {rule}. {a} and {b} differ on axis {at}.",
        fix,
        a,
        *axes,
    )
