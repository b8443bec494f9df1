"""Which steps, samples and layers of a sequence layer's results the program goes on to use."""

from dataclasses import replace

from course.shape_doctor.axes import (
    BATCH,
    FEATURE,
    LAYERS,
    UNMASKED,
    Axis,
    Run,
    Trace,
    padded_step,
)
from course.shape_doctor.call import Call
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import final_state

PADDING_FIX = (
    "Pack the batch with pack_padded_sequence and use the final state, "
    "or read each sample at its own last step, lengths - 1."
)
_BOTH_ENDS_FIX = "Join the final states of the two directions: torch.cat([h[-2], h[-1]], dim=1)."


def last_step_code(trace: Trace, time: Axis) -> str:
    return "out[" + ":, " * (trace.axes.index(time) if time in trace.axes else 1) + "-1]"


def swapped(call: Call, trace: Trace, run: Run, evidence: str) -> Suspicion:
    """The finding that a layer's `batch_first` disagrees with its data."""
    return call.suspect(
        "batch-first-mismatch",
        f"{run.name} has batch_first={run.batch_first}, so it takes the data as "
        f"{run.batch.size} samples of {run.time.size} steps. {evidence}",
        f"Give {run.name} batch_first={not run.batch_first}. Or swap the data's first two axes "
        "with transpose(0, 1), and index the output to match.",
        trace,
        run.batch,
        run.time,
        place=run.place,
    )


def picked(call: Call, trace: Trace, axis: Axis, index: int, alone: bool) -> None:
    """One entry of an axis was taken."""
    source, run = call.first, call.first.run
    index = -1 if index == axis.size - 1 else index
    trace.dropped = (axis.size, index)
    if axis.padded and index == -1 and not source.learned:
        trace.tags |= {padded_step(axis.padded)}
    if run is None or axis.size == 1:
        return
    if axis is run.time:
        run.steps_read.add(index)
        if alone and index in (0, -1):
            _end_step(call, trace, run, index)
    elif axis is run.batch:
        run.samples_read.add(index)
        if alone and index in (0, -1):
            _batch_dropped(call, trace, run, index)
    elif axis.role == FEATURE and run.time in trace.axes:
        _features_dropped(call, trace, run, axis)


def mixed(source: Trace, axis: Axis) -> None:
    """Entries were combined along an axis that stays, so one step may now speak for them all."""
    if source.run and axis is source.run.time:
        source.run.all_steps_read = True


def samples_chosen(source: Trace, trace: Trace) -> None:
    """If only some samples were kept, they may be the ones without padding."""
    run = source.run
    if run is None or run.batch not in source.axes:
        return
    if not any(a.family == run.batch.family and a.size == run.batch.size for a in trace.axes):
        trace.marks = {name: m for name, m in trace.marks.items() if m.kind != "padding-ignored"}
        trace.tags -= {UNMASKED}


def _along(call: Call, axis: Axis) -> None:
    """A line that ran over the samples of earlier batches must not now run over features."""
    line, seen = (call.name, call.place), call.case.lines_over_samples
    if axis.role == BATCH:
        seen.add(line)
    elif axis.role == FEATURE and axis is call.first.axes[0] and line in seen:
        call.accuse(call.first.marks.get("squeezed"))


def _end_step(call: Call, trace: Trace, run: Run, index: int) -> None:
    source, kind, mark, only = call.first, "wrong-time-readout", "step", {index}
    if index == -1 and run.padded and run.batch in source.axes:
        kind, fix, only = "padding-ignored", PADDING_FIX, {0, -1}
        problem = "The shorter sequences have ended by then, so for them it is padding."
    elif run.directions == 2:
        mark, fix = "end of both directions", _BOTH_ENDS_FIX
        problem = f"There the {'backward' if index else 'forward'} direction has seen one input."
    elif index == 0 and run.causal:
        problem = "That step has seen only the first input."
        fix = f"Read the last step: {last_step_code(source, run.time)}."
    else:
        return
    trace.marks[mark] = call.suspect(
        kind,
        f"Only the {'last' if index else 'first'} step of {run.name}'s output {source} is used. "
        + problem,
        fix,
        trace,
        run.time,
        holds=lambda: run.steps_read <= only and not (run.all_steps_read or run.states_read),
        on_use=True,
        index=index,
    )


def sliced(call: Call, trace: Trace, axis: Axis, kept: range) -> None:
    """Part of an axis was taken. One half of a bidirectional output is one direction."""
    run = call.first.run
    if run is None:
        return
    if axis is run.batch:
        run.samples_read.update(kept[:2], [-2])
    if axis.role != FEATURE or run.directions != 2:
        return
    end = trace.marks.pop("end of both directions", None)
    backward = kept.start >= axis.size // 2
    if end and backward == (end.index == -1):
        # The wrong end for this direction, whatever is read for the other one.
        end.holds = lambda: not run.all_steps_read
        trace.marks["step"] = end
    elif end is None and run.time in trace.axes:
        run.all_steps_read = True


def _batch_dropped(call: Call, trace: Trace, run: Run, index: int | None) -> None:
    """The batch axis went where time usually goes. The targets will tell why."""
    source = call.first
    layers = source.find(LAYERS)
    if layers and layers in trace.axes:
        trace.marks["state sample"] = call.suspect(
            "state-layer-axis",
            f"A final state is {source} whatever batch_first says, so this removes the samples "
            "and keeps the layers.",
            final_state.TOP_LAYER_FIX,
            trace,
            run.batch,
        )
    if run.time not in trace.axes or run.time.size == 1:
        return
    # Copies of one sample are there to be averaged, and a crosswise layer's batch is still time.
    if run.crosswise or (index is None and run.batch.made_by == "repeated"):
        return
    verb = "pools over the samples" if index is None else "picks one sample"
    trace.marks["batch dropped"] = call.suspect(
        "wrong-time-readout",
        f"The output of {run.name} is {source}, so this {verb} and keeps every step.",
        f"Take the summary along axis {source.axes.index(run.time)}, which is time, as in "
        f"{last_step_code(source, run.time)}.",
        trace,
        run.batch,
        holds=lambda: run.samples_read <= {index} and not run.batch_reached_loss,
        run=run,
        index=index,
    )


def _features_dropped(call: Call, trace: Trace, run: Run, features: Axis) -> None:
    if features.made_by == "sequence layer":
        trace.marks["features dropped"] = call.suspect(
            "wrong-time-readout",
            f"The output of {run.name} is {call.first}, so this removes the features and keeps "
            "every step.",
            f"Take the summary along time, as in {last_step_code(call.first, run.time)}.",
            trace,
            features,
            run=run,
        )


def pooled(call: Call, trace: Trace, gone: list[Axis]) -> None:
    """Some axes were summed, averaged or the like."""
    source, run = call.first, call.first.run
    crossed = trace.marks.pop("crossed", None)
    if trace.shape == () and call.name in ("mean", "sum"):
        call.accuse(crossed)
    elif crossed and call.name in ("mean", "sum") and crossed.axes[0] not in gone:
        trace.marks["crossed"] = crossed
    if len(gone) != 1:
        return
    trace.dropped = (gone[0].size, None)
    _along(call, gone[0])
    if run is None or gone[0].size == 1:
        return
    if gone[0] is run.batch:
        _batch_dropped(call, trace, run, None)
    elif gone[0].role == FEATURE and run.time in trace.axes:
        _features_dropped(call, trace, run, gone[0])
    elif gone[0] is run.time and run.padded and call.name == "mean" and UNMASKED in source.tags:
        trace.marks["step"] = call.suspect(
            "padding-ignored",
            f"This averages {source} over every step, the padding of the shorter samples included.",
            "Multiply by a mask of the real steps, sum over time, and divide by the lengths.",
            trace,
            run.time,
            on_use=True,
        )


def unbound(call: Call, traces: list[Trace], axis: Axis) -> None:
    run = call.first.run
    if axis.padded and not call.first.learned:
        traces[-1].tags |= {padded_step(axis.padded)}
    _along(call, axis)
    if run and axis is run.batch:
        run.samples_read.update(range(2))
    if run and axis.role == LAYERS and run.name != "LSTM" and call.place == run.place:
        final_state.unpacked_as_pair(call, traces, run)


def stacked_steps(trace: Trace, cell: Run, time: Axis, position: int) -> None:
    cell.all_steps_read = True
    trace.run = replace(
        cell, time=time, batch_first=position > 0, steps_read=set(), all_steps_read=False
    )
    trace.run.samples_read, trace.run.states_read = set(), set()


def record_reads(call: Call, followed: bool) -> None:
    """Note what every call reads. A call without a rule may have read anything."""
    if call.name.startswith("new_") or call.name.endswith("_like"):
        return
    for tensor, trace in zip(call.tensors, call.inputs):
        run = trace.run
        if run and trace.holds(run.time):
            run.output_read = True
            if not followed:
                run.all_steps_read = run.batch_reached_loss = True
        if run and not followed and run.time.made_by == "cell":
            run.all_steps_read = True
        if trace.state_of:
            final_state.record_read(call, tensor, trace, trace.state_of)
