"""Attention and Transformer layers, their masks, and the positions added before them."""

from inspect import signature, unwrap
from typing import Any

import torch
from torch import nn

from course.shape_doctor.axes import FEATURE, Axis, LayerRun
from course.shape_doctor.call import TorchCall, explains, follows, tensors_in
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import layout
from course.shape_doctor.rules.weights import missing_axis, take_features, wrong_width

_SEQUENCES = ("tgt", "query", "src", "key", "memory")  # the output's axes come from the first
_BARRED = -1e4  # the mildest number in common use for minus infinity


def _arguments(call: TorchCall) -> dict[str, Any]:
    built_in = next(c for c in type(call.layer).__mro__ if c.__module__.startswith("torch.nn"))
    names = list(signature(unwrap(built_in.forward)).parameters)[1:]  # type: ignore[attr-defined]
    return {**dict(zip(names, call.args)), **call.kwargs}


def _attention(call: TorchCall) -> nn.MultiheadAttention | None:
    return next((m for m in call.layer.modules() if isinstance(m, nn.MultiheadAttention)), None)


def _sequences(call: TorchCall, given: dict[str, Any]) -> list[Trail]:
    return list(dict.fromkeys(call.trail(given[name]) for name in _SEQUENCES if name in given))


@follows("attention_layer")
def attention_layer(call: TorchCall) -> Any:
    given, attention = _arguments(call), _attention(call)
    if attention is None or any(tensor.is_nested for tensor in call.tensors):
        return NotImplemented
    output = next(tensors_in([call.result]))
    sequences = _sequences(call, given)
    runs = [layout.reading(call, trail, attention.batch_first) for trail in sequences]
    leading = []
    for trail, run in zip(sequences, runs):
        take_features(call, trail)
        if len(trail.axes) == 3:
            call.accuse(_positions_on_batch(call, trail, run))
        leading.append(layout.assign_roles(call, trail, run))
    source, run = sequences[0], runs[0]
    masks = [given.get(name) for name in ("attn_mask", "src_mask", "mask", "tgt_mask")]
    run.causal = len(sequences) == 1 and any(map(_is_causal, masks))
    features = Axis(output.shape[-1], FEATURE, made_by="sequence layer")
    trail = layout.fresh_start(call.emit([*leading[0], features], output, source), run)
    if len(source.axes) == 2:
        trail.marks["unbatched"] = missing_axis(
            call, source, "no-time-axis", int(attention.batch_first)
        )
    return None


def _is_causal(mask: torch.Tensor | None) -> bool:
    """Whether the first step is barred from the rest. A mild bias, as in ALiBi, bars nothing."""
    if mask is None or mask.dim() != 2:
        return False
    barred = mask[0, 1:] <= _BARRED if mask.is_floating_point() else mask[0, 1:]
    return bool(barred.all())


def _positions_on_batch(call: TorchCall, trail: Trail, run: LayerRun) -> Suspicion | None:
    place = run.batch.numbered
    if place is None or run.time.numbered or run.time.size == 1:
        return None
    if run.looks_swapped and not run.batch_first:
        return layout.swapped(call, trail, run, "layout-against-positions", line=place.lineno)
    return call.suspect("positions-on-batch", trail, run.batch, place=place)


def sized_from_batch(call: TorchCall, trail: Trail, axis: Axis, time: Axis) -> Suspicion:
    """A mask or a table of positions has the batch's size where it needs the length."""
    made = next((step for step in trail.path if axis in step.axes), trail.path[0])
    return call.suspect("length-from-batch", trail, axis, place=made.place, time=time.size)


@explains("attention_layer")
def explain_attention(call: TorchCall) -> Suspicion | None:
    given, attention = _arguments(call), _attention(call)
    if attention is None or not all(torch.is_tensor(given[n]) for n in _SEQUENCES if n in given):
        return None
    sequences = _sequences(call, given)
    for trail, width in zip(sequences, (attention.embed_dim, attention.kdim)):
        if suspicion := wrong_width(call, trail, width):
            return suspicion
    source = sequences[0]
    flat = [trail for trail in sequences if len(trail.axes) < 3]
    if flat:
        return flat[0].marks.get("squeezed") or missing_axis(
            call, flat[0], "no-time-axis", int(attention.batch_first)
        )
    runs = [layout.reading(call, trail, attention.batch_first) for trail in sequences]
    for trail, run in zip(sequences, runs):
        if suspicion := layout.contradiction(call, trail, run):
            return suspicion
    if runs[0].batch.size != runs[-1].batch.size and runs[0].time.size == runs[-1].time.size:
        return layout.swapped(call, source, runs[0], other=sequences[-1].axes)
    for name, mask in given.items():
        if name.endswith("mask") and isinstance(mask, torch.Tensor):
            keys = name.startswith(("src", "memory", "key", "attn"))
            if suspicion := _wrong_mask(call, name, call.trail(mask), source, runs[-keys]):
                return suspicion
    return None


def _wrong_mask(
    call: TorchCall, name: str, mask: Trail, source: Trail, run: LayerRun
) -> Suspicion | None:
    batch, steps, length = run.batch.size, run.time.size, mask.shape[-1]
    if length == steps:
        return None
    if length != batch:
        return call.suspect("mask-length", mask, mask.axes[-1], time=steps)
    if mask.shape[0] == steps if "padding" in name else run.looks_swapped:
        return layout.swapped(call, source, run, other=mask.axes)
    return sized_from_batch(call, mask, mask.axes[-1], run.time)


@follows("scaled_dot_product_attention")
def scaled_dot_product(call: TorchCall) -> Any:
    query, _, value = call.inputs[:3]
    for trail in call.inputs[:3]:
        call.use(trail)
    if query.shape[:-1] != call.result.shape[:-1]:
        return NotImplemented
    return call.emit([*query.axes[:-1], value.axes[-1]])


@explains("scaled_dot_product_attention")
def explain_scaled_dot_product(call: TorchCall) -> Suspicion | None:
    query, key, _, *masks = call.inputs
    if masks and masks[0].shape[-1] == query.shape[0] != key.shape[-2]:
        return sized_from_batch(call, masks[0], masks[0].axes[-1], key.axes[-2])
    return None
