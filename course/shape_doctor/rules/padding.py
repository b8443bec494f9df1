"""Padding and packing: which axis holds steps that some samples do not have."""

from collections.abc import Callable

import torch

from course.shape_doctor.axes import (
    BATCH,
    TIME,
    UNMASKED,
    Axis,
    Claim,
    Run,
    Step,
    Trace,
    padded_step,
    unknown_axes,
)
from course.shape_doctor.call import Call, explains, follows
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import readout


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


def _notice(blank: torch.Tensor, trace: Trace) -> None:
    if _ends_in_padding(blank):
        trace.axes[1].padded = trace.shape[0]
    elif _ends_in_padding(blank.T):
        trace.axes[0].padded = trace.shape[1]


def _notice_step(step: torch.Tensor, trace: Trace, blanks: Callable[..., torch.Tensor]) -> None:
    """A loop hands over one step at a time, as a view of the batch, where the padding shows."""
    batch = step._base
    if batch is not None and batch.dim() == step.dim() + 1 and blanks(step).any():
        table = blanks(batch)
        if _ends_in_padding(table) or _ends_in_padding(table.T):
            trace.tags |= {padded_step(len(step))}


def notice_blank_step(x: torch.Tensor, trace: Trace) -> None:
    if x.dim() == 2 and x.shape[-1] > 1 and not (x.is_meta or trace.learned):
        _notice_step(x, trace, lambda values: ~values.any(-1))


def notice_blank_steps(x: torch.Tensor, trace: Trace) -> None:
    """Padding that was added by hand, or before the block, shows as steps of zeros."""
    # One reading can really be zero, so a single feature counts only in a hand-filled batch.
    if x.shape[-1] == 1 and not any(axis.made_by == "zeros" for axis in trace.axes):
        return
    x = x.detach()
    if x.numel() and not x.is_meta and not (x[:, -1].any(-1).all() and x[-1].any(-1).all()):
        _notice(~x.any(-1), trace)


def notice_padding_tokens(tokens: torch.Tensor, trace: Trace, padding_id: int | None) -> None:
    if tokens.is_meta:
        return
    if tokens.dim() == 1 and padding_id is not None:
        _notice_step(tokens, trace, lambda ids: ids == padding_id)
    elif tokens.dim() == 2:
        blank = tokens == (padding_id or 0)
        if padding_id is not None or blank.sum() > 2:
            _notice(blank, trace)


@follows("pad_sequence")
def pad_sequence(call: Call) -> None:
    batch_first = call.arg(1, "batch_first", default=False)
    lengths = [trace.shape[0] for trace in call.inputs]
    claim = Claim("pad_sequence", call.place, sure=True, batch_first=batch_first)
    padded = len(set(lengths)) > 1 and call.arg(3, "padding_side", default="right") == "right"
    batch = Axis(len(lengths), BATCH, claim)
    time = Axis(max(lengths), TIME, claim, padded=batch.size if padded else 0)
    axes = (*_ordered(batch, time, batch_first), *unknown_axes(call.result.shape)[2:])
    call.emit(axes).path = (Step(call.name, call.place, axes),)


def _packing(call: Call) -> Run:
    batch_first = call.arg(2, "batch_first")
    batch, time = _ordered(call.first.axes[0], call.first.axes[1], batch_first)
    return Run("pack_padded_sequence", call.place, batch, time, batch_first)


@explains("pack_padded_sequence")
def explain_packing(call: Call) -> Suspicion | None:
    run, lengths = _packing(call), call.tensors[1]
    if run.batch.role == TIME and run.time.role == BATCH and run.time.sure:
        return readout.swapped(call, call.first, run, f"The data is {call.first}.")
    # Sorting by length may already have cut the supposed batch axis down to size.
    fits = len(lengths) == run.batch.size and lengths.max() <= run.time.size
    cut = call.first.path[-1].operation == "index_select" and run.batch.made_by == "selection"
    if (not fits or cut) and len(lengths) == run.time.size:
        evidence = f"But there are {len(lengths)} lengths, the longest {int(lengths.max())}."
        if cut:
            run.batch = call.first.path[-2].axes[0 if run.batch_first else 1]
        return readout.swapped(call, call.first, run, evidence)
    return None


@follows("pack_padded_sequence")
def pack(call: Call) -> None:
    call.use(call.first)
    call.accuse(explain_packing(call))
    run, lengths = _packing(call), call.tensors[1]
    claim = Claim(run.name, call.place, batch_first=run.batch_first)
    run.batch, run.time = run.batch.cast(BATCH, claim), run.time.cast(TIME, claim)
    run.padded = run.time.padded == len(lengths) and bool((lengths == run.time.size).all())
    data = call.result[0]
    call.emit([Axis(len(data), made_by="packed"), *call.first.axes[2:]], data).packed = run


@follows("pad_packed_sequence")
def unpack(call: Call) -> None:
    source, (padded, lengths) = call.first, call.result
    batch_first = call.arg(2, "batch_first")
    claim = Claim(call.name, call.place, sure=True, batch_first=batch_first)
    steps = padded.shape[1 if batch_first else 0]
    batch = Axis(len(lengths), BATCH, claim)
    time = Axis(steps, TIME, claim, padded=batch.size if (lengths < steps).any() else 0)
    if source.packed:
        batch.family, time.family = source.packed.batch.family, source.packed.time.family
    trace = call.emit([*_ordered(batch, time, batch_first), *source.axes[1:]], padded)
    trace.packed = None
    if source.run:
        run = trace.run = source.run
        run.batch, run.time, run.padded = batch, time, bool(time.padded)
        run.output_read = True
        if time.padded:
            trace.tags |= {UNMASKED}
    if source.packed and source.packed.batch_first != batch_first:
        trace.marks["unpacked"] = call.suspect(
            "batch-first-mismatch",
            f"The batch was packed with batch_first={not batch_first} and is unpacked with "
            f"batch_first={batch_first}, so it comes back as {trace}.",
            f"Give pad_packed_sequence batch_first={not batch_first} too.",
            trace,
            batch,
            time,
        )
