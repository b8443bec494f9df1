"""RNN, GRU and LSTM layers and their cells: the input, the initial state and the final state."""

from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from course.shape_doctor.axes import (
    BATCH,
    FEATURE,
    FROM_CELL,
    LAYERS,
    TIME,
    UNMASKED,
    Axis,
    Claim,
    Run,
    Trace,
    padded_step,
)
from course.shape_doctor.call import Call, explains, follows, tensors_in
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import layout, padding, readout
from course.shape_doctor.rules.weights import missing_axis, twice_as_wide, wrong_width


def _states(call: Call) -> list[Trace]:
    return [call.trace(tensor) for tensor in tensors_in([call.arg(1, "hx")])]


def _unbatched(call: Call, source: Trace) -> Suspicion:
    if call.layer.input_size == 1 and source.shape[-1] != 1:
        return missing_axis(call, source, "feature", "unsqueeze(-1)")
    return missing_axis(call, source, "time", f"unsqueeze({int(call.layer.batch_first)})")


@follows("recurrent_layer")
def recurrent_layer(call: Call) -> None:
    layer, x, (output, final) = call.layer, call.arg(0, "input"), call.result
    packed = isinstance(x, PackedSequence)
    source = call.trace(x.data if packed else x)
    call.case.pair_maker = call.title
    call.case.layers_that_ran.add((call.title, call.place))
    call.use(source)
    if packed:
        output, leading = output.data, [source.axes[0]]
        batch, time = Axis(int(x.batch_sizes[0]), BATCH), Axis(len(x.batch_sizes), TIME)
        run = Run(call.title, call.place, batch, time, layer.batch_first, layer)
        if source.packed:
            run.padded, batch.family = source.packed.padded, source.packed.batch.family
    else:
        if x.dim() == 3:
            padding.notice_blank_steps(x, source)
        run = layout.reading(call, source, layer.batch_first)
        if x.dim() == 2:
            _judge_unbatched(call, source)
        leading = layout.assign_roles(call, source, run)
        run.padded = run.time.padded == run.batch.size
    run.layers, run.directions = layer.num_layers, 1 + layer.bidirectional
    run.causal = not layer.bidirectional
    for state in _states(call):
        if state.run is None or state.run.layer is not layer:
            call.use(state)
        _judge_state(call, state, run)

    features = Axis(output.shape[-1], FEATURE, made_by="sequence layer")
    results = [layout.fresh_start(call.emit([*leading, features], output, source), run)]
    if run.padded:
        results[0].tags |= {UNMASKED}
    for tensor in tensors_in([final]):
        layers = Axis(len(tensor), LAYERS)
        hidden = Axis(tensor.shape[-1], FEATURE, made_by="sequence layer")
        axes = [layers, run.batch, hidden] if tensor.dim() == 3 else [layers, hidden]
        state = layout.fresh_start(call.emit(axes, tensor, source, pick=True), run)
        state.state_of, state.packed = run, None
        if run.padded:
            state.marks["final state"] = _state_after_padding(call, state, run)
        results.append(state)
    if not packed and x.dim() == 2:
        for trace in results:
            trace.marks["unbatched"] = _unbatched(call, source)


def _state_after_padding(call: Call, state: Trace, run: Run) -> Suspicion:
    return call.suspect(
        "padding-ignored",
        f"The batch is padded at the end and {run.name} runs through all {run.time.size} steps, "
        "so the final state of each shorter sample is taken after its padding.",
        readout.PADDING_FIX,
        state,
        run.time,
        on_use=True,
    )


def _judge_unbatched(call: Call, source: Trace) -> None:
    """Two axes are legal as one sequence, unless the first is known to hold samples."""
    rows = source.axes[0]
    # The same rows again, with the state carried on: the caller's own loop is the time axis.
    stepped = source.dropped and any(s.run and s.run.time is rows for s in _states(call))
    if rows.size > 1 and (stepped or (rows.role == BATCH and rows.sure and not source.run)):
        call.accuse(source.marks.get("squeezed") or _unbatched(call, source))


def _judge_state(call: Call, state: Trace, run: Run) -> None:
    """With as many samples as layers, a swapped state has the right shape."""
    on_samples = [axis.role == BATCH for axis in state.axes]
    if on_samples == [True, False, False] and run.batch.size > 1:
        call.accuse(_state_layout(call, state, state.shape))


@follows("recurrent_cell")
def recurrent_cell(call: Call) -> None:
    source, states = call.trace(call.arg(0, "input")), _states(call)
    call.use(source)
    padding.notice_blank_step(call.arg(0, "input"), source)
    if isinstance(call.layer, nn.LSTMCell):
        call.case.pair_maker = call.title
    call.case.layers_that_ran.add((call.title, call.place))
    claim = Claim(call.title, call.place)
    leading = [axis.cast(BATCH, claim) for axis in source.axes[:-1]]
    if leading and source.axes[0].role == TIME and source.axes[0].sure and source.dropped:
        call.accuse(_steps_through_samples(call, source))
    run = states[0].run if states else None
    if run is None or run.layer is not call.layer:
        for state in states:
            call.use(state)
        batch, time = leading[0] if leading else Axis(1), Axis(0, TIME, made_by="cell")
        run = Run(call.title, call.place, batch, time, True, call.layer, causal=True)
    # A state that was masked between the steps no longer comes straight from the cell.
    if run.time.size and FROM_CELL not in states[0].tags:
        run.all_steps_read = True
    run.time.size += 1
    for tensor in tensors_in([call.result]):
        hidden = Axis(tensor.shape[-1], FEATURE, made_by="sequence layer")
        trace = layout.fresh_start(call.emit([*leading, hidden], tensor, source), run)
        trace.tags |= {FROM_CELL}
        if padded_step(source.shape[0]) in source.tags:
            trace.marks["step"] = _cell_after_padding(call, trace, run)


def _cell_after_padding(call: Call, trace: Trace, run: Run) -> Suspicion:
    suspicion, step = _state_after_padding(call, trace, run), run.time.size
    suspicion.fix = "Keep the old state wherever a sample has ended: torch.where(real, new, old)."
    suspicion.holds = lambda: {run.time.size, *run.steps_read} == {step} and not run.all_steps_read
    return suspicion


def _steps_through_samples(call: Call, source: Trace) -> Suspicion:
    return call.suspect(
        "batch-first-mismatch",
        f"{call.title} gets {source} at each step, so the loop runs over the samples and the "
        "steps are taken as the batch.",
        "Loop over the time axis: x[:, t] for batch-first data, x[t] for time-first data.",
        source,
        source.axes[0],
    )


@explains("recurrent_layer recurrent_cell")
def explain_recurrent(call: Call) -> Suspicion | None:
    layer, x, given = call.layer, call.arg(0, "input"), call.arg(1, "hx")
    packed, cell = isinstance(x, PackedSequence), call.name == "recurrent_cell"
    if not (packed or isinstance(x, torch.Tensor)):
        return _wrong_container(call, "its input as one tensor", x, "Unpack: out, _ = layer(x).")
    source = call.trace(x.data if packed else x)
    if isinstance(layer, nn.LSTM | nn.LSTMCell):
        if given is not None and (isinstance(given, torch.Tensor) or len(given) != 2):
            return _wrong_container(call, "its state as a pair (h, c)", given, "Pass (h, c).")
        if given is not None and not all(isinstance(each, torch.Tensor) for each in given):
            fix = "Unpack what the layer returns: h, c = cell(x, (h, c))."
            return _wrong_container(call, "h and c as tensors", given[0], fix)
    elif isinstance(given, tuple | list):
        return _wrong_container(call, "its state as one tensor", given, "Pass h alone.")
    if not packed and x.dim() < (2 if cell else 3):
        if "squeezed" in source.marks:
            return source.marks["squeezed"]
        fits = x.dim() > 0 and x.shape[-1] == layer.input_size
        batched_state = any(len(state.axes) > x.dim() for state in _states(call))
        if cell and (layer.input_size == 1 or x.dim() == 0) and not fits:
            return missing_axis(call, source, "feature", "unsqueeze(-1)")
        if not cell and (x.dim() < 2 or batched_state or (layer.input_size == 1 and not fits)):
            return _unbatched(call, source)
    if suspicion := wrong_width(call, source, layer.input_size):
        return suspicion
    run = None
    samples: tuple[int, ...]
    if packed:
        samples = (int(x.batch_sizes[0]),)
    elif cell or x.dim() != 3:
        samples = source.shape[:-1] if cell else ()
    else:
        run = layout.reading(call, source, layer.batch_first)
        samples = (run.batch.size,)
    stack = () if cell else (layer.num_layers * (1 + layer.bidirectional),)
    widths = (getattr(layer, "proj_size", 0) or layer.hidden_size, layer.hidden_size)
    for state, width in zip(_states(call), widths):
        if state.shape != (expected := (*stack, *samples, width)):
            return _wrong_state(call, source, state, expected, run)
    return None


def _wrong_container(call: Call, wanted: str, given: Any, fix: str) -> Suspicion:
    got = "one tensor" if isinstance(given, torch.Tensor) else f"a {type(given).__name__}"
    message = f"{call.title} takes {wanted}, but gets {got}."
    return call.suspect("tuple-vs-tensor", message, fix, call.first)


def _wrong_state(
    call: Call, source: Trace, state: Trace, expected: tuple[int, ...], run: Run | None
) -> Suspicion:
    for mark in ("squeezed", "state sample"):
        if mark in state.marks:
            return state.marks[mark]
    shape = state.shape
    wrong = [i - len(shape) for i in range(len(shape)) if shape[i] != expected[i % len(expected)]]
    if len(shape) != len(expected) or sorted(shape) == sorted(expected):
        return _state_layout(call, state, expected)
    if -1 in wrong and (wide := twice_as_wide(call, state, state.axes[-1], expected[-1])):
        return wide
    if wrong == [-3] and state.run and state.run.layer is not call.layer:
        suspicion = _state_layout(call, state, expected)
        suspicion.kind = "state-layer-axis"
        suspicion.fix = "Select or combine the layers and directions to fit the next layer."
        return suspicion
    if wrong != [-2]:
        return _state_layout(call, state, expected)
    first_try = (call.title, call.place) not in call.case.layers_that_ran
    if run and first_try and shape[-2] == run.time.size:
        if known := layout.contradiction(call, source, run):
            return known
        if run.looks_swapped or (state.run and state.axes[-2].origin == 0 and not run.batch_first):
            evidence = f"But its state is for {shape[-2]} samples."
            suspicion = readout.swapped(call, source, run, evidence)
            # Nothing shows whether the setting or the state is wrong, so offer both repairs.
            suspicion.fix += f" If the layout is right, build the state for {run.batch.size}."
            return suspicion
    return call.suspect(
        "state-batch-size",
        f"The state {state} is for a batch of {shape[-2]}, but the input {source} is a batch "
        f"of {expected[-2]}.",
        "Build the state from each input's own batch size, or pass no state to start from zeros.",
        state,
        state.axes[-2],
    )


def _state_layout(call: Call, state: Trace, expected: tuple[int, ...]) -> Suspicion:
    cell = call.name == "recurrent_cell"
    order = "(batch, hidden)" if cell else "(layers * directions, batch, hidden)"
    return call.suspect(
        "state-layout",
        f"{call.title} wants its state as {order}, here {expected}, but gets {state}.",
        f"Give the state the shape {expected}."
        + ("" if cell else " batch_first does not affect it."),
        state,
        *state.axes[:-1],
    )
