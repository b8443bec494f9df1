"""From a PyTorch layer to the operator's tensors on the host."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from course.errors import CourseError
from course.language import _
from course.npu.device import CAPACITY
from course.npu.handles import FP16_BYTES
from course.npu.tiling import WEIGHTS, tensor_shapes

if TYPE_CHECKING:
    import torch

_ONE_DIRECTION = ["weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"]
_TORCH_NAMES = dict(zip(WEIGHTS, _ONE_DIRECTION + [f"{name}_reverse" for name in _ONE_DIRECTION]))


def host_arrays(lstm: "torch.nn.LSTM", x: "torch.Tensor") -> dict[str, np.ndarray | None]:
    """The 14 tensors as contiguous fp16 arrays, in the order of the signature.

    The initial states and the outputs are zeros. A tensor that is not needed is None.
    """
    if problem := _layer_problem(lstm) or _input_problem(x, lstm.input_size):
        raise CourseError(problem)
    steps, batch, features = x.shape
    shapes = tensor_shapes(steps, batch, features, lstm.hidden_size, lstm.bias, lstm.bidirectional)
    if FP16_BYTES * sum(math.prod(shape) for shape in shapes.values() if shape) > CAPACITY:
        raise too_large()
    arrays = {
        name: np.zeros(shape, np.float16) if shape else None for name, shape in shapes.items()
    }
    arrays["x"] = _fp16("x", x)
    for name in filter(shapes.get, WEIGHTS):
        arrays[name] = _fp16(_TORCH_NAMES[name], getattr(lstm, _TORCH_NAMES[name]))
    return arrays


def too_large() -> CourseError:
    text = _("This call needs more than the simulator's {size} GiB.", size=CAPACITY // 2**30)
    return CourseError(text + " " + _("Split the batch, and run the parts one at a time."))


def _layer_problem(lstm: Any) -> str | None:
    import torch

    if not isinstance(lstm, torch.nn.LSTM):
        return _(
            "The first argument must be a torch.nn.LSTM, not {type}. If your model holds one, "
            "pass that layer itself.",
            type=type(lstm).__name__,
        )
    if lstm.num_layers != 1:
        return _(
            "The operator runs one layer, and this LSTM has num_layers={layers}. Use one-layer "
            "LSTMs, and give the y of each to the next as its x.",
            layers=lstm.num_layers,
        )
    if lstm.proj_size:
        return _("The operator has no projection. Remove proj_size={size}.", size=lstm.proj_size)
    if lstm.batch_first:
        return _(
            "The operator is time-first, and this LSTM has batch_first=True. Load its "
            "state_dict() into a layer with batch_first=False, and pass x.transpose(0, 1)."
        )
    return None


def _input_problem(x: Any, features: int) -> str | None:
    import torch

    if not isinstance(x, torch.Tensor):
        return _("x must be a tensor, not {type}. Use torch.as_tensor.", type=type(x).__name__)
    found = _("x has shape {shape}, and must be (T, B, I).", shape=tuple(x.shape)) + " "
    if x.ndim != 3:
        return found + _("It needs 3 axes. For one sequence (T, I), pass x.unsqueeze(1).")
    if x.shape[2] != features:
        return found + _("The layer has input_size={size}. Put the features last.", size=features)
    if 0 in x.shape:
        return found + _("Give it at least one step and one sequence.")
    if not x.is_floating_point():
        return _("x has dtype {dtype}, but must be floating point. Pass x.float().", dtype=x.dtype)
    return None


def _fp16(name: str, tensor: "torch.Tensor") -> np.ndarray:
    array = tensor.detach().cpu().half().numpy().copy(order="C")
    if not np.isfinite(array).all():
        text = _("{name} holds NaN, infinity or a value beyond fp16's ±65504.", name=name)
        raise CourseError(text + " " + _("Fill any gaps in the data, and scale it."))
    return array
