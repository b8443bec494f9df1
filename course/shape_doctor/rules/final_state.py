"""The layer and direction axis of a recurrent layer's final state."""

from itertools import product

import torch

from course.shape_doctor.axes import LAYERS, Run, Trace
from course.shape_doctor.call import Call, tensors_in
from course.shape_doctor.case import Suspicion

TOP_LAYER_FIX = (
    "Take the top layer with h[-1], or torch.cat([h[-2], h[-1]], dim=1) if it is bidirectional."
)


def leftover_layers(call: Call, trace: Trace) -> Suspicion | None:
    layers = trace.find(LAYERS)
    if layers is None:
        return None
    merged = layers not in trace.axes
    steps = [step for step in trace.path if any(layers in axis.parts for axis in step.axes)]
    return call.suspect(
        "state-layer-axis",
        f"{call.title} gets {trace}: the final state's layer and direction axis is "
        f"{'merged into another axis' if merged else 'still there'}.",
        TOP_LAYER_FIX,
        trace,
        layers,
        place=steps[0].place if steps else call.place,
    )


def unpacked_as_pair(call: Call, pieces: list[Trace], run: Run) -> None:
    suspicion = call.suspect(
        "tuple-vs-tensor",
        f"{run.name} returns one state tensor, {call.first}, and not a pair (h, c). Unpacking "
        "it splits the layer axis.",
        "Write out, h = layer(x). Only an LSTM has a cell state.",
        call.first,
        call.first.axes[0],
    )
    for piece in pieces:
        piece.marks["state unpacked"] = suspicion
    if run.directions == 1 and len(pieces) == 2:
        suspicion.holds = lambda: run.states_read == {0}
        call.accuse(suspicion)


def record_read(call: Call, tensor: torch.Tensor, trace: Trace, run: Run) -> None:
    """Note which layers a call takes from the state, and suspect it if the top one is missing."""
    results = [(t, call.case.traces.get(t)) for t in tensors_in([call.result])]
    storage = tensor.untyped_storage().data_ptr()
    if results and all(new and t.untyped_storage().data_ptr() == storage for t, new in results):
        for _, view in results:
            view.state_of = run
        return
    # A view's strides tell which layers it covers, however it was reshaped and sliced.
    total = run.layers * run.directions
    block = tensor.untyped_storage().nbytes() // tensor.element_size() // total
    moves = [range(0, n * s, s) for n, s in zip(tensor.shape, tensor.stride()) if s >= block]
    covered = {(tensor.storage_offset() + sum(move)) // block for move in product(*moves)}
    if any(n * s > block > s for n, s in zip(tensor.shape, tensor.stride())):
        covered = set(range(total))
    run.states_read |= covered
    top = set(range(total - run.directions, total))
    if top <= covered:
        return
    layout = "two entries for each layer, forward then backward" if run.directions == 2 else ""
    suspicion = call.suspect(
        "state-layer-axis",
        f"The final state of {run.name} has {layout or 'one entry for each layer'}, so the top "
        f"layer is {' and '.join(f'h[{i}]' for i in sorted(top))}. Part of what it computed is "
        f"never used, while h[{min(covered)}] is.",
        TOP_LAYER_FIX,
        trace,
        *(axis for step in trace.path for axis in step.axes if axis.role == LAYERS),
        place=trace.path[-1].place,
        holds=lambda: not run.output_read and not top <= run.states_read,
        on_use=True,
    )
    if call.name == "linear" or call.layer is not None:
        call.accuse(suspicion)
    for _, new in results:
        if new:
            new.marks["state entries"] = suspicion
