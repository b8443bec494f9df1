"""A softmax makes weights that sum to one along an axis. What follows must use that same axis."""

from dataclasses import replace

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, Axis
from course.shape_doctor.call import TorchCall, follows
from course.shape_doctor.evidence import Trail
from course.shape_doctor.rules import readout
from course.shape_doctor.wording import wording


@follows("softmax log_softmax")
def softmax(call: TorchCall) -> None:
    source = call.first
    axes = list(source.axes)
    dim = call.arg(1, "dim", "axis")
    if dim is None:
        dim = 0 if len(axes) in (0, 1, 3) else 1
    axis = axes[dim] if axes else Axis(1)
    readout.mixed(source, axis)
    if axes.count(axis) > 1:
        # Self-attention has the same axis twice, and the two must be told apart.
        axis = axes[dim] = axis.resized(axis.size)
    trail = call.emit(axes)
    for mark in ("softmax", "weighted", "crossed"):
        trail.marks.pop(mark, None)
    others = [other for other in axes if other is not axis and other.size > 1]
    if not others:
        return
    code = "softmax-over-samples" if axis.role == BATCH else "softmax"
    suspicion = call.suspect(
        code if axis.size > 1 else "softmax-of-one", trail, axis, axis=dim % len(axes)
    )
    if axis.size == 1:
        # An axis of steps or candidates may just happen to hold one, as early in decoding.
        if axis.role in (FEATURE, LAYERS) or (axis.role == BATCH and others[-1].role == FEATURE):
            call.accuse(suspicion)
        elif axis.made_by == "inserted" and others[-1].role in (FEATURE, TIME):
            trail.marks["softmax"] = suspicion
        return
    square = len(axes) == 2 and axis.size == others[0].size
    if square and axis.role != TIME and others[0].role not in (FEATURE, TIME):
        return  # every sample against every sample, as in a contrastive loss
    trail.marks["softmax"] = suspicion
    if axis.role == BATCH and others[-1].made_by == "linear":
        call.accuse(suspicion)


def combined(call: TorchCall, trail: Trail) -> None:
    """Elementwise arithmetic on the weights: a product applies them, a ratio rescales them."""
    suspicion = trail.marks.get("softmax")
    if suspicion is None or len(call.inputs) < 2:
        return
    if call.name == "mul":
        # The result may have kept the other tensor's copy of the axis.
        weights = next(each for each in call.inputs if each.marks.get("softmax") is suspicion)
        if suspicion.axes[0] in weights.axes:
            position = weights.axes.index(suspicion.axes[0]) - len(weights.axes)
            trail.marks["weighted"] = replace(suspicion, axes=(trail.axes[position],))
    else:
        del trail.marks["softmax"]
        trail.marks.pop("weighted", None)
        suspicion.cleared |= call.name in ("div", "truediv")


def summed(call: TorchCall, trail: Trail, gone: list[Axis], weighted: bool) -> None:
    suspicion, applied = trail.marks.pop("softmax", None), trail.marks.pop("weighted", None)
    if suspicion is None:
        return
    axis = (applied or suspicion).axes[0]
    source = next(source for source in call.inputs if "softmax" in source.marks)
    wide = [other for other in gone if other.size > 1 and other in source.axes]
    if axis in gone:
        suspicion.cleared |= weighted and len(set(wide)) == 1 and bool(trail.axes)
        return
    # Softmax over features, or over stacked alternatives, is a gate and may be summed any way.
    gate = axis.role == FEATURE or axis.made_by in ("stack", "joined")
    sums = weighted and call.name not in ("mean", "max", "amax")
    if sums and wide and axis in source.axes and not gate:
        _confirm(call, source, wide[0])


def chosen_from(call: TorchCall, source: Trail, classes: Axis) -> None:
    """A loss or an index takes one entry of `classes`, so those are the alternatives."""
    suspicion = source.marks.get("softmax")
    if suspicion is None or "weighted" in source.marks or classes.role != FEATURE:
        return
    call.case.saw_loss = True
    axis = suspicion.axes[0]
    if axis is not classes and axis.role != FEATURE and source.holds(axis):
        _confirm(call, source, classes)


def _confirm(call: TorchCall, source: Trail, other: Axis) -> None:
    suspicion = replace(source.marks["softmax"], path=call.path(source))
    if suspicion.axes[0].size > 1:
        suspicion.wording = wording("softmax-then-other-axis")
        suspicion.facts = suspicion.facts | {"other": other}
    call.accuse(suspicion)
