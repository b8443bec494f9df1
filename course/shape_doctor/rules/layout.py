"""What every sequence layer does first: take one axis as the batch and another as time."""

from dataclasses import replace
from typing import Any

from torch import nn

from course.shape_doctor.axes import BATCH, FEATURE, TIME, Axis, Claim, LayerRun
from course.shape_doctor.call import TorchCall
from course.shape_doctor.evidence import Suspicion, Trail


def reading(call: TorchCall, trail: Trail, batch_first: bool) -> LayerRun:
    """How the layer reads this input."""
    if len(trail.axes) == 2:
        batch, time = Axis(1), trail.axes[0]
    else:
        batch, time = trail.axes[:2] if batch_first else trail.axes[1::-1]
    return LayerRun(call.title, call.place, batch, time, batch_first, call.layer)


def swapped(
    call: TorchCall, trail: Trail, run: LayerRun, code: str = "layout-against-tensor", **more: Any
) -> Suspicion:
    """A layer's `batch_first` disagrees with its data. `code` says how that shows."""
    # A stack of Transformer layers has no such argument: it belongs to the layer that is stacked.
    stack = isinstance(run.layer, nn.TransformerEncoder | nn.TransformerDecoder)
    more |= {"reader": run.name, "owner": type(run.layer.layers[0]).__name__ if stack else run.name}
    more |= {"setting": run.batch_first, "opposite": not run.batch_first}
    more |= {"batch": run.batch.size, "time": run.time.size}
    return call.suspect(code, trail, run.batch, run.time, place=run.place, **more)


def contradiction(call: TorchCall, trail: Trail, run: LayerRun) -> Suspicion | None:
    """Evidence, from earlier in the program, that the layer steps along the samples."""
    claim = run.time.claim
    if run.time.role != BATCH or claim is None or len(trail.axes) != 3:
        named_time = run.batch.role == TIME and run.batch.sure and run.time.role is None
        if named_time and run.time.size > 1 and run.batch.size > 1:
            return swapped(call, trail, run, "layout-against-data")
        return None
    if run.batch.role != TIME and not (claim.sure and run.batch.role is None):
        return None
    if run.batch.size == 1 and not (claim.sure and run.time.size > 1 and not trail.learned):
        return None
    suspicion = swapped(call, trail, run, "layout-against-line", line=claim.place.lineno)
    if claim.sure or claim.batch_first is None:
        return trail.marks.get("unpacked", suspicion)
    # Two layers disagree. After a transpose that is taken as deliberate, as in axial attention.
    if claim.position != trail.axes.index(run.time):
        return None
    if run.batch_first and run.batch.origin == 0:
        earlier = replace(
            run, name=claim.by, place=claim.place, batch_first=False, layer=claim.layer
        )
        earlier.batch, earlier.time = run.time, run.batch
        return swapped(call, trail, earlier, "layout-against-layer")
    return suspicion


def assign_roles(call: TorchCall, trail: Trail, run: LayerRun) -> list[Axis]:
    """Record the layer's reading on the axes, and return its output's leading axes."""
    call.accuse(contradiction(call, trail, run))
    claim = Claim(run.name, call.place, batch_first=run.batch_first, layer=run.layer)
    run.crosswise = run.batch.role == TIME and run.time.role == BATCH
    run.batch = run.batch.cast(BATCH, claim._replace(position=int(not run.batch_first)))
    run.time = run.time.cast(TIME, claim._replace(position=int(run.batch_first)))
    trail.axes[-1].cast(FEATURE, claim)
    run.unbatched = len(trail.axes) == 2
    run.whole_input = not (trail.dropped or trail.run)
    if run.unbatched:
        return [run.time]
    return [run.batch, run.time] if run.batch_first else [run.time, run.batch]


def rows_against_targets(call: TorchCall, trail: Trail, run: LayerRun) -> Suspicion | None:
    """Each step has its own target. That would also be so if the steps were really samples."""
    if not (run.looks_swapped and run.whole_input and run.time.size > 1):
        return None
    if run.unbatched:
        return call.suspect("rows-as-steps", trail, run.time, place=run.place)
    if run.batch.made_by in ("inserted", "reshape"):
        return swapped(call, trail, run, "layout-one-sequence")
    unproven = not run.batch_first and trail.holds(run.batch)
    return swapped(call, trail, run, "layout-unproven") if unproven else None


def fresh_start(trail: Trail, run: LayerRun) -> Trail:
    """A layer's result keeps only the suspicions that could explain a later failure."""
    kept = ("squeezed", "unbatched", "recut", "unpacked")
    trail.marks = {name: mark for name, mark in trail.marks.items() if name in kept}
    trail.run, trail.learned, trail.dropped, trail.tags = run, True, None, frozenset()
    return trail
