"""From a PyTorch layer to the operator's tensors on the host."""

from typing import TYPE_CHECKING, Any

import numpy as np

from course.errors import CourseError
from course.npu.device import CAPACITY
from course.npu.handles import FP16_BYTES
from course.npu.tiling import tensor_shapes

if TYPE_CHECKING:
    import torch

_TORCH_NAMES = {
    "wIh": "weight_ih_l0",
    "wHh": "weight_hh_l0",
    "bIhOptional": "bias_ih_l0",
    "bHhOptional": "bias_hh_l0",
    "wIhReverseOptional": "weight_ih_l0_reverse",
    "wHhReverseOptional": "weight_hh_l0_reverse",
    "bIhReverseOptional": "bias_ih_l0_reverse",
    "bHhReverseOptional": "bias_hh_l0_reverse",
}


def host_arrays(lstm: "torch.nn.LSTM", x: "torch.Tensor") -> dict[str, np.ndarray | None]:
    """The 14 tensors as contiguous fp16 arrays, in the order of the signature.

    The initial states and the outputs are zeros. A tensor that is not needed is None.
    """
    _check_layer(lstm)
    _check_input(lstm, x)
    steps, batch, features = x.shape
    shapes = tensor_shapes(steps, batch, features, lstm.hidden_size, lstm.bias, lstm.bidirectional)
    if (
        FP16_BYTES * sum(np.prod(shape, dtype=float) for shape in shapes.values() if shape)
        > CAPACITY
    ):
        raise too_large()
    arrays: dict[str, np.ndarray | None] = {}
    for name, shape in shapes.items():
        if shape is None:
            arrays[name] = None
        elif name == "x":
            arrays[name] = _fp16("x", x)
        elif name in _TORCH_NAMES:
            arrays[name] = _fp16(_TORCH_NAMES[name], getattr(lstm, _TORCH_NAMES[name]))
        else:
            arrays[name] = np.zeros(shape, np.float16)
    return arrays


def too_large() -> CourseError:
    return CourseError(
        f"This call needs more than the modelled device's {CAPACITY // 2**30} GiB. "
        "Split the batch, and run the parts one at a time."
    )


def _check_layer(lstm: Any) -> None:
    import torch

    if not isinstance(lstm, torch.nn.LSTM):
        raise CourseError(
            f"The first argument must be a torch.nn.LSTM, not {type(lstm).__name__}. If your "
            "model holds one, pass that layer itself."
        )
    if lstm.num_layers != 1:
        raise CourseError(
            f"The operator runs one layer, and this LSTM has num_layers={lstm.num_layers}. Use "
            "one-layer LSTMs, and give each one's y to the next as its x."
        )
    if lstm.proj_size:
        raise CourseError(
            f"The operator has no projection, and this LSTM has proj_size={lstm.proj_size}. "
            "Use a layer without one."
        )
    if lstm.batch_first:
        raise CourseError(
            "The operator is time-first, and this LSTM has batch_first=True. Load its "
            "state_dict() into a layer with batch_first=False, and pass x.transpose(0, 1)."
        )


def _check_input(lstm: "torch.nn.LSTM", x: Any) -> None:
    import torch

    if not isinstance(x, torch.Tensor):
        raise CourseError(
            f"x must be a torch.Tensor of shape (T, B, I), not {type(x).__name__}. "
            "torch.as_tensor converts an array."
        )
    shape = tuple(x.shape)
    if x.ndim != 3:
        advice = "x.unsqueeze(1) makes one sequence a batch." if x.ndim == 2 else "Give it 3 axes."
        raise CourseError(f"x has shape {shape}, but must be (T, B, I). {advice}")
    if shape[2] != lstm.input_size:
        raise CourseError(
            f"x has shape {shape}, but the layer has input_size={lstm.input_size}. Pass "
            f"(T, B, {lstm.input_size}), with the features last."
        )
    if 0 in shape:
        raise CourseError(f"x has shape {shape}. Give it at least one step and one sequence.")
    if not x.is_floating_point():
        raise CourseError(f"x has dtype {x.dtype}, but must be floating point. Pass x.float().")


def _fp16(name: str, tensor: "torch.Tensor") -> np.ndarray:
    array = tensor.detach().cpu().half().numpy().copy(order="C")
    if not np.isfinite(array).all():
        raise CourseError(
            f"{name} holds NaN, infinity or a value beyond fp16's ±65504. Fill any gaps in the "
            "data and scale it first."
        )
    return array
