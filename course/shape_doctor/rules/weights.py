"""Layers that expect their features on a particular axis: Linear, convolutions, embeddings."""

from typing import Any

from torch import nn

from course.shape_doctor.axes import (
    BATCH,
    FEATURE,
    LAYERS,
    TIME,
    UNMASKED,
    Axis,
    Claim,
    Trace,
    describe,
)
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import final_state, padding

FLATTEN_FIX = (
    "Flatten with flatten(1) and give the Linear {} inputs, or pool over time so that "
    "the length no longer matters."
)
_CONVOLUTIONS = "conv1d conv2d conv_transpose1d conv_transpose2d"


@follows("linear")
def linear(call: Call) -> Any:
    source = call.first
    if call.result.dim() != len(source.axes):
        return NotImplemented
    call.use(source)
    if not source.learned and len(source.axes) == 3:
        padding.notice_blank_steps(call.tensors[0], source)
    features = Axis(call.result.shape[-1], FEATURE, made_by="linear")
    trace = call.emit([*source.axes[:-1], features])
    for mark in ("softmax", "weighted", "crossed"):
        trace.marks.pop(mark, None)
    lost = source.marks.get("features dropped")
    # Weights over the steps are sound, unless they were sized for the features.
    over_steps = lost and lost.run and source.axes[-1] is lost.run.time
    if over_steps and source.dropped == (source.shape[-1], -1):
        call.accuse(lost)
    summary = source.marks.get("batch dropped")
    if summary and summary.run and source.axes[-1].made_by == "sequence layer":
        trace.marks["summary"] = summary
    return None


@follows("embedding one_hot")
def embedding(call: Call) -> None:
    tokens = call.first
    call.use(tokens)
    padding.notice_padding_tokens(call.tensors[0], tokens, call.arg(2, "padding_idx"))
    call.emit([*tokens.axes, Axis(call.result.shape[-1], FEATURE, made_by="embedding")])


@follows(_CONVOLUTIONS)
def convolution(call: Call) -> Any:
    source, flat = call.first, call.name.endswith("1d")
    if len(source.axes) != (3 if flat else 4):
        if flat and source.axes[0].role == BATCH and source.axes[0].sure:
            call.accuse(missing_axis(call, source, "channel", "unsqueeze(1)"))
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
    sizes = call.result.shape[2:]
    if flat and last.role is None and channels.role != TIME:
        last.cast(TIME, claim)
    rest = [axis if axis.size == size else axis.resized(size) for axis, size in zip(rest, sizes)]
    features = Axis(call.result.shape[1], FEATURE, made_by="convolution")
    if batch.role is None:
        batch.cast(BATCH, claim)
    call.emit([batch, features, *rest]).tags -= {UNMASKED}
    return None


def channels_last(call: Call, trace: Trace, wanted: str = "channels") -> Suspicion:
    return call.suspect(
        "channel-axis-order",
        f"{call.title} wants the {wanted} on axis 1, but in {trace} they are last.",
        "Move them with transpose(1, 2)." if len(trace.axes) == 3 else "Use movedim(-1, 1).",
        trace,
        trace.axes[1],
        trace.axes[-1],
    )


def missing_axis(call: Call, trace: Trace, name: str, code: str) -> Suspicion:
    # The layer may have given the samples the very role that is missing.
    shown = describe(axis.size if axis.role == name else axis for axis in trace.axes)
    return call.suspect(
        "missing-input-axis",
        f"{call.title} gets {shown}, which has no {name} axis, so it reads the whole batch as "
        "a single sample.",
        f"Add the {name} axis, of size one, with {code}.",
        trace,
        *trace.axes,
    )


def twice_as_wide(call: Call, trace: Trace, axis: Axis, expected: int) -> Suspicion | None:
    run = trace.run
    if run is None or run.directions != 2 or axis.made_by in ("linear", "convolution"):
        return None
    if axis.size != 2 * expected and not (axis.made_by == "joined" and axis.size > expected):
        return None
    return call.suspect(
        "bidirectional-width",
        f"{run.name} is bidirectional, so it gives twice hidden_size features. {call.title} "
        f"expects {expected} values where {trace} has {axis.size}.",
        "Size what follows for 2 * hidden_size, or add the two directions together.",
        trace,
        axis,
    )


def wrong_width(call: Call, trace: Trace, expected: int) -> Suspicion | None:
    """Why the last axis is not the width that a layer was built for."""
    last = trace.axes[-1]
    if last.size == expected:
        return None
    layers = trace.find(LAYERS)
    if layers and trace.run and (layers in last.parts or last.made_by == "cut"):
        stacked = trace.run.layers > 1
        return (None if stacked else twice_as_wide(call, trace, last, expected)) or (
            final_state.leftover_layers(call, trace)
        )
    if suspicion := twice_as_wide(call, trace, last, expected):
        return suspicion
    run = trace.run
    if run and run.directions == 2 and 2 * last.size == expected and "state entries" in trace.marks:
        return trace.marks["state entries"]
    if run and run.directions == 2 and 2 * last.size == expected and last.role == FEATURE:
        return call.suspect(
            "state-layer-axis",
            f"{call.title} expects both directions, {expected} features, but {trace} holds one.",
            final_state.TOP_LAYER_FIX,
            trace,
            last,
        )
    if last.parts and call.layer is None:
        return _wrong_flatten(call, trace, expected)
    if last.role == TIME and "features dropped" in trace.marks:
        return trace.marks["features dropped"]
    if len(trace.axes) == 3 and trace.shape[1] == expected and trace.axes[1].role == FEATURE:
        return call.suspect(
            "channel-axis-order",
            f"{call.title} wants the features last, but {trace} has them on axis 1, where a "
            "convolution keeps them.",
            "Move them back with transpose(1, 2).",
            trace,
            *trace.axes[1:],
        )
    too_few = len(trace.axes) < (2 if call.name == "recurrent_cell" else 3)
    if expected == 1 and too_few and not trace.learned and last.role != FEATURE:
        return missing_axis(call, trace, "feature", "unsqueeze(-1)")
    return call.suspect(
        "feature-size-mismatch",
        f"{call.title} was built for {expected} features, but the last axis of {trace} "
        f"has {last.size}.",
        f"Build the layer for {last.size} features, or give it the {expected} that it expects.",
        trace,
        last,
    )


def _wrong_flatten(call: Call, trace: Trace, expected: int) -> Suspicion:
    last, run = trace.axes[-1], trace.run
    if run and last.parts[:-1] == (run.time,) and last.parts[-1].size == expected:
        return call.suspect(
            "wrong-time-readout",
            f"{call.title} expects the {expected} features of one step, but gets every step, "
            f"flattened: {trace}.",
            "Pick the last step, or pool over time, in place of the flatten.",
            trace,
            last,
        )
    factors = " * ".join(str(part.size) for part in last.parts)
    return call.suspect(
        "flatten-size",
        f"{call.title} was built for {expected} inputs, but the flatten gives {trace}: "
        f"{factors} values for each sample.",
        FLATTEN_FIX.format(last.size),
        trace,
        last,
    )


@explains("linear")
def explain_linear(call: Call) -> Suspicion | None:
    data, weight = call.first, call.tensors[1]
    # A layer's own weight cannot be the wrong way round; one given to F.linear can.
    loose = weight.dim() == 2 and not isinstance(weight, nn.Parameter)
    if loose and data.shape[-1] == weight.shape[0] != weight.shape[1]:
        return call.suspect(
            "feature-size-mismatch",
            f"linear takes its weight as (outputs, inputs) and transposes it itself, so "
            f"{call.inputs[1]} is the wrong way round for {data}.",
            "Transpose the weight, or drop the transpose that it has.",
            data,
            data.axes[-1],
        )
    return wrong_width(call, data, weight.shape[-1])


@explains("layer_norm rms_norm")
def explain_layer_norm(call: Call) -> Suspicion | None:
    return wrong_width(call, call.first, call.arg(1, "normalized_shape")[-1])


@explains(_CONVOLUTIONS + " batch_norm")
def explain_channels(call: Call) -> Suspicion | None:
    source, weight = call.first, call.tensors[1]
    if call.name == "batch_norm" or "transpose" in call.name:
        expected = weight.shape[0]
    else:
        expected = weight.shape[1] * call.arg(6, "groups", default=1)
    if call.name != "batch_norm" and len(source.axes) == weight.dim() - 1:
        if source.shape[0] == expected:
            return None
        code = "unsqueeze(1)" if expected == 1 else "unsqueeze(-1)"
        return missing_axis(call, source, "channel" if expected == 1 else "time", code)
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
    return call.suspect(
        "feature-size-mismatch",
        f"{call.title} was built for {expected} channels, but axis 1 of {source} has "
        f"{channels.size}.",
        f"Build the layer for {channels.size} channels, or give it the {expected} that it expects.",
        source,
        channels,
    )
