"""Where axes come from: constructors, a DataLoader, and the learner's own names."""

from typing import Any

import torch

from course.errors import CourseError
from course.shape_doctor.axes import (
    BATCH,
    FEATURE,
    LAYERS,
    TIME,
    Axis,
    Claim,
    Step,
    Trace,
    unknown_axes,
)
from course.shape_doctor.call import Call, follows
from course.shape_doctor.case import Case
from course.shape_doctor.places import Place

_SYNONYMS = {
    BATCH: "b n batch batches batch_size sample samples",
    TIME: "t time step steps timesteps seq seq_len sequence length",
    FEATURE: "f feature features channel channels hidden embedding class classes",
    LAYERS: "layer layers",
}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_EXAMPLE = '(x, "batch time feature")'


def named_pair(pair: Any) -> tuple[Any, Any]:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise CourseError(f"Give each tensor and its names as one pair: doctor({_EXAMPLE}).")
    return pair[0], pair[1]


def name_axes(case: Case, tensor: Any, names: Any, place: Place) -> None:
    if not (isinstance(tensor, torch.Tensor) and isinstance(names, str)):
        raise CourseError(f"Naming axes takes a torch tensor and one string, as in {_EXAMPLE}.")
    words = names.lower().replace(",", " ").strip("() ").split()
    if len(words) != tensor.dim():
        raise CourseError(
            f"{names!r} names {len(words)} axes, but the tensor has shape {tuple(tensor.shape)}. "
            "Give one name for each axis."
        )
    claim = Claim("your naming", place, sure=True)
    trace = case.trace(tensor, place)
    trace.axes = tuple(
        axis.resized(axis.size, role=_ROLES.get(word, word), claim=claim, padded=axis.padded)
        for axis, word in zip(trace.axes, words)
    )
    trace.path = (Step("named input", place, trace.axes),)


@follows("zeros ones full empty eye rand randn randint tensor arange linspace")
@follows("new_zeros new_ones new_full new_empty")
def construct(call: Call) -> None:
    made_by = {"linspace": "arange"}.get(call.name, call.name.removeprefix("new_"))
    axes = unknown_axes(call.result.shape, made_by)
    call.case.traces[call.result] = Trace(axes, (Step(call.name, call.place, axes),))


@follows("DataLoader")
def collate(call: Call) -> None:
    size, *rest = call.result.shape
    batch = Axis(size, BATCH, Claim("the DataLoader", call.place, sure=True), origin=0)
    axes = (batch, *(Axis(size, origin=i) for i, size in enumerate(rest, 1)))
    call.case.traces[call.result] = Trace(axes, (Step(call.name, call.place, axes),))
