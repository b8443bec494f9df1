"""The recurrence, computed from the device's bytes with the published precision."""

import numpy as np

from course.language import _
from course.npu.failures import ModelDiagnostic
from course.npu.handles import Task
from course.npu.tiling import WEIGHTS

_TANH_LIMIT = 8.8


def run(task: Task) -> None:
    """Do one queued launch. A fault is found here, after phase 2 has reported success."""
    for span in task.reads + task.writes:
        span.check()
    inputs = {}
    for span in task.reads:
        values = span.read().view(np.float16).reshape(task.shapes[span.name])
        inputs[span.name] = _finite(span.name, values).astype(np.float32)
    # exp overflows to infinity for a very negative gate, which rightly gives a sigmoid of 0.
    with np.errstate(over="ignore", under="ignore"):
        outputs = _recurrence(inputs)
    for span, values in zip(task.writes, outputs):  # the last span, the workspace, stays unwritten
        span.write(_finite(span.name, values).reshape(-1).view(np.uint8))


def _finite(name: str, values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        text = _(
            "{name} holds NaN or infinity. Huawei does not say what a device does with these. "
            "Check that the bytes copied in were float16, whose largest value is 65504.",
            name=name,
        )
        raise ModelDiagnostic("not-finite", text)
    return values


def _recurrence(inputs: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every input holds fp16 values in an fp32 array, so products accumulate in fp32."""
    x = inputs["x"]
    directions, batch, hidden = inputs["initH"].shape
    y = np.empty((len(x), batch, directions, hidden), np.float16)
    h_n, c_n = np.empty((2, directions, batch, hidden), np.float16)
    for direction in range(directions):
        names = WEIGHTS[4:] if direction else WEIGHTS[:4]
        w_ih, w_hh, *biases = (inputs[name] for name in names if name in inputs)
        bias = sum(biases)
        h, c = inputs["initH"][direction], inputs["initC"][direction]
        for t in reversed(range(len(x))) if direction else range(len(x)):
            i, f, g, o = np.split(x[t] @ w_ih.T + h @ w_hh.T + bias, 4, axis=1)
            c = _sigmoid(f) * c + _sigmoid(i) * _tanh(g)
            # h is rounded to fp16 before it feeds the next step. c is not.
            y[t, :, direction] = _sigmoid(o) * _tanh(c)
            h = y[t, :, direction].astype(np.float32)
        h_n[direction], c_n[direction] = h, c
    return y.reshape(len(x), batch, directions * hidden), h_n, c_n


def _sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-z))


def _tanh(z: np.ndarray) -> np.ndarray:
    grown = np.exp(2 * np.clip(z, -_TANH_LIMIT, _TANH_LIMIT))
    return (grown - 1) / (grown + 1)
