"""Attention and Transformer layers, their masks, and the positions added before them."""

from inspect import signature, unwrap
from typing import Any

import torch
from torch import nn

from course.shape_doctor.axes import FEATURE, Axis, Run, Trace
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import layout, readout
from course.shape_doctor.rules.weights import missing_axis, wrong_width

_SEQUENCES = ("tgt", "query", "src", "key", "memory")  # the output's axes come from the first
_BARRED = -1e4  # the mildest number in common use for minus infinity
_LENGTH_FIX = "Take the length from the time axis: x.size(1) if batch-first, x.size(0) otherwise."


def _arguments(call: Call) -> dict[str, Any]:
    built_in = next(c for c in type(call.layer).__mro__ if c.__module__.startswith("torch.nn"))
    names = list(signature(unwrap(built_in.forward)).parameters)[1:]  # type: ignore[attr-defined]
    return {**dict(zip(names, call.args)), **call.kwargs}


def _attention(call: Call) -> nn.MultiheadAttention | None:
    return next((m for m in call.layer.modules() if isinstance(m, nn.MultiheadAttention)), None)


def _sequences(call: Call, given: dict[str, Any]) -> list[Trace]:
    return list(dict.fromkeys(call.trace(given[name]) for name in _SEQUENCES if name in given))


@follows("attention_layer")
def attention_layer(call: Call) -> Any:
    given, attention = _arguments(call), _attention(call)
    if attention is None or any(tensor.is_nested for tensor in call.tensors):
        return NotImplemented
    output, *rest = call.result if isinstance(call.result, tuple) else [call.result]
    if rest:
        call.case.pair_maker = call.title
    sequences = _sequences(call, given)
    runs = [layout.reading(call, trace, attention.batch_first) for trace in sequences]
    leading = []
    for trace, run in zip(sequences, runs):
        call.use(trace)
        if len(trace.axes) == 3:
            call.accuse(_positions_on_batch(call, trace, run))
        leading.append(layout.assign_roles(call, trace, run))
    source, run = sequences[0], runs[0]
    masks = [given.get(name) for name in ("attn_mask", "src_mask", "mask", "tgt_mask")]
    run.causal = len(sequences) == 1 and any(map(_is_causal, masks))
    features = Axis(output.shape[-1], FEATURE, made_by="sequence layer")
    trace = layout.fresh_start(call.emit([*leading[0], features], output, source), run)
    if len(source.axes) == 2:
        trace.marks["unbatched"] = missing_axis(call, source, "time", "unsqueeze")
    return None


def _is_causal(mask: torch.Tensor | None) -> bool:
    """Whether the first step is barred from the rest. A mild bias, as in ALiBi, bars nothing."""
    if mask is None or mask.dim() != 2:
        return False
    barred = mask[0, 1:] <= _BARRED if mask.is_floating_point() else mask[0, 1:]
    return bool(barred.all())


def _positions_on_batch(call: Call, trace: Trace, run: Run) -> Suspicion | None:
    place = run.batch.numbered
    if place is None or run.time.numbered or run.time.size == 1:
        return None
    if run.looks_swapped and not run.batch_first:
        evidence = f"But line {place.lineno} adds positions along the axis that it takes as batch."
        return readout.swapped(call, trace, run, evidence)
    return call.suspect(
        "length-from-batch-axis",
        f"The positions are numbered along the axis of {run.batch.size} that {run.name} takes as "
        "the batch, so all the steps of a sample get the same position.",
        _LENGTH_FIX,
        trace,
        run.batch,
        place=place,
    )


def sized_from_batch(call: Call, trace: Trace, axis: Axis, time: Axis) -> Suspicion:
    """A mask or a table of positions has the batch's size where it needs the length."""
    made = next((step for step in trace.path if axis in step.axes), trace.path[0])
    return call.suspect(
        "length-from-batch-axis",
        f"The mask or positions {trace} cover {axis.size} steps, which is the batch size. "
        f"The sequences have {time.size}.",
        _LENGTH_FIX,
        trace,
        axis,
        place=made.place,
    )


@explains("attention_layer")
def explain_attention(call: Call) -> Suspicion | None:
    given, attention = _arguments(call), _attention(call)
    if attention is None or not all(torch.is_tensor(given[n]) for n in _SEQUENCES if n in given):
        return None
    sequences = _sequences(call, given)
    for trace, width in zip(sequences, (attention.embed_dim, attention.kdim)):
        if suspicion := wrong_width(call, trace, width):
            return suspicion
    source = sequences[0]
    flat = [trace for trace in sequences if len(trace.axes) < 3]
    if flat:
        return flat[0].marks.get("squeezed") or missing_axis(call, flat[0], "time", "unsqueeze")
    runs = [layout.reading(call, trace, attention.batch_first) for trace in sequences]
    for trace, run in zip(sequences, runs):
        if suspicion := layout.contradiction(call, trace, run):
            return suspicion
    if runs[0].batch.size != runs[-1].batch.size and runs[0].time.size == runs[-1].time.size:
        evidence = f"But its other input, {sequences[-1]}, agrees only on the other axis."
        return readout.swapped(call, source, runs[0], evidence)
    for name, mask in given.items():
        if name.endswith("mask") and isinstance(mask, torch.Tensor):
            keys = name.startswith(("src", "memory", "key", "attn"))
            if suspicion := _wrong_mask(call, name, call.trace(mask), source, runs[-keys]):
                return suspicion
    return None


def _wrong_mask(call: Call, name: str, mask: Trace, source: Trace, run: Run) -> Suspicion | None:
    batch, steps = run.batch.size, run.time.size
    if batch == steps:
        return None
    if "padding" in name and mask.shape == (steps, batch):
        return readout.swapped(call, source, run, f"But its {name} is {mask}.")
    if mask.shape[-1] != batch:
        return None
    if "padding" not in name and run.looks_swapped:
        return readout.swapped(call, source, run, f"But its {name} is for {batch} steps.")
    return sized_from_batch(call, mask, mask.axes[-1], run.time)


@follows("scaled_dot_product_attention")
def scaled_dot_product(call: Call) -> Any:
    query, _, value = call.inputs[:3]
    for trace in call.inputs[:3]:
        call.use(trace)
    key, mask = call.inputs[1], call.inputs[-1]
    # With one sample, a mask sized from the batch is 1 x 1, and broadcasts without complaint.
    if mask.shape == (1, 1) and query.shape[0] == 1 and key.shape[-2] > 1:
        call.accuse(sized_from_batch(call, mask, mask.axes[-1], key.axes[-2]))
    if query.shape[:-1] != call.result.shape[:-1]:
        return NotImplemented
    return call.emit([*query.axes[:-1], value.axes[-1]])


@explains("scaled_dot_product_attention")
def explain_scaled_dot_product(call: Call) -> Suspicion | None:
    query, key, _, *masks = call.inputs
    if masks and masks[0].shape[-1] == query.shape[0] != key.shape[-2]:
        return sized_from_batch(call, masks[0], masks[0].axes[-1], key.axes[-2])
    return None
