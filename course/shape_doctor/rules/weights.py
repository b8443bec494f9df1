"""Layers that expect their features on a particular axis: Linear, convolutions, embeddings."""

from typing import Any

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, UNMASKED, Axis, Claim
from course.shape_doctor.call import TorchCall, explains, follows
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import final_state, padding

_CONVOLUTIONS = "conv1d conv2d conv_transpose1d conv_transpose2d"


def take_features(call: TorchCall, trail: Trail) -> None:
    """A layer reads the last axis as features. Equal sizes can hide that it is time."""
    call.use(trail)
    features, last = trail.find(FEATURE), trail.axes[-1]
    from_convolution = features is not None and features.made_by == "convolution"
    if features and from_convolution and last.role == TIME and last.size == features.size > 1:
        code = "features-not-last" if features in trail.axes else "features-in-rows"
        place = None if features in trail.axes else trail.path[-1].place
        call.accuse(call.suspect(code, trail, features, last, place=place))


@follows("linear")
def linear(call: TorchCall) -> Any:
    source = call.first
    if call.result.dim() != len(source.axes):
        return NotImplemented
    take_features(call, source)
    if not source.learned and len(source.axes) == 3:
        padding.notice_blank_steps(call.tensors[0], source)
    features = Axis(call.result.shape[-1], FEATURE, made_by="linear")
    trail = call.emit([*source.axes[:-1], features])
    for mark in ("softmax", "weighted", "crossed"):
        trail.marks.pop(mark, None)
    lost = source.marks.get("features dropped")
    # Weights over the steps are sound, unless they were sized for the features.
    over_steps = lost and lost.run and source.axes[-1] is lost.run.time
    if over_steps and source.dropped == (source.shape[-1], -1):
        call.accuse(lost)
    summary = source.marks.get("batch dropped")
    if summary and summary.run and source.axes[-1].made_by == "sequence layer":
        trail.marks["summary"] = summary
    return None


@follows("embedding one_hot")
def embedding(call: TorchCall) -> None:
    tokens = call.first
    call.use(tokens)
    padding.notice_padding_tokens(call.tensors[0], tokens, call.arg(2, "padding_idx"))
    call.emit([*tokens.axes, Axis(call.result.shape[-1], FEATURE, made_by="embedding")])


@follows(_CONVOLUTIONS)
def convolution(call: TorchCall) -> Any:
    source, flat = call.first, call.name.endswith("1d")
    if len(source.axes) != (3 if flat else 4):
        if flat and source.axes[0].role == BATCH and source.axes[0].sure:
            call.accuse(missing_axis(call, source, "no-channel-axis", 1))
        return NotImplemented
    call.use(source)
    call.accuse(source.marks.get("scrambled"))
    batch, channels, *rest = source.axes
    last = rest[-1]
    if flat and channels.size == last.size > 1 and last.role == FEATURE:
        made_features = last.made_by in ("embedding", "sequence layer") or last.sure
        if channels.role == TIME or (made_features and channels.role is None):
            call.accuse(channels_last(call, source))
    claim = Claim(call.name, call.place)
    if channels.made_by == "cut":
        channels.cast(FEATURE, claim)
    sizes = call.result.shape[2:]
    if flat and last.role is None and channels.role != TIME:
        last.cast(TIME, claim)
    rest = [axis if axis.size == size else axis.resized(size) for axis, size in zip(rest, sizes)]
    features = Axis(call.result.shape[1], FEATURE, made_by="convolution")
    if batch.role is None:
        batch.cast(BATCH, claim)
    call.emit([batch, features, *rest]).tags -= {UNMASKED}
    return None


def channels_last(call: TorchCall, trail: Trail, code: str = "channels-last") -> Suspicion:
    return call.suspect(code, trail, trail.axes[1], trail.axes[-1])


def missing_axis(call: TorchCall, trail: Trail, code: str, position: int) -> Suspicion:
    # The layer may have given the samples the very role that is missing.
    role = TIME if code == "no-time-axis" else FEATURE
    sizes = tuple(axis.size if axis.role in (role, None) else axis for axis in trail.axes)
    return call.suspect(code, trail, *trail.axes, sizes=sizes, axis=position)


def twice_as_wide(call: TorchCall, trail: Trail, axis: Axis, expected: int) -> Suspicion | None:
    run = trail.run
    if run is None or run.directions != 2 or axis.made_by in ("linear", "convolution"):
        return None
    if axis.size != 2 * expected and not (axis.made_by == "joined" and axis.size > expected):
        return None
    return call.suspect("both-directions", trail, axis, wanted=expected)


def wrong_width(call: TorchCall, trail: Trail, expected: int) -> Suspicion | None:
    """Why the last axis is not the width that a layer was built for."""
    last = trail.axes[-1]
    if last.size == expected:
        return None
    layers = trail.find(LAYERS)
    if layers and trail.run and (layers in last.parts or last.made_by == "cut"):
        stacked = trail.run.layers > 1
        return (None if stacked else twice_as_wide(call, trail, last, expected)) or (
            final_state.leftover_layers(call, trail)
        )
    if suspicion := twice_as_wide(call, trail, last, expected):
        return suspicion
    run = trail.run
    if run and run.directions == 2 and 2 * last.size == expected and "state entries" in trail.marks:
        return trail.marks["state entries"]
    if run and run.directions == 2 and 2 * last.size == expected and last.role == FEATURE:
        return call.suspect("one-direction-read", trail, last, wanted=expected)
    if last.parts and call.layer is None:
        one_step = run and last.parts[:-1] == (run.time,) and last.parts[-1].size == expected
        code = "every-step-flattened" if one_step else "flatten-too-wide"
        return call.suspect(code, trail, last, wanted=expected)
    if last.role == TIME and "features dropped" in trail.marks:
        return trail.marks["features dropped"]
    if len(trail.axes) == 3 and trail.shape[1] == expected and trail.axes[1].role == FEATURE:
        return call.suspect("features-not-last", trail, *trail.axes[1:])
    too_few = len(trail.axes) < (2 if call.name == "recurrent_cell" else 3)
    if expected == 1 and too_few and not trail.learned and last.role != FEATURE:
        return missing_axis(call, trail, "no-feature-axis", -1)
    return call.suspect("wrong-features", trail, last, wanted=expected)


@explains("linear layer_norm rms_norm")
def explain_width(call: TorchCall) -> Suspicion | None:
    sizes = call.tensors[1].shape if call.name == "linear" else call.arg(1, "normalized_shape")
    return wrong_width(call, call.first, sizes[-1])


@explains(_CONVOLUTIONS + " batch_norm")
def explain_channels(call: TorchCall) -> Suspicion | None:
    source, weight = call.first, call.tensors[1]
    if call.name == "batch_norm" or "transpose" in call.name:
        expected = weight.shape[0]
    else:
        expected = weight.shape[1] * call.arg(6, "groups", default=1)
    if call.name != "batch_norm" and len(source.axes) == weight.dim() - 1:
        if source.shape[0] == expected:
            return None
        code = "no-channel-axis" if expected == 1 else "no-time-axis"
        return missing_axis(call, source, code, 1 if expected == 1 else -1)
    channels = source.axes[1]
    if channels.size == expected:
        return None
    # Padding meant for the steps may since have widened the last axis.
    earlier = (axis for step in source.path for axis in step.axes)
    widths = {axis.size for axis in earlier if axis.family == source.axes[-1].family}
    if expected in widths and channels.role != FEATURE:
        return channels_last(call, source)
    for axis in (channels, source.axes[-1]):
        if suspicion := twice_as_wide(call, source, axis, expected):
            return suspicion
    return call.suspect("wrong-features", source, channels, wanted=expected)
