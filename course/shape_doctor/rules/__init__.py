"""The rules: where each operation sends the axes, what looks wrong, and why a call failed."""

from course.shape_doctor.call import TorchCall, follows

# Importing a file registers its rules.
from course.shape_doctor.rules import (  # noqa: F401
    arithmetic,
    attention,
    indexing,
    keras_models,
    losses,
    misfits,
    padding,
    readout,
    recurrent,
    reshaping,
    softmax,
    weights,
)
from course.shape_doctor.rules.failures import conclude, explain
from course.shape_doctor.rules.sources import name_axes, named_pair

__all__ = ["conclude", "explain", "follow", "name_axes", "named_pair"]

_SHAPE_ONLY = {"size", "len", "repr", "format"}


def follow(call: TorchCall) -> None:
    """Label the result of a call that succeeded."""
    if call.name in _SHAPE_ONLY:
        return
    followed = False
    try:
        followed = follows.ask(call) is not NotImplemented
    finally:
        readout.record_reads(call, followed)
