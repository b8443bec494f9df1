"""Chapter 10: one set of weights in PyTorch, Keras and ONNX.

A check must not wait for Keras to load, so these oracles are written in torch.
tests/test_frameworks.py holds them to the real Keras and ONNX Runtime.
"""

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

PREDICTIONS = [
    ChoicePrediction(
        "10-input",
        "`x` is (3, 7, 2). What happens if you put `keras.Input(x.shape)` in front of an LSTM?",
        {
            "The batch size is fixed at 3": "That would be `keras.Input((7, 2), batch_size=3)`.",
            "The 3 becomes the time axis": "The 7 and the 2 would still need somewhere to go.",
            "The LSTM refuses to build": "",
        },
        "The LSTM refuses to build",
        "Keras adds a batch axis to whatever you declare. That makes four, and an LSTM takes "
        "three.",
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
        "Like `nn.Linear`, `Dense` acts on the last axis and leaves the others alone.",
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
            "It lets it through as data": "",
            "It still skips it": "It is given no lengths, so it can only go by the values.",
            "It raises an error": "A step of -0.5 looks like any other reading.",
        },
        "It lets it through as data",
        "The padding is no longer zero, and being zero was all that marked it.",
    ),
    ShapePrediction(
        "10-kernel",
        "Keras computes `x @ kernel` for all four gates at once, with no transpose. What shape is "
        "its `kernel`?",
        SIZES,
        {"F": "the inner size, which meets `x`", "4H": "H columns for each of the four gates"},
        "(B, F) times (F, 4H) gives (B, 4H). Keras stores a weight as (in, out).",
        {
            "4H F": "That is PyTorch's, which is why PyTorch needs `.T`.",
            "F H": "That is one gate, and the kernel holds four.",
        },
    ),
    ShapePrediction(
        "10-bias",
        "ONNX keeps both of PyTorch's biases, end to end in one tensor, and gives every weight a "
        "leading axis for directions. What shape is the bias of our one-way LSTM?",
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
        "For the LSTM we added the two biases together. What if we do that to a GRU, putting the "
        "sum in `b_ih` and zeros in `b_hh`?",
        {
            "Nothing changes": "That holds for r and z. Look at where the candidate's bias sits.",
            "The output changes": "",
            "It raises a shape error": "Both biases are (3H,), and so is their sum.",
        },
        "The output changes",
        "The candidate's share of `b_hh` is multiplied by r. Moved into `b_ih`, it escapes the "
        "gate.",
    ),
    ChoicePrediction(
        "10-reshape",
        "`Y` is (T, D, B, H). To get (B, T, D*H), someone writes "
        "`Y.reshape(T, B, -1).transpose(0, 1)`. When is that right?",
        {
            "Always": "The shape is always right. But D must pass B, and a reshape moves nothing.",
            "With one direction": "",
            "With two directions": "That is when it fails: D has to pass B to reach H.",
            "Never": "An axis of size 1 can go anywhere without changing the order in storage.",
        },
        "With one direction",
        "With D=2, the reshape joins two neighbouring samples, and not one sample's two "
        "directions.",
    ),
    ChoicePrediction(
        "10-transformer",
        "We give (B, T, F) to a Transformer layer built with its defaults, and change only sample "
        "0. Whose outputs change?",
        {
            "Only sample 0's": "That needs `batch_first=True`. By default axis 0 is time.",
            "None: it raises": "Any batch size and any length are legal, so nothing can disagree.",
            "Every sample's": "",
        },
        "Every sample's",
        "The layer takes the samples for the steps of a sequence, and lets each attend to all.",
    ),
]

TO_ONNX, FROM_ONNX, AS_IT_IS = (0, 3, 1, 2), (0, 2, 3, 1), (0, 1, 2, 3)


def _reorder(packed: Tensor, order: Sequence[int]) -> Tensor:
    blocks = packed.chunk(len(order))
    return torch.cat([blocks[k] for k in order])


def _tensors(result: Any, names: str) -> Sequence[Tensor]:
    count = len(names.split())
    require(
        isinstance(result, tuple | list)
        and len(result) == count
        and all(map(torch.is_tensor, result)),
        f"Return {count} tensors, as `({names})`.",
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
    ]
    return {"shape": (None if draw.stack == 3 else draw.T, draw.F), "stack": stacks[draw.stack]}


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
    sizes=axes("T F H U", stack=(0, 1, 2, 3), edges=[{"stack": 4}, {"stack": 5}]),
    inputs=_stack_case,
    oracle=_shape_after,
    returns={"shape": None},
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
            section="c10-002",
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
            section="c10-002",
        ),
        Mistake(
            "minus-one-for-none",
            partial(_with_batch_as, (-1,)),
            "-1 is a request to `reshape`, and never part of a shape. Keras writes None for an "
            "open size.",
            section="c10-002",
        ),
    ],
)


def _lstm_as_it_acts(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Only the sum of the biases acts, so any way of sharing it between the two is right."""
    w_ih, w_hh, b_ih, b_hh = _tensors(answer(*inputs.values()), "w_ih, w_hh, b_ih, b_hh")
    require(
        b_ih.shape == b_hh.shape,
        f"Your biases are {tuple(b_ih.shape)} and {tuple(b_hh.shape)}. They must have one shape.",
    )
    return w_ih, w_hh, b_ih + b_hh


_LSTM_RESULT = {"w_ih": "4H F", "w_hh": "4H H", "(b_ih + b_hh)": "4H"}


def _keras_lstm(draw: Draw) -> dict[str, Tensor]:
    shapes = {"kernel": "F 4H", "recurrent": "H 4H", "bias": "4H"}
    return {name: draw.randn(shape) for name, shape in shapes.items()}


LSTM_FROM_KERAS = Exercise(
    id="lstm_from_keras",
    kind="write",
    sizes=axes("F H"),
    inputs=_keras_lstm,
    oracle=lambda k, r, bias: (k.T, r.T, bias, torch.zeros_like(bias)),
    observe=_lstm_as_it_acts,
    returns=_LSTM_RESULT,
    hints=[
        "The two frameworks agree on the order of the gates. What do they disagree on?",
        "You cannot recover two biases from their sum, and you need not: any two with that sum do.",
    ],
    mistakes=[
        Mistake(
            "bias-used-twice",
            lambda k, r, bias: (k.T, r.T, bias, bias),
            "You put Keras's bias in both places. PyTorch adds the two, so the gates get it twice.",
            section="c10-028",
        ),
        Mistake(
            "kernel-reshaped",
            lambda k, r, b: (k.reshape(len(b), -1), r.reshape(len(b), -1), b, 0 * b),
            "A reshape gives the shape of the transpose, with the numbers in other places. Use "
            "`.T`.",
            section="c10-028",
        ),
        Mistake(
            "kernel-not-transposed",
            lambda k, r, bias: (k, r, bias, 0 * bias),
            "Keras stores a weight as (in, out), and PyTorch as (out, in).",
            section="c10-028",
        ),
    ],
)


def _padded_case(draw: Draw) -> dict[str, Tensor]:
    x = draw.randn("B T F")
    x[0, 0, 0] = 0  # a real reading of zero
    if draw.B > 1 and draw.F > 1:
        x[1, 0] = torch.arange(draw.F) - (draw.F - 1) / 2  # real readings that add up to zero
    for sample in range(draw.B):
        x[sample, max(1, draw.T - 1 - sample) :] = 0
    return {"x": x, "mean": draw.randn("F"), "std": draw.named(torch.rand(draw.F) + 0.5, "F")}


SCALE_FOR_MASKING = Exercise(
    id="scale_for_masking",
    kind="repair",
    sizes=axes("B T F"),
    inputs=_padded_case,
    oracle=lambda x, mean, std: (x - mean) / std * x.ne(0).any(-1, keepdim=True),
    returns={"scaled": "B T F"},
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
            section="c10-020",
        ),
        Mistake(
            "every-zero-taken-for-padding",
            lambda x, mean, std: (x - mean) / std * x.ne(0),
            "You left every zero as it was. A zero in a real step is a reading, and must be scaled "
            "like the rest.",
            section="c10-020",
        ),
        Mistake(
            "one-zero-masks-the-step",
            lambda x, mean, std: (x - mean) / std * x.ne(0).all(-1, keepdim=True),
            "You blanked a step because one of its features was zero. It is padding only if all "
            "are.",
            section="c10-020",
        ),
        Mistake(
            "zero-sum-taken-for-padding",
            lambda x, mean, std: (x - mean) / std * x.sum(-1, keepdim=True).ne(0),
            "You blanked a step whose features add up to zero, as -1 and 1 do. Test the features "
            "themselves.",
            section="c10-020",
        ),
    ],
)


def _final_states(Y: Tensor) -> Tensor:
    return torch.stack([Y[-1, 0], Y[0, -1]][: Y.shape[1]])


SUMMARY_FROM_ONNX = Exercise(
    id="summary_from_onnx",
    kind="write",
    sizes=axes("T B H", D=(2, 2, 1)),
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
    sizes=axes("B T F", E=(6,)),
    inputs=_encoder_case,
    oracle=lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)).transpose(0, 1),
    returns={"encoded": "B T E"},
    hints=[
        "Write the axes beside each line. Which order does the encoder assume?",
        "The convolution gives (B, E, T). The encoder wants (T, B, E), and returns the same.",
    ],
    mistakes=[
        Mistake(
            "attention-across-the-batch",
            lambda x, conv, encoder: encoder(conv(x.mT).mT),
            "Each sample's result depends on the other samples in the batch.",
            section="c10-063",
        ),
        Mistake(
            "result-left-time-first",
            lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)),
            "The encoder now reads the right axes. Its result is time-first too, so move the batch "
            "back to the front.",
            section="c10-063",
        ),
        Mistake(
            "reshaped-to-time-first",
            _encode_by_reshaping,
            "Reshaping to (T, B, E) deals the steps out among the samples. Swap the axes instead.",
            section="c10-063",
        ),
        Mistake(
            "reshaped-to-batch-first",
            lambda x, conv, encoder: encoder(conv(x.mT).permute(2, 0, 1)).reshape(*x.shape[:2], -1),
            "The encoder now reads the right axes, but reshaping its result mixes the samples. "
            "Swap the axes back.",
            section="c10-063",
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
    sizes=axes("F H", D=(1, 2, 2), K=(0, 1, 0)),
    inputs=lambda draw: {
        "W": draw.randn("D 4H F"),
        "R": draw.randn("D 4H H"),
        "bias": draw.randn("D 8H"),
        "d": draw.K,
    },
    oracle=_from_onnx,
    observe=_lstm_as_it_acts,
    returns=_LSTM_RESULT,
    hints=[
        'Apply the list to the letters: `["iofg"[k] for k in order]`. Do you get i, f, g, o?',
        "Each entry says where to fetch a block from. Where is f in ONNX's order? Where are g and "
        "o?",
    ],
    mistakes=[
        Mistake(
            "same-order-both-ways",
            partial(_from_onnx, weights=TO_ONNX, biases=TO_ONNX),
            "The input gate is in its place, and the other three are in each other's.",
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
    sizes=axes("F H"),
    inputs=lambda draw: {
        "kernel": draw.randn("F 3H"),
        "recurrent": draw.randn("H 3H"),
        "bias": draw.randn("2 3H"),
    },
    oracle=_gru_from_keras,
    observe=_gru_as_it_acts,
    returns={"w_ih": "3H F", "w_hh": "3H H", "(b_ih + b_hh)": "3H", "b_hh[2H:]": "H"},
    hints=[
        "`reorder` cuts axis 0. On which axis does each of Keras's three arrays keep its gates?",
        "Transpose the matrices before you reorder them, and take the bias apart into its two "
        "rows.",
        "Keras has z, r, n and PyTorch has r, z, n. A swap undoes itself.",
    ],
    mistakes=[
        Mistake(
            "gates-not-reordered",
            partial(_gru_from_keras, weights=(0, 1, 2), biases=(0, 1, 2)),
            "The two agree on an LSTM's order, but not on a GRU's. Keras has z first, and PyTorch "
            "r.",
            section="c10-044",
        ),
        Mistake(
            "biases-not-reordered",
            partial(_gru_from_keras, biases=(0, 1, 2)),
            "The matrices are right. Each row of the bias is three blocks too, with z first.",
            section="c10-044",
        ),
        Mistake(
            "gru-biases-summed",
            lambda k, r, bias: _gru_from_keras(k, r, torch.stack([bias.sum(0), 0 * bias[1]])),
            "You added the biases. The reset gate scales the candidate's recurrent bias, so that "
            "has to stay in `b_hh`.",
            section="c10-044",
        ),
        Mistake(
            "bias-rows-swapped",
            lambda k, r, bias: _gru_from_keras(k, r, bias.flip(0)),
            "Row 0 of Keras's bias is the input's, and row 1 is the state's.",
            section="c10-044",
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
    require(
        bias.shape == wanted,
        f"Your `bias` is {tuple(bias.shape)}, and it should be (D={wanted[0]}, 8H={wanted[1]}).",
    )
    return W, R, sum(bias.chunk(2, dim=1))


KERAS_TO_ONNX = Exercise(
    id="keras_to_onnx",
    kind="write",
    sizes=axes("F H", D=(2, 2, 1)),
    inputs=lambda draw: {"weights": [w for _ in range(draw.D) for w in _keras_lstm(draw).values()]},
    oracle=_to_onnx,
    observe=_onnx_as_it_acts,
    returns={"W": "D 4H F", "R": "D 4H H", "(bias[:, :4H] + bias[:, 4H:])": "D 4H"},
    hints=[
        "Convert one direction first. `weights[0::3]` is every direction's kernel.",
        "Transpose, then reorder. Keras has PyTorch's order, so the list is the chapter's.",
        "ONNX wants two biases end to end and adds them, so follow Keras's with 4H zeros. Then "
        "stack the directions.",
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
            "You used the list that leads out of ONNX. The way in fetches i, o, f, g from i, f, "
            "g, o.",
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
            "You reordered the bias once it was eight blocks long, which moves them in pairs. "
            "Reorder it first, and then add the zeros.",
            section="c10-035",
        ),
        Mistake(
            "second-bias-missing",
            partial(_to_onnx, second_half=lambda bias: bias[:, :0]),
            "Keras has one bias, but ONNX always takes two, end to end.",
            section="c10-035",
        ),
    ],
)


def _rows_by_channel(dense: Tensor, channels: int) -> Tensor:
    return dense.unflatten(0, (-1, channels)).permute(2, 1, 0).flatten(1)


CONV_NET_FROM_KERAS = Exercise(
    id="conv_net_from_keras",
    kind="write",
    sizes=axes("K F C T N"),
    inputs=lambda draw: {"kernel": draw.randn("K F C"), "dense": draw.randn("T*C N")},
    oracle=lambda k, dense: (k.permute(2, 1, 0), _rows_by_channel(dense, k.shape[2])),
    returns={"conv_weight": "C F K", "linear_weight": "N C*T"},
    hints=[
        "Write down the shape that reaches `Flatten` in each model. Which number comes second in "
        "each flattened row?",
        "Keras flattens (T, C) and PyTorch flattens (C, T). Each row of `dense` belongs to one "
        "step of one channel, and has to follow it.",
        "Split the rows of `dense` to get (T, C, N), permute to (N, C, T), and merge the last two.",
    ],
    mistakes=[
        Mistake(
            "flatten-order-ignored",
            lambda k, dense: (k.permute(2, 1, 0), dense.T),
            "A transpose gives the shape, but the two models flatten in different orders, so the "
            "weights meet the wrong inputs.",
            section="c10-063",
        ),
        Mistake(
            "rows-split-as-channels-first",
            lambda k, dense: (
                k.permute(2, 1, 0),
                _rows_by_channel(dense, len(dense) // k.shape[2]),
            ),
            "You split the rows as (C, T). Keras made them, so time is the outer size: (T, C).",
            section="c10-063",
        ),
        Mistake(
            "kernel-reshaped",
            lambda k, dense: (k.reshape(k.shape[::-1]), _rows_by_channel(dense, k.shape[2])),
            "Reshaping the kernel gives the right shape and moves nothing. Permute its axes.",
            section="c10-063",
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
    CONV_NET_FROM_KERAS,
]
