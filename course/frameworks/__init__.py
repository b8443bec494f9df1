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

# Keras reads this once, when it is first imported. The course installs no other backend.
os.environ["KERAS_BACKEND"] = "torch"
# Left alone, Keras would put its tensors on any GPU it finds, away from the lesson's own.
os.environ["KERAS_TORCH_DEVICE"] = "cpu"

import keras  # noqa: E402

__all__ = ["keras", "run_onnx"]

if keras.backend.backend() != "torch":
    raise CourseError(
        f"Keras is already running on {keras.backend.backend()}. Restart the kernel, and run "
        "`from course.frameworks import keras` before any other import of Keras."
    )

_OUTPUTS = {"LSTM": ["Y", "Y_h", "Y_c"], "GRU": ["Y", "Y_h"]}
# The onnx package defaults to its newest operator set, which ONNX Runtime may not run yet.
_OPSETS = [onnx.helper.make_opsetid("", 20)]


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
    return onnx.helper.make_model_gen_version(graph, opset_imports=_OPSETS)


def run_onnx(operator: str, X: Any, W: Any, R: Any, B: Any, **attributes: Any) -> list[np.ndarray]:
    """Run one "LSTM" or "GRU" node in ONNX Runtime: `[Y, Y_h, Y_c]`, or `[Y, Y_h]` for a GRU.

    X, W, R and B are tensors or arrays, already in ONNX's layouts. `hidden_size` and `direction`
    are read off R unless given; any other attribute keeps ONNX's default unless given.
    """
    if operator not in _OUTPUTS:
        raise CourseError(f'Ask for the "LSTM" or the "GRU" operator, not {operator!r}.')
    arrays = dict(zip("XWRB", map(_float32, (X, W, R, B))))
    gates = 4 if operator == "LSTM" else 3
    layouts = ("T, B, F", f"D, {gates}H, F", f"D, {gates}H, H", f"D, {2 * gates}H")
    for (name, array), layout in zip(arrays.items(), layouts):
        if array.ndim != len(layout.split()):
            raise CourseError(
                f"ONNX's {operator} takes {name} as ({layout}), and yours is {array.shape}. "
                "Give it every axis, even one of size 1."
            )
    feed = {"X": arrays.pop("X")}
    directions, _, hidden = arrays["R"].shape
    wanted = (directions, gates * hidden, feed["X"].shape[-1])
    # Some releases of ONNX Runtime do not check this, and read whatever lies beyond the array.
    if arrays["W"].shape != wanted or arrays["R"].shape[1] != gates * hidden:
        raise CourseError(
            f"ONNX's {operator} takes W as ({layouts[1]}) and R as ({layouts[2]}). Yours are "
            f"{arrays['W'].shape} and {arrays['R'].shape}, and X has F={wanted[-1]}."
        )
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
