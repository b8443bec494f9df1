"""Chapter 04: the gate equations, and the shapes that follow from them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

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

SIZES = {"B": 3, "F": 2, "H": 5}

PREDICTIONS = [
    ShapePrediction(
        "04-recurrent",
        "The old state `h` is (B, H), and the product `h @ U.T` must also be (B, H). What "
        "shape must the weight matrix `U` have?",
        SIZES,
        [
            ("H", "one row for each unit of the result"),
            ("H", "one column for each unit of the old `h`"),
        ],
        "A weight is (outputs, inputs). Here there are H of each.",
        {
            "H F": "That is the shape of `W`, which reads `x`. This matrix reads `h`.",
            "B H": "That is the shape of `h`. A weight has no batch axis, because all the samples "
            "use "
            "it.",
        },
    ),
    ChoicePrediction(
        "04-forgets",
        "Two samples start with the values 1 and −1. Their other 29 steps are the same. How "
        "different are their final states in our plain RNN?",
        {
            "About as different as after step 0": "Every step replaces the whole state, so "
            "nothing keeps that difference.",
            "Less different, but still easy to tell apart": "That is true after one or two steps. "
            "But the difference shrinks again at every step.",
            "Equal to six decimal places": "",
        },
        "Equal to six decimal places",
        "Each step makes the difference smaller, and 29 steps leave almost nothing.",
        shows="equal to six decimal places: True",
    ),
    ShapePrediction(
        "04-weight",
        "`cell.weight_ih` is one matrix that holds the `W` of all four gates. What is its shape?",
        SIZES,
        {"4H": "H rows for each of the four gates", "F": "one column for each input feature"},
        "The four (H, F) matrices are placed one below another.",
        {
            "F 4H": "That is the transpose. PyTorch stores a weight as (outputs, inputs).",
            "4 H F": "That has three axes, and a matrix has two. The four gates share one axis.",
            "H 4F": "That would read 4F inputs. All four gates read the same F inputs.",
        },
    ),
    ShapePrediction(
        "04-gates",
        "What is the shape of `x @ cell.weight_ih.T`?",
        SIZES,
        {"B": "each sample keeps its row", "4H": "H numbers for each of the four gates"},
        "This is (B, F) times (F, 4H). The product removes the inner size, F.",
        {
            "B H": "That is one gate. This product computes all four.",
            "4H B": "That would be `weight_ih @ x.T`, with the samples in columns.",
        },
    ),
    ChoicePrediction(
        "04-order",
        "Suppose that we read the four blocks of each parameter as f, i, o, g, an order that "
        "many books use. What happens?",
        {
            "It raises a shape error": "All four blocks have the same shape, so every operation "
            "still works.",
            "It runs, and h is wrong": "",
            "It runs, and h is the same": "The blocks hold different numbers, and each would be "
            "used for the wrong gate.",
        },
        "It runs, and h is wrong",
        "The four blocks have the same shape. Only their numbers show the mistake.",
        shows="The same numbers: False",
    ),
    NumberPrediction(
        "04-count",
        "We build `nn.LSTMCell(4, 32)`, and give it 64 samples at a time. How many parameters "
        "does it have?",
        {"B": 64, "F": 4, "H": 32},
        "4H(F+H+2)",
        "Each of the 4H rows has F weights for `x`, H weights for `h`, and two biases. The "
        "count does not depend on B.",
        {
            "4H(F+H+1)": "You counted one bias, as the equations do. PyTorch keeps two.",
            "H(F+H+2)": "That is the count for one gate, and there are four.",
            "4H(F+H)": "You left out the biases.",
        },
    ),
]


def _final_in_torch(sequences: Tensor, h_0: Tensor, W: Tensor, U: Tensor, b: Tensor) -> Tensor:
    rnn = nn.RNN(W.shape[1], len(W), batch_first=True)
    names = [name for name, _ in rnn.named_parameters()]
    parameters = dict(zip(names, (W, U, b, torch.zeros_like(b))))
    return functional_call(rnn, parameters, (sequences, h_0[None]))[1][0]


FINAL_RNN_STATE = Exercise(
    id="final_rnn_state",
    kind="repair",
    sizes=axes("B T F H", values="ties"),
    core=True,
    gradients=["sequences", "h_0", "W", "U", "b"],
    inputs=lambda draw: {
        "sequences": draw.randn("B T F"),
        "h_0": draw.randn("B H"),
        "W": draw.randn("H F"),
        # Small, so that rounding errors do not grow from step to step.
        "U": draw.named(draw.randn("H H") / 2, "H H"),
        "b": draw.randn("H"),
    },
    oracle=_final_in_torch,
    returns={"h": "B H"},
    hints=[
        "Which state does the second step read? Which state should it read?",
        "Set `h = h_0` before the loop. Inside the loop, use only `h`.",
    ],
    mistakes=[
        Mistake(
            "state-not-passed-on",
            lambda sequences, *rest: _final_in_torch(sequences[:, -1:], *rest),
            "Every step reads `h_0`. Each step must read the state that the previous step made.",
            section="c04-101",
        ),
        Mistake(
            "starting-state-ignored",
            lambda sequences, h_0, *rest: _final_in_torch(sequences, 0 * h_0, *rest),
            "You start from zeros. The first step must read `h_0`.",
            section="c04-101",
        ),
        Mistake(
            "recurrent-weight-not-transposed",
            lambda sequences, h_0, W, U, b: _final_in_torch(sequences, h_0, W, U.T, b),
            "You wrote `h @ U`, and it must be `h @ U.T`. `U` is square, so there was no error.",
            section="c04-101",
        ),
    ],
)


def _memories(f: Tensor, i: Tensor, g: Tensor) -> Tensor:
    memories = [torch.zeros_like(f[:, 0])]
    for keep, added in zip(f.unbind(1), (i * g).unbind(1)):
        memories.append(keep * memories[-1] + added)
    return torch.stack(memories[1:], dim=1)


GATED_MEMORY = Exercise(
    id="gated_memory",
    kind="write",
    sizes=axes("B T H", values="negative ties large"),
    core=True,
    gradients=["f", "i", "g"],
    inputs=lambda draw: {
        "f": draw.named(draw.randn("B T H").sigmoid(), "B T H"),
        "i": draw.named(draw.randn("B T H").sigmoid(), "B T H"),
        "g": draw.named(draw.randn("B T H").tanh(), "B T H"),
    },
    oracle=_memories,
    harmless={"c, saved = (torch.zeros_like(f[:, -1]), [])": "Every step has the same shape."},
    returns={"c": "B T H"},
    hints=[
        "Loop over the steps. The gates of step t are `f[:, t]`, `i[:, t]` and `g[:, t]`.",
        "Start with a `c` of zeros, (B, H). At each step, compute `f * c + i * g` with that "
        "step's gates, and add the result to a list. Then stack the list on axis 1.",
    ],
    mistakes=[
        Mistake(
            "memory-not-passed-on",
            lambda f, i, g: i * g,
            "Each of your steps starts from a `c` of zeros. It must start from the previous `c`.",
            section="c04-002",
        ),
        Mistake(
            "forget-gate-reversed",
            lambda f, i, g: _memories(1 - f, i, g),
            "You multiplied the old `c` by 1 − f. Despite its name, `f` is the fraction to keep.",
            section="c04-002",
        ),
        Mistake(
            "activations-applied-again",
            lambda f, i, g: _memories(f.sigmoid(), i.sigmoid(), g.tanh()),
            "You applied the sigmoid and tanh again. Use the gates as they are given.",
            section="c04-116",
        ),
        Mistake(
            "steps-stacked-first",
            lambda f, i, g: _memories(f, i, g).transpose(0, 1),
            "The numbers are right, but `stack` put the steps on axis 0. Use `dim=1`.",
            section="c04-101",
        ),
        Mistake(
            "final-memory-only",
            lambda f, i, g: _memories(f, i, g)[:, -1],
            "That is the final `c`. Save the `c` of every step, and stack them.",
            section="c04-101",
        ),
    ],
)


def _packed(draw: Draw) -> dict[str, Tensor]:
    shapes = {"w_ih": "4H F", "w_hh": "4H H", "b_ih": "4H", "b_hh": "4H"}
    return {name: draw.randn(shape) for name, shape in shapes.items()}


def _whole_sizes(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    sizes = answer(*inputs.values())
    if isinstance(sizes, tuple | list):
        require(not any(isinstance(size, float) for size in sizes), "float")
    return sizes


CELL_SIZES = Exercise(
    id="cell_sizes",
    kind="write",
    sizes=axes("F H", edges=[{"F": 40, "H": 2}, {"F": 8, "H": 2}]),
    core=True,
    python_numbers=True,
    rules={"float": "One of your sizes is a float."},
    inputs=lambda draw: {"w_ih": draw.randn("4H F")},
    oracle=lambda w_ih: (w_ih.shape[1], w_ih.shape[0] // 4),
    observe=_whole_sizes,
    returns={"F": None, "H": None},
    hints=[
        "Which axis of the weight matches the input? Which axis holds the gates?",
        "The rows are four blocks of H. Use `//`, because a size is a whole number.",
    ],
    mistakes=[
        Mistake(
            "rows-taken-for-hidden",
            lambda w_ih: (w_ih.shape[1], w_ih.shape[0]),
            "You took the number of rows for H. The rows hold all four gates, so there are 4H.",
            section="c04-015",
        ),
        Mistake(
            "weight-read-as-in-out",
            lambda w_ih: (w_ih.shape[0], w_ih.shape[1] // 4),
            "You read the weight as (F, 4H). PyTorch stores it as (outputs, inputs), which is "
            "(4H, F).",
            section="c04-015",
        ),
        Mistake(
            "hidden-before-input",
            lambda w_ih: (w_ih.shape[0] // 4, w_ih.shape[1]),
            "Both sizes are right, in the wrong order. The constructor takes F first, then H.",
            section="c04-015",
        ),
        Mistake(
            "size-is-a-float",
            lambda w_ih: (w_ih.shape[1], w_ih.shape[0] / 4),
            "`/` always gives a float, and `nn.LSTMCell` needs an integer. Use `//`.",
            section="c04-015",
        ),
    ],
)


def _count_in_torch(gates: int, F: int, H: int, bias: bool) -> int:
    cell = {1: nn.RNNCell, 3: nn.GRUCell, 4: nn.LSTMCell}[gates](F, H, bias)
    return sum(parameter.numel() for parameter in cell.parameters())


CELL_PARAMETERS = Exercise(
    id="cell_parameters",
    kind="predict",
    sizes=axes("F H", G=(4, 3, 1), S=(1, 0), edges=[{"G": 3, "S": 1}, {"G": 1, "S": 0}]),
    without_torch=True,
    inputs=lambda draw: {"gates": draw.G, "F": draw.F, "H": draw.H, "bias": bool(draw.S)},
    oracle=_count_in_torch,
    returns={"count": None},
    hints=[
        "Count the parameters of one unit in one block. Then count the units and the blocks.",
        "A unit has F weights for the input and H weights for the old state. It has two "
        "biases, or none.",
    ],
    mistakes=[
        Mistake(
            "one-bias-counted",
            lambda gates, F, H, bias: gates * H * (F + H + bias),
            "You counted one bias, as the equations do. PyTorch has `bias_ih` and `bias_hh`.",
            section="c04-032",
        ),
        Mistake(
            "recurrent-weights-not-counted",
            lambda gates, F, H, bias: gates * H * (F + 2 * bias),
            "You counted the weights that read `x`, but not the (H, H) blocks that read `h`.",
            section="c04-032",
        ),
        Mistake(
            "bias-always-counted",
            lambda gates, F, H, bias: gates * H * (F + H + 2),
            "With `bias=False` the cell has neither of its biases.",
            section="c04-032",
        ),
        Mistake(
            "always-four-gates",
            lambda gates, F, H, bias: 4 * H * (F + H + 2 * bias),
            "That is the count for an LSTM. Use `gates` in place of 4.",
            section="c04-032",
        ),
    ],
)

GATE_ROWS = Exercise(
    id="gate_rows",
    kind="write",
    sizes=axes(
        "F H",
        K=(1, 2, 0, 3),
        R=(2, 2, 1),
        edges=[{"K": K, "R": R} for K in range(4) for R in (1, 2)],
        values="negative ties large",
    ),
    inputs=lambda draw: {
        "packed": draw.randn("4H F" if draw.R == 2 else "4H"),
        "gate": "ifgo"[draw.K],
    },
    oracle=lambda packed, gate: packed.chunk(4)["ifgo".index(gate)],
    returns={"rows": "H F"},
    hints=[
        "A weight and a bias both have the gates on axis 0, so the same code works for both.",
        '`"ifgo".index(gate)` turns the letter into a block number. Block k starts at row k * H.',
    ],
    mistakes=[
        Mistake(
            "textbook-gate-order",
            lambda packed, gate: packed.chunk(4)["fiog".index(gate)],
            "You used the order f, i, o, g. PyTorch packs the blocks as i, f, g, o.",
            section="c04-015",
        ),
        Mistake(
            "gates-interleaved",
            lambda packed, gate: packed["ifgo".index(gate) :: 4],
            "You took every fourth row. The H rows of a gate are next to each other, in one block.",
            section="c04-015",
        ),
        Mistake(
            "one-row-for-a-gate",
            lambda packed, gate: packed["ifgo".index(gate)],
            "You took a single row. A gate has H rows, one for each unit.",
            section="c04-015",
        ),
        Mistake(
            "candidate-and-output-swapped",
            lambda packed, gate: packed.chunk(4)["ifog".index(gate)],
            "You took g for the last block. PyTorch packs the blocks as i, f, g, o.",
            section="c04-015",
        ),
        Mistake(
            "split-for-chunk",
            lambda packed, gate: packed.split(4)["ifgo".index(gate)],
            "`split(4)` makes pieces of four rows. Use `chunk(4)` to make four pieces.",
            section="c04-015",
        ),
    ],
)

GATES_ON_AN_AXIS = Exercise(
    id="gates_on_an_axis",
    kind="repair",
    sizes=axes("B H", edges=[{"B": 4, "H": 4}], values="negative ties large"),
    gradients=["z"],
    inputs=lambda draw: {"z": draw.randn("B 4H")},
    oracle=lambda z: torch.stack(z.chunk(4, dim=1)),
    returns={"gates": "4 B H"},
    hints=[
        "Run the function on the example. Which numbers should gate 0 get? Which numbers does "
        "it get?",
        "`reshape` can split an axis, but it cannot change the order of the axes.",
        "First split 4H into (4, H), with B still in front. Then swap the first two axes.",
    ],
    mistakes=[
        Mistake(
            "reshape-across-the-batch",
            lambda z: z.reshape(4, len(z), -1),
            "`reshape` keeps the reading order. So your first gate holds several gates of the "
            "first sample.",
            section="c04-015",
        ),
        Mistake(
            "gates-interleaved",
            lambda z: z.reshape(len(z), -1, 4).permute(2, 0, 1),
            "Splitting 4H as (H, 4) gives each gate every fourth column. The gates are in blocks, "
            "so split it as (4, H).",
            section="c04-015",
        ),
        Mistake(
            "gate-axis-not-moved",
            lambda z: z.reshape(len(z), 4, -1),
            "The split is right. The gate axis still has to move in front of the batch.",
            section="c04-015",
        ),
        Mistake(
            "batch-cut-for-gates",
            lambda z: torch.stack(z.chunk(4)),
            "By default `chunk` cuts axis 0, which is the batch. The gates of `z` are on axis 1.",
            section="c04-015",
        ),
    ],
)


def _step_in_torch(x: Tensor, h: Tensor, c: Tensor, *parameters: Tensor) -> Any:
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    cell = nn.LSTMCell(x.shape[1], h.shape[1])
    return functional_call(cell, dict(zip(names, parameters)), (x, (h, c)))


def _wrong_step(
    *inputs: Tensor,
    order: str = "ifgo",
    biases: tuple[int, int] = (1, 1),
    split: Callable[[Tensor], Any] = lambda z: z.chunk(4, dim=1),
    candidate: Callable[[Tensor], Tensor] = torch.tanh,
    reveal: Callable[[Tensor, Tensor], Tensor] = lambda old, new: torch.tanh(new),
) -> tuple[Tensor, Tensor]:
    x, h, c, w_ih, w_hh, b_ih, b_hh = inputs
    z = dict(zip(order, split(x @ w_ih.T + h @ w_hh.T + biases[0] * b_ih + biases[1] * b_hh)))
    c_new = z["f"].sigmoid() * c + z["i"].sigmoid() * candidate(z["g"])
    return z["o"].sigmoid() * reveal(c, c_new), c_new


def _step_cutting_the_batch(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    def split(z: Tensor) -> tuple[Tensor, ...]:
        i, f, g, o = z.chunk(4)  # unpacked as a learner would, so that it fails in the same words
        return i, f, g, o

    return _wrong_step(*inputs, split=split)


def _step_mistake(name: str, explanation: str, section: str, **change: Any) -> Mistake:
    return Mistake(name, partial(_wrong_step, **change), explanation, section)


_ORDER = "PyTorch packs the blocks as i, f, g, o."

LSTM_STEP = Exercise(
    id="lstm_step",
    kind="write",
    sizes=axes("B F H", edges=[{"B": 4}], values="negative ties large"),
    core=True,
    gradients=["x", "h", "c", "w_ih", "w_hh", "b_ih", "b_hh"],
    inputs=lambda draw: {
        "x": draw.randn("B F"),
        "h": draw.randn("B H"),
        "c": draw.randn("B H"),
        **_packed(draw),
    },
    oracle=_step_in_torch,
    returns={"h": "B H", "c": "B H"},
    hints=[
        "Compute all four gates together, as one (B, 4H) tensor. Then cut it into four.",
        "That tensor is the sum of two products and two biases. Its gates are on axis 1.",
        "Write `i, f, g, o = z.chunk(4, dim=1)`. Apply tanh to g, and the sigmoid to the "
        "others. Compute the new c, and then the new h from it.",
    ],
    mistakes=[
        _step_mistake(
            "input-and-forget-swapped",
            f"You read the first block as f. {_ORDER}",
            "c04-015",
            order="figo",
        ),
        _step_mistake(
            "candidate-and-output-swapped",
            f"You read the last block as g. {_ORDER}",
            "c04-015",
            order="ifog",
        ),
        _step_mistake(
            "textbook-gate-order",
            f"You read the blocks as f, i, o, g. {_ORDER}",
            "c04-015",
            order="fiog",
        ),
        _step_mistake(
            "onnx-gate-order",
            f"You read the blocks as i, o, f, g. {_ORDER}",
            "c04-015",
            order="iofg",
        ),
        _step_mistake(
            "recurrent-bias-dropped",
            "You left out `b_hh`. Both biases are added.",
            "c04-032",
            biases=(1, 0),
        ),
        _step_mistake(
            "input-bias-dropped",
            "You left out `b_ih`. Both biases are added.",
            "c04-032",
            biases=(0, 1),
        ),
        _step_mistake(
            "both-biases-dropped",
            "You left out the biases. Add both before the activations.",
            "c04-032",
            biases=(0, 0),
        ),
        _step_mistake(
            "gates-interleaved",
            "You gave each gate every fourth column. The H columns of a gate are next to each "
            "other, in one block.",
            "c04-015",
            split=lambda z: z.reshape(len(z), -1, 4).unbind(2),
        ),
        _step_mistake(
            "sigmoid-candidate",
            "You applied the sigmoid to g. It is the value to store, and may be negative, so it "
            "uses tanh.",
            "c04-002",
            candidate=torch.sigmoid,
        ),
        _step_mistake(
            "h-from-the-old-c",
            "You computed `h` from the old `c`. Compute the new `c` first, and use that.",
            "c04-002",
            reveal=lambda old, new: torch.tanh(old),
        ),
        _step_mistake(
            "memory-not-squashed",
            "You multiplied o by the new `c` itself. Apply tanh to the new `c` first.",
            "c04-002",
            reveal=lambda old, new: new,
        ),
        Mistake(
            "c-before-h",
            lambda *inputs: _wrong_step(*inputs)[::-1],
            "You returned `(c, h)`. The order is always `(h, c)`.",
            section="c04-025",
        ),
        Mistake(
            "samples-in-columns",
            lambda *inputs: [state.T for state in _wrong_step(*inputs)],
            "Your samples are in columns, as in the printed equations. In code each row is a "
            "sample, so the product is `x @ w_ih.T`.",
            section="c04-006",
        ),
        Mistake(
            "weight-on-the-left",
            lambda x, h, c, w_ih, *rest: w_ih @ x,
            "`w_ih @ x` works only if the samples are columns. In a batch each row is a sample, "
            "so the product is `x @ w_ih.T`.",
            section="c04-006",
        ),
        Mistake(
            "weight-not-transposed",
            lambda x, h, c, w_ih, *rest: x @ w_ih,
            "`x` is (B, F), and the weight is (4H, F). Transpose the weight, so that both inner "
            "sizes are F.",
            section="c04-006",
        ),
        Mistake(
            "batch-cut-for-gates",
            _step_cutting_the_batch,
            "By default `chunk` cuts axis 0, which is the batch. After the product, the gates are "
            "on axis 1.",
            section="c04-015",
        ),
    ],
)


def _set_block(bias: Tensor, value: float, block: int = 1) -> Tensor:
    blocks = list(bias.chunk(4))
    blocks[block] = torch.full_like(blocks[block], value)
    return torch.cat(blocks)


def _summed_biases(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    """Only the sum acts on the cell, so any way of sharing it between the two is right."""
    pair = answer(*inputs.values())
    require(
        isinstance(pair, tuple | list) and len(pair) == 2 and all(map(torch.is_tensor, pair)),
        "pair",
    )
    require(pair[0].shape == pair[1].shape, "shapes")
    return pair[0] + pair[1]


SET_FORGET_BIAS = Exercise(
    id="set_forget_bias",
    kind="repair",
    sizes=axes("H", values="negative ties large"),
    rules={
        "pair": "Return two tensors, as `(b_ih, b_hh)`.",
        "shapes": "Both biases must keep the shape (4H,).",
    },
    inputs=lambda draw: {
        "b_ih": draw.randn("4H"),
        "b_hh": draw.randn("4H"),
        "value": {"negative": -1.5, "ties": 0.0}.get(draw.values, draw.rng.uniform(1, 5)),
    },
    oracle=lambda b_ih, b_hh, value: (_set_block(b_ih, value), _set_block(b_hh, 0)),
    observe=_summed_biases,
    returns={"(b_ih + b_hh)": "4H"},
    hints=[
        "The slice is correct. What does the cell do with its two biases?",
        "The gate receives their sum. Choose any two numbers that add up to `value`.",
    ],
    mistakes=[
        Mistake(
            "both-biases-set",
            lambda b_ih, b_hh, value: (_set_block(b_ih, value), _set_block(b_hh, value)),
            "The forget gate receives twice the value that was asked for.",
            section="c04-032",
        ),
        Mistake(
            "other-bias-left-alone",
            lambda b_ih, b_hh, value: (_set_block(b_ih, value), b_hh),
            "The forget block of `b_hh` still holds its old numbers, and the cell adds them to "
            "yours.",
            section="c04-032",
        ),
        Mistake(
            "forget-block-first",
            lambda b_ih, b_hh, value: (_set_block(b_ih, value, 0), _set_block(b_hh, 0, 0)),
            f"You set the first block, which is the input gate's. {_ORDER}",
            section="c04-015",
        ),
    ],
)

FUSE_CELL = Exercise(
    id="fuse_cell",
    kind="write",
    sizes=axes("F H", values="negative ties large"),
    inputs=_packed,
    oracle=lambda w_ih, w_hh, b_ih, b_hh: (torch.cat([w_ih, w_hh], dim=1), b_ih + b_hh),
    returns={"w": "4H F+H", "b": "4H"},
    hints=[
        "The joined input is (B, F + H), and the result is (B, 4H). What shape must `w` have?",
        "The first F columns of `w` multiply `x`, and the other H multiply `h`. The two "
        "biases are simply added.",
    ],
    mistakes=[
        Mistake(
            "state-columns-first",
            lambda w_ih, w_hh, b_ih, b_hh: (torch.cat([w_hh, w_ih], dim=1), b_ih + b_hh),
            "Your columns are in the order h, x, and the input is joined as x, h.",
            section="c04-006",
        ),
        Mistake(
            "biases-joined",
            lambda w_ih, w_hh, b_ih, b_hh: (torch.cat([w_ih, w_hh], 1), torch.cat([b_ih, b_hh])),
            "You joined the biases as you did the weights. Both belong to the same 4H outputs, so "
            "they are added.",
            section="c04-032",
        ),
        Mistake(
            "joined-along-the-gates",
            lambda w_ih, w_hh, b_ih, b_hh: (torch.cat([w_ih, w_hh]), b_ih + b_hh),
            "You joined the weights on axis 0, which holds the outputs. We have more inputs, and "
            "the inputs are on axis 1.",
            section="c04-006",
        ),
    ],
)


def _unit_rows(weight: Tensor, keep: Tensor) -> Tensor:
    return torch.cat([block[keep] for block in weight.chunk(4)])


def _rows_unit_by_unit(weight: Tensor, keep: Tensor) -> Tensor:
    return torch.stack([block[keep] for block in weight.chunk(4)], dim=1).flatten(0, 1)


def _pruning_case(draw: Draw) -> dict[str, Tensor]:
    # Never in ascending order, so that an answer which sorts `keep` is noticed.
    keep = torch.randperm(draw.H)[: draw.K].sort().values.roll(1)
    return {"w_ih": draw.randn("4H F"), "w_hh": draw.randn("4H H"), "keep": draw.named(keep, "K")}


KEEP_UNITS = Exercise(
    id="keep_units",
    kind="write",
    sizes=axes(
        "F",
        H=range(5, 10),
        K=(2, 3),
        edges=[{"K": 1}, {"H": 3, "K": 3}, {"H": 1, "K": 1}, {"H": 5, "F": 5}],
        values="negative ties large",
    ),
    inputs=_pruning_case,
    oracle=lambda w_ih, w_hh, keep: (_unit_rows(w_ih, keep), _unit_rows(w_hh, keep)[:, keep]),
    returns={"w_ih": "4K F", "w_hh": "4K K"},
    hints=[
        "Write down the shapes of the two weights in a cell with K units. Which axes become "
        "smaller?",
        "Unit u has four rows in each weight: u, H + u, 2H + u and 3H + u. It also has one "
        "column in `w_hh`.",
        "Reshape a weight to (4, H, -1), index axis 1 with `keep`, and merge the first two axes "
        "again.",
    ],
    mistakes=[
        Mistake(
            "recurrent-columns-kept",
            lambda w_ih, w_hh, keep: (_unit_rows(w_ih, keep), _unit_rows(w_hh, keep)),
            "The rows are right. But `w_hh` reads the state, which now has only K units. So you "
            "must remove columns too.",
            section="c04-006",
        ),
        Mistake(
            "first-gate-only",
            lambda w_ih, w_hh, keep: (w_ih[keep], w_hh[keep][:, keep]),
            "You kept each unit's row in the first block only. A unit has a row in all four.",
            section="c04-015",
        ),
        Mistake(
            "rows-grouped-by-unit",
            lambda w_ih, w_hh, keep: (
                _rows_unit_by_unit(w_ih, keep),
                _rows_unit_by_unit(w_hh, keep)[:, keep],
            ),
            "You have the right rows, listed unit by unit. The new cell expects them gate by gate: "
            "all of i, then all of f, and so on.",
            section="c04-015",
        ),
        Mistake(
            "rows-and-columns-paired",
            lambda w_ih, w_hh, keep: (
                _unit_rows(w_ih, keep),
                torch.cat([block[keep, keep] for block in w_hh.chunk(4)]),
            ),
            "`[keep, keep]` pairs the two lists, element by element, and gives only a diagonal. "
            "Index the rows first, and then the columns.",
            section="c04-015",
        ),
    ],
)

EXERCISES = [
    FINAL_RNN_STATE,
    GATED_MEMORY,
    CELL_SIZES,
    CELL_PARAMETERS,
    GATE_ROWS,
    GATES_ON_AN_AXIS,
    LSTM_STEP,
    SET_FORGET_BIAS,
    FUSE_CELL,
    KEEP_UNITS,
]
