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
    LayerRun,
    padded_step,
)
from course.shape_doctor.call import TorchCall, explains, follows, tensors_in
from course.shape_doctor.evidence import Suspicion, Trail
from course.shape_doctor.rules import layout, padding
from course.shape_doctor.rules.weights import (
    missing_axis,
    take_features,
    twice_as_wide,
    wrong_width,
)


def _states(call: TorchCall) -> list[Trail]:
    return [call.trail(tensor) for tensor in tensors_in([call.arg(1, "hx")])]


def _unbatched(call: TorchCall, source: Trail) -> Suspicion:
    if call.layer.input_size == 1 and source.shape[-1] != 1:
        return missing_axis(call, source, "no-feature-axis", -1)
    return missing_axis(call, source, "no-time-axis", int(call.layer.batch_first))


@follows("recurrent_layer")
def recurrent_layer(call: TorchCall) -> None:
    layer, x, (output, final) = call.layer, call.arg(0, "input"), call.result
    packed = isinstance(x, PackedSequence)
    source = call.trail(x.data if packed else x)
    _enter(call, source)
    if packed:
        output, leading = output.data, [source.axes[0]]
        batch, time = Axis(int(x.batch_sizes[0]), BATCH), Axis(len(x.batch_sizes), TIME)
        run = LayerRun(call.title, call.place, batch, time, layer.batch_first, layer)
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
    run.causal, run.backward_calls = not layer.bidirectional, call.case.backward_calls
    for state in _states(call):
        # With as many samples as layers, a swapped state has the right shape.
        if [axis.role == BATCH for axis in state.axes] == [
            True,
            False,
            False,
        ] and run.batch.size > 1:
            call.accuse(_state_layout(call, state, state.shape))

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
            state.marks["final state"] = call.suspect(
                "state-after-padding", state, run.time, on_use=True
            )
        results.append(state)
    if not packed and x.dim() == 2:
        for trail in results:
            trail.marks["unbatched"] = _unbatched(call, source)


@follows("backward")
def backward(call: TorchCall) -> Any:
    call.case.backward_calls += 1
    return NotImplemented


def _enter(call: TorchCall, source: Trail) -> None:
    """A layer or a cell takes its input, and a state that is either its own or another's."""
    call.case.layers_that_ran.add((call.title, call.place))
    take_features(call, source)
    for tensor in tensors_in([call.arg(1, "hx")]):
        state, attached = call.trail(tensor), tensor.grad_fn and torch.is_grad_enabled()
        if state.run is None or state.run.layer is not call.layer:
            call.use(state)
        elif attached and state.run.backward_calls < call.case.backward_calls:
            call.accuse(call.suspect("state-keeps-graph", state))


def _judge_unbatched(call: TorchCall, source: Trail) -> None:
    """Two axes are legal as one sequence, unless the first is known to hold samples."""
    rows = source.axes[0]
    # The same rows again, with the state carried on: the caller's own loop is the time axis.
    stepped = source.dropped and any(s.run and s.run.time is rows for s in _states(call))
    if rows.size > 1 and (stepped or (rows.role == BATCH and rows.sure and not source.run)):
        call.accuse(source.marks.get("squeezed") or _unbatched(call, source))


@follows("recurrent_cell")
def recurrent_cell(call: TorchCall) -> None:
    source, states = call.trail(call.arg(0, "input")), _states(call)
    _enter(call, source)
    padding.notice_blank_steps(call.arg(0, "input"), source)
    claim = Claim(call.title, call.place)
    leading = [axis.cast(BATCH, claim) for axis in source.axes[:-1]]
    if leading and source.axes[0].role == TIME and source.axes[0].sure and source.dropped:
        call.accuse(call.suspect("loop-over-samples", source, source.axes[0]))
    run = states[0].run if states else None
    if run is None or run.layer is not call.layer:
        batch, time = leading[0] if leading else Axis(1), Axis(0, TIME, made_by="cell")
        run = LayerRun(call.title, call.place, batch, time, True, call.layer, causal=True)
    # A state that was masked between the steps no longer comes straight from the cell.
    if run.time.size and FROM_CELL not in states[0].tags:
        run.all_steps_read = True
    run.time.size, run.backward_calls = run.time.size + 1, call.case.backward_calls
    for tensor in tensors_in([call.result]):
        hidden = Axis(tensor.shape[-1], FEATURE, made_by="sequence layer")
        trail = layout.fresh_start(call.emit([*leading, hidden], tensor, source), run)
        trail.tags |= {FROM_CELL}
        if padded_step(source.shape[0]) in source.tags:
            trail.marks["step"] = _cell_after_padding(call, trail, run)


def _cell_after_padding(call: TorchCall, trail: Trail, run: LayerRun) -> Suspicion:
    suspicion, step = (
        call.suspect("cell-after-padding", trail, run.time, on_use=True),
        run.time.size,
    )
    suspicion.holds = lambda: {run.time.size, *run.steps_read} == {step} and not run.all_steps_read
    return suspicion


@explains("recurrent_layer recurrent_cell")
def explain_recurrent(call: TorchCall) -> Suspicion | None:
    layer, x, given = call.layer, call.arg(0, "input"), call.arg(1, "hx")
    packed, cell = isinstance(x, PackedSequence), call.name == "recurrent_cell"
    if not (packed or isinstance(x, torch.Tensor)):
        return None
    source = call.trail(x.data if packed else x)
    if isinstance(layer, nn.LSTM | nn.LSTMCell) and given is not None:
        if torch.is_tensor(given) or len(given) != 2 or not all(map(torch.is_tensor, given)):
            return call.suspect("state-not-pair", source)
    elif isinstance(given, tuple | list):
        return call.suspect("state-not-tensor", source)
    if not packed and x.dim() < (2 if cell else 3):
        if "squeezed" in source.marks:
            return source.marks["squeezed"]
        fits = x.dim() > 0 and x.shape[-1] == layer.input_size
        batched_state = any(len(state.axes) > x.dim() for state in _states(call))
        if cell and (layer.input_size == 1 or x.dim() == 0) and not fits:
            return missing_axis(call, source, "no-feature-axis", -1)
        if not cell and (x.dim() < 2 or batched_state or (layer.input_size == 1 and not fits)):
            return _unbatched(call, source)
    if suspicion := wrong_width(call, source, layer.input_size):
        return suspicion
    run = (
        None if packed or cell or x.dim() != 3 else layout.reading(call, source, layer.batch_first)
    )
    samples = (run.batch.size,) if run else source.shape[:-1] if cell else ()
    if packed:
        samples = (int(x.batch_sizes[0]),)
    stack = () if cell else (layer.num_layers * (1 + layer.bidirectional),)
    widths = (getattr(layer, "proj_size", 0) or layer.hidden_size, layer.hidden_size)
    for state, width in zip(_states(call), widths):
        if state.shape != (expected := (*stack, *samples, width)):
            return _wrong_state(call, source, state, expected, run)
    return None


def _wrong_state(
    call: TorchCall, source: Trail, state: Trail, expected: tuple[int, ...], run: LayerRun | None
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
        return call.suspect("state-from-other-layer", state, state.axes[0], wanted=expected)
    if wrong != [-2]:
        return _state_layout(call, state, expected)
    first_try = (call.title, call.place) not in call.case.layers_that_ran
    if run and first_try and shape[-2] == run.time.size:
        if known := layout.contradiction(call, source, run):
            return known
        if not run.batch_first and (run.looks_swapped or state.run and state.axes[-2].origin == 0):
            return layout.swapped(call, source, run, "layout-against-state")
    return call.suspect("state-batch", state, state.axes[-2], other=source.axes)


def _state_layout(call: TorchCall, state: Trail, expected: tuple[int, ...]) -> Suspicion:
    code = "cell-state-layout" if call.name == "recurrent_cell" else "state-layout"
    return call.suspect(code, state, *state.axes[:-1], wanted=expected)
