"""Chapter 06: the output and the states of nn.LSTM, with layers and directions."""

import math
import warnings
from collections.abc import Callable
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

State = tuple[Tensor, Tensor]
SIZES = {"B": 3, "T": 7, "F": 2, "H": 5}

PREDICTIONS = [
    ShapePrediction(
        "06-state",
        "The layer has `batch_first=True`, and `x` is (B, T, F). What is the shape of `h_n`?",
        SIZES,
        {"1": "one layer, in one direction", "B": "a state for each morning", "H": "the units"},
        "`batch_first` does not apply to the states.",
        {
            "B 1 H": "The name of the option suggests that. But it applies only to the input and "
            "the "
            "output.",
            "B H": "That is a cell's state. The layer keeps one more axis.",
            "B T H": "That is `output`. A final state has no time axis.",
        },
    ),
    ShapePrediction(
        "06-careless",
        "We build `nn.LSTM(F, H)`, without `batch_first=True`. We give it `x`, which is (B, "
        "T, F). What is the shape of its `h_n`?",
        SIZES,
        {"1": "one layer", "T": "it reads axis 1 of `x` as the batch", "H": "the units"},
        "The layer reads `x` as T sequences of B steps, and gives one final state for each "
        "sequence.",
        {"1 B H": "That is what we wanted, but this layer reads axis 0 as time."},
    ),
    ChoicePrediction(
        "06-one-step",
        "`x_t` is (B, F), and the layer is batch-first. Which input makes it take one step for "
        "each of the B samples?",
        {
            "x_t as it is": "A layer reads two axes as (T, F), a single sequence.",
            "x_t[None]": "That is (1, B, F), which is correct for a time-first layer.",
            "x_t[:, None]": "",
        },
        "x_t[:, None]",
        "A batch-first layer expects time on axis 1, so it needs (B, 1, F).",
        shows="x_t[:, None] is correct: True",
    ),
    ChoicePrediction(
        "06-recall",
        "We train a new `nn.RNN` and a new `nn.LSTM` in the same way, on sequences of 50 steps. "
        "Which of them learns the task?",
        {
            "Both": "Almost no gradient goes back 50 steps in a new plain RNN.",
            "Only the LSTM": "An LSTM can hold the value. But in a new LSTM, the gradient vanishes "
            "too (chapter 05).",
            "Neither": "",
        },
        "Neither",
        "In both models, the gradient vanishes before it reaches the marked step.",
        shows="Models above 50%: 0",
    ),
    ShapePrediction(
        "06-deep",
        "`deep` has L layers, and reads `x`. What is the shape of its `output`?",
        {**SIZES, "L": 4},
        {"B": "the mornings", "T": "every step", "H": "the top layer's units"},
        "Each layer's output goes to the next layer. Only the top layer's output is returned.",
        {
            "B T L*H": "Each layer reads the layer below it. Their outputs are not joined.",
            "L B T H": "The lower layers' outputs are not kept.",
            "L B H": "That is `h_n`.",
        },
    ),
    ChoicePrediction(
        "06-last-step",
        "`output[:, -1]` has a forward half and a backward half. How many of the seven hours has "
        "the backward half read?",
        {
            "All seven": "That is true of the forward half. Where does the other cell start?",
            "Only the last": "",
            "Only the first": "The first hour is the last one that it reaches.",
        },
        "Only the last",
        "Position t holds each cell's state just after it read step t. The backward cell "
        "reads the last step first.",
        shows="only the last hour: True",
    ),
    ShapePrediction(
        "06-upper-weight",
        "In a bidirectional LSTM with several layers, what is the shape of `weight_ih_l1`, the "
        "input matrix of layer 1's forward cell?",
        SIZES,
        {"4H": "four gates of H units", "2H": "both directions of the layer below"},
        "Each cell above layer 0 reads the whole output of the layer below.",
        {
            "4H H": "That would read only one direction. The output of layer 0 holds both.",
            "4H F": "Only layer 0 reads the features.",
            "8H 2H": "The backward cell has a matrix of its own, `weight_ih_l1_reverse`.",
        },
    ),
    NumberPrediction(
        "06-back-count",
        "`both` has one layer and two directions. How many parameters does it have?",
        {"F": 2, "H": 5},
        "8H*(F+H+2)",
        "It is two cells, each with 4H(F + H + 2) parameters (chapter 04).",
        {
            "4H*(F+H+2)": "That is one cell. Each direction has its own parameters.",
            "8H*(F+H+1)": "Each cell has two biases.",
        },
    ),
    ShapePrediction(
        "06-back-head",
        "We give the whole output of `both` to `nn.Linear(2 * H, V)`. What shape comes out?",
        {**SIZES, "V": 9},
        {"B": "not changed", "T": "not changed", "V": "in place of the 2H features"},
        "A linear layer changes only the last axis, however many axes there are (chapter 03).",
        {"B V": "Nothing here removes the time axis.", "B*T V": "It merges no axes."},
    ),
    ChoicePrediction(
        "06-back-reshape",
        "The `h_n` of `both` is (2, B, H). What does row 0 of `h_n.reshape(B, 2 * H)` hold?",
        {
            "Both directions of Friday": "Those are far apart in reading order. All the forward "
            "states come before the first "
            "backward state.",
            "The forward states of Friday and Saturday": "",
            "Nothing, because it raises an error": "`reshape` checks only the number of elements, "
            "and that is correct.",
        },
        "The forward states of Friday and Saturday",
        "`reshape` keeps the numbers in reading order (chapter 02).",
        shows="Friday and Saturday: True",
    ),
    ShapePrediction(
        "06-projection",
        "With `proj_size=P`, what is the shape of `weight_hh_l0`, which multiplies the old `h`?",
        {**SIZES, "P": 4},
        {"4H": "the gates must match `c`, which has H units", "P": "the width of the old `h`"},
        "A weight is (outputs, inputs). Here only the number of inputs has changed.",
        {
            "4P P": "The gates must still match `c`, element by element.",
            "4H H": "The next step reads the `h` after the projection.",
            "P H": "That is the projection itself, `weight_hr_l0`.",
        },
    ),
]

# As letters of an exercise: D counts the directions, and `first` is 1 for a batch-first layer.
SETTINGS: dict[str, Any] = {"L": (2, 3, 1), "D": (2, 2, 1, 1), "first": (1, 0)}
EVERY_SETTING = [
    {"L": L, "D": D, "first": first} for L in (1, 4) for D in (1, 2) for first in (0, 1)
]
TIME_FIRST_EDGES = [{"first": 0, "B": 1}, {"first": 0, "T": 1}, {"first": 0, "B": 3, "T": 3}]


def _lstm(draw: Draw, **options: Any) -> nn.LSTM:
    sizes = {"L": 1, "D": 1, "first": 1, **draw.sizes}
    options |= {"bidirectional": sizes["D"] == 2, "batch_first": bool(sizes["first"])}
    return nn.LSTM(draw.F, draw.H, sizes["L"], **options)


def _lstm_and_input(draw: Draw, **options: Any) -> dict[str, Any]:
    lstm = _lstm(draw, **options)
    return {"lstm": lstm, "x": draw.randn("B T F" if lstm.batch_first else "T B F")}


def _time_axis(lstm: nn.LSTM) -> int:
    return int(lstm.batch_first)


def _logit(f: float) -> float:
    return math.log(f / (1 - f))


BIAS_FOR_MEMORY = Exercise(
    id="bias_for_memory",
    kind="write",
    # P is the percentage that remains.
    sizes=axes(T=(20, 100, 7, 1000), P=(50, 90, 10), edges=[{"T": 1, "P": 20}, {"T": 2, "P": 1}]),
    core=True,
    python_numbers=True,
    tolerance=1e-3,
    inputs=lambda draw: {"steps": draw.T, "remains": draw.P / 100},
    oracle=lambda steps, remains: _logit(remains ** (1 / steps)),
    returns={"bias": None},
    hints=[
        "First find f. The memory is multiplied by f at every step, so what remains after "
        "`steps` steps?",
        "`f ** steps` must equal `remains`. So f is `remains ** (1 / steps)`.",
    ],
    mistakes=[
        Mistake(
            "gate-returned",
            lambda steps, remains: remains ** (1 / steps),
            "That is the gate f. Return the bias that the sigmoid turns into f.",
            section="c06-117",
        ),
        Mistake(
            "one-step-only",
            lambda steps, remains: _logit(remains),
            "With your bias, that fraction remains after one step. The gate acts at every step.",
            section="c06-117",
        ),
        Mistake(
            "loss-shared-equally",
            lambda steps, remains: _logit(1 - (1 - remains) / steps),
            "You subtracted the same amount at each step. The gate multiplies, so `f ** steps` "
            "remains.",
            section="c06-117",
        ),
    ],
)


def _gate(lstm: nn.LSTM, x: Tensor, block: int = 1, shift: int = 1, wrap: bool = False) -> Tensor:
    w_ih, w_hh, b_ih, b_hh = (parameter.chunk(4)[block] for parameter in lstm.parameters())
    return torch.sigmoid(x @ w_ih.T + b_ih + _moved(lstm(x)[0], shift, wrap) @ w_hh.T + b_hh)


FORGET_GATES = Exercise(
    id="forget_gates",
    kind="write",
    sizes=axes("B T F H", values="negative ties large"),
    inputs=_lstm_and_input,
    oracle=_gate,
    returns={"f": "B T H"},
    hints=[
        "The gate at step t reads `x[:, t]` and the `h` of step t − 1. Where can you find every "
        "`h`?",
        "Put one step of zeros before the output, and drop its last step. Then use the formula of "
        "chapter 04 on the whole (B, T, ...) tensors, and take block 1 of the last axis.",
    ],
    mistakes=[
        Mistake(
            "gate-reads-the-new-h",
            partial(_gate, shift=0),
            "You used `output[:, t]` for the gate of step t. The gate reads the `h` of step t − 1.",
            section="c06-010",
        ),
        Mistake(
            "first-step-reads-the-last-h",
            partial(_gate, wrap=True),
            "Your step 0 reads the `h` of the last step. It must read zeros.",
            section="c06-010",
        ),
        Mistake(
            "input-gate-returned",
            partial(_gate, block=0),
            "That is the input gate. The blocks are i, f, g, o, so the forget gate is block 1.",
            section="c06-117",
        ),
    ],
)


def _gru_in_torch(x: Tensor, h: Tensor, *parameters: Tensor) -> Tensor:
    cell = nn.GRUCell(x.shape[1], h.shape[1])
    return functional_call(cell, dict(zip(cell.state_dict(), parameters)), (x, h))


def _gru_with_blocks(change: Callable[[Tensor, Tensor, Tensor], list[Tensor]]) -> Any:
    return lambda x, h, *parameters: _gru_in_torch(
        x, h, *(torch.cat(change(*parameter.chunk(3))) for parameter in parameters)
    )


GRU_STEP = Exercise(
    id="gru_step",
    kind="write",
    sizes=axes("B F H", values="negative ties"),
    gradients=["x", "h", "w_ih", "w_hh", "b_ih", "b_hh"],
    inputs=lambda draw: {
        "x": draw.randn("B F"),
        "h": draw.randn("B H"),
        "w_ih": draw.randn("3H F"),
        "w_hh": draw.randn("3H H"),
        "b_ih": draw.randn("3H"),
        "b_hh": draw.randn("3H"),
    },
    oracle=_gru_in_torch,
    returns={"h": "B H"},
    hints=[
        "Start as in chapter 04's `lstm_step`, but keep the two products separate.",
        "`(x @ w_ih.T + b_ih).chunk(3, dim=1)` gives the three blocks for `x`. Do the same for "
        "`h`, and then write the four equations.",
    ],
    mistakes=[
        Mistake(
            "biases-added-first",
            lambda x, h, w_ih, w_hh, b_ih, b_hh: _gru_in_torch(
                x, h, w_ih, w_hh, b_ih + b_hh, 0 * b_hh
            ),
            "You added `b_hh` outside the reset gate. For the candidate, r must multiply it too.",
            section="c06-121",
        ),
        Mistake(
            "update-gate-reversed",
            _gru_with_blocks(lambda r, z, n: [r, -z, n]),
            "You multiplied the candidate by z. In PyTorch, z is the fraction of the old `h` to "
            "keep.",
            section="c06-121",
        ),
        Mistake(
            "update-gate-first",
            _gru_with_blocks(lambda r, z, n: [z, r, n]),
            "You read the first block as z. PyTorch packs the blocks as r, z, n.",
            section="c06-121",
        ),
    ],
)


def _real_shapes(shape: tuple[int, ...], H: int, L: int, D: int, batch_first: bool) -> Any:
    lstm = nn.LSTM(shape[2], H, L, bidirectional=D == 2, batch_first=batch_first)
    output, (h_n, _) = lstm(torch.zeros(shape))
    return tuple(output.shape), tuple(h_n.shape)


def _shapes_if(rule: Callable[[int, int, int, int, bool], tuple[int, tuple[int, ...]]]) -> Any:
    """An answer whose output width and state shape come from `rule(B, H, L, D, batch_first)`."""

    def answer(shape: tuple[int, ...], H: int, L: int, D: int, batch_first: bool) -> Any:
        width, state = rule(shape[0 if batch_first else 1], H, L, D, batch_first)
        return (*shape[:2], width), state

    return answer


LAYER_SHAPES = Exercise(
    id="layer_shapes",
    kind="predict",
    sizes=axes("B T F H", edges=EVERY_SETTING + TIME_FIRST_EDGES, **SETTINGS),
    core=True,
    without_torch=True,
    inputs=lambda draw: {
        "shape": (draw.B, draw.T, draw.F) if draw.first else (draw.T, draw.B, draw.F),
        "H": draw.H,
        "L": draw.L,
        "D": draw.D,
        "batch_first": bool(draw.first),
    },
    oracle=_real_shapes,
    returns={"output_shape": None, "h_n_shape": None},
    hints=[
        "The output keeps the first two axes of the input, in either layout.",
        "You need `batch_first` for only one thing: to know which item of `shape` is B.",
    ],
    mistakes=[
        Mistake(
            "state-follows-batch-first",
            _shapes_if(
                lambda B, H, L, D, first: (D * H, (B, L * D, H) if first else (L * D, B, H))
            ),
            "You moved the batch to the front of `h_n`. `batch_first` does not apply to the "
            "states.",
            section="c06-010",
        ),
        Mistake(
            "directions-joined-in-the-state",
            _shapes_if(lambda B, H, L, D, first: (D * H, (L, B, D * H))),
            "The directions are joined on the last axis of the output. In the state, they are "
            "stacked on axis 0.",
            section="c06-034",
        ),
        Mistake(
            "output-one-direction-wide",
            _shapes_if(lambda B, H, L, D, first: (H, (L * D, B, H))),
            "The output holds both directions, so its last size is D times H.",
            section="c06-034",
        ),
        Mistake(
            "batch-always-axis-0",
            lambda shape, H, L, D, batch_first: ((*shape[:2], D * H), (L * D, shape[0], H)),
            "You took B from axis 0 in both layouts. In a time-first input, that is T.",
            section="c06-019",
        ),
    ],
)


def _count_with(upper_input: Callable[[int, int, int], int], biases: int = 2) -> Any:
    return lambda F, H, L, D: sum(
        D * 4 * H * (width + H + biases) for width in [F] + [upper_input(F, H, D)] * (L - 1)
    )


LAYER_PARAMETERS = Exercise(
    id="layer_parameters",
    kind="predict",
    sizes=axes("F H", L=(2, 3, 1, 4), D=(2, 1), edges=[{"L": 1, "D": 1}, {"L": 5, "D": 2}]),
    without_torch=True,
    inputs=lambda draw: {letter: draw.sizes[letter] for letter in "FHLD"},
    oracle=lambda F, H, L, D: sum(
        p.numel() for p in nn.LSTM(F, H, L, bidirectional=D == 2).parameters()
    ),
    returns={"count": None},
    hints=[
        "There are L times D cells, and chapter 04 counted one. Do they all have the same size?",
        "The cells of layer 0 read F numbers. Every other cell reads the whole output below it.",
    ],
    mistakes=[
        Mistake(
            "upper-layers-read-one-direction",
            _count_with(lambda F, H, D: H),
            "Your upper cells read H numbers. They read both directions below, which is D times H.",
            section="c06-034",
        ),
        Mistake(
            "every-layer-reads-the-features",
            _count_with(lambda F, H, D: F),
            "You counted every layer like layer 0, but only layer 0 reads the F features.",
            section="c06-026",
        ),
        Mistake(
            "one-bias",
            _count_with(lambda F, H, D: D * H, biases=1),
            "Your count is 4H too small for each cell. PyTorch stores two biases.",
            section="c06-004",
        ),
    ],
)


def _zeros_like_the_final_state(lstm: nn.LSTM, x: Tensor) -> State:
    with warnings.catch_warnings(action="ignore"):  # a projection warns of its speed
        _, (h_n, c_n) = lstm.forward(x)  # unlike a call, this does not run the hook below
    return torch.zeros_like(h_n), torch.zeros_like(c_n)


def _zeros_changed(change: Callable[[nn.LSTM, Tensor, Tensor, Tensor], State]) -> Any:
    return lambda lstm, x: change(lstm, x, *_zeros_like_the_final_state(lstm, x))


def _without_a_call(answer: Any, inputs: Any) -> Any:
    calls: list[object] = []
    with inputs["lstm"].register_forward_pre_hook(lambda *call: calls.append(call)):
        state = answer(*inputs.values())
    require(not calls, "called")
    return state


STARTING_STATE = Exercise(
    id="starting_state",
    kind="write",
    sizes=axes(
        "B T F",
        H=(12, 13),
        P=(0, 10, 0, 1),
        edges=[*EVERY_SETTING, *TIME_FIRST_EDGES, {"P": 10}],
        **SETTINGS,
    ),
    observe=_without_a_call,
    rules={"called": "You called the layer. Work out the shapes from its attributes."},
    inputs=lambda draw: _lstm_and_input(draw, proj_size=draw.P),
    oracle=_zeros_like_the_final_state,
    returns={"h_0": None, "c_0": "L*D B H"},
    hints=[
        "Section 8 of the chapter has the table of shapes. You can read each size from `lstm` "
        "or from `x`.",
        "B is on axis 0 or axis 1 of `x`. The last size of h is `lstm.proj_size`, or "
        "`lstm.hidden_size` if there is no projection.",
    ],
    mistakes=[
        Mistake(
            "state-built-batch-first",
            _zeros_changed(
                lambda lstm, x, h, c: (
                    (h.transpose(0, 1), c.transpose(0, 1)) if lstm.batch_first else (h, c)
                )
            ),
            "A state has its batch on axis 1, even for a batch-first layer.",
            section="c06-010",
        ),
        Mistake(
            "directions-forgotten",
            _zeros_changed(lambda lstm, x, h, c: (h[: lstm.num_layers], c[: lstm.num_layers])),
            "Each direction of each layer is a cell, and needs a state of its own.",
            section="c06-034",
        ),
        Mistake(
            "batch-read-from-axis-0",
            _zeros_changed(lambda lstm, x, h, c: (h[:, [0] * len(x)], c[:, [0] * len(x)])),
            "`len(x)` is B only for a batch-first layer. Otherwise it is T.",
            section="c06-019",
        ),
        Mistake(
            "projection-ignored",
            _zeros_changed(lambda lstm, x, h, c: (c, c)),
            "With `proj_size`, the last size of h is P, and not H.",
            section="c06-136",
        ),
        Mistake(
            "memory-projected-too",
            _zeros_changed(lambda lstm, x, h, c: (h, h)),
            "A projection changes only h. The last size of c is still `hidden_size`.",
            section="c06-136",
        ),
    ],
)


def _one_step(lstm: nn.LSTM, x_t: Tensor, state: State | None, axis: int | None = None) -> Any:
    axis = _time_axis(lstm) if axis is None else axis
    output, after = lstm(x_t.unsqueeze(axis), state)
    return output.squeeze(axis), after


def _squeezed_step(lstm: nn.LSTM, x_t: Tensor, state: State | None) -> Any:
    h, after = _one_step(lstm, x_t, state)
    return h.squeeze(), after


def _bottom_step(lstm: nn.LSTM, x_t: Tensor, state: State | None) -> Any:
    _, after = _one_step(lstm, x_t, state)
    return after[0][0], after


def _half_fixed_step(lstm: nn.LSTM, x_t: Tensor, state: State | None) -> Any:
    output, after = lstm(x_t.unsqueeze(_time_axis(lstm)), state)
    return output.squeeze(0), after


def _two_steps(answer: Any, inputs: Any) -> Any:
    lstm, x_t = inputs["lstm"], inputs["x_t"]
    first = answer(lstm, x_t, None)
    if not isinstance(first, tuple | list) or len(first) != 2:
        return first
    second = answer(lstm, -x_t, first[1])
    return {"h": first[0], "second_h": second[0], "second_state": second[1]}


STEP_THE_LAYER = Exercise(
    id="step_the_layer",
    kind="repair",
    sizes=axes(
        "B F H",
        L=(2, 3, 1),
        first=(1, 0),
        edges=[{"first": 0, "B": 1}, {"first": 0, "L": 1}],
        values="negative ties large",
    ),
    core=True,
    gradients=["lstm", "x_t"],
    inputs=lambda draw: {"lstm": _lstm(draw), "x_t": draw.randn("B F")},
    observe=_two_steps,
    oracle=_one_step,
    returns={"h": "B H", "second_h": "B H", "second_state": None},
    hints=[
        "Print the shape of the state that comes back. How many sequences did the layer see?",
        "The time axis is axis 1 if `lstm.batch_first`, and axis 0 if not. Add it there, and "
        "remove that same axis from the output.",
    ],
    mistakes=[
        Mistake(
            "batch-made-into-a-sequence",
            partial(_one_step, axis=0),
            "A batch-first layer reads (1, B, F) as one sequence of B steps. So each sample "
            "starts from the state of the sample before it.",
            section="c06-019",
        ),
        Mistake(
            "time-always-on-axis-1",
            partial(_one_step, axis=1),
            "That is correct for a batch-first layer. But a time-first layer needs (1, B, F).",
            section="c06-019",
        ),
        Mistake(
            "bare-squeeze",
            _squeezed_step,
            "`squeeze()` with no argument removes every axis of size 1, and not only time. Name "
            "the axis.",
            section="c06-019",
        ),
        Mistake(
            "state-not-passed",
            lambda lstm, x_t, state: _one_step(lstm, x_t, None),
            "The first step is right, but the next one starts from zeros again. Give `state` to "
            "the layer.",
            section="c06-010",
        ),
        Mistake(
            "wrong-axis-removed",
            _half_fixed_step,
            "The time axis goes in at the right place. Remove that same axis from the output.",
            section="c06-019",
        ),
        Mistake(
            "bottom-layer-read",
            _bottom_step,
            "`h_n[0]` is layer 0. The top layer is the last row.",
            section="c06-026",
        ),
    ],
)


def _summary_from(pick: Callable[[Tensor, int], Tensor]) -> Any:
    """An answer that is `pick(h_n, D)`."""
    return lambda lstm, x: pick(lstm(x)[1][0], 1 + lstm.bidirectional)


SEQUENCE_SUMMARY = Exercise(
    id="sequence_summary",
    kind="repair",
    sizes=axes(
        "B T F H", edges=EVERY_SETTING + TIME_FIRST_EDGES, values="negative ties large", **SETTINGS
    ),
    core=True,
    gradients=["x"],
    inputs=_lstm_and_input,
    oracle=_summary_from(lambda h_n, D: torch.cat(list(h_n[-D:]), dim=1)),
    returns={"summary": "B D*H"},
    hints=[
        "Which result holds the final state of every cell, and has the same shape in both layouts?",
        "The top layer is the last D rows of `h_n`. Each is (B, H). Join them on axis 1.",
    ],
    mistakes=[
        Mistake(
            "backward-half-unfinished",
            lambda lstm, x: lstm(x)[0].select(_time_axis(lstm), -1),
            "At the last step, the backward cell has read only one step.",
            section="c06-034",
        ),
        Mistake(
            "bottom-layer-read",
            _summary_from(lambda h_n, D: torch.cat(list(h_n[:D]), dim=1)),
            "The first rows of `h_n` belong to layer 0. The top layer is at the end.",
            section="c06-026",
        ),
        Mistake(
            "directions-reshaped-across-samples",
            _summary_from(lambda h_n, D: h_n[-D:].reshape(h_n.shape[1], -1)),
            "`reshape` fills one row with several samples of the same direction. Use `cat`, or "
            "move the batch axis first.",
            section="c06-134",
        ),
        Mistake(
            "two-rows-for-one-direction",
            _summary_from(lambda h_n, D: torch.cat([h_n[-2], h_n[-1]], dim=1)),
            "With one direction, the top layer has only one row in `h_n`. Take D rows, and not "
            "always two.",
            section="c06-034",
        ),
        Mistake(
            "one-direction-only",
            _summary_from(lambda h_n, D: h_n[-1]),
            "With two directions, `h_n[-1]` is the backward cell alone. The forward one is the "
            "row before.",
            section="c06-034",
        ),
    ],
)


def _by_layer(h_n: Tensor) -> Tensor:
    return torch.cat([h_n[0::2], h_n[1::2]], dim=2)


DECODER_STATE = Exercise(
    id="decoder_state",
    kind="repair",
    sizes=axes("L B H", values="negative ties large"),
    gradients=["h_n"],
    inputs=lambda draw: {"h_n": draw.randn("2L B H")},
    oracle=_by_layer,
    returns={"h_0": "L B 2H"},
    hints=[
        "First split axis 0 into layer and direction. Which two axes must you then merge? Are "
        "they next to each other?",
        "Go from (L, 2, B, H) to (L, B, 2, H), and only then to (L, B, 2H).",
    ],
    mistakes=[
        Mistake(
            "reshaped-across-samples",
            lambda h_n: h_n.reshape(len(h_n) // 2, h_n.shape[1], -1),
            "The batch axis is between the direction and the units. So `reshape` joins two "
            "samples, and not two directions.",
            section="c06-134",
        ),
        Mistake(
            "direction-taken-for-the-outer-axis",
            lambda h_n: torch.cat(h_n.chunk(2), dim=2),
            "You used the first half of `h_n` as the forward states. The order is layer 0 "
            "forward, layer 0 backward, layer 1 forward, and so on.",
            section="c06-034",
        ),
        Mistake(
            "directions-interleaved",
            lambda h_n: torch.stack([h_n[0::2], h_n[1::2]], dim=3).flatten(2),
            "Each row has the right numbers, but the two directions alternate. Merge (2, H), and "
            "not (H, 2).",
            section="c06-034",
        ),
        Mistake(
            "top-layer-only",
            lambda h_n: torch.cat([h_n[-2], h_n[-1]], dim=1),
            "That is only the top layer. The second LSTM needs a state for each of its L layers.",
            section="c06-034",
        ),
    ],
)


def _memories(lstm: nn.LSTM, x: Tensor, layer: int = -1) -> Tensor:
    return torch.stack([lstm(x[:, : t + 1])[1][1][layer] for t in range(x.shape[1])], dim=1)


MEMORY_TRACE = Exercise(
    id="memory_trace",
    kind="write",
    sizes=axes("B T F H", L=(2, 3, 1), values="negative ties large"),
    inputs=_lstm_and_input,
    oracle=_memories,
    returns={"memory": "B T H"},
    hints=[
        "The layer returns c only at the end of a call. Can you make more calls?",
        "Call the layer on one step at a time, as (B, 1, F). Pass the whole state to the next "
        "call.",
    ],
    mistakes=[
        Mistake(
            "h-for-c",
            lambda lstm, x: lstm(x)[0],
            "Those are the values of h. The output holds no c.",
            section="c06-010",
        ),
        Mistake(
            "state-not-carried",
            lambda lstm, x: torch.stack([lstm(step)[1][1][-1] for step in x.split(1, 1)], dim=1),
            "Each step starts from zeros. Pass the state that one call returns to the next.",
            section="c06-010",
        ),
        Mistake(
            "bottom-layer-read",
            partial(_memories, layer=0),
            "`c_n[0]` is layer 0. The top layer is the last row.",
            section="c06-026",
        ),
    ],
)


def _single_layer(lstm: nn.LSTM, k: int) -> nn.LSTM:
    width = lstm.get_parameter(f"weight_ih_l{k}").shape[1]
    one = nn.LSTM(width, lstm.hidden_size, bidirectional=lstm.bidirectional, batch_first=True)
    one.load_state_dict(
        {name: lstm.get_parameter(name.replace("_l0", f"_l{k}")) for name in one.state_dict()}
    )
    return one


def _every_output(
    lstm: nn.LSTM, x: Tensor, run: Callable[[nn.LSTM, Tensor], Tensor] = lambda one, x: one(x)[0]
) -> Tensor:
    outputs = [x]
    for k in range(lstm.num_layers):
        outputs.append(run(_single_layer(lstm, k), outputs[-1]))
    return torch.stack(outputs[1:])


def _left_reversed(one: nn.LSTM, x: Tensor) -> Tensor:
    forward, backward = one(x)[0].chunk(2, dim=2)
    return torch.cat([forward, backward.flip(1)], dim=2)


def _never_reversed(one: nn.LSTM, x: Tensor) -> Tensor:
    H = one.hidden_size
    return torch.cat([one(x)[0][..., :H], one(x.flip(1))[0].flip(1)[..., H:]], dim=2)


def _forward_weights_twice(one: nn.LSTM, x: Tensor) -> Tensor:
    H = one.hidden_size
    return torch.cat([one(x)[0][..., :H], one(x.flip(1))[0].flip(1)[..., :H]], dim=2)


EVERY_LAYERS_OUTPUT = Exercise(
    id="every_layers_output",
    kind="write",
    sizes=axes("B T F H", L=(2, 3, 1, 4), D=(2,), values="negative ties large"),
    inputs=_lstm_and_input,
    oracle=_every_output,
    returns={"outputs": "L B T 2H"},
    hints=[
        "Run one layer at a time, with cells or with a one-layer `nn.LSTM`. As a test, your "
        "last result must equal `lstm(x)[0]`.",
        "A one-layer bidirectional LSTM has eight parameters with `_l0` in their names. Fill each "
        "from the parameter of `lstm` that has `_l{k}` in its place.",
    ],
    mistakes=[
        Mistake(
            "backward-not-flipped-back",
            partial(_every_output, run=_left_reversed),
            "The backward cell's results are still in reverse order. Flip them again before you "
            "join the directions.",
            section="c06-034",
        ),
        Mistake(
            "backward-cell-run-forwards",
            partial(_every_output, run=_never_reversed),
            "You used the `_reverse` weights, but read the steps from first to last.",
            section="c06-034",
        ),
        Mistake(
            "top-output-repeated",
            lambda lstm, x: torch.stack([lstm(x)[0]] * lstm.num_layers),
            "`output` holds only the top layer. You must compute the other layers yourself.",
            section="c06-026",
        ),
        Mistake(
            "forward-weights-used-twice",
            partial(_every_output, run=_forward_weights_twice),
            "Your backward direction uses the forward cell's parameters. It has its own, whose "
            "names end in `_reverse`.",
            section="c06-034",
        ),
    ],
)


def _moved(half: Tensor, steps: int, wrap: bool = False) -> Tensor:
    moved = half.roll(steps, dims=1)
    if steps and not wrap:
        moved[:, 0 if steps > 0 else -1] = 0
    return moved


def _context(lstm: nn.LSTM, x: Tensor, shift: int = 1, wrap: bool = False) -> Tensor:
    forward, backward = lstm(x)[0].chunk(2, dim=2)
    return torch.cat([_moved(forward, shift, wrap), _moved(backward, -shift, wrap)], dim=2)


CONTEXT_AROUND = Exercise(
    id="context_around",
    kind="write",
    sizes=axes("B T F H", D=(2,), edges=[{"T": 2}], values="negative ties large"),
    gradients=["x"],
    inputs=_lstm_and_input,
    oracle=_context,
    returns={"context": "B T 2H"},
    hints=[
        "One call of the layer is enough. In the last explorer, find the box that has seen "
        "steps 0 to 2, and the box that has seen steps 4 to 6. Together they are the result "
        "for step 3.",
        "Move the forward half one step later and the backward half one step earlier, and fill "
        "the two empty places with zeros.",
    ],
    mistakes=[
        Mistake(
            "step-sees-itself",
            partial(_context, shift=0),
            "Both halves of `output[:, t]` have read step t. That is the step that we must leave "
            "out.",
            section="c06-046",
        ),
        Mistake(
            "shifted-the-wrong-way",
            partial(_context, shift=-1),
            "Each half has now read step t and one more. The forward half must come from t - 1, "
            "and the backward half from t + 1.",
            section="c06-046",
        ),
        Mistake(
            "ends-wrapped-round",
            partial(_context, wrap=True),
            "`roll` moves the last step to the front. So step 0 gets a state that has read the "
            "whole sequence. It should get zeros.",
            section="c06-046",
        ),
        Mistake(
            "both-halves-shifted-later",
            lambda lstm, x: _moved(lstm(x)[0], 1),
            "The forward half is right. But the backward half at t - 1 has already read step t, "
            "so take it from t + 1.",
            section="c06-046",
        ),
    ],
)

EXERCISES = [
    BIAS_FOR_MEMORY,
    FORGET_GATES,
    GRU_STEP,
    LAYER_SHAPES,
    LAYER_PARAMETERS,
    STARTING_STATE,
    STEP_THE_LAYER,
    SEQUENCE_SUMMARY,
    MEMORY_TRACE,
    DECODER_STATE,
    EVERY_LAYERS_OUTPUT,
    CONTEXT_AROUND,
]
