"""Where a prediction meets its target: the best evidence of what each axis was meant to be."""

from dataclasses import replace
from math import prod
from typing import Any

import torch

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME, Axis, without_ones
from course.shape_doctor.call import EARLIER_DOUBTS, TorchCall, explains, follows
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import final_state, layout, softmax
from course.shape_doctor.rules.weights import channels_last
from course.shape_doctor.wording import wording

_PAIRED = (
    "mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy kl_div "
    "binary_cross_entropy_with_logits poisson_nll_loss gaussian_nll_loss soft_margin_loss"
)
_CLASSIFYING = "cross_entropy nll_loss"


def _pair(call: TorchCall) -> tuple[Trail, Trail]:
    prediction, target = call.trail(call.arg(0, "input")), call.trail(call.arg(1, "target"))
    return (target, prediction) if target.learned > prediction.learned else (prediction, target)


@follows(_PAIRED)
def paired_loss(call: TorchCall) -> Any:
    prediction, target = _pair(call)
    _meet(call, prediction, target, prediction.axes)
    if prediction.shape == target.shape:
        return call.emit(prediction.axes if call.result.dim() else (), main=prediction)
    spread = prod(torch.broadcast_shapes(prediction.shape, target.shape))
    harmless = spread == prod(prediction.shape) == prod(target.shape)
    if "squeezed" in prediction.marks and len(prediction.axes) < len(target.axes):
        call.accuse(prediction.marks["squeezed"])
    elif not harmless and target.axes and not _spread_on_purpose(prediction, target):
        same_rank = len(prediction.axes) == len(target.axes)
        call.accuse((explain_mismatch if same_rank else compare)(call, prediction, target))
    return NotImplemented


def _spread_on_purpose(prediction: Trail, target: Trail) -> bool:
    """The target was given an axis of size one just where the prediction has more entries."""
    if len(prediction.axes) != len(target.axes):
        return False
    pairs = zip(prediction.axes, target.axes)
    return all(own.size == other.size or other.made_by == "inserted" for own, other in pairs)


@follows(_CLASSIFYING)
def classifying_loss(call: TorchCall) -> Any:
    scores, target = call.trail(call.arg(0, "input")), call.trail(call.arg(1, "target"))
    position = min(1, len(scores.axes) - 1)
    classes, last = scores.axes[position], scores.axes[-1]
    rows = scores.axes[:position] + scores.axes[position + 1 :]
    soft = scores.shape == target.shape
    classes_last = len(rows) > 1 and last.role == FEATURE and classes.role != FEATURE
    if classes_last and (classes.size == last.size or (soft and classes.role == TIME)):
        call.accuse(channels_last(call, scores, "classes-last"))
    softmax.chosen_from(call, scores, classes)
    _meet(call, scores, target, scores.axes if soft else rows)
    return call.emit(rows if call.result.dim() else (), main=scores)


@follows("cosine_similarity pairwise_distance cdist bilinear ctc_loss triplet_margin_loss")
@follows("cosine_embedding_loss margin_ranking_loss multi_margin_loss")
def other_comparison(call: TorchCall) -> Any:
    call.case.saw_loss = True
    for trail in call.inputs:
        call.use(trail)
    return NotImplemented


def written_by_hand(call: TorchCall, result: Trail, prediction: Trail, target: Trail) -> None:
    """Arithmetic between a model's output and plain data, which may be the start of a loss."""
    if call.name not in ("sub", "mul", "eq"):
        return
    call.case.saw_loss |= call.name == "sub"
    if prediction.shape == target.shape and call.name == "sub":
        result.marks.pop("crossed", None)  # every pair has a target, so the pairs were meant
    scores = call.name != "mul" or "softmax" in prediction.marks or _one_value_a_row(prediction)
    if scores and prediction.shape == target.shape:
        _meet(call, prediction, target, prediction.axes, use=False)
    spread = prod(result.shape)
    if without_ones(prediction.shape) == without_ones(target.shape):
        # All pairs on purpose are written with an inserted axis, as in a[:, None] - b.
        inserted = any(axis.made_by == "inserted" for axis in prediction.axes)
        uneven = len(prediction.axes) != len(target.axes)
        if spread > prod(prediction.shape) and uneven and not inserted:
            result.marks["crossed"] = _ones(call, prediction, target)
    elif call.name == "sub" and spread > prod(target.shape) and prediction.run:
        raw = all(axis.made_by != "inserted" and axis.role != TIME for axis in target.axes)
        batch = prediction.run.batch
        per_sample = raw and target.shape[0] == batch.size > 1 and prediction.holds(batch)
        if per_sample and (suspicion := _extra_axis(call, prediction, target, prediction.axes)):
            result.marks["crossed"] = suspicion


def _one_value_a_row(trail: Trail) -> bool:
    return all(axis.role != FEATURE or axis.size == 1 for axis in trail.axes)


def _meet(
    call: TorchCall, prediction: Trail, target: Trail, rows: tuple[Axis, ...], use: bool = True
) -> None:
    """The shapes fit. Do the axes that they pair up mean the same?"""
    call.case.saw_loss = True
    if use:
        call.use(prediction)
        call.use(target)
    run = prediction.run
    if run and prediction.holds(run.batch):
        run.batch_reached_loss = True
    if run and prediction.holds(run.time):
        run.all_steps_read = True
    if tuple(axis.size for axis in rows) != target.shape:
        return
    if run and prediction.holds(run.time) and "batch dropped" not in prediction.marks:
        call.accuse(layout.rows_against_targets(call, prediction, run))
    call.accuse(_steps_for_samples(call, prediction, target))
    call.accuse(_crossed_order(call, prediction, target, rows))
    sample = prediction.marks.get("state sample")
    if sample and target.dropped is None and rows and rows[0].role == LAYERS and rows[0].size > 1:
        call.accuse(sample)


def _steps_for_samples(call: TorchCall, prediction: Trail, target: Trail) -> Suspicion | None:
    """The batch axis was dropped, and the steps are matched with one target each."""
    dropped = prediction.marks.get("batch dropped")
    run = dropped.run if dropped else None
    if dropped is None or run is None or not prediction.holds(run.time):
        return None
    index = dropped.facts["picked"]
    if target.dropped == (run.batch.size, index) or target.find(TIME) and target.dropped:
        return None  # the targets were cut down in the same way
    # Averaging predictions over a batch is sound; a summary is taken before the head.
    if index != -1 and prediction.marks.get("summary") is not dropped:
        return None
    if index == 0 and run.causal:
        return None
    if "unpacked" in prediction.marks:
        return prediction.marks["unpacked"]
    if run.batch.sure or (run.batch.size == run.time.size and not run.looks_swapped):
        return dropped
    line = dropped.place.lineno
    return layout.swapped(
        call, prediction, run, "layout-against-summary", holds=dropped.holds, line=line
    )


def _crossed_order(
    call: TorchCall, prediction: Trail, target: Trail, rows: tuple[Axis, ...]
) -> Suspicion | None:
    """The same number of rows on both sides, but batch and time in opposite orders."""
    if not rows:
        return None
    ours = [atom for axis in rows for atom in axis.atoms if atom.size > 1][:2]
    theirs = [atom for axis in target.axes for atom in axis.atoms if atom.size > 1][:2]
    if len(ours) < 2 or len(theirs) < 2 or {axis.role for axis in ours} != {BATCH, TIME}:
        return None
    sizes = [axis.size for axis in ours]
    by_size = sizes[0] != sizes[1] and sizes[::-1] == [axis.size for axis in theirs]
    by_role = all(a.role == b.role and b.sure for a, b in zip(ours[::-1], theirs))
    if not (by_size or by_role):
        return None
    code = "rows-in-other-order" if rows[0].parts else "targets-in-other-order"
    crossed = call.suspect(code, prediction, *ours, first=ours[0], second=ours[1])
    return prediction.marks.get("unpacked", crossed)


def _ones(call: TorchCall, prediction: Trail, target: Trail) -> Suspicion:
    code = "target-extra-one" if call.result is None else "target-broadcast"
    ones = [axis for axis in prediction.axes if axis.size == 1]
    return call.suspect(code, prediction, *(ones or prediction.axes), other=target.axes)


def _extra_axis(
    call: TorchCall, prediction: Trail, target: Trail, rows: tuple[Axis, ...]
) -> Suspicion | None:
    """Without its layers, or without its steps, the prediction would fit the target."""
    for role in (LAYERS, TIME):
        extra = prediction.find(role)
        atoms = [atom for axis in rows for atom in axis.atoms]
        rest = without_ones(atom.size for atom in atoms if atom is not extra)
        if extra is None or extra.size == 1 or rest != without_ones(target.shape):
            continue
        if role == LAYERS:
            return final_state.leftover_layers(call, prediction)
        return call.suspect("every-step-kept", prediction, extra, other=target.axes)
    return None


def compare(
    call: TorchCall, prediction: Trail, target: Trail, rows: tuple[Axis, ...] | None = None
) -> Suspicion | None:
    """Why a prediction, or its `rows` without the classes, does not fit the target."""
    rows = prediction.axes if rows is None else rows
    ours, theirs = without_ones(axis.size for axis in rows), without_ones(target.shape)
    marks, run = prediction.marks, prediction.run
    if ours == theirs:
        return _ones(call, prediction, target)
    for mark in ("recut", "state sample", "unbatched"):
        if mark in marks:
            return marks[mark]
    if "batch dropped" in marks and run and run.batch.size in target.shape:
        return marks.get("unpacked") or marks["batch dropped"]
    if "features dropped" in marks and run and run.time.size not in target.shape:
        return marks["features dropped"]
    if suspicion := _extra_axis(call, prediction, target, rows):
        return suspicion
    if run and theirs and prediction.holds(run.batch) and run.batch.size != run.time.size:
        pair = [a.size for a in rows if a in (run.batch, run.time)]
        if theirs[: len(pair)] == pair[::-1] if len(pair) == 2 else theirs[0] == run.time.size:
            return marks.get("unpacked") or layout.swapped(call, prediction, run, other=target.axes)
    if "pooled" in marks and marks["pooled"].axes[0].size in target.shape[:1]:
        return replace(marks["pooled"], wording=wording("samples-pooled"), holds=None)
    layers, time = prediction.find(LAYERS), prediction.find(TIME)
    if layers and layers.size > 1:
        return final_state.leftover_layers(call, prediction)
    differing = [axis for axis, size in zip(rows, target.shape) if axis.size != size]
    if time and len(differing) == 1 and time in (differing[0], *differing[0].parts):
        longer = call.suspect("target-length", prediction, time, other=target.axes)
        return call.carried(*EARLIER_DOUBTS) or longer
    return None


def explain_mismatch(call: TorchCall, prediction: Trail, target: Trail) -> Suspicion:
    cause = compare(call, prediction, target) or call.carried(*EARLIER_DOUBTS)
    return cause or call.suspect("target", prediction, *prediction.axes[-1:], other=target.axes)


@explains(_PAIRED)
def explain_paired(call: TorchCall) -> Suspicion | None:
    prediction, target = _pair(call)
    return None if prediction.shape == target.shape else explain_mismatch(call, prediction, target)


@explains(_CLASSIFYING)
def explain_classifying(call: TorchCall) -> Suspicion | None:
    scores, target = call.trail(call.arg(0, "input")), call.trail(call.arg(1, "target"))
    if len(scores.axes) < 2:
        return scores.marks.get("unbatched")
    if len(scores.axes) > 2 and scores.axes[1].role != FEATURE:
        if scores.shape[:-1] == target.shape:
            return channels_last(call, scores, "classes-last")
        if scores.axes[0].role == LAYERS:
            return final_state.leftover_layers(call, scores)
    classes = scores.axes[1] if scores.axes[1].role == FEATURE else scores.axes[-1]
    rows = tuple(axis for axis in scores.axes if axis is not classes)
    if tuple(axis.size for axis in rows) == target.shape:
        return None
    return compare(call, scores, target, rows)
