"""What every sequence layer does first: take one axis as the batch and another as time."""

from dataclasses import replace

from course.shape_doctor.axes import BATCH, FEATURE, TIME, Axis, Claim, Run, Trace
from course.shape_doctor.call import Call
from course.shape_doctor.case import Suspicion
from course.shape_doctor.rules import readout


def reading(call: Call, trace: Trace, batch_first: bool) -> Run:
    """How the layer reads this input."""
    if len(trace.axes) == 2:
        batch, time = Axis(1), trace.axes[0]
    else:
        batch, time = trace.axes[:2] if batch_first else trace.axes[1::-1]
    return Run(call.title, call.place, batch, time, batch_first, call.layer)


def contradiction(call: Call, trace: Trace, run: Run) -> Suspicion | None:
    """Evidence, from earlier in the program, that the layer steps along the samples."""
    claim = run.time.claim
    if run.time.role != BATCH or claim is None or len(trace.axes) != 3:
        named_time = run.batch.role == TIME and run.batch.sure and run.time.role is None
        if named_time and run.time.size > 1 and run.batch.size > 1:
            return readout.swapped(call, trace, run, f"But the data is {trace}.")
        return None
    if run.batch.role != TIME and not (claim.sure and run.batch.role is None):
        return None
    if run.batch.size == 1 and not (claim.sure and run.time.size > 1 and not trace.learned):
        return None
    evidence = f"But according to {claim.by} on line {claim.place.lineno}, the data is {trace}."
    suspicion = readout.swapped(call, trace, run, evidence)
    if claim.sure or claim.batch_first is None:
        return trace.marks.get("unpacked", suspicion)
    # Two layers disagree. After a transpose that is taken as deliberate, as in axial attention.
    if claim.position != trace.axes.index(run.time):
        return None
    if run.batch_first and run.batch.origin == 0:
        earlier = replace(run, name=claim.by, place=claim.place, batch_first=False)
        earlier.batch, earlier.time = run.time, run.batch
        return readout.swapped(call, trace, earlier, f"But {run.name} then reads it the other way.")
    return suspicion


def assign_roles(call: Call, trace: Trace, run: Run) -> list[Axis]:
    """Record the layer's reading on the axes, and return its output's leading axes."""
    call.accuse(contradiction(call, trace, run))
    claim = Claim(run.name, call.place, batch_first=run.batch_first)
    run.crosswise = run.batch.role == TIME and run.time.role == BATCH
    run.batch = run.batch.cast(BATCH, claim._replace(position=int(not run.batch_first)))
    run.time = run.time.cast(TIME, claim._replace(position=int(run.batch_first)))
    trace.axes[-1].cast(FEATURE, claim)
    if len(trace.axes) == 2:
        return [run.time]
    return [run.batch, run.time] if run.batch_first else [run.time, run.batch]


def fresh_start(trace: Trace, run: Run) -> Trace:
    """A layer's result keeps only the suspicions that could explain a later failure."""
    kept = ("squeezed", "unbatched", "recut", "unpacked")
    trace.marks = {name: mark for name, mark in trace.marks.items() if name in kept}
    trace.run, trace.learned, trace.dropped, trace.tags = run, True, None, frozenset()
    return trace
