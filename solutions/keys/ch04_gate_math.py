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
        "The forget gate also reads the old state, through `h @ U_f.T`. What shape must `U_f` "
        "have?",
        SIZES,
        {
            "H": "one row for each number that the gate puts out",
            "H ": "one column for each number of `h`",
        },
        "The product has to be added to the input's, so it is H wide; and what it reads is H wide.",
        {
            "H F": "That is the shape of `W_f`, which reads `x`. This matrix reads `h`.",
            "B H": "That is the shape of `h`. No weight has a batch axis: all samples share it.",
        },
    ),
    ShapePrediction(
        "04-weight",
        "There are four gates, yet `cell.weight_ih` is a single matrix. What is its shape?",
        SIZES,
        {"4H": "H rows for each of the four gates", "F": "one column for each input feature"},
        "The four (H, F) matrices are laid one below another.",
        {
            "F 4H": "That is the transpose. PyTorch stores a weight as (out, in).",
            "4 H F": "A fair design, but one matrix product needs the gates on the same axis.",
            "H 4F": "Side by side, the gates would need four inputs. They all read the same one.",
        },
    ),
    ShapePrediction(
        "04-gates",
        "What is the shape of `x @ cell.weight_ih.T`?",
        SIZES,
        {"B": "each sample keeps its row", "4H": "H numbers for each of the four gates"},
        "(B, F) meets (F, 4H). The inner size F is summed away, and the outer sizes remain.",
        {
            "B H": "That is one gate. This product computes all four.",
            "4H B": "That would be `weight_ih @ x.T`, with the samples in columns.",
        },
    ),
    ChoicePrediction(
        "04-order",
        "Suppose that we unpack the weights as f, i, o, g, an order that many books use. What "
        "happens?",
        {
            "It raises a shape error": "There is no shape to disagree: each block is (H, F).",
            "It runs, and h is wrong": "",
            "It runs, and h is the same": "Each block would be given another gate's job.",
        },
        "It runs, and h is wrong",
        "Only a comparison of values can tell the four gates apart.",
    ),
    NumberPrediction(
        "04-count",
        "A cell for real work might be `nn.LSTMCell(4, 32)`, fed 64 samples at a time. How many "
        "parameters does it have?",
        {"B": 64, "F": 4, "H": 32},
        "4H(F+H+2)",
        "Each of the 4H rows has F input weights, H recurrent weights and two biases. B plays no "
        "part.",
        {
            "4H(F+H+1)": "You counted one bias, as the equations do. PyTorch keeps two.",
            "H(F+H+2)": "That is one gate's share, and there are four.",
            "4H(F+H)": "You left out the biases.",
        },
    ),
]


def _packed(draw: Draw) -> dict[str, Tensor]:
    shapes = {"w_ih": "4H F", "w_hh": "4H H", "b_ih": "4H", "b_hh": "4H"}
    return {name: draw.randn(shape) for name, shape in shapes.items()}


def _whole_sizes(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    sizes = answer(*inputs.values())
    if isinstance(sizes, tuple | list):
        require(not any(isinstance(size, float) for size in sizes), "One of your sizes is a float.")
    return sizes


CELL_SIZES = Exercise(
    id="cell_sizes",
    kind="write",
    sizes=axes("F H"),
    inputs=lambda draw: {"w_ih": draw.randn("4H F")},
    oracle=lambda w_ih: (w_ih.shape[1], w_ih.shape[0] // 4),
    observe=_whole_sizes,
    returns={"F": None, "H": None},
    hints=[
        "Which axis of the weight meets the input, and which one holds the gates?",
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
            "You read the weight as (F, 4H). PyTorch stores it as (out, in), which is (4H, F).",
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
            "`/` gives a float even when it divides exactly, and `nn.LSTMCell` refuses one. Use "
            "`//`.",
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
    sizes=axes("F H", G=(4, 3, 1), S=(1, 0)),
    inputs=lambda draw: {"gates": draw.G, "F": draw.F, "H": draw.H, "bias": bool(draw.S)},
    oracle=_count_in_torch,
    returns={"count": None},
    hints=[
        "Count the numbers that one unit of one gate needs. Then count the units.",
        "A unit has a weight for each of the F inputs and each of the H old states, and either "
        "two biases or none.",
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
            "That is the LSTM's count. Its 4 is the number of blocks, which here is `gates`.",
            section="c04-032",
        ),
    ],
)

GATE_ROWS = Exercise(
    id="gate_rows",
    kind="write",
    sizes=axes("F H", K=(1, 2, 0, 3), R=(2, 2, 1)),
    inputs=lambda draw: {
        "packed": draw.randn("4H F" if draw.R == 2 else "4H"),
        "gate": "ifgo"[draw.K],
    },
    oracle=lambda packed, gate: packed.chunk(4)["ifgo".index(gate)],
    returns={"rows": "H F"},
    hints=[
        "A weight and a bias both have the gates on axis 0, so one piece of code serves both.",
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
            "You took every fourth row. A gate's H rows lie together, in one block.",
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
            "`split(4)` makes pieces of four rows. It is `chunk(4)` that makes four pieces.",
            section="c04-015",
        ),
    ],
)

GATES_ON_AN_AXIS = Exercise(
    id="gates_on_an_axis",
    kind="repair",
    sizes=axes("B H"),
    inputs=lambda draw: {"z": draw.randn("B 4H")},
    oracle=lambda z: torch.stack(z.chunk(4, dim=1)),
    returns={"gates": "4 B H"},
    hints=[
        "Try it on `torch.arange(16).reshape(2, 8)`. Which numbers should gate 0 get, and which "
        "does it?",
        "`reshape` can split an axis where it stands, but it cannot move one past another.",
        "Split 4H into (4, H) first, leaving B in front. Then swap the first two axes.",
    ],
    mistakes=[
        Mistake(
            "reshape-across-the-batch",
            lambda z: z.reshape(4, len(z), -1),
            "The numbers are dealt out in reading order, so the first gate is filled with several "
            "gates of the first sample.",
            section="c04-015",
        ),
        Mistake(
            "gates-interleaved",
            lambda z: z.reshape(len(z), -1, 4).permute(2, 0, 1),
            "Splitting 4H as (H, 4) gives each gate every fourth column. The gates lie in blocks, "
            "so the 4 is the outer size: (4, H).",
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
            "`chunk` cuts axis 0 unless told otherwise, and that is the batch. The gates of `z` "
            "are on axis 1.",
            section="c04-015",
        ),
    ],
)


def _step_in_torch(x: Tensor, h: Tensor, c: Tensor, *parameters: Tensor) -> Any:
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    cell = nn.LSTMCell(x.shape[1], h.shape[1])
    return functional_call(cell, dict(zip(names, parameters)), (x, (h, c)))


def _step_with_a_slip(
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

    return _step_with_a_slip(*inputs, split=split)


def _slip(name: str, explanation: str, section: str, **change: Any) -> Mistake:
    return Mistake(name, partial(_step_with_a_slip, **change), explanation, section)


_ORDER = "PyTorch packs the blocks as i, f, g, o."

LSTM_STEP = Exercise(
    id="lstm_step",
    kind="write",
    sizes=axes("B F H"),
    inputs=lambda draw: {
        "x": draw.randn("B F"),
        "h": draw.randn("B H"),
        "c": draw.randn("B H"),
        **_packed(draw),
    },
    oracle=_step_in_torch,
    returns={"h": "B H", "c": "B H"},
    hints=[
        "Compute all four gates at once, as one (B, 4H) tensor. Only then cut it up.",
        "That tensor is two products plus two biases. Its gates lie along axis 1, not axis 0.",
        "`i, f, g, o = z.chunk(4, dim=1)`. Squash g with tanh and the others with sigmoid, make "
        "the new c, and make the new h from the new c.",
    ],
    mistakes=[
        _slip(
            "input-and-forget-swapped", f"You read the first block as f. {_ORDER}", 3, order="figo"
        ),
        _slip(
            "candidate-and-output-swapped",
            f"You read the last block as g. {_ORDER}",
            "c04-015",
            order="ifog",
        ),
        _slip(
            "textbook-gate-order", f"You read the blocks as f, i, o, g. {_ORDER}", 3, order="fiog"
        ),
        _slip("onnx-gate-order", f"You read the blocks as i, o, f, g. {_ORDER}", 3, order="iofg"),
        _slip(
            "recurrent-bias-dropped",
            "You left out `b_hh`. Both biases are added.",
            "c04-032",
            biases=(1, 0),
        ),
        _slip(
            "input-bias-dropped", "You left out `b_ih`. Both biases are added.", 5, biases=(0, 1)
        ),
        _slip(
            "both-biases-dropped",
            "You left out the biases. Add both before squashing.",
            "c04-032",
            biases=(0, 0),
        ),
        _slip(
            "gates-interleaved",
            "You gave each gate every fourth column. A gate's H columns lie together, in one "
            "block.",
            "c04-015",
            split=lambda z: z.reshape(len(z), -1, 4).unbind(2),
        ),
        _slip(
            "sigmoid-candidate",
            "You squashed g with a sigmoid. It is the content to be stored, which may be negative, "
            "so it takes tanh.",
            "c04-002",
            candidate=torch.sigmoid,
        ),
        _slip(
            "h-from-the-old-c",
            "You made `h` from the old `c`. Update the memory first, and reveal the new one.",
            "c04-002",
            reveal=lambda old, new: torch.tanh(old),
        ),
        _slip(
            "memory-not-squashed",
            "You multiplied o by the new `c` itself. It goes through tanh first.",
            "c04-002",
            reveal=lambda old, new: new,
        ),
        Mistake(
            "c-before-h",
            lambda *inputs: _step_with_a_slip(*inputs)[::-1],
            "You returned `(c, h)`. The pair is always `(h, c)`, and since the two have one shape, "
            "nothing else would have told you.",
            section="c04-025",
        ),
        Mistake(
            "samples-in-columns",
            lambda *inputs: [state.T for state in _step_with_a_slip(*inputs)],
            "Your samples are in columns, as the equations are printed. In code each row is a "
            "sample, so the product is `x @ w_ih.T`.",
            section="c04-006",
        ),
        Mistake(
            "weight-on-the-left",
            lambda x, h, c, w_ih, *rest: w_ih @ x,
            "`w_ih @ x` suits a single column. In a batch each row is a sample, so the product is "
            "`x @ w_ih.T`.",
            section="c04-006",
        ),
        Mistake(
            "weight-not-transposed",
            lambda x, h, c, w_ih, *rest: x @ w_ih,
            "The weight is stored as (4H, F), and `x` ends in F. Transpose the weight so that the "
            "two F's meet.",
            section="c04-006",
        ),
        Mistake(
            "batch-cut-for-gates",
            _step_cutting_the_batch,
            "`chunk` cuts axis 0 unless told otherwise, and that is the batch. After the product, "
            "the gates are on axis 1.",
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
        "Return two tensors, as `(b_ih, b_hh)`.",
    )
    require(pair[0].shape == pair[1].shape, "Both biases must keep the shape (4H,).")
    return pair[0] + pair[1]


SET_FORGET_BIAS = Exercise(
    id="set_forget_bias",
    kind="repair",
    sizes=axes("H"),
    inputs=lambda draw: {
        "b_ih": draw.randn("4H"),
        "b_hh": draw.randn("4H"),
        "value": draw.rng.choice([1.0, 2.0, 3.0]),
    },
    oracle=lambda b_ih, b_hh, value: (_set_block(b_ih, value), _set_block(b_hh, 0)),
    observe=_summed_biases,
    returns={"(b_ih + b_hh)": "4H"},
    hints=[
        "The slice is the right one. What does the cell do with its two biases?",
        "The gate sees their sum. Share `value` between the two in any way that adds up.",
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
            "`b_hh` still has its random forget block, and the cell adds that to yours.",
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
    sizes=axes("F H"),
    inputs=_packed,
    oracle=lambda w_ih, w_hh, b_ih, b_hh: (torch.cat([w_ih, w_hh], dim=1), b_ih + b_hh),
    returns={"w": "4H F+H", "b": "4H"},
    hints=[
        "The joined input is (B, F + H) and the result is (B, 4H). What shape does that force on "
        "`w`?",
        "The first F columns of `w` meet `x`, and the others meet `h`. The biases meet no input "
        "at all.",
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
            "You joined the weights along axis 0, which holds the outputs. It is the input that "
            "has grown, and inputs are on axis 1.",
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
    sizes=axes("F", H=range(5, 10), K=(2, 3), edges=[{"K": 1}, {"H": 3, "K": 3}]),
    inputs=_pruning_case,
    oracle=lambda w_ih, w_hh, keep: (_unit_rows(w_ih, keep), _unit_rows(w_hh, keep)[:, keep]),
    returns={"w_ih": "4K F", "w_hh": "4K K"},
    hints=[
        "Write down the two shapes that a cell with K units must have. Which axes shrink?",
        "Unit u owns four rows of each weight: u, H + u, 2H + u and 3H + u. It is also read, by "
        "one column of `w_hh`.",
        "Reshape a weight to (4, H, -1), index axis 1 with `keep`, and merge the first two axes "
        "again.",
    ],
    mistakes=[
        Mistake(
            "recurrent-columns-kept",
            lambda w_ih, w_hh, keep: (_unit_rows(w_ih, keep), _unit_rows(w_hh, keep)),
            "The rows are right. But `w_hh` also reads the state, which now has only K units, so "
            "it loses columns too.",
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
            "Two lists in one pair of brackets are paired off, so `[keep, keep]` picks a "
            "diagonal. Index the rows, and then the columns.",
            section="c04-015",
        ),
    ],
)

EXERCISES = [
    CELL_SIZES,
    CELL_PARAMETERS,
    GATE_ROWS,
    GATES_ON_AN_AXIS,
    LSTM_STEP,
    SET_FORGET_BIAS,
    FUSE_CELL,
    KEEP_UNITS,
]
