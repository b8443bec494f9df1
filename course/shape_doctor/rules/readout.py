"""Which steps, samples and layers of a sequence layer's results the program goes on to use."""

from dataclasses import replace

from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, UNMASKED, Axis, LayerRun, padded_step
from course.shape_doctor.call import TorchCall
from course.shape_doctor.evidence import Trail
from course.shape_doctor.rules import final_state


def _last_step(run: LayerRun, trail: Trail) -> str:
    """The index that reads the last step."""
    return ":, " * (trail.axes.index(run.time) if run.time in trail.axes else 1) + "-1"


def picked(call: TorchCall, trail: Trail, axis: Axis, index: int, alone: bool) -> None:
    """One entry of an axis was taken."""
    source, run = call.first, call.first.run
    index = -1 if index == axis.size - 1 else index
    trail.dropped = (axis.size, index)
    if axis.padded and index == -1 and not source.learned:
        trail.tags |= {padded_step(axis.padded)}
    if run is None or axis.size == 1:
        return
    if axis is run.time:
        run.steps_read.add(index)
        if alone and index in (0, -1):
            _end_step(call, trail, run, index)
    elif axis is run.batch:
        run.samples_read.add(index)
        if alone and index in (0, -1):
            _batch_dropped(call, trail, run, index)
    elif axis.role == FEATURE and run.time in trail.axes:
        _features_dropped(call, trail, run, axis)
    elif axis.role == LAYERS and axis.size == run.layers * run.directions and not source.state_of:
        taken = {index % axis.size}
        if unused := final_state.top_layer_unused(call, trail, run, taken, run.entries_picked):
            trail.marks["state entries"] = unused


def mixed(source: Trail, axis: Axis) -> None:
    """Entries were combined along an axis that stays, so one step may now speak for them all."""
    if source.run and axis is source.run.time:
        source.run.all_steps_read = True


def samples_chosen(source: Trail, trail: Trail) -> None:
    """If only some samples were kept, they may be the ones without padding."""
    run = source.run
    if run is None or run.batch not in source.axes:
        return
    if not any(a.family == run.batch.family and a.size == run.batch.size for a in trail.axes):
        trail.marks = {name: m for name, m in trail.marks.items() if m.kind != "padding-ignored"}
        trail.tags -= {UNMASKED}


def _along(call: TorchCall, axis: Axis) -> None:
    """A line that ran over the samples of earlier batches must not now run over features."""
    line, seen = (call.name, call.place), call.case.lines_over_samples
    if axis.role == BATCH:
        seen.add(line)
    elif axis.role == FEATURE and axis is call.first.axes[0] and line in seen:
        call.accuse(call.first.marks.get("squeezed"))


def _end_step(call: TorchCall, trail: Trail, run: LayerRun, index: int) -> None:
    mark, only = "step", {index}
    if index == -1 and run.padded and call.first.holds(run.batch):
        code, only = "last-step-is-padding", {0, -1}
    elif run.directions == 2:
        code, mark = "one-end-of-both-directions", "end of both directions"
    elif index == 0 and run.causal:
        code = "first-step-read"
    else:
        return

    def holds() -> bool:
        return run.steps_read <= only and not (run.all_steps_read or run.states_read)

    last = _last_step(run, call.first)
    trail.marks[mark] = call.suspect(
        code, trail, run.time, holds=holds, on_use=True, index=last, picked=index
    )


def sliced(call: TorchCall, trail: Trail, axis: Axis, kept: range) -> None:
    """Part of an axis was taken. One half of a bidirectional output is one direction."""
    run = call.first.run
    if run is None:
        return
    if axis is run.batch:
        run.samples_read.update(kept[:2], [-2])
    if axis.parts == (run.batch, run.time) and (len(kept), kept.step) == (run.batch.size, 1):
        trail.marks["step"] = call.suspect("rows-not-last-steps", trail, axis, on_use=True)
    if axis.role != FEATURE or run.directions != 2:
        return
    end = trail.marks.pop("end of both directions", None)
    backward = kept.start >= axis.size // 2
    if end and backward == (end.facts["picked"] == -1):
        # The wrong end for this direction, whatever is read for the other one.
        end.holds = lambda: not run.all_steps_read
        trail.marks["step"] = end
    elif end is None and run.time in trail.axes:
        run.all_steps_read = True


def _batch_dropped(call: TorchCall, trail: Trail, run: LayerRun, index: int | None) -> None:
    """The batch axis went where time usually goes. The targets will tell why."""
    source = call.first
    layers = source.find(LAYERS)
    if layers and layers in trail.axes:
        trail.marks["state sample"] = call.suspect("sample-from-state", trail, run.batch)
    if run.time not in trail.axes or run.time.size == 1:
        return
    # Copies of one sample are there to be averaged, and a crosswise layer's batch is still time.
    if run.crosswise or (index is None and run.batch.made_by == "repeated"):
        return
    trail.marks["batch dropped"] = call.suspect(
        "samples-pooled" if index is None else "sample-picked",
        trail,
        run.batch,
        holds=lambda: run.samples_read <= {index} and not run.batch_reached_loss,
        axis=source.axes.index(run.batch) if index is None else 0,
        index=_last_step(run, source),
        picked=index,
    )


def _features_dropped(call: TorchCall, trail: Trail, run: LayerRun, features: Axis) -> None:
    if features.made_by == "sequence layer":
        trail.marks["features dropped"] = call.suspect(
            "features-dropped", trail, features, index=_last_step(run, call.first)
        )


def pooled(call: TorchCall, trail: Trail, gone: list[Axis]) -> None:
    """Some axes were summed, averaged or the like."""
    source, run = call.first, call.first.run
    crossed = trail.marks.pop("crossed", None)
    if trail.shape == () and call.name in ("mean", "sum"):
        call.accuse(crossed)
    elif crossed and call.name in ("mean", "sum") and crossed.axes[0] not in gone:
        trail.marks["crossed"] = crossed
    if len(gone) != 1:
        return
    trail.dropped = (gone[0].size, None)
    _along(call, gone[0])
    if gone[0].size > 1 and gone[0].role in (BATCH, None) and trail.axes:
        # A later layer may show that this axis holds the samples.
        trail.marks["pooled"] = call.suspect(
            "samples-maybe-pooled",
            trail,
            *gone,
            holds=lambda: gone[0].role == BATCH,
            on_use=True,
            axis=source.axes.index(gone[0]),
        )
    if run is None or gone[0].size == 1:
        return
    if gone[0] is run.batch:
        _batch_dropped(call, trail, run, None)
    elif gone[0].role == FEATURE and run.time in trail.axes:
        _features_dropped(call, trail, run, gone[0])
    elif gone[0] is run.time and run.padded and call.name == "mean" and UNMASKED in source.tags:
        trail.marks["step"] = call.suspect("mean-over-padding", trail, run.time, on_use=True)


def unbound(call: TorchCall, trails: list[Trail], axis: Axis) -> None:
    run = call.first.run
    if axis.role == LAYERS and run:
        run.entries_picked.update(range(axis.size))
    if axis.padded and not call.first.learned:
        trails[-1].tags |= {padded_step(axis.padded)}
    _along(call, axis)
    if run and axis is run.batch:
        run.samples_read.update(range(2))
    if run and axis.role == LAYERS and run.name != "LSTM" and call.place == run.place:
        final_state.unpacked_as_pair(call, trails, run)


def stacked_steps(trail: Trail, cell: LayerRun, time: Axis, position: int) -> None:
    cell.all_steps_read = True
    trail.run = replace(
        cell, time=time, batch_first=position > 0, steps_read=set(), all_steps_read=False
    )
    trail.run.samples_read, trail.run.states_read = set(), set()


def record_reads(call: TorchCall, followed: bool) -> None:
    """Note what every call reads. A call without a rule may have read anything."""
    if call.name.startswith("new_") or call.name.endswith("_like"):
        return
    for tensor, trail in zip(call.tensors, call.inputs):
        run = trail.run
        if run and trail.holds(run.time):
            run.output_read = True
            if not followed:
                run.all_steps_read = run.batch_reached_loss = True
        if run and not followed and run.time.made_by == "cell":
            run.all_steps_read = True
        if trail.state_of:
            final_state.record_read(call, tensor, trail, trail.state_of)
