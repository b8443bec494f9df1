"""Chapter 10: one set of weights in PyTorch, Keras and ONNX.

A check must not wait for Keras to load, so these oracles are written in torch.
tests/test_frameworks.py holds them to the real Keras and ONNX Runtime.
"""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    ShapePrediction,
    axes,
    require,
)

SIZES = {"B": 3, "T": 7, "F": 2, "H": 5}
EVERY_VALUE = "negative ties large"

PREDICTIONS = [
    ChoicePrediction(
        "10-input",
        "`x` is (3, 7, 2). What happens if you put `keras.Input(x.shape)` in front of an LSTM?",
        {
            "The batch size is fixed at 3": "That would be `keras.Input((7, 2), batch_size=3)`.",
            "The 3 becomes the time axis": "Then the 7 and the 2 would be two more axes.",
            "The LSTM raises an error": "",
        },
        "The LSTM raises an error",
        "Keras adds a batch axis to the shape that you declare. That makes four axes, and an LSTM "
        "takes three.",
        shows="found ndim=4",
    ),
    ShapePrediction(
        "10-sequences",
        "A model is `Input((7, 2))`, `LSTM(5, return_sequences=True)`, `Dense(1)`. What is its "
        "`output_shape`? Write None for a size that Keras leaves open.",
        SIZES,
        {
            "None": "the batch size is left open",
            "T": "the LSTM returns every step",
            "1": "`Dense` replaces the last axis",
        },
        "Like `nn.Linear`, `Dense` changes only the last axis.",
        {
            "None 1": "`Dense` does not flatten, so the time axis is still there.",
            "B T 1": "The model has seen no data, so it knows no batch size.",
            "None T H": "That is the LSTM's output, before `Dense`.",
        },
    ),
    ChoicePrediction(
        "10-mask",
        "You pad with zeros, and then subtract 0.5 from the whole batch to centre it. What does "
        "`Masking` do with the padding?",
        {
            "It treats the padding as data": "",
            "It still skips the padding": "It has no lengths, so it can only look at the values.",
            "It raises an error": "A step of -0.5 looks like any other step.",
        },
        "It treats the padding as data",
        "`Masking` looks for zeros, and the padding is no longer zero.",
        shows="They differ",
    ),
    ShapePrediction(
        "10-kernel",
        "Keras computes `x @ kernel` for all four gates at once, with no transpose. What shape is "
        "its `kernel`?",
        SIZES,
        {"F": "the inner size, which must match `x`", "4H": "H columns for each of the four gates"},
        "(B, F) times (F, 4H) gives (B, 4H). Keras stores a weight as (in, out).",
        {
            "4H F": "That is PyTorch's shape, and so PyTorch needs `.T`.",
            "F H": "That is one gate, and the kernel holds four.",
        },
    ),
    ShapePrediction(
        "10-bias",
        "ONNX keeps both of PyTorch's biases, one after the other on the same axis. It also gives "
        "every weight a first axis for the directions. What shape is the bias of our LSTM, which "
        "has one direction?",
        {**SIZES, "D": 1},
        {"D": "the axis is there even for one direction", "8H": "two biases of 4H each"},
        "The input's bias fills the first half, and the state's the second.",
        {
            "D 4H": "That is one bias, as in Keras. ONNX keeps both.",
            "8H": "The direction axis stays, even at size 1.",
            "D 2 4H": "The two biases share one axis.",
        },
    ),
    ChoicePrediction(
        "10-gru",
        "For the LSTM, we added the two biases together. What happens if we do that to a GRU, "
        "with the sum in `b_ih` and zeros in `b_hh`?",
        {
            "Nothing changes": "That is true for r and z. Look at the two biases in the equation "
            "for n.",
            "The output changes": "",
            "It raises a shape error": "Both biases are (3H,), and so is their sum.",
        },
        "The output changes",
        "r multiplies the candidate's part of `b_hh`, but not its part of `b_ih`.",
        shows="They differ",
    ),
    ChoicePrediction(
        "10-reshape",
        "`Y` is (T, D, B, H). To get (B, T, D*H), someone writes "
        "`Y.reshape(T, B, -1).transpose(0, 1)`. When is that right?",
        {
            "Always": "The shape is always right. But D must move past B, and `reshape` moves "
            "nothing.",
            "With one direction": "",
            "With two directions": "That is when it fails, because D must move past B.",
            "Never": "An axis of size 1 can move without changing the order of the numbers.",
        },
        "With one direction",
        "With D=2, the reshape joins two neighbouring samples, and not one sample's two "
        "directions.",
        shows="D=1: They agree.\nD=2: They differ",
    ),
    ChoicePrediction(
        "10-transformer",
        "We give (B, T, F) to this Transformer layer, which has the default settings. Then we "
        "change only sample 0. Whose outputs change?",
        {
            "Only sample 0's": "That needs `batch_first=True`. By default axis 0 is time.",
            "None, because it raises an error": "It accepts any batch size and any length.",
            "Every sample's": "",
        },
        "Every sample's",
        "The layer reads the samples as the steps of one sequence, and each step reads all the "
        "others.",
        shows="these samples change: [0, 1, 2]",
    ),
]

TO_ONNX, FROM_ONNX, AS_IT_IS = (0, 3, 1, 2), (0, 2, 3, 1), (0, 1, 2, 3)


def _reorder(packed: Tensor, order: Sequence[int]) -> Tensor:
    blocks = packed.chunk(len(order))
    return torch.cat([blocks[k] for k in order])


_RULES = {
    "tensors": "Return {count} tensors, as `({names})`.",
    "biases-differ": "Your biases are {first} and {second}. They must have the same shape.",
    "bias-shape": "Your `bias` is {shape}, and it should be (D={D}, 8H={length}).",
}


def _tensors(result: Any, names: str) -> Sequence[Tensor]:
    count = len(names.split())
    require(
        isinstance(result, tuple | list)
        and len(result) == count
        and all(map(torch.is_tensor, result)),
        "tensors",
        count=count,
        names=names,
    )
    return result


def _stack_case(draw: Draw) -> dict[str, Any]:
    first, second = draw.H, draw.U
    stacks = [
        [(first, True, 1), (second, False, 2)],
        [(first, True, 2), (second, True, 1)],
        [(first, False, 1), (second, False, 1)],
        [(first, True, 2)],
        [(first, True, 1), (second, False, 1), (first, True, 1)],
        [(first, False, 1)],
        [(first, False, 2)],
        [(first, True, 1), (second, True, 2), (first + second, True, 2)],
        [(first, False, 2), (second, True, 1), (first, False, 1)],
    ]
    return {
        "shape": (None if draw.stack in (3, 6, 7) else draw.T, draw.F),
        "stack": stacks[draw.stack],
    }


def _shape_after(shape: Sequence[int | None], stack: Sequence[tuple[int, bool, int]]) -> Any:
    if not all(sequences for _, sequences, _ in stack[:-1]):
        return "error"
    units, sequences, directions = stack[-1]
    return (None, shape[0], directions * units) if sequences else (None, directions * units)


def _with_batch_as(first: tuple[int, ...], *inputs: Any) -> Any:
    shape = _shape_after(*inputs)
    return shape if shape == "error" else first + shape[1:]


KERAS_OUTPUT_SHAPE = Exercise(
    id="keras_output_shape",
    kind="predict",
    sizes=axes("T F H U", stack=(0, 1, 2, 3), edges=[{"stack": k} for k in range(4, 9)]),
    inputs=_stack_case,
    oracle=_shape_after,
    returns={"shape": None},
    core=True,
    without_torch=True,
    hints=[
        "Start from `(None, T, F)`, and work out what each layer does to it in turn.",
        "A layer needs three axes. It makes the last one `directions * units`, and drops the time "
        "axis unless it returns sequences.",
    ],
    mistakes=[
        Mistake(
            "batch-axis-left-out",
            partial(_with_batch_as, ()),
            "`Input` leaves the batch axis out, but every shape that Keras reports has it, as "
            "None.",
            section="c10-102",
        ),
        Mistake(
            "directions-not-counted",
            lambda shape, stack: _shape_after(shape, [(h, every, 1) for h, every, _ in stack]),
            "`Bidirectional` joins its two directions on the last axis, which doubles it.",
            section="c10-053",
        ),
        Mistake(
            "stack-without-sequences",
            lambda shape, stack: _shape_after(shape, stack[-1:]),
            "A layer without `return_sequences` drops the time axis, so no LSTM can follow it.",
            section="c10-102",
        ),
        Mistake(
            "minus-one-for-none",
            partial(_with_batch_as, (-1,)),
            "-1 is only for `reshape`, and is never part of a shape. Keras writes None for a size "
            "that can change.",
            section="c10-102",
        ),
    ],
)


def _lstm_as_it_acts(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Only the sum of the biases acts, so any way of sharing it between the two is right."""
    w_ih, w_hh, b_ih, b_hh = _tensors(answer(*inputs.values()), "w_ih, w_hh, b_ih, b_hh")
    first, second = tuple(b_ih.shape), tuple(b_hh.shape)
    require(first == second, "biases-differ", first=first, second=second)
    return w_ih, w_hh, b_ih + b_hh


_LSTM_RESULT = {"w_ih": "4H F", "w_hh": "4H H", "(b_ih + b_hh)": "4H"}


def _keras_lstm(draw: Draw) -> dict[str, Tensor]:
    shapes = {"kernel": "F 4H", "recurrent": "H 4H", "bias": "4H"}
    return {name: draw.randn(shape) for name, shape in shapes.items()}


LSTM_FROM_KERAS = Exercise(
    id="lstm_from_keras",
    kind="write",
    sizes=axes("F H", values=EVERY_VALUE),
    inputs=_keras_lstm,
    oracle=lambda k, r, bias: (k.T, r.T, bias, torch.zeros_like(bias)),
    observe=_lstm_as_it_acts,
    returns=_LSTM_RESULT,
    core=True,
    rules=_RULES,
    hints=[
        "The two frameworks have the same order of gates. What is different?",
        "You cannot get the two original biases back from their sum. But any two biases with that "
        "sum will work.",
    ],
    mistakes=[
        Mistake(
            "bias-used-twice",
            lambda k, r, bias: (k.T, r.T, bias, bias),
            "You put Keras's bias in both places. PyTorch adds the two, so the gates get it twice.",
            section="c10-111",
        ),
        Mistake(
            "kernel-reshaped",
            lambda k, r, b: (k.reshape(len(b), -1), r.reshape(len(b), -1), b, 0 * b),
            "A reshape gives the shape of the transpose, with the numbers in other places. Use "
            "`.T`.",
            section="c10-111",
        ),
        Mistake(
            "kernel-not-transposed",
            lambda k, r, bias: (k, r, bias, 0 * bias),
            "Keras stores a weight as (in, out), and PyTorch as (out, in).",
            section="c10-111",
        ),
    ],
)


def _padded_case(draw: Draw) -> dict[str, Tensor]:
    x = draw.randn("B T F")
    x[0, 0, 0] = 0  # a real value of zero
    if draw.B > 1 and draw.F > 1:
        x[1, 0] = torch.arange(draw.F) - (draw.F - 1) / 2  # real values that add up to zero
    for sample in range(draw.B):
        x[sample, max(1, draw.T - 1 - sample) :] = 0
    if draw.values:
        x[-1] = x[-1].flip(0)  # padded at the start
        x[0, 0] *= 1e-9  # tiny, but real
    mean = draw.randn("F").add_(0.25)  # not a whole number, so no real step is scaled to zeros
    return {"x": x, "mean": mean, "std": draw.named(torch.rand(draw.F) + 0.5, "F")}


SCALE_FOR_MASKING = Exercise(
    id="scale_for_masking",
    kind="repair",
    sizes=axes("B T F", values=EVERY_VALUE),
    inputs=_padded_case,
    oracle=lambda x, mean, std: (x - mean) / std * x.ne(0).any(-1, keepdim=True),
    returns={"scaled": "B T F"},
    core=True,
    hints=[
        "What is in a padded step after scaling? What is `Masking` looking for?",
        "Find the real steps before you scale: a step is real if any of its features is not zero.",
        "That mask is (B, T). Give it a last axis of size 1, and multiply the scaled batch by it.",
    ],
    mistakes=[
        Mistake(
            "padding-scaled",
            lambda x, mean, std: (x - mean) / std,
            "The padded steps no longer hold zeros, so `Masking` would pass them on as data.",
            section="c10-108",
        ),
        Mistake(
            "every-zero-taken-for-padding",
            lambda x, mean, std: (x - mean) / std * x.ne(0),
            "You left every zero as it was. A zero in a real step is a real value, and must be "
            "scaled like the others.",
            section="c10-108",
        ),
        Mistake(
            "one-zero-masks-the-step",
            lambda x, mean, std: (x - mean) / std * x.ne(0).all(-1, keepdim=True),
            "You set a step to zero because one of its features was zero. A step is padding only "
            "if all its features are zero.",
            section="c10-108",
        ),
        Mistake(
            "zero-sum-taken-for-padding",
            lambda x, mean, std: (x - mean) / std * x.sum(-1, keepdim=True).ne(0),
            "You set a step to zero because its features add up to zero, as -1 and 1 do. Test "
            "each feature, and not the sum.",
            section="c10-108",
        ),
    ],
)


def _final_states(Y: Tensor) -> Tensor:
    return torch.stack([Y[-1, 0], Y[0, -1]][: Y.shape[1]])


SUMMARY_FROM_ONNX = Exercise(
    id="summary_from_onnx",
    kind="write",
    sizes=axes("T B H", D=(2, 2, 1), values=EVERY_VALUE),
    inputs=lambda draw: {"Y": draw.randn("T D B H")},
    oracle=lambda Y: torch.cat(list(_final_states(Y)), dim=1),
    returns={"summary": "B D*H"},
    hints=[
        "`Y[t, d]` is (B, H). At which `t` has each direction read the whole sequence?",
        "The forward direction ends at the last step, and the backward one at step 0. Join them on "
        "axis 1, and remember that D may be 1.",
    ],
    mistakes=[
        Mistake(
            "backward-read-at-the-last-step",
            lambda Y: torch.cat(list(Y[-1]), dim=1),
            "At the last step the backward direction has read one step only. It finishes at step "
            "0.",
            section="c10-053",
        ),
        Mistake(
            "directions-reshaped-across-the-batch",
            lambda Y: _final_states(Y).reshape(Y.shape[2], -1),
            "You have the right states, but reshaping (D, B, H) joins neighbouring samples. Move D "
            "next to H first.",
            section="c10-053",
        ),
        Mistake(
            "directions-left-on-an-axis",
            _final_states,
            "That is ONNX's own `Y_h`. Keras joins the directions on the last axis.",
            section="c10-053",
        ),
    ],
)


def _encoder_case(draw: Draw) -> dict[str, Any]:
    return {
        "x": draw.randn("B T F"),
        "conv": nn.Conv1d(draw.F, draw.E, 3, padding=1),
        "encoder": nn.TransformerEncoderLayer(draw.E, 1, 4).eval(),
    }


def _encode_by_reshaping(x: Tensor, conv: nn.Module, encoder: nn.Module) -> Tensor:
    B, T, _ = x.shape
    return encoder(conv(x.mT).mT.reshape(T, B, -1)).reshape(B, T, -1)


CONVOLVE_AND_ATTEND = Exercise(
    id="convolve_and_attend",
    kind="repair",
    sizes=axes("B T F", E=(6,), values="ties"),
    inputs=_encoder_case,
    oracle=lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)).transpose(0, 1),
    returns={"encoded": "B T E"},
    gradients=["x", "conv", "encoder"],
    hints=[
        "Write the axes beside each line. Which order does the encoder assume?",
        "The convolution gives (B, E, T). The encoder wants (T, B, E), and returns the same.",
    ],
    mistakes=[
        Mistake(
            "attention-across-the-batch",
            lambda x, conv, encoder: encoder(conv(x.mT).mT),
            "Each sample's result depends on the other samples in the batch.",
            section="c10-123",
        ),
        Mistake(
            "result-left-time-first",
            lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)),
            "The encoder now reads the right axes. Its result is time-first too, so move the batch "
            "back to the front.",
            section="c10-123",
        ),
        Mistake(
            "reshaped-to-time-first",
            _encode_by_reshaping,
            "Reshaping to (T, B, E) mixes the steps of different samples. Swap the axes instead.",
            section="c10-123",
        ),
        Mistake(
            "reshaped-to-batch-first",
            lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)).reshape(*x.shape[:2], -1),
            "The encoder now reads the right axes, but reshaping its result mixes the samples. "
            "Swap the axes back.",
            section="c10-123",
        ),
    ],
)


def _from_onnx(
    W: Tensor,
    R: Tensor,
    bias: Tensor,
    d: int,
    weights: Sequence[int] = FROM_ONNX,
    biases: Sequence[int] = FROM_ONNX,
) -> list[Tensor]:
    halves = [_reorder(half, biases) for half in bias[d].chunk(2)]
    return [_reorder(W[d], weights), _reorder(R[d], weights), *halves]


LSTM_FROM_ONNX = Exercise(
    id="lstm_from_onnx",
    kind="repair",
    sizes=axes("F H", D=(1, 2, 2), K=(0, 1, 0), values=EVERY_VALUE),
    inputs=lambda draw: {
        "W": draw.randn("D 4H F"),
        "R": draw.randn("D 4H H"),
        "bias": draw.randn("D 8H"),
        "d": draw.K,
    },
    oracle=_from_onnx,
    observe=_lstm_as_it_acts,
    returns=_LSTM_RESULT,
    core=True,
    rules=_RULES,
    hints=[
        'Apply the list to the letters: `["iofg"[k] for k in order]`. Do you get i, f, g, o?',
        "Each entry says where a block comes from. Where is f in ONNX's order? Where are g and o?",
    ],
    mistakes=[
        Mistake(
            "same-order-both-ways",
            partial(_from_onnx, weights=TO_ONNX, biases=TO_ONNX),
            "The input gate is in the right place, but the other three blocks are not.",
            section="c10-035",
        ),
        Mistake(
            "gates-not-reordered",
            partial(_from_onnx, weights=AS_IT_IS, biases=AS_IT_IS),
            "The blocks are still in ONNX's order, i, o, f, g. PyTorch reads them as i, f, g, o.",
            section="c10-035",
        ),
        Mistake(
            "biases-not-reordered",
            partial(_from_onnx, biases=AS_IT_IS),
            "The matrices are right. Each bias is four blocks too, and they move in the same way.",
            section="c10-035",
        ),
    ],
)


def _gru_from_keras(
    kernel: Tensor,
    recurrent: Tensor,
    bias: Tensor,
    weights: Sequence[int] = (1, 0, 2),
    biases: Sequence[int] = (1, 0, 2),
) -> list[Tensor]:
    rows = [_reorder(row, biases) for row in bias]
    return [_reorder(kernel.T, weights), _reorder(recurrent.T, weights), *rows]


def _gru_as_it_acts(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """As for an LSTM, except that the candidate's recurrent bias acts apart from the sum."""
    result = answer(*inputs.values())
    summed = _lstm_as_it_acts(lambda: result, {})
    return *summed, torch.atleast_1d(result[3]).chunk(3, dim=-1)[-1]


GRU_FROM_KERAS = Exercise(
    id="gru_from_keras",
    kind="write",
    sizes=axes("F H", values=EVERY_VALUE),
    inputs=lambda draw: {
        "kernel": draw.randn("F 3H"),
        "recurrent": draw.randn("H 3H"),
        "bias": draw.randn("2 3H"),
    },
    oracle=_gru_from_keras,
    observe=_gru_as_it_acts,
    returns={"w_ih": "3H F", "w_hh": "3H H", "(b_ih + b_hh)": "3H", "b_hh[2H:]": "H"},
    rules=_RULES,
    hints=[
        "`reorder` cuts axis 0. On which axis does each of Keras's three arrays keep its gates?",
        "Transpose the matrices before you reorder them, and take the bias apart into its two "
        "rows.",
        "Keras has z, r, n and PyTorch has r, z, n. So swap the first two blocks.",
    ],
    mistakes=[
        Mistake(
            "gates-not-reordered",
            partial(_gru_from_keras, weights=(0, 1, 2), biases=(0, 1, 2)),
            "Keras and PyTorch have the same order for an LSTM, but not for a GRU. Keras has z "
            "first, and PyTorch has r first.",
            section="c10-118",
        ),
        Mistake(
            "biases-not-reordered",
            partial(_gru_from_keras, biases=(0, 1, 2)),
            "The matrices are right. Each row of the bias is three blocks too, with z first.",
            section="c10-118",
        ),
        Mistake(
            "gru-biases-summed",
            lambda k, r, bias: _gru_from_keras(k, r, torch.stack([bias.sum(0), 0 * bias[1]])),
            "You added the biases. The reset gate scales the candidate's recurrent bias, so that "
            "has to stay in `b_hh`.",
            section="c10-118",
        ),
        Mistake(
            "bias-rows-swapped",
            lambda k, r, bias: _gru_from_keras(k, r, bias.flip(0)),
            "Row 0 of Keras's bias is the input's, and row 1 is the state's.",
            section="c10-118",
        ),
    ],
)


def _to_onnx(
    weights: Sequence[Tensor],
    order: Sequence[int] = TO_ONNX,
    second_half: Callable[[Tensor], Tensor] = torch.zeros_like,
) -> list[Tensor]:
    W, R, bias = (
        torch.stack([_reorder(array.t(), order) for array in weights[k::3]]) for k in range(3)
    )
    return [W, R, torch.cat([bias, second_half(bias)], dim=1)]


def _bias_moved_late(weights: Sequence[Tensor]) -> list[Tensor]:
    joined = _to_onnx(weights, AS_IT_IS)[2]
    return [*_to_onnx(weights)[:2], _reorder(joined.T, TO_ONNX).T]


def _onnx_as_it_acts(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    weights = inputs["weights"]
    wanted = len(weights) // 3, 2 * len(weights[2])
    W, R, bias = _tensors(answer(weights), "W, R, bias")
    shape = tuple(bias.shape)
    require(shape == wanted, "bias-shape", shape=shape, D=wanted[0], length=wanted[1])
    return W, R, sum(bias.chunk(2, dim=1))


KERAS_TO_ONNX = Exercise(
    id="keras_to_onnx",
    kind="write",
    sizes=axes("F H", D=(2, 2, 1), values=EVERY_VALUE),
    inputs=lambda draw: {"weights": [w for _ in range(draw.D) for w in _keras_lstm(draw).values()]},
    oracle=_to_onnx,
    observe=_onnx_as_it_acts,
    returns={"W": "D 4H F", "R": "D 4H H", "(bias[:, :4H] + bias[:, 4H:])": "D 4H"},
    rules=_RULES,
    hints=[
        "Convert one direction first. `weights[0::3]` is every direction's kernel.",
        "Transpose, then reorder. Keras has PyTorch's order, so the list is the chapter's.",
        "ONNX takes two biases, one after the other, and adds them. So put 4H zeros after Keras's "
        "bias. Then stack the directions.",
    ],
    mistakes=[
        Mistake(
            "gates-not-reordered",
            partial(_to_onnx, order=AS_IT_IS),
            "The blocks are still in Keras's order, i, f, g, o. ONNX reads them as i, o, f, g.",
            section="c10-035",
        ),
        Mistake(
            "order-for-the-way-back",
            partial(_to_onnx, order=FROM_ONNX),
            "You used the list that converts from ONNX. To convert to ONNX, take i, o, f, g from "
            "i, f, g, o.",
            section="c10-035",
        ),
        Mistake(
            "bias-used-twice",
            partial(_to_onnx, second_half=torch.clone),
            "Both halves hold Keras's bias. ONNX adds them, so the gates get it twice.",
            section="c10-035",
        ),
        Mistake(
            "bias-reordered-after-joining",
            _bias_moved_late,
            "You reordered the bias when it had eight blocks, which moves them in pairs. Reorder "
            "it first, and then add the zeros.",
            section="c10-035",
        ),
        Mistake(
            "second-bias-missing",
            partial(_to_onnx, second_half=lambda bias: bias[:, :0]),
            "Keras has one bias, but ONNX always takes two, one after the other.",
            section="c10-035",
        ),
    ],
)


def _export(lstm: nn.LSTM, x: Tensor, free: Sequence[int] | None = None, opset: int = 17) -> bytes:
    free = [int(lstm.batch_first)] if free is None else free
    file, names = io.BytesIO(), {"x": {axis: f"size{axis}" for axis in free}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            lstm,
            (x,),
            file,  # type: ignore[arg-type]  # the older exporter takes any file object
            dynamo=False,
            opset_version=opset,
            input_names=["x"],
            dynamic_axes=names,
        )
    return file.getvalue()


def _run_the_file(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    import onnx
    import onnxruntime

    file = answer(*inputs.values())
    require(isinstance(file, bytes), "bytes")
    opset = max(each.version for each in onnx.load_from_string(file).opset_import)
    require(8 <= opset <= 18, "opset", opset=opset)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    declared = session.get_inputs()[0]
    shape = [size if isinstance(size, int) else None for size in declared.shape]
    x = inputs["x"].repeat([1 if size else 2 for size in shape[:2]] + [1])
    return shape, session.run(None, {declared.name: x.numpy()})[0]


def _export_case(draw: Draw) -> dict[str, Any]:
    lstm = nn.LSTM(draw.F, draw.H, batch_first=bool(draw.batch_first))
    return {"lstm": lstm, "x": draw.randn("B T F" if draw.batch_first else "T B F")}


EXPORT_FIXED_BATCH = Exercise(
    id="export_fixed_batch",
    kind="write",
    sizes=axes(T=(7, 4), B=(3, 2), F=(2, 6), H=(5,), batch_first=(0, 1)),
    inputs=_export_case,
    oracle=_export,
    observe=_run_the_file,
    returns={"input_shape": None, "output": None},
    rules={
        "bytes": "Return the bytes of the file. An `io.BytesIO` gives them with `getvalue()`.",
        "opset": "Your file has opset {opset}. Huawei's converter needs one from 8 to 18.",
    },
    harmless={
        "time_axis = lstm.batch_first": "True is 1, and False is 0.",
        "with warnings.catch_warnings():": "Warnings do not change the file.",
        "torch.onnx.export(lstm, (x,), file, dynamo=False, opset_version=18, "
        "input_names=['x'], dynamic_axes={'x': {time_axis: 'T'}})": "The converter accepts 18.",
        "torch.onnx.export(lstm, (x,), file, dynamo=False, opset_version=16, "
        "input_names=['x'], dynamic_axes={'x': {time_axis: 'T'}})": "The converter accepts 16.",
    },
    hints=[
        "Start from the export in section 5. Which axis is time in each layout?",
        "List only the axes that may change in `dynamic_axes`, and set `opset_version`.",
    ],
    mistakes=[
        Mistake(
            "batch-left-free",
            partial(_export, free=(0, 1)),
            "You let both T and B change. Leave the batch axis out of `dynamic_axes`.",
            section="c10-035",
        ),
        Mistake(
            "time-taken-for-axis-1",
            partial(_export, free=(1,)),
            "You always let axis 1 change. In a time-first layer, the time axis is 0.",
            section="c10-123",
        ),
        Mistake(
            "time-taken-for-axis-0",
            partial(_export, free=(0,)),
            "You always let axis 0 change. In a batch-first layer, the time axis is 1.",
            section="c10-123",
        ),
        Mistake(
            "every-size-fixed",
            partial(_export, free=()),
            "Every size is fixed at the example's size. List the time axis in `dynamic_axes`.",
            section="c10-035",
        ),
        Mistake(
            "opset-too-new",
            partial(_export, opset=20),
            "The exporter's default opset is newer than that. Pass `opset_version=17`.",
            section="c10-035",
        ),
    ],
)


def _rows_by_channel(dense: Tensor, channels: int) -> Tensor:
    return dense.unflatten(0, (-1, channels)).permute(2, 1, 0).flatten(1)


CONV_NET_FROM_KERAS = Exercise(
    id="conv_net_from_keras",
    kind="write",
    sizes=axes("K F C T N", values=EVERY_VALUE),
    inputs=lambda draw: {"kernel": draw.randn("K F C"), "dense": draw.randn("T*C N")},
    oracle=lambda k, dense: (k.permute(2, 1, 0), _rows_by_channel(dense, k.shape[2])),
    returns={"conv_weight": "C F K", "linear_weight": "N C*T"},
    hints=[
        "Write down the shape that reaches `Flatten` in each model. Which number comes second in "
        "each flattened row?",
        "Keras flattens (T, C) and PyTorch flattens (C, T). Each row of `dense` belongs to one "
        "step of one channel, and must move in the same way.",
        "Split the rows of `dense` to get (T, C, N), permute to (N, C, T), and merge the last two.",
    ],
    mistakes=[
        Mistake(
            "flatten-order-ignored",
            lambda k, dense: (k.permute(2, 1, 0), dense.T),
            "A transpose gives the right shape. But the two models flatten in different orders, "
            "so the weights multiply the wrong inputs.",
            section="c10-123",
        ),
        Mistake(
            "rows-split-as-channels-first",
            lambda k, dense: (
                k.permute(2, 1, 0),
                _rows_by_channel(dense, len(dense) // k.shape[2]),
            ),
            "You split the rows as (C, T). Keras made them, so time comes first: (T, C).",
            section="c10-123",
        ),
        Mistake(
            "kernel-reshaped",
            lambda k, dense: (k.reshape(k.shape[::-1]), _rows_by_channel(dense, k.shape[2])),
            "Reshaping the kernel gives the right shape and moves nothing. Permute its axes.",
            section="c10-123",
        ),
    ],
)

EXERCISES = [
    KERAS_OUTPUT_SHAPE,
    LSTM_FROM_KERAS,
    SCALE_FOR_MASKING,
    SUMMARY_FROM_ONNX,
    CONVOLVE_AND_ATTEND,
    LSTM_FROM_ONNX,
    GRU_FROM_KERAS,
    KERAS_TO_ONNX,
    EXPORT_FIXED_BATCH,
    CONV_NET_FROM_KERAS,
]
