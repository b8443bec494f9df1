"""Chapter 06: the output and the states of nn.LSTM, with layers and directions."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
)

State = tuple[Tensor, Tensor]
SIZES = {"B": 3, "T": 7, "F": 2, "H": 5}

PREDICTIONS = [
    ShapePrediction(
        "06-state",
        "The layer has `batch_first=True`, and `x` is (B, T, F). What is the shape of `h_n`?",
        SIZES,
        {"1": "one layer, in one direction", "B": "a state for each morning", "H": "the units"},
        "`batch_first` leaves the states alone.",
        {
            "B 1 H": "The option's name suggests that, but it moves only the input and the output.",
            "B H": "That is a cell's state. The layer keeps one more axis.",
            "B T H": "That is `output`. A final state has no time axis.",
        },
    ),
    ShapePrediction(
        "06-careless",
        "`careless` is `nn.LSTM(F, H)`, and we give it `x`, which is (B, T, F). What is the shape "
        "of its `h_n`?",
        SIZES,
        {"1": "one layer", "T": "it takes axis 1 for the batch", "H": "the units"},
        "There is one final state for each thing that the layer believes to be a sequence.",
        {"1 B H": "That is what we wanted, but this layer takes axis 0 for time."},
    ),
    ShapePrediction(
        "06-deep",
        "`deep` has L layers, and reads `x`. What is the shape of its `output`?",
        {**SIZES, "L": 4},
        {"B": "the mornings", "T": "every step", "H": "the top layer's units"},
        "Each layer's output is used up by the next, and only the top one is returned.",
        {
            "B T L*H": "The layers are chained, and not laid side by side.",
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
        "Position t holds each cell's state just after it read step t, and the backward cell "
        "reads the last step first.",
    ),
    ShapePrediction(
        "06-upper-weight",
        "In a bidirectional LSTM with several layers, what is the shape of `weight_ih_l1`, the "
        "input matrix of layer 1's forward cell?",
        SIZES,
        {"4H": "four gates of H units", "2H": "both directions of the layer below"},
        "Each cell above layer 0 reads the whole output of the layer below.",
        {
            "4H H": "That would be two separate stacks, which never meet.",
            "4H F": "Only layer 0 reads the features.",
            "8H 2H": "The backward cell has a matrix of its own, `weight_ih_l1_reverse`.",
        },
    ),
    ShapePrediction(
        "06-projection",
        "With `proj_size=P`, what is the shape of `weight_hh_l0`, which multiplies the old `h`?",
        {**SIZES, "P": 4},
        {"4H": "the gates act on `c`, which is H wide", "P": "the width of the old `h`"},
        "A weight is (outputs, inputs), and only its input has become narrower.",
        {
            "4P P": "The gates must still match `c`, element by element.",
            "4H H": "The `h` that is passed on is the projected one.",
            "P H": "That is the projection itself, `weight_hr_l0`.",
        },
    ),
    ChoicePrediction(
        "06-one-step",
        "`x_t` is (B, F), and the layer is batch-first. Which input makes it take one step for "
        "each of the B samples?",
        {
            "x_t as it is": "A layer reads two axes as (T, F), a single sequence.",
            "x_t[None]": "That is (1, B, F), which suits a time-first layer.",
            "x_t[:, None]": "",
        },
        "x_t[:, None]",
        "A batch-first layer looks for time on axis 1, so it needs (B, 1, F).",
    ),
    NumberPrediction(
        "06-back-count",
        "`both` has one layer and two directions. How many parameters does it have?",
        {"F": 2, "H": 5},
        "8H*(F+H+2)",
        "It is two cells, each with 4H(F + H + 2) parameters (chapter 04).",
        {
            "4H*(F+H+2)": "That is one cell. The directions share nothing.",
            "8H*(F+H+1)": "Each cell has two biases.",
        },
    ),
    ShapePrediction(
        "06-back-head",
        "We give the whole output of `both` to `nn.Linear(2 * H, V)`. What shape comes out?",
        {**SIZES, "V": 9},
        {"B": "untouched", "T": "untouched", "V": "in place of the 2H features"},
        "A linear layer acts on the last axis, at any rank (chapter 03), so no loop is needed.",
        {"B V": "Nothing here removes the time axis.", "B*T V": "It merges no axes."},
    ),
    ChoicePrediction(
        "06-back-reshape",
        "The `h_n` of `both` is (2, B, H). What does row 0 of `h_n.reshape(B, 2 * H)` hold?",
        {
            "Both directions of Friday": "In reading order, those lie B rows apart.",
            "The forward states of Friday and Saturday": "",
            "Nothing, as it raises": "The number of elements fits, which is all that it checks.",
        },
        "The forward states of Friday and Saturday",
        "`reshape` keeps the numbers in order, and cuts them up afresh (chapter 02).",
    ),
]

# As letters of an exercise: D counts the directions, and `first` is 1 for a batch-first layer.
SETTINGS: dict[str, Any] = {"L": (2, 3, 1), "D": (2, 2, 1, 1), "first": (1, 0)}


def _lstm(draw: Draw, **options: Any) -> nn.LSTM:
    sizes = {"L": 1, "D": 1, "first": 1, **draw.sizes}
    options |= {"bidirectional": sizes["D"] == 2, "batch_first": bool(sizes["first"])}
    return nn.LSTM(draw.F, draw.H, sizes["L"], **options)


def _lstm_and_input(draw: Draw, **options: Any) -> dict[str, Any]:
    lstm = _lstm(draw, **options)
    return {"lstm": lstm, "x": draw.randn("B T F" if lstm.batch_first else "T B F")}


def _time_axis(lstm: nn.LSTM) -> int:
    return int(lstm.batch_first)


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
    sizes=axes("B T F H", **SETTINGS),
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
        "The output keeps the first two axes of the input, whichever they are.",
        "`batch_first` matters in just one place: it tells you which entry of `shape` is B.",
    ],
    mistakes=[
        Mistake(
            "state-follows-batch-first",
            _shapes_if(
                lambda B, H, L, D, first: (D * H, (B, L * D, H) if first else (L * D, B, H))
            ),
            "You moved the batch to the front of `h_n`. `batch_first` leaves the states alone.",
            section="c06-010",
        ),
        Mistake(
            "directions-joined-in-the-state",
            _shapes_if(lambda B, H, L, D, first: (D * H, (L, B, D * H))),
            "The directions lie side by side in the output, but are stacked in the state.",
            section="c06-034",
        ),
        Mistake(
            "output-one-direction-wide",
            _shapes_if(lambda B, H, L, D, first: (H, (L * D, B, H))),
            "The output holds both directions, so it is D times H wide.",
            section="c06-034",
        ),
        Mistake(
            "batch-always-axis-0",
            lambda shape, H, L, D, batch_first: _real_shapes(shape, H, L, D, True),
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
    sizes=axes("F H", L=(2, 3, 1, 4), D=(2, 1)),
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
            "You are 4H short for each cell: PyTorch stores two biases.",
            section="c06-004",
        ),
    ],
)


def _zeros_like_the_final_state(lstm: nn.LSTM, x: Tensor) -> State:
    with warnings.catch_warnings(action="ignore"):  # a projection warns of its speed
        _, (h_n, c_n) = lstm(x)
    return torch.zeros_like(h_n), torch.zeros_like(c_n)


def _zeros_changed(change: Callable[[nn.LSTM, Tensor, Tensor, Tensor], State]) -> Any:
    return lambda lstm, x: change(lstm, x, *_zeros_like_the_final_state(lstm, x))


STARTING_STATE = Exercise(
    id="starting_state",
    kind="write",
    sizes=axes("B T F", H=(12,), P=(12, 10, 12), **SETTINGS),
    inputs=lambda draw: _lstm_and_input(draw, proj_size=draw.P % draw.H),
    oracle=_zeros_like_the_final_state,
    returns={"h_0": "L*D B P", "c_0": "L*D B H"},
    hints=[
        "Section 7 has the table. Each letter in it can be read from `lstm` or from `x`.",
        "B is on axis 0 or axis 1 of `x`. `lstm.proj_size or lstm.hidden_size` is the width of h.",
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
            "With `proj_size`, h is narrower than c.",
            section="c06-050",
        ),
        Mistake(
            "memory-projected-too",
            _zeros_changed(lambda lstm, x, h, c: (h, h)),
            "A projection narrows h only. c keeps `hidden_size`.",
            section="c06-050",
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


def _half_mended_step(lstm: nn.LSTM, x_t: Tensor, state: State | None) -> Any:
    output, after = lstm(x_t.unsqueeze(_time_axis(lstm)), state)
    return output.squeeze(0), after


def _two_steps(answer: Any, inputs: Any) -> Any:
    lstm, x_t = inputs["lstm"], inputs["x_t"]
    first = answer(lstm, x_t, None)
    if not isinstance(first, tuple | list) or len(first) != 2:
        return first
    return {"h": first[0], "h at the next step": answer(lstm, -x_t, first[1])[0]}


STEP_THE_LAYER = Exercise(
    id="step_the_layer",
    kind="repair",
    sizes=axes("B F H", L=(2, 3, 1), first=(1, 0)),
    inputs=lambda draw: {"lstm": _lstm(draw), "x_t": draw.randn("B F")},
    observe=_two_steps,
    oracle=_one_step,
    returns={"h": "B H", "h at the next step": "B H"},
    hints=[
        "Print the shape of the state that comes back. How many sequences did the layer see?",
        "The time axis is axis 1 if `lstm.batch_first`, and axis 0 if not. Add it there, and "
        "remove that same axis from the output.",
    ],
    mistakes=[
        Mistake(
            "batch-made-into-a-sequence",
            partial(_one_step, axis=0),
            "A batch-first layer reads (1, B, F) as one sequence of B steps, so each sample "
            "inherits the state of the one before.",
            section="c06-053",
        ),
        Mistake(
            "time-always-on-axis-1",
            partial(_one_step, axis=1),
            "That mends the batch-first layer and breaks the time-first one, which needs "
            "(1, B, F).",
            section="c06-019",
        ),
        Mistake(
            "bare-squeeze",
            _squeezed_step,
            "A bare `squeeze()` removes every axis of size 1, and not only time.",
            section="c06-053",
        ),
        Mistake(
            "state-not-passed",
            lambda lstm, x_t, state: _one_step(lstm, x_t, None),
            "The first step is right, but the next starts from zeros again. Pass `state` on.",
            section="c06-010",
        ),
        Mistake(
            "wrong-axis-removed",
            _half_mended_step,
            "The time axis goes in at the right place. Remove that same axis from the output.",
            section="c06-053",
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
    sizes=axes("B T F H", **SETTINGS),
    inputs=_lstm_and_input,
    oracle=_summary_from(lambda h_n, D: torch.cat(list(h_n[-D:]), dim=1)),
    returns={"summary": "B D*H"},
    hints=[
        "One of the layer's results holds every cell's finished state, in one layout for all.",
        "The top layer is the last D rows of `h_n`. Join them along the features.",
    ],
    mistakes=[
        Mistake(
            "backward-half-unfinished",
            lambda lstm, x: lstm(x)[0].select(_time_axis(lstm), -1),
            "At the last step, the top layer's backward cell has only just begun.",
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
            "`reshape` fills a row with neighbouring samples of one direction. Use `cat`, or "
            "move the batch first.",
            section="c06-058",
        ),
        Mistake(
            "two-rows-for-one-direction",
            _summary_from(lambda h_n, D: torch.cat([h_n[-2], h_n[-1]], dim=1)),
            "With one direction, `h_n[-2]` can only be a lower layer. Take D rows, not always two.",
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
    sizes=axes("L B H"),
    inputs=lambda draw: {"h_n": draw.randn("2L B H")},
    oracle=_by_layer,
    returns={"h_0": "L B 2H"},
    hints=[
        "Split axis 0 into layer and direction first. Which axes then have to be merged, and are "
        "they neighbours?",
        "Go from (L, 2, B, H) to (L, B, 2, H), and only then to (L, B, 2H).",
    ],
    mistakes=[
        Mistake(
            "reshaped-across-samples",
            lambda h_n: h_n.reshape(len(h_n) // 2, h_n.shape[1], -1),
            "The batch axis lies between the direction and the units, so `reshape` joins two "
            "samples rather than two directions.",
            section="c06-058",
        ),
        Mistake(
            "direction-taken-for-the-outer-axis",
            lambda h_n: torch.cat(h_n.chunk(2), dim=2),
            "You took the first half of `h_n` for the forward states. The directions alternate: "
            "it is the layer that changes slowly.",
            section="c06-034",
        ),
        Mistake(
            "directions-interleaved",
            lambda h_n: torch.stack([h_n[0::2], h_n[1::2]], dim=3).flatten(2),
            "The right numbers are in each row, but alternating. Merge (2, H), and not (H, 2).",
            section="c06-034",
        ),
        Mistake(
            "top-layer-only",
            lambda h_n: torch.cat([h_n[-2], h_n[-1]], dim=1),
            "That is the summary of the top layer. The decoder needs a state for each of its L "
            "layers.",
            section="c06-034",
        ),
    ],
)


def _memories(lstm: nn.LSTM, x: Tensor, layer: int = -1) -> Tensor:
    return torch.stack([lstm(x[:, : t + 1])[1][1][layer] for t in range(x.shape[1])], dim=1)


MEMORY_TRACE = Exercise(
    id="memory_trace",
    kind="write",
    sizes=axes("B T F H", L=(2, 3, 1)),
    inputs=_lstm_and_input,
    oracle=_memories,
    returns={"memory": "B T H"},
    hints=[
        "The layer shows you c only when it stops. Can you make it stop more often?",
        "Call it on one step at a time, keeping the time axis, and hand the whole state on.",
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
    sizes=axes("B T F H", L=(2, 3, 1), D=(2,)),
    inputs=_lstm_and_input,
    oracle=_every_output,
    returns={"outputs": "L B T 2H"},
    hints=[
        "Run one layer at a time, with cells or with a one-layer `nn.LSTM`. Your last result must "
        "equal `lstm(x)[0]`, which is a good test.",
        "A one-layer bidirectional LSTM has eight parameters with `_l0` in their names. Fill each "
        "from the parameter of `lstm` that has `_l{k}` in its place.",
    ],
    mistakes=[
        Mistake(
            "backward-not-flipped-back",
            partial(_every_output, run=_left_reversed),
            "The backward cell's results are still in the order in which it made them. Flip them "
            "back before joining.",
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
            "`output` is the top layer's alone. The others have to be computed again.",
            section="c06-026",
        ),
        Mistake(
            "forward-weights-used-twice",
            partial(_every_output, run=_forward_weights_twice),
            "Your backward pass uses the forward cell. It has weights of its own, whose names end "
            "in `_reverse`.",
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
    sizes=axes("B T F H", D=(2,)),
    inputs=_lstm_and_input,
    oracle=_context,
    returns={"context": "B T 2H"},
    hints=[
        "One call of the layer is enough. In the explorer, find the box that has seen steps 0 to "
        "2, and the one that has seen steps 4 to 6. Together they are the context of step 3.",
        "Move the forward half one step later and the backward half one step earlier, and fill "
        "the two empty places with zeros.",
    ],
    mistakes=[
        Mistake(
            "step-sees-itself",
            partial(_context, shift=0),
            "Both halves of `output[:, t]` have read step t, so the answer is in the question.",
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
            "The ends have wrapped round, as `roll` makes them, so step 0 gets a state that has "
            "read the whole sequence. It should get zeros.",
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
