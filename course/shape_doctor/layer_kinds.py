"""What the layer trace must know about a PyTorch or Keras layer: its copy, weights and axes."""

import copy
import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from course.errors import CourseError
from course.language import _
from course.shape_doctor.layer_table import SeenTensor

# PyTorch's families of layers that leave every axis where it is.
_KEEP_AXES = {
    f"torch.nn.modules.{family}"
    for family in ("activation", "batchnorm", "dropout", "normalization", "pooling")
}


def keras_of(layer: object) -> Any:
    """The keras module, if this is one of its layers."""
    keras = sys.modules.get("keras")
    return keras if keras and isinstance(layer, keras.Layer) else None


def keras_inputs(model: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Keras takes arrays and lists of them, and makes their decimal numbers float32."""

    def tensor(array: Any) -> Any:
        value = torch.tensor(array.copy()) if isinstance(array, np.ndarray) else array
        return value.float() if getattr(value, "dtype", None) == torch.float64 else value

    return keras_of(model).tree.map_structure(tensor, inputs)


class _DetachComputed(TorchFunctionMode):
    """deepcopy refuses a tensor with a history, such as a state kept from the last batch."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copy_of(model: Any) -> Any:
    try:
        if keras_of(model):
            # A built model runs in a scope that keeps its variables. Any other would get built.
            return model if model.built else model.from_config(model.get_config())
        with _DetachComputed():
            return copy.deepcopy(model)
    except (TypeError, ValueError, RuntimeError, copy.Error) as error:
        raise CourseError(
            _(
                "This model cannot be copied, so try one of its parts. The reason: {error}",
                error=error,
            )
        ) from error


def weights_of(layer: Any) -> tuple[dict[str, tuple[int, ...]], int]:
    """The shapes of the layer's own weights, and the number of values in all that it holds."""
    if keras := keras_of(layer):
        own = [] if isinstance(layer, keras.Model | keras.layers.Bidirectional) else layer.weights
        return {w.name: tuple(w.shape) for w in own}, layer.count_params() if layer.built else 0
    own = layer.named_parameters(recurse=False)
    shapes = {key: tuple(p.shape) for key, p in own if not is_lazy(p)}
    return shapes, sum(p.numel() for p in layer.parameters() if not is_lazy(p))


def name_new_axes(layer: nn.Module, takes: list[SeenTensor], shape: SeenTensor) -> None:
    """Name those axes of a result whose meaning follows from the kind of layer."""
    if keras := keras_of(layer):
        kinds = keras.layers
        letters = {kinds.RNN: "H", kinds.Embedding: "E", kinds.Conv1D: "C", kinds.Conv2D: "C"}
        if type(layer).__module__.startswith("keras.") and len(shape.sizes) > 1:
            found = (letter for kind, letter in letters.items() if isinstance(layer, kind))
            at = 1 if getattr(layer, "data_format", None) == "channels_first" else -1
            shape.names[at] = next(found, shape.names[at])
    if not type(layer).__module__.startswith("torch.nn."):
        return  # a subclass may return anything
    if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d):
        shape.names[-len(layer.kernel_size) - 1] = "C"
    elif isinstance(layer, nn.Embedding):
        shape.names[-1] = "E"
    elif isinstance(layer, nn.RNNBase | nn.RNNCellBase):
        widths = {layer.hidden_size: "H"}
        if getattr(layer, "bidirectional", False):
            widths[2 * layer.hidden_size] = "D*H"
        shape.names[-1] = widths.get(shape.sizes[-1], "")
    elif type(layer).__module__ in _KEEP_AXES and len(takes) == 1:
        for axis, (name, size) in enumerate(zip(takes[0].names, takes[0].sizes)):
            if shape.sizes[axis : axis + 1] == (size,) and name in ("C", "E", "H", "D*H"):
                shape.names[axis] = name
