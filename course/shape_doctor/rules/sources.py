"""Where axes come from: constructors, a DataLoader, and the learner's own names."""

from typing import Any

import torch

from course.errors import CourseError
from course.language import _
from course.shape_doctor.axes import BATCH, Claim, Hop, unknown_axes
from course.shape_doctor.call import TorchCall, follows
from course.shape_doctor.evidence import Casebook
from course.shape_doctor.naming import axis_words, role_of
from course.shape_doctor.places import Place


def named_pair(pair: Any) -> tuple[Any, Any]:
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise CourseError(_('Give a tensor and its names as one pair: (x, "batch time feature").'))
    return pair[0], pair[1]


def name_axes(case: Casebook, tensor: Any, names: Any, place: Place) -> None:
    if not (isinstance(tensor, torch.Tensor) and isinstance(names, str)):
        raise CourseError(_('Give a PyTorch tensor and one string: (x, "batch time feature").'))
    words = axis_words(names, tuple(tensor.shape))
    claim = Claim("named", place, sure=True)
    trail = case.trail(tensor, place)
    trail.axes = tuple(
        axis.resized(axis.size, role=role_of(word), claim=claim, padded=axis.padded)
        for axis, word in zip(trail.axes, words)
    )
    trail.path = (Hop("named", place, trail.axes),)


@follows("zeros ones full empty eye rand randn randint tensor arange linspace")
@follows("new_zeros new_ones new_full new_empty")
def construct(call: TorchCall) -> None:
    made_by = {"linspace": "arange"}.get(call.name, call.name.removeprefix("new_"))
    call.case.begin(call.result, call.name, call.place, unknown_axes(call.result.shape, made_by))


@follows("DataLoader")
def collate(call: TorchCall) -> None:
    axes = unknown_axes(call.result.shape)
    axes[0].cast(BATCH, Claim(call.name, call.place, sure=True))
    call.case.begin(call.result, call.name, call.place, axes)
