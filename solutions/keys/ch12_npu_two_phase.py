"""Chapter 12: the two-phase NPU call, in the simulator.

tests/npu/test_staged.py holds the oracles to the simulator and to PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from course import npu
from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
    require,
)
from course.checking.running import noting_calls
from course.npu.staged import STAGES, BadStatus, StagedCall, call_operator, ok
from course.npu.tiling import AXES, INPUTS, OUTPUTS, WEIGHTS

SIZES = {"T": 6, "B": 3, "F": 4, "H": 5, "D": 2}
FP16_TOLERANCE = 5e-3
EVERY_VALUE = "negative ties large"

Arrays = dict[str, np.ndarray]

PREDICTIONS = [
    ShapePrediction(
        "12-output",
        "Our layer is bidirectional. What shape must we give `yOut`?",
        SIZES,
        {
            "T": "one entry for each step, time first",
            "B": "one for each window",
            "DH": "the two directions side by side",
        },
        "It is the `output` of a time-first `nn.LSTM`.",
        {
            "B T DH": "That is batch-first, which this operator does not offer.",
            "T B H": "That has room for one direction only.",
            "T D B H": "That is ONNX's layout. Here the directions share the last axis.",
        },
    ),
    NumberPrediction(
        "12-needed",
        "A layer is bidirectional but has `bias=False`. How many of the 14 tensors does its call "
        "need?",
        {},
        "10",
        "Three inputs, three outputs and two weights for each direction. A reverse bias is needed "
        "only when both switches are on.",
        {
            "12": "You kept the reverse biases, but `isbias` turns off all four.",
            "8": "You left out the initial states or the reverse weights. Both are needed.",
        },
    ),
    ChoicePrediction(
        "12-workspace",
        "We raise the batch from 3 windows to 12. What happens to the size of the workspace?",
        {
            "It becomes four times as large": "Most of a small call's workspace is a fixed 2 MiB.",
            "It grows a little": "It would, but the operator rounds the batch size up first.",
            "It stays the same": "",
        },
        "It stays the same",
        "The operator works in blocks of 16 samples, so both batches are padded to 16.",
        shows="B=3: 2,117,888 bytes\nB=12: 2,117,888 bytes",
    ),
    ChoicePrediction(
        "12-queued",
        "Phase 2 has just returned 0, for success. What do you know about the bytes of `yOut`?",
        {
            "Nothing yet": "",
            "They hold the result": "Success means only that the work has joined the queue.",
            "They are zeros until the result arrives": "New device memory is not cleared.",
        },
        "Nothing yet",
        "The task may still be in the queue, and a copy does not wait for it.",
        shows="read-before-sync",
    ),
    ChoicePrediction(
        "12-again",
        "The next batch has the same shapes. Can we call phase 2 again with the same executor?",
        {
            "Yes, since the shapes are the same": "The plan would fit, but it no longer exists.",
            "No, phase 2 has released it": "",
            "Yes, with a new workspace": "The workspace can be used again. The executor cannot.",
        },
        "No, phase 2 has released it",
        "An executor can be used only once, unless it was made repeatable before that.",
        shows="spent-executor",
    ),
    ChoicePrediction(
        "12-optional",
        "`isbias` is true, and we pass a null pointer for `bHhOptional`. What does phase 1 return?",
        {
            "0, because the tensor is optional": "It is optional only while `isbias` is false.",
            "161001, for a null pointer": "That is for the eight tensors that are always needed.",
            "561002, as for a wrong shape": "",
        },
        "561002, as for a wrong shape",
        "Whether an optional tensor is needed depends on the switches, which are read later, "
        "along with the shapes.",
        shows="561002",
    ),
]


def _unchecked(*lines: str) -> dict[str, str]:
    return dict.fromkeys(lines, "The call succeeds, so it works without its `ok`.")


def _watched(
    answer: Callable[..., Any], inputs: Mapping[str, Any], until: str = ""
) -> tuple[Any, set[str]]:
    """The answer's result, and the names of the simulator's functions that it called."""
    with noting_calls("course.npu", until) as called:
        return answer(*inputs.values()), called


def _without_the_simulator(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    result, called = _watched(answer, inputs)
    require(not called, "asked-the-simulator")
    return result


_BY_HAND = {
    "asked-the-simulator": "Your function calls `course.npu`. Work the answer out yourself."
}


def _shapes(T: int, B: int, F: int, H: int, isbias: bool, bidirection: bool) -> dict[str, Any]:
    state, y = (1 + bidirection, B, H), (T, B, (1 + bidirection) * H)
    forward = [(4 * H, F), (4 * H, H), *[(4 * H,) if isbias else None] * 2]
    reverse = forward if bidirection else [None] * 4
    return dict(zip(AXES, [(T, B, F), state, state, *forward, *reverse, y, state, state]))


def _shapes_but(change: Callable[[dict[str, Any]], Mapping[str, Any]]) -> Callable[..., Any]:
    return lambda *sizes: {**_shapes(*sizes), **change(_shapes(*sizes))}


def _switches(draw: Draw) -> dict[str, bool]:
    return {"isbias": bool(draw.S & 1), "bidirection": bool(draw.S & 2)}


_EVERY_SETTING = (3, 2, 1, 0)

OPERATOR_SHAPES = Exercise(
    id="operator_shapes",
    kind="predict",
    sizes=axes("T B F H", S=_EVERY_SETTING),
    inputs=lambda draw: {**{letter: draw.sizes[letter] for letter in "TBFH"}, **_switches(draw)},
    oracle=_shapes,
    returns=dict.fromkeys(AXES),
    core=True,
    observe=_without_the_simulator,
    rules=_BY_HAND,
    hints=[
        "Work out D first. It appears in all four states and in `yOut`, but in no weight.",
        "A reverse tensor has the same shape as the forward one. Write a bias's shape as `(4 * "
        "H,)`.",
        "The reverse weights need `bidirection`, the biases need `isbias`, and the reverse biases "
        "need both.",
    ],
    mistakes=[
        Mistake(
            "reverse-biases-follow-one-switch",
            _shapes_but(
                lambda s: dict.fromkeys(INPUTS[9:], s["wIhReverseOptional"] and s["wIh"][:1])
            ),
            "You asked for the reverse biases whenever the call is bidirectional. They need "
            "`isbias` too.",
            section="c12-104",
        ),
        Mistake(
            "output-for-one-direction",
            _shapes_but(lambda s: {"yOut": (*s["x"][:2], s["initH"][2])}),
            "`yOut` holds both directions side by side, so its last size is D × H.",
            section="c12-104",
        ),
        Mistake(
            "states-without-a-direction-axis",
            _shapes_but(lambda s: dict.fromkeys([*INPUTS[1:3], *OUTPUTS[1:]], s["initH"][1:])),
            "(B, H) is a cell's state. The operator's states are (D, B, H), even when D is 1.",
            section="c12-104",
        ),
        Mistake(
            "reverse-biases-in-one-direction",
            _shapes_but(lambda s: dict.fromkeys(INPUTS[9:], s["bIhOptional"])),
            "You asked for the reverse biases whenever `isbias` is true. They need `bidirection` "
            "too.",
            section="c12-104",
        ),
    ],
)


def _fp16(draw: Draw, names: str) -> Any:
    values: Any = draw.randn(names).half().numpy()
    return draw.named(values, names)


def _fetch(buffer: Any, shape: Sequence[int], dtype: Any = np.float16, width: int = 2) -> Any:
    array = np.zeros(shape, dtype)
    count = array.size * width
    ok(npu.aclrtMemcpy(array, count, buffer, count, npu.ACL_MEMCPY_DEVICE_TO_HOST))
    return array.astype(np.float32)


def _fetch_from_a_device(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    call = StagedCall({"x": inputs["result"]}, False, False)
    with npu.Device() as device:
        call.run(STAGES[:3])
        before = device.snapshot().allocations
        result = answer(call.buffers["x"], call.host["x"].shape)
    require(before[0] in device.snapshot().allocations, "buffer-changed")
    return result


FETCH_RESULT = Exercise(
    id="fetch_result",
    kind="repair",
    sizes=axes("T B H", values=EVERY_VALUE),
    inputs=lambda draw: {"result": _fp16(draw, "T B H")},
    oracle=_fetch,
    observe=_fetch_from_a_device,
    returns={"y": "T B H"},
    core=True,
    rules={"buffer-changed": "You freed or changed the buffer. Leave it as it is."},
    harmless=_unchecked(
        "aclrtMemcpy(y, y.nbytes, buffer, y.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)",
    ),
    hints=[
        "A copy moves bytes and converts nothing. How many bytes are there, and what do they mean?",
        "Receive the bytes in a float16 array, `nbytes` of them. Convert that array afterwards.",
    ],
    mistakes=[
        Mistake(
            "elements-for-bytes",
            partial(_fetch, dtype=np.float32, width=1),
            "Your count is a number of elements, but the copy reads it as bytes. Also check the "
            "dtype of the array that receives them.",
            section="c12-109",
        ),
        Mistake(
            "four-bytes-an-element",
            partial(_fetch, dtype=np.float32, width=4),
            "You asked for more bytes than there are. One fp16 number takes two bytes.",
            section="c12-108",
        ),
        Mistake(
            "fp16-bytes-read-as-fp32",
            partial(_fetch, dtype=np.float32),
            "The count is right, but each pair of fp16 numbers is being read as one float32.",
            section="c12-108",
        ),
        Mistake(
            "half-the-bytes",
            partial(_fetch, width=1),
            "The array has the right dtype, but only its first half arrives. Counts are in bytes.",
            section="c12-109",
        ),
    ],
)


def _status(null: list[str], fp32: list[str], isbias: bool, bidirection: bool) -> int:
    if any(not name.endswith("Optional") for name in null):
        return 161001
    shapes = _shapes(1, 1, 1, 1, isbias, bidirection)
    return 161002 if fp32 else 561002 if any(shapes[name] for name in null) else 0


# Which tensors are null, which are float32, isbias and bidirection.
_FAULTY_CALLS: list[tuple[list[str], list[str], bool, bool]] = [
    (["wHhReverseOptional"], [], True, True),
    (["bIhReverseOptional", "bHhReverseOptional"], [], False, True),
    (["initC"], ["x"], True, False),
    (["bIhOptional"], ["yOut"], True, True),
    ([], [], True, True),
    (["outputCOut", "bHhOptional"], [], True, False),
    (["bHhReverseOptional", "wIhReverseOptional"], [], True, False),
    (["bHhReverseOptional"], [], True, True),
    (["bHhOptional"], [], True, False),
    (["wIhReverseOptional"], [], False, True),
    (list(WEIGHTS[2:]), ["wHh"], False, False),
    (["bIhOptional"], [], False, False),
    ([], ["wIhReverseOptional"], True, False),
    (["x"], [], False, False),
    (["wIh"], [], False, False),
    (["bIhOptional", "wHh"], ["initH"], False, True),
    (["bIhOptional", "wHhReverseOptional"], [], False, True),
    (["bIhOptional"], [], True, True),
    (["bIhReverseOptional"], [], False, False),
    (["yOut"], [], True, True),
    (["initH"], [], True, True),
]


def _dtype_first(null: list[str], fp32: list[str], *switches: bool) -> int:
    return 161002 if fp32 else _status(null, fp32, *switches)


def _null_is_null(null: list[str], fp32: list[str], *switches: bool) -> int:
    return 161001 if _status(null, [], *switches) else 161002 if fp32 else 0


def _for_a_missing_optional(instead: int, *call: Any) -> int:
    status = _status(*call)
    return instead if status == 561002 else status


def _only_needed_dtypes(null: list[str], fp32: list[str], *switches: bool) -> int:
    needed = _shapes(2, 3, 4, 5, *switches)
    return _status(null, [name for name in fp32 if needed[name]], *switches)


def _reverse_biases_always(null: list[str], fp32: list[str], isbias: bool, both: bool) -> int:
    status = _status(null, fp32, isbias, both)
    return status or (561002 if both and any("Reverse" in name for name in null) else 0)


FORESEE_STATUS = Exercise(
    id="foresee_status",
    kind="predict",
    sizes=axes(call=(0, 1, 2, 3), edges=[{"call": k} for k in range(4, len(_FAULTY_CALLS))]),
    inputs=lambda draw: {
        name: list(value) if isinstance(value, list) else value
        for name, value in zip(("null", "fp32", "isbias", "bidirection"), _FAULTY_CALLS[draw.call])
    },
    oracle=_status,
    returns={"status": None},
    observe=_without_the_simulator,
    rules=_BY_HAND,
    python_numbers=True,
    hints=[
        "There are three checks, and the first to fail decides. Write one `if` for each, in order.",
        'The names tell you a lot: `"Optional" in name`, `"Reverse" in name`, `name[0] == "b"`.',
    ],
    mistakes=[
        Mistake(
            "every-null-is-161001",
            _null_is_null,
            "161001 is for the eight tensors that are always needed. A missing optional one is "
            "found with the shapes, and gives 561002.",
            section="c12-050",
        ),
        Mistake(
            "dtype-checked-first",
            _dtype_first,
            "You tested the dtypes first. The check for null comes before them.",
            section="c12-050",
        ),
        Mistake(
            "reverse-biases-follow-one-switch",
            _reverse_biases_always,
            "A reverse bias is needed only when `isbias` and `bidirection` are both true.",
            section="c12-104",
        ),
        Mistake(
            "missing-optional-is-161001",
            partial(_for_a_missing_optional, 161001),
            "Your checks are in the right order, but the third has a status of its own, 561002.",
            section="c12-050",
        ),
        Mistake(
            "optional-never-needed",
            partial(_for_a_missing_optional, 0),
            "You let every optional tensor be null. The switches decide whether it may be null.",
            section="c12-104",
        ),
        Mistake(
            "unneeded-dtype-ignored",
            _only_needed_dtypes,
            "The dtypes are checked before the switches are read, so even an unneeded tensor must "
            "be fp16 if it is passed.",
            section="c12-050",
        ),
    ],
)


def _weights(draw: Draw, isbias: bool, bidirection: bool) -> Arrays:
    shapes = npu.tensor_shapes(1, 1, draw.F, draw.H, isbias, bidirection)
    return {n: (torch.rand(s) - 0.5).half().numpy() for n in WEIGHTS if (s := shapes[n])}


def _in_torch(arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """What nn.LSTM makes of the operator's inputs, rounded to fp16."""
    t = {name: torch.tensor(array).float() for name, array in arrays.items()}
    F, H = t["wIh"].shape[1], t["wHh"].shape[1]
    lstm = nn.LSTM(F, H, bias="bIhOptional" in t, bidirectional="wIhReverseOptional" in t)
    with torch.no_grad():
        for parameter, name in zip(lstm.parameters(), filter(t.__contains__, WEIGHTS)):
            parameter.copy_(t[name])
        y, states = lstm(t["x"], (t["initH"], t["initC"]) if "initH" in t else None)
    return [result.half().numpy() for result in (y, *states)]


def _fails_with(status: int) -> Callable[..., None]:
    def answer(*_: Any) -> None:
        raise BadStatus(status)

    return answer


def _bare(name: str, status: int, explanation: str) -> Mistake:
    """All that can be seen of such an answer is its status, so claim no more than that shows."""
    return Mistake(name, _fails_with(status), explanation, section="c12-050")


_NULL = _bare(
    "required-tensor-null",
    161001,
    "A tensor that every call needs is null. To see which, print `aclGetRecentErrMsg()` before "
    "`ok`.",
)
_DTYPE = _bare(
    "tensor-not-fp16",
    161002,
    "One of the tensors is not fp16. To see which, print `aclGetRecentErrMsg()` before `ok`.",
)
_SHAPE = _bare(
    "shape-or-switch-refused",
    561002,
    "A shape or a switch was refused. To see which, print `aclGetRecentErrMsg()` before `ok`.",
)

MEND_161001 = Exercise(
    id="mend_161001",
    kind="repair",
    sizes=axes("T B F H", values=EVERY_VALUE),
    inputs=lambda draw: {"x": _fp16(draw, "T B F"), "weights": _weights(draw, True, True)},
    oracle=lambda x, weights: _in_torch({"x": x, **weights})[0],
    returns={"y": "T B 2H"},
    tolerance=FP16_TOLERANCE,
    core=True,
    harmless=_unchecked("# ok(status)", "status"),
    hints=[
        "Count the tensors. Which ones does `nn.LSTM` make for you, and which results do you "
        "discard?",
        "The operator has no default states, and it writes the final ones whether you want them "
        "or not.",
        "Add four separate fp16 arrays of zeros, each (2, B, H).",
    ],
    mistakes=[_NULL, _SHAPE, _DTYPE],
)


def _fp32_case(draw: Draw) -> dict[str, Any]:
    named = {"w_ih": "4H F", "w_hh": "4H H", "b_ih": "4H", "b_hh": "4H"}
    weights = {name: draw.randn(names).mul_(0.3) for name, names in named.items()}
    return {"x": draw.randn("T B F"), **weights}


def _last_memory(x: Tensor, *weights: Tensor) -> Tensor:
    arrays = {name: t.half().numpy() for name, t in zip(("x", *WEIGHTS), (x, *weights))}
    return torch.tensor(_in_torch(arrays)[2][0]).float()


_SHARED_ZEROS = "The inputs are on the device before any output is written."

MEND_161002 = Exercise(
    id="mend_161002",
    kind="repair",
    sizes=axes("T B F H", values="ties"),
    inputs=_fp32_case,
    oracle=_last_memory,
    returns={"c": "B H"},
    tolerance=FP16_TOLERANCE,
    harmless={
        "arrays = {'x': x.half().numpy(), 'initH': zeros, 'initC': zeros, 'wIh': "
        "w_ih.half().numpy(), 'wHh': w_hh.half().numpy(), 'bIhOptional': "
        "b_ih.half().numpy(), 'bHhOptional': b_hh.half().numpy(), 'yOut': np.zeros((T, B, "
        "H), np.float16), 'outputHOut': zeros, 'outputCOut': zeros.copy()}": _SHARED_ZEROS,
        "arrays = {'x': x.half().numpy(), 'initH': zeros, 'initC': zeros, 'wIh': "
        "w_ih.half().numpy(), 'wHh': w_hh.half().numpy(), 'bIhOptional': "
        "b_ih.half().numpy(), 'bHhOptional': b_hh.half().numpy(), 'yOut': np.zeros((T, B, "
        "H), np.float16), 'outputHOut': zeros.copy(), 'outputCOut': zeros}": _SHARED_ZEROS,
        "return torch.from_numpy(arrays['outputCOut'][-1]).float()": "There is only one direction.",
        **_unchecked("# ok(status)", "status"),
    },
    hints=[
        "Phase 1 reports only the first mistake that it finds, and there are three arrays to fix.",
        "The operator keeps c in float32 inside, but all 14 tensors are fp16. Convert the result "
        "after the call.",
    ],
    mistakes=[
        _DTYPE,
        Mistake(
            "biases-switched-off",
            lambda x, w_ih, w_hh, *biases: _last_memory(x, w_ih, w_hh),
            "The status is 0 because the biases are no longer used. Convert them, and keep "
            "`isbias` true.",
            section="c12-050",
        ),
        Mistake(
            "result-left-in-fp16",
            lambda *inputs: _last_memory(*inputs).half(),
            "The call works now. The result must still be float32, so convert it.",
            section="c12-108",
        ),
        _SHAPE,
    ],
)


def _time_first(
    x: np.ndarray,
    weights: Arrays,
    there: Callable[[np.ndarray], np.ndarray] = lambda x: x.swapaxes(0, 1),
    back: Callable[[np.ndarray], np.ndarray] = lambda y: y.swapaxes(0, 1),
) -> np.ndarray:
    return back(_in_torch({"x": there(x), **weights})[0])


def _relabel(array: np.ndarray) -> np.ndarray:
    return array.reshape(array.shape[1], array.shape[0], -1)


def _copy_a_view(x: np.ndarray, weights: Arrays) -> None:
    call_operator({"x": x.swapaxes(0, 1)}, isbias=True, bidirection=False)


MEND_561002 = Exercise(
    id="mend_561002",
    kind="repair",
    sizes=axes("T B F H", values=EVERY_VALUE),
    inputs=lambda draw: {"x": _fp16(draw, "B T F"), "weights": _weights(draw, True, False)},
    oracle=_time_first,
    returns={"y": "B T H"},
    tolerance=FP16_TOLERANCE,
    core=True,
    harmless=_unchecked("# ok(status)", "status"),
    hints=[
        "The switch `batchFirst` exists, but only one of its values is accepted.",
        "So the axes have to move on the host: `x` on the way in, and `y` on the way out. The "
        "shape of `yOut` changes too.",
        "`np.ascontiguousarray(x.swapaxes(0, 1))` moves the numbers as well as the axes.",
    ],
    mistakes=[
        _SHAPE,
        Mistake(
            "input-reshaped",
            partial(_time_first, there=_relabel),
            "`reshape` gave `x` the shape that phase 1 needs, but it mixed the steps of different "
            "windows. Swap the axes.",
            section="c12-050",
        ),
        Mistake(
            "both-reshaped",
            partial(_time_first, there=_relabel, back=_relabel),
            "`reshape` changes the sizes and leaves the numbers in their old order. Swap the "
            "axes, both on the way in and on the way out.",
            section="c12-050",
        ),
        Mistake(
            "output-left-time-first",
            partial(_time_first, back=lambda y: y),
            "The call works now. The result is still time-first, so swap its axes back.",
            section="c12-104",
        ),
        Mistake(
            "view-copied",
            _copy_a_view,
            "Swapping axes makes a view, whose bytes are still in the old order.",
            section="c12-109",
        ),
        Mistake(
            "batch-read-as-time",
            partial(_time_first, there=lambda x: x, back=lambda y: y),
            "The shapes now agree, but `x` is still batch-first. So the operator read the windows "
            "as steps. Swap the axes of `x`.",
            section="c12-050",
        ),
    ],
)


def _whole_case(draw: Draw) -> dict[str, Any]:
    switches = _switches(draw)
    state = "2 B H" if switches["bidirection"] else "1 B H"
    return {
        "x": _fp16(draw, "T B F"),
        "h_0": _fp16(draw, state),
        "c_0": _fp16(draw, state),
        "weights": _weights(draw, **switches),
    }


def _staged(x: np.ndarray, h_0: np.ndarray, c_0: np.ndarray, weights: Arrays) -> StagedCall:
    D, B, H = h_0.shape
    shapes = (len(x), B, D * H), h_0.shape, h_0.shape
    outputs = {name: np.zeros(shape, np.float16) for name, shape in zip(OUTPUTS, shapes)}
    host = {"x": x, "initH": h_0, "initC": c_0, **weights, **outputs}
    return StagedCall(host, "bIhOptional" in weights, D == 2)


def _whole_call(*inputs: Any, skip: str = "", isbias: bool | None = None) -> list[np.ndarray]:
    """The ten steps. The exercise forbids StagedCall's methods, so it only holds the arrays."""
    call, stream, size, executor = _staged(*inputs), npu.Ref(), npu.Ref(), npu.Ref()
    buffers, tensors = {}, {}

    def allocate(name: str, count: int) -> Any:
        buffer = npu.Ref()
        ok(npu.aclrtMalloc(buffer, count, npu.ACL_MEM_MALLOC_HUGE_FIRST))
        buffers[name] = buffer.value
        return buffer.value

    ok(npu.aclInit(None))
    ok(npu.aclrtSetDevice(0))
    ok(npu.aclrtCreateStream(stream))
    for name, array in call.host.items():
        count, dims = array.nbytes, (array.shape, array.ndim)
        buffer = allocate(name, count)
        if name in INPUTS:
            ok(npu.aclrtMemcpy(buffer, count, array, count, npu.ACL_MEMCPY_HOST_TO_DEVICE))
        tensors[name] = npu.aclCreateTensor(
            *dims, npu.ACL_FLOAT16, None, 0, npu.ACL_FORMAT_ND, *dims, buffer
        )
    switches = 1, call.isbias if isbias is None else isbias, False, call.bidirection
    arguments: list[Any] = [*map(tensors.get, INPUTS), *switches, *map(tensors.get, OUTPUTS)]
    arguments += [size, executor]
    ok(npu.aclnnBidirectionLSTMGetWorkspaceSize(*arguments))
    workspace = allocate("workspace", size.value)
    ok(npu.aclnnBidirectionLSTM(workspace, size.value, executor.value, stream.value))
    if skip != "wait":
        ok(npu.aclrtSynchronizeStream(stream.value))
    results = [_fetch(buffers[name], call.host[name].shape).astype(np.float16) for name in OUTPUTS]
    if skip != "release":
        for tensor in tensors.values():
            ok(npu.aclDestroyTensor(tensor))
        for buffer in buffers.values():
            ok(npu.aclrtFree(buffer))
        ok(npu.aclrtDestroyStream(stream.value))
        ok(npu.aclrtResetDevice(0))
        ok(npu.aclFinalize())
    return results


def _on_a_fresh_device(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    with npu.Device() as device:
        results, called = _watched(answer, inputs)
    after = device.snapshot()
    # call_operator and run_lstm also do their work through StagedCall.
    require(not any(name.startswith("StagedCall.") for name in called), "used-a-helper")
    require(any(executor.launches for executor in after.executors), "no-work")
    require(not after.leaks, "leak")
    return results


TWO_PHASE_CALL = Exercise(
    id="two_phase_call",
    kind="write",
    sizes=axes("T B F H", S=_EVERY_SETTING, values=EVERY_VALUE),
    inputs=_whole_case,
    oracle=_whole_call,
    observe=_on_a_fresh_device,
    returns={"y": "T B 2H", "h_n": "2 B H", "c_n": "2 B H"},
    rules={
        "used-a-helper": "You used `call_operator`, `run_lstm` or `StagedCall`. Make the `acl` "
        "calls yourself.",
        "no-work": "No work reached the checker's device. Make the calls yourself, with no "
        "`with Device()`.",
        "leak": "Your function returned without releasing everything.",
    },
    harmless=_unchecked(
        "aclInit(nullptr)",
        "aclrtSetDevice(0)",
        "aclrtCreateStream(stream)",
        "aclrtMalloc(buffer, n, ACL_MEM_MALLOC_HUGE_FIRST)",
        "aclrtMemcpy(buffer.value, n, array, n, ACL_MEMCPY_HOST_TO_DEVICE)",
        "aclnnBidirectionLSTMGetWorkspaceSize(*[tensors.get(name) for name in INPUTS], 1, "
        "'bIhOptional' in weights, False, D == 2, *[tensors[name] for name in OUTPUTS], "
        "size, executor)",
        "aclrtMalloc(workspace, size.value, ACL_MEM_MALLOC_HUGE_FIRST)",
        "aclnnBidirectionLSTM(workspace.value, size.value, executor.value, stream.value)",
        "aclrtSynchronizeStream(stream.value)",
        "aclrtMemcpy(array, array.nbytes, buffers[name], array.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)",
        "aclDestroyTensor(tensors[name])",
        "aclrtFree(buffers[name])",
        "aclrtFree(workspace.value)",
        "aclrtDestroyStream(stream.value)",
        "aclrtResetDevice(0)",
        "aclFinalize()",
    ),
    hints=[
        "Follow the chapter's ten steps. First put all the arrays in one dict, with three new "
        "ones for the outputs.",
        "The keys of `weights` tell you the switches. If the tensors are in a dict, "
        "`tensors.get(name)` gives `None`, which is `nullptr`, for a missing one.",
        "Release the tensors, the buffers, the workspace and the stream, then reset the device and "
        "finalise.",
    ],
    mistakes=[
        Mistake(
            "no-wait",
            partial(_whole_call, skip="wait"),
            "Phase 2 only queues the work. Synchronise the stream before you copy.",
            section="c12-119",
        ),
        Mistake(
            "something-not-released",
            partial(_whole_call, skip="release"),
            "Before you return, print `current_device().snapshot().leaks` to see what is left.",
            section="c12-119",
        ),
        Mistake(
            "biases-switched-off",
            partial(_whole_call, isbias=False),
            "With `isbias` false the biases are ignored, even when you pass them.",
            section="c12-050",
        ),
        Mistake(
            "switch-read-from-the-count",
            lambda x, h_0, c_0, weights: _whole_call(x, h_0, c_0, weights, isbias=len(weights) > 2),
            "Only the layer with two directions and no biases is refused. It has four weights, as "
            "does one direction with biases, so read the switches from the names.",
            section="c12-104",
        ),
        Mistake(
            "states-swapped",
            lambda x, h_0, c_0, weights: _whole_call(x, c_0, h_0, weights),
            "You passed `c_0` as `initH` and `h_0` as `initC`. They have the same shape, so phase "
            "1 cannot notice.",
            section="c12-050",
        ),
        _SHAPE,
    ],
)


def _stack_case(draw: Draw) -> dict[str, Any]:
    lstm = nn.LSTM(draw.F, draw.H, draw.L, bidirectional=True)
    states = {name: draw.randn("2L B H") for name in ("h_0", "c_0")}
    return {"lstm": lstm, "x": draw.randn("T B F"), **states}


def _stack(
    lstm: nn.LSTM,
    x: Tensor,
    h_0: Tensor,
    c_0: Tensor,
    rows: Callable[[int, int], list[int]] = lambda k, L: [2 * k, 2 * k + 1],
    kept: slice = slice(None),
) -> tuple[Tensor, Tensor]:
    y, finals = x.half().numpy(), []
    for k in range(lstm.num_layers):
        own = rows(k, lstm.num_layers)
        given = h_0[own], c_0[own], *lstm.all_weights[2 * k], *lstm.all_weights[2 * k + 1]
        h, c, *weights = (tensor.detach().half().numpy() for tensor in given)
        with npu.Device():
            y, h_n, _ = _whole_call(y, h, c, dict(zip(WEIGHTS, weights)))
        finals.append(h_n)
    return torch.tensor(y).float(), torch.tensor(np.concatenate(finals[kept])).float()


def _without_running_the_layer(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    with inputs["lstm"].register_forward_pre_hook(lambda *_: require(False, "ran-the-layer")):
        result, called = _watched(answer, inputs, until="aclnnBidirectionLSTM")
    require("aclnnBidirectionLSTM" in called, "no-work")
    return result


STACK_ON_NPU = Exercise(
    id="stack_on_npu",
    kind="write",
    sizes=axes("T B H", F=(4, 7), L=(2, 3), edges=[{"L": 1}], values="ties"),
    inputs=_stack_case,
    oracle=_stack,
    observe=_without_running_the_layer,
    returns={"y": "T B 2H", "h_n": "2L B H"},
    tolerance=FP16_TOLERANCE,
    rules={
        "ran-the-layer": "You ran `lstm` itself. Take only its weights, and use `call_operator`.",
        "no-work": "Your function never ran the operator. Use `call_operator` for each layer.",
    },
    harmless=_unchecked(
        "call_operator(arrays, isbias=True, bidirection=True)",
    ),
    hints=[
        "Make one call for each layer. The `yOut` of one, (T, B, 2H), is the `x` of the next.",
        "`lstm.all_weights[2 * k]` holds layer k's four forward parameters, and the next item "
        "its reverse ones, in the operator's order.",
        "The states are listed layer by layer, so layer k has rows 2k and 2k + 1.",
    ],
    mistakes=[
        Mistake(
            "states-grouped-by-direction",
            partial(_stack, rows=lambda k, L: [k, L + k]),
            "You assumed that all the forward states come first. They are grouped by layer: rows "
            "2k and 2k + 1 belong to layer k.",
            section="c12-104",
        ),
        Mistake(
            "first-states-for-every-layer",
            partial(_stack, rows=lambda k, L: [0, 1]),
            "Every layer started from the first layer's states. Layer k has rows 2k and 2k + 1.",
            section="c12-104",
        ),
        Mistake(
            "one-row-a-layer",
            partial(_stack, rows=lambda k, L: [k, k + 1]),
            "You moved on by one row for each layer, but each has two: rows 2k and 2k + 1.",
            section="c12-104",
        ),
        Mistake(
            "top-state-only",
            partial(_stack, kept=slice(-1, None)),
            "You returned the last call's state. Keep every layer's, and join them on axis 0.",
            section="c12-104",
        ),
        _SHAPE,
    ],
)


def _in_pieces(
    pieces: np.ndarray,
    H: int,
    buffers: Mapping[str, Any],
    size: int,
    executor: Any,
    stream: Any,
    carry: str = "HC",
    keep: bool = True,
    destroy: bool = True,
) -> np.ndarray:
    if keep:
        ok(npu.aclSetAclOpExecutorRepeatable(executor))
    results = np.zeros((*pieces.shape[:3], H), np.float16)
    state_bytes = results[0, 0].nbytes
    for x, y in zip(pieces, results):
        ok(npu.aclrtMemcpy(buffers["x"], x.nbytes, x, x.nbytes, npu.ACL_MEMCPY_HOST_TO_DEVICE))
        ok(npu.aclnnBidirectionLSTM(buffers["workspace"], size, executor, stream))
        ok(npu.aclrtSynchronizeStream(stream))
        ok(npu.aclrtMemcpy(y, y.nbytes, buffers["yOut"], y.nbytes, npu.ACL_MEMCPY_DEVICE_TO_HOST))
        for s in carry:
            old, new = buffers[f"init{s}"], buffers[f"output{s}Out"]
            ok(npu.aclrtMemcpy(old, state_bytes, new, state_bytes, npu.ACL_MEMCPY_DEVICE_TO_DEVICE))
    if destroy:
        ok(npu.aclDestroyAclOpExecutor(executor))
    return np.concatenate(results)


def _after_phase_1(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    pieces, weights = inputs["pieces"], inputs["weights"]
    H = weights["wHh"].shape[1]
    zeros = np.zeros((1, pieces.shape[2], H), np.float16)
    call = _staged(np.zeros_like(pieces[0]), zeros, zeros, weights)
    with npu.Device() as device:
        call.run(STAGES[: STAGES.index("phase_2")])
        plan = call.size.value, call.executor.value, call.stream.value
        result = answer(pieces, H, dict(call.buffers), *plan)
    after = device.snapshot()
    require(len(after.executors) == 1, "planned-again")
    require(after.executors[0].released, "executor-alive")
    addresses = {block.address for block in after.allocations}
    kept = all(buffer.address in addresses for buffer in call.buffers.values())
    require(kept and call.stream.value.number in after.streams, "released-too-much")
    return result


FEED_IN_PIECES = Exercise(
    id="feed_in_pieces",
    kind="write",
    sizes=axes("T B F H", N=(3, 2), edges=[{"N": 1}], values=EVERY_VALUE),
    inputs=lambda draw: {"pieces": _fp16(draw, "N T B F"), "weights": _weights(draw, True, False)},
    oracle=_in_pieces,
    observe=_after_phase_1,
    returns={"y": "NT B H"},
    tolerance=FP16_TOLERANCE,
    rules={
        "planned-again": "You called phase 1 again. Use the executor that you were given.",
        "executor-alive": "The executor is not released when your function returns.",
        "released-too-much": "You released a buffer or the stream. Leave these to the checker.",
    },
    harmless=_unchecked(
        "aclSetAclOpExecutorRepeatable(executor)",
        "aclrtMemcpy(buffers['x'], x.nbytes, x, x.nbytes, ACL_MEMCPY_HOST_TO_DEVICE)",
        "aclnnBidirectionLSTM(buffers['workspace'], size, executor, stream)",
        "aclrtSynchronizeStream(stream)",
        "aclrtMemcpy(y, y.nbytes, buffers['yOut'], y.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)",
        "aclrtMemcpy(buffers[first], n, buffers[last], n, ACL_MEMCPY_DEVICE_TO_DEVICE)",
        "aclDestroyAclOpExecutor(executor)",
    ),
    hints=[
        "An executor remembers addresses, not values. Put new bytes at the old addresses, and the "
        "same plan computes something new.",
        "For each piece: copy it in, run phase 2, wait, and copy `yOut` out. What else does the "
        "next piece need from this one?",
        "Copy `outputHOut` to `initH` and `outputCOut` to `initC`, with "
        "`ACL_MEMCPY_DEVICE_TO_DEVICE`. Each is B × H × 2 bytes.",
    ],
    mistakes=[
        Mistake(
            "executor-used-twice",
            partial(_in_pieces, keep=False, destroy=False),
            "Phase 2 released the executor the first time. Make it repeatable before that.",
            section="c12-119",
        ),
        Mistake(
            "state-not-carried",
            partial(_in_pieces, carry=""),
            "Every piece started from zeros. The operator remembers nothing between runs.",
            section="c12-104",
        ),
        Mistake(
            "memory-not-carried",
            partial(_in_pieces, carry="H"),
            "You carried h from piece to piece, but not c.",
            section="c12-104",
        ),
        Mistake(
            "executor-not-destroyed",
            partial(_in_pieces, destroy=False),
            "Phase 2 does not release a repeatable executor. Call `aclDestroyAclOpExecutor`.",
            section="c12-119",
        ),
    ],
)

EXERCISES = [
    OPERATOR_SHAPES,
    FETCH_RESULT,
    FORESEE_STATUS,
    MEND_161001,
    MEND_161002,
    MEND_561002,
    TWO_PHASE_CALL,
    STACK_ON_NPU,
    FEED_IN_PIECES,
]
