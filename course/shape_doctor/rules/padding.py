"""Padding and packing: which axis holds steps that some samples do not have."""

from collections.abc import Callable

import torch

from course.shape_doctor.axes import (
    BATCH,
    TIME,
    UNMASKED,
    Axis,
    Claim,
    Hop,
    LayerRun,
    padded_step,
    unknown_axes,
)
from course.shape_doctor.call import TorchCall, explains, follows
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules.layout import swapped


def _ordered(batch: Axis, time: Axis, batch_first: bool) -> tuple[Axis, Axis]:
    return (batch, time) if batch_first else (time, batch)


def _ends_in_padding(blank: torch.Tensor) -> bool:
    """Whether, in a (sample, step) table, the blanks come only after each sample's real steps.

    Data can end on one blank by chance, so some sample must end on two.
    """
    if min(blank.shape) < 2 or blank[:, 0].any() or not blank[:, -2].any():
        return False
    ragged = bool((blank != blank[0]).any())
    return ragged and not (blank[:, :-1] & ~blank[:, 1:]).any()


def _notice(x: torch.Tensor, trail: Trail, blanks: Callable[..., torch.Tensor]) -> None:
    """Mark the padding in a batch, or in one step of it. `blanks` finds the empty steps."""
    blank, batch = blanks(x), x._base
    if blank.dim() == 2 and _ends_in_padding(blank):
        trail.axes[1].padded = trail.shape[0]
    elif blank.dim() == 2 and _ends_in_padding(blank.T):
        trail.axes[0].padded = trail.shape[1]
    elif blank.dim() == 1 and batch is not None and batch.dim() == x.dim() + 1 and blank.any():
        # A loop hands over one step at a time, as a view of the batch, where the padding shows.
        table = blanks(batch)
        if _ends_in_padding(table) or _ends_in_padding(table.T):
            trail.tags |= {padded_step(len(x))}


def notice_blank_steps(x: torch.Tensor, trail: Trail) -> None:
    """Padding that was added by hand, or before the block, shows as steps of zeros."""
    # One reading can really be zero, so a single feature counts only in a hand-filled batch.
    telling = x.shape[-1] > 1 or x.dim() == 3 and any(a.made_by == "zeros" for a in trail.axes)
    if x.is_meta or not (telling and x.numel()) or x.dim() < 3 and trail.learned:
        return
    if x.dim() < 3 or not (x[:, -1].any(-1).all() and x[-1].any(-1).all()):
        _notice(x, trail, lambda values: ~values.any(-1))


def notice_padding_tokens(tokens: torch.Tensor, trail: Trail, padding_id: int | None) -> None:
    if tokens.is_meta:
        return
    if padding_id is not None or tokens.dim() == 2 and (tokens == 0).sum() > 2:
        _notice(tokens, trail, lambda ids: ids == (padding_id or 0))


@follows("pad_sequence")
def pad_sequence(call: TorchCall) -> None:
    batch_first = call.arg(1, "batch_first", default=False)
    lengths = [trail.shape[0] for trail in call.inputs]
    claim = Claim("pad_sequence", call.place, sure=True, batch_first=batch_first)
    padded = len(set(lengths)) > 1 and call.arg(3, "padding_side", default="right") == "right"
    batch = Axis(len(lengths), BATCH, claim)
    time = Axis(max(lengths), TIME, claim, padded=batch.size if padded else 0)
    axes = (*_ordered(batch, time, batch_first), *unknown_axes(call.result.shape)[2:])
    call.emit(axes).path = (Hop(call.name, call.place, axes),)


def _packing(call: TorchCall) -> LayerRun:
    batch_first = call.arg(2, "batch_first")
    batch, time = _ordered(call.first.axes[0], call.first.axes[1], batch_first)
    return LayerRun("pack_padded_sequence", call.place, batch, time, batch_first)


@explains("pack_padded_sequence")
def explain_packing(call: TorchCall) -> Suspicion | None:
    run, lengths = _packing(call), call.tensors[1]
    if run.batch.role == TIME and run.time.role == BATCH and run.time.sure:
        return swapped(call, call.first, run, "layout-against-data")
    # Sorting by length may already have cut the supposed batch axis down to size.
    fits = len(lengths) == run.batch.size and lengths.max() <= run.time.size
    cut = call.first.path[-1].operation == "index_select" and run.batch.made_by == "selection"
    if (not fits or cut) and len(lengths) == run.time.size:
        if cut:
            run.batch = call.first.path[-2].axes[0 if run.batch_first else 1]
        return swapped(call, call.first, run, "layout-against-lengths", lengths=len(lengths))
    return None


@follows("pack_padded_sequence")
def pack(call: TorchCall) -> None:
    call.use(call.first)
    call.accuse(explain_packing(call))
    run, lengths = _packing(call), call.tensors[1]
    claim = Claim(run.name, call.place, batch_first=run.batch_first)
    run.batch, run.time = run.batch.cast(BATCH, claim), run.time.cast(TIME, claim)
    run.padded = run.time.padded == len(lengths) and bool((lengths == run.time.size).all())
    data = call.result[0]
    call.emit([Axis(len(data), made_by="packed"), *call.first.axes[2:]], data).packed = run


@follows("pad_packed_sequence")
def unpack(call: TorchCall) -> None:
    source, (padded, lengths) = call.first, call.result
    batch_first = call.arg(2, "batch_first")
    claim = Claim(call.name, call.place, sure=True, batch_first=batch_first)
    steps = padded.shape[1 if batch_first else 0]
    batch = Axis(len(lengths), BATCH, claim)
    time = Axis(steps, TIME, claim, padded=batch.size if (lengths < steps).any() else 0)
    if source.packed:
        batch.family, time.family = source.packed.batch.family, source.packed.time.family
    trail = call.emit([*_ordered(batch, time, batch_first), *source.axes[1:]], padded)
    trail.packed = None
    if source.run:
        run = trail.run = source.run
        run.batch, run.time, run.padded = batch, time, bool(time.padded)
        run.output_read = True
        if time.padded:
            trail.tags |= {UNMASKED}
    if source.packed and source.packed.batch_first != batch_first:
        trail.marks["unpacked"] = call.suspect(
            "unpacked-other-way", trail, batch, time, setting=not batch_first
        )
