"""The layer and direction axis of a recurrent layer's final state."""

from itertools import product

import torch

from course.shape_doctor.axes import LAYERS, LayerRun
from course.shape_doctor.call import TorchCall, tensors_in
from course.shape_doctor.evidence import Suspicion, Trail


def leftover_layers(call: TorchCall, *trails: Trail) -> Suspicion | None:
    for trail in trails:
        if layers := trail.find(LAYERS):
            merges = (hop for hop in trail.path if any(layers in axis.parts for axis in hop.axes))
            place = next((hop.place for hop in merges), None)
            return call.suspect("layers-left-in", trail, layers, place=place)
    return None


def unpacked_as_pair(call: TorchCall, pieces: list[Trail], run: LayerRun) -> None:
    suspicion = call.suspect("state-as-pair", call.first, call.first.axes[0])
    for piece in pieces:
        piece.marks["state unpacked"] = suspicion
    if run.directions == 1 and len(pieces) == 2:
        suspicion.holds = lambda: run.states_read == {0}
        call.accuse(suspicion)


def record_read(call: TorchCall, tensor: torch.Tensor, trail: Trail, run: LayerRun) -> None:
    """Note which layers a call takes from the state, and suspect it if the top one is missing."""
    results = [(t, call.case.trails.get(t)) for t in tensors_in([call.result])]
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
    suspicion = top_layer_unused(call, trail, run, covered, run.states_read)
    if call.name == "linear" or call.layer is not None:
        call.accuse(suspicion)
    for _, new in results:
        if new and suspicion:
            new.marks["state entries"] = suspicion


def top_layer_unused(
    call: TorchCall, trail: Trail, run: LayerRun, taken: set[int], ever_taken: set[int]
) -> Suspicion | None:
    """Some entries of the state were taken. By the end, the top layer's must be among them."""
    ever_taken |= taken
    top = set(range((run.layers - 1) * run.directions, run.layers * run.directions))
    if top <= taken:
        return None
    return call.suspect(
        "lower-layer-read",
        trail,
        *(axis for hop in trail.path for axis in hop.axes if axis.role == LAYERS),
        place=trail.path[-1].place,
        holds=lambda: not run.output_read and not top <= ever_taken,
        on_use=True,
        entry=min(taken),
        unused=max(top - taken),
    )
