"""The rules: where each operation sends the axes, what looks wrong, and why a call failed."""

import torch

from course.shape_doctor.call import FOLLOWERS, Call

# Importing a file registers its rules.
from course.shape_doctor.rules import (  # noqa: F401
    arithmetic,
    attention,
    indexing,
    losses,
    padding,
    readout,
    recurrent,
    reshaping,
    softmax,
    weights,
)
from course.shape_doctor.rules.failures import explain, root_cause_first
from course.shape_doctor.rules.sources import name_axes, named_pair

__all__ = ["explain", "follow", "name_axes", "named_pair", "root_cause_first"]

_SHAPE_ONLY = {"size", "len", "repr", "format"}


def follow(call: Call) -> None:
    """Label the result of a call that succeeded."""
    if call.name in _SHAPE_ONLY:
        return
    rule = FOLLOWERS.get(call.name)
    if rule is None and call.inputs and arithmetic.is_elementwise(call.name):
        rule = arithmetic.elementwise if isinstance(call.result, torch.Tensor) else None
    followed = False
    try:
        if rule is not None:
            followed = rule(call) is not NotImplemented
    finally:
        readout.record_reads(call, followed)
