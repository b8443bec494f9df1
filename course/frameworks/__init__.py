"""Real Keras and real ONNX Runtime, with nothing for the learner to set.

`from course.frameworks import keras` gives Keras 3 on its torch backend, and `run_onnx` runs one
recurrent operator. Converting weights is the lesson, so none of that is done here.
"""

import os
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

from course.errors import CourseError
from course.language import _

# Keras reads this once, when it is first imported. The course installs no other backend.
os.environ["KERAS_BACKEND"] = "torch"
# Left alone, Keras would put its tensors on any GPU it finds, away from the lesson's own.
os.environ["KERAS_TORCH_DEVICE"] = "cpu"

import keras  # noqa: E402

__all__ = ["keras", "run_onnx"]

if keras.backend.backend() != "torch":
    raise CourseError(
        _(
            "Keras is already running on {backend}. Restart the kernel, and set KERAS_BACKEND to "
            "torch before you import Keras.",
            backend=keras.backend.backend(),
        )
    )

_OUTPUTS = {"LSTM": ["Y", "Y_h", "Y_c"], "GRU": ["Y", "Y_h"]}
# Huawei's ONNX parser knows the LSTM operator in opsets 8 to 18.
OPSET = 17


def _float32(value: Any) -> np.ndarray:
    plain = value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value
    return np.asarray(plain, dtype=np.float32)


def _one_node_model(
    operator: str, weights: dict[str, np.ndarray], attributes: dict[str, Any]
) -> onnx.ModelProto:
    def declared(name: str) -> onnx.ValueInfoProto:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)

    outputs = _OUTPUTS[operator]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, ["X", *weights], outputs, **attributes)],
        operator,
        [declared("X")],
        [declared(name) for name in outputs],
        [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)]
    )


def _wrong_shape(name: str, layout: str, array: np.ndarray) -> CourseError:
    text = _(
        "ONNX takes {name} as {layout}, and yours is {shape}. It needs every axis, even of size 1.",
        name=name,
        layout=layout,
        shape=array.shape,
    )
    return CourseError(text)


def run_onnx(operator: str, X: Any, W: Any, R: Any, B: Any, **attributes: Any) -> list[np.ndarray]:
    """Run one "LSTM" or "GRU" node in ONNX Runtime: `[Y, Y_h, Y_c]`, or `[Y, Y_h]` for a GRU.

    X, W, R and B are tensors or arrays, already in ONNX's layouts. `hidden_size` and `direction`
    are read off R unless given; any other attribute keeps ONNX's default unless given.
    """
    if operator not in _OUTPUTS:
        raise CourseError(_('Ask for "LSTM" or "GRU", not {operator}.', operator=repr(operator)))
    arrays = dict(zip("XWRB", map(_float32, (X, W, R, B))))
    gates = 4 if operator == "LSTM" else 3
    layouts = ("(T, B, F)", f"(D, {gates}H, F)", f"(D, {gates}H, H)", f"(D, {2 * gates}H)")
    for (name, array), layout in zip(arrays.items(), layouts):
        if array.ndim != len(layout.split()):
            raise _wrong_shape(name, layout, array)
    feed = {"X": arrays.pop("X")}
    directions, hidden = arrays["R"].shape[::2]
    # Some releases of ONNX Runtime do not check this, and read whatever lies beyond the array.
    for name, layout, inner in (("R", layouts[2], hidden), ("W", layouts[1], feed["X"].shape[2])):
        if arrays[name].shape != (wanted := (directions, gates * hidden, inner)):
            raise _wrong_shape(name, f"{layout} = {wanted}", arrays[name])
    implied = {
        "hidden_size": hidden,
        "direction": "bidirectional" if directions == 2 else "forward",
    }
    model = _one_node_model(operator, arrays, implied | attributes)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # a failure is raised, so it need not be logged as well
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(None, feed)
