"""Where each framework keeps each element of a recurrent layer, for chapter 10's widget."""

from dataclasses import dataclass

import numpy as np

from course.language import _

FRAMEWORKS = TORCH, KERAS, ONNX = "PyTorch", "Keras", "ONNX"
B, T, F, H, D = 3, 4, 2, 5, 2
# The candidate has one letter here, though Keras and ONNX call it c in an LSTM and h in a GRU.
ORDERS = {
    "LSTM": {TORCH: "ifgo", KERAS: "ifgo", ONNX: "iofg"},
    "GRU": {TORCH: "rzn", KERAS: "zrn", ONNX: "zrn"},
}
NAMES = {
    "w_ih": {TORCH: "w_ih", KERAS: "kernel", ONNX: "W"},
    "w_hh": {TORCH: "w_hh", KERAS: "recurrent", ONNX: "R"},
    "bias": {KERAS: "bias", ONNX: "bias"},
    "input": {TORCH: "x", KERAS: "x", ONNX: "X"},
    "output": {TORCH: "output", KERAS: "output", ONNX: "Y"},
}


@dataclass(frozen=True)
class Part:
    """One array of a layout. `ids` says which element of PyTorch's layout is in each place."""

    name: str
    axes: str
    ids: np.ndarray


def layout(framework: str, cell: str, tensor: str) -> list[Part]:
    """The arrays in which a framework keeps this tensor."""
    name = NAMES[tensor].get(framework, "")
    if tensor in ("input", "output"):
        last, width = ("F", F) if tensor == "input" else ("D*H", D * H)
        ids = np.arange(T * B * width).reshape(T, B, width)
        if framework == KERAS:
            return [Part(name, f"B T {last}", ids.swapaxes(0, 1))]
        if framework == ONNX and tensor == "output":
            return [Part(name, "T D B H", ids.reshape(T, B, D, H).swapaxes(1, 2))]
        return [Part(name, f"T B {last}", ids)]
    order = [ORDERS[cell][TORCH].index(gate) for gate in ORDERS[cell][framework]]
    gates = len(order)
    rows = np.arange(gates * H).reshape(gates, H)[order].ravel()
    if tensor == "bias":
        both = np.stack([rows, rows + gates * H])
        if framework == TORCH:
            return [Part("b_ih", f"{gates}H", both[0]), Part("b_hh", f"{gates}H", both[1])]
        if framework == ONNX:
            return [Part(name, f"D {2 * gates}H", both.reshape(1, -1))]
        return [Part(name, "4H", rows) if cell == "LSTM" else Part(name, "2 3H", both)]
    inner, width = ("F", F) if tensor == "w_ih" else ("H", H)
    ids = np.arange(gates * H * width).reshape(-1, width)[rows]
    if framework == KERAS:
        return [Part(name, f"{inner} {gates}H", ids.T)]
    if framework == ONNX:
        return [Part(name, f"D {gates}H {inner}", ids[None])]
    return [Part(name, f"{gates}H {inner}", ids)]


def _bias_code(source: str, target: str, cell: str, order: list[int]) -> str:
    one = cell == "LSTM"
    unpack = {
        KERAS: "b_ih, b_hh = bias" + (", torch.zeros_like(bias)" if one else ""),
        ONNX: "b_ih, b_hh = bias[0].chunk(2)",
    }
    pack = {
        KERAS: "bias = " + ("b_ih + b_hh" if one else "torch.stack([b_ih, b_hh])"),
        ONNX: "bias = torch.cat([b_ih, b_hh])[None]",
    }
    move = f"b_ih, b_hh = reorder(b_ih, {order}), reorder(b_hh, {order})"
    lines = unpack.get(source), order != sorted(order) and move, pack.get(target)
    return "\n".join(line for line in lines if line)


def conversion(source: str, target: str, cell: str, tensor: str) -> str:
    """Code that turns the source's arrays into the target's, with the chapter's `reorder`."""
    if source == target:
        return "# " + _("The framework is the same, so there is nothing to convert.")
    order = [ORDERS[cell][source].index(gate) for gate in ORDERS[cell][target]]
    if tensor == "bias":
        return _bias_code(source, target, cell, order)
    code = NAMES[tensor][source]
    if tensor == "output" and source == ONNX:
        code += ".permute(2, 0, 1, 3)" if target == KERAS else ".permute(0, 2, 1, 3)"
        code += ".flatten(2)"
    elif tensor == "output" and target == ONNX:
        code += ".unflatten(2, (D, H))"
        code += ".permute(1, 2, 0, 3)" if source == KERAS else ".permute(0, 2, 1, 3)"
    elif tensor in ("input", "output"):
        code += ".transpose(0, 1)" if KERAS in (source, target) else ""
    else:
        code += {KERAS: ".T", ONNX: "[0]"}.get(source, "")
        code = code if order == sorted(order) else f"reorder({code}, {order})"
        code += {KERAS: ".T", ONNX: "[None]"}.get(target, "")
    return f"{NAMES[tensor][target]} = {code}"
