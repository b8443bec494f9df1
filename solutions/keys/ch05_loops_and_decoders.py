"""Chapter 05: cells in a time loop, stacks of them, and a decoder of tokens."""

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
    NumberPrediction,
    ShapePrediction,
    axes,
    require,
)

Shape = tuple[int, ...]
State = tuple[Tensor, Tensor]

SIZES = {"B": 3, "T": 7, "F": 2, "H": 5}

PREDICTIONS = [
    ShapePrediction(
        "05-stack",
        "What is the shape of `torch.stack(outputs)`?",
        SIZES,
        {"T": "one item of the list for each step", "B": "the samples", "H": "the units"},
        "`stack` makes a new axis for the list, and by default that is axis 0.",
        {
            "B T H": "That is the layout of `x`. But `stack` sees only the list, and we did not "
            "give it a "
            "`dim`.",
            "T*B H": "That is the result of `cat`, which makes an axis longer. `stack` adds a new "
            "axis.",
        },
    ),
    ChoicePrediction(
        "05-vanishing",
        "We make the same measurement on a new, untrained `nn.LSTMCell`. How much of the gradient "
        "remains at distance 49?",
        {
            "Almost all of it": "That needs a forget gate near 1. Where does a new cell's gate "
            "start?",
            "About a tenth": "The gradient shrinks again at each of the 49 steps.",
            "Less than one millionth": "",
        },
        "Less than one millionth",
        "A new cell's forget gate is near 0.5, so each step loses a large part of the gradient.",
        shows="Less than one millionth remains: True",
    ),
    ShapePrediction(
        "05-upper",
        "Our cell has F=2 and H=5. We put a cell with K=4 units above it. What is the shape "
        "of the upper cell's `weight_ih`?",
        {**SIZES, "K": 4},
        {"4K": "four gates for each of its own units", "H": "it reads the `h` of the cell below"},
        "The lower cell's units are the upper cell's features.",
        {
            "4K F": "Only the bottom cell reads the data.",
            "4K K": "That is its `weight_hh`, which reads its own state.",
            "4K 2H": "That would be right if `c` also went up. Only `h` does.",
        },
    ),
    NumberPrediction(
        "05-list",
        "Two cells have 180 and 176 parameters. We store them on an empty module, as "
        "`model.cells = [lower, upper]`. How many numbers does `model.parameters()` hold?",
        {},
        "0",
        "A module does not look inside a Python list. So an optimiser would never receive "
        "these parameters.",
        {"356": "The cells have that many, but the module does not find them in a plain list."},
    ),
    ShapePrediction(
        "05-embed",
        "Three words of seven characters make a (B, T) tensor of ids. We give it to "
        "`nn.Embedding(V, E)`. What shape comes out?",
        {"B": 3, "T": 7, "V": 38, "E": 4},
        {"B": "the words", "T": "the characters", "E": "each id has become a row of the table"},
        "An embedding keeps every axis of its input, and adds one at the end.",
        {
            "B E": "A linear layer replaces the last axis. An embedding adds a new one.",
            "B T V": "V is the number of rows to choose from, and each id chooses one.",
        },
    ),
    ChoicePrediction(
        "05-gradient",
        "This model starts every step from a state of zeros. After one `backward()`, which of "
        "its parameters has a gradient that is all zeros?",
        {
            "None of them": "That is true for the correct decoder.",
            "The cell's weight_hh": "",
            "The embedding": "Each token still affects the logits of its own step.",
            "All of the cell's": "The cell still turns each token into an `h`.",
        },
        "The cell's weight_hh",
        "It multiplies the old `h`. If that is always zero, this weight cannot affect the loss.",
        shows="['cell.weight_hh']",
    ),
    ChoicePrediction(
        "05-greedy",
        "Our trained decoder writes 240 characters by greedy decoding. What will they look like?",
        {
            "A few words, repeated many times": "",
            "Better text than sampling gave": "Each choice is the best for one step only.",
            "A poem copied from the training text": "The model is too small, and has trained too "
            "little, to store a whole poem.",
            "Only spaces": "A space is the most common token, but it rarely follows another space.",
        },
        "A few words, repeated many times",
        "Nothing in the loop is random, so it usually starts to repeat itself.",
        shows="also appear earlier: True",
    ),
    ChoicePrediction(
        "05-flat-state",
        "We give the cell a (B, F) input, and an `h` and a `c` of shape (H,). What happens?",
        {
            "It runs, and all samples share that state": "The equations would allow that, but the "
            "cell checks the shapes first.",
            "It runs, and the result is wrong": "The cell checks the shapes before it computes "
            "anything.",
            "It raises an error": "",
        },
        "It raises an error",
        "Before it computes anything, the cell checks that each state has a row for each sample.",
        shows="doesn't match hidden0 batch size 5",
    ),
]


def _widths(draw: Draw) -> list[int]:
    """L widths that differ from each other and from every other size, unless ties are wanted."""
    if draw.values:
        return [draw.F] * draw.L
    return draw.rng.sample([n for n in range(2, 12) if n not in draw.sizes.values()], draw.L)


def _chain(F: int, widths: Sequence[int]) -> list[nn.LSTMCell]:
    return [nn.LSTMCell(below, width) for below, width in zip([F, *widths], widths)]


STACK_WEIGHT_SHAPES = Exercise(
    id="stack_weight_shapes",
    kind="predict",
    sizes=axes("F", L=(2, 3, 1, 4), values="ties"),
    core=True,
    without_torch=True,
    inputs=lambda draw: {"F": draw.F, "widths": _widths(draw)},
    oracle=lambda F, widths: [tuple(cell.weight_ih.shape) for cell in _chain(F, widths)],
    returns={"shapes": None},
    hints=[
        "For each layer, ask how many units it has and how many numbers it reads.",
        "The layers read F, `widths[0]`, `widths[1]` and so on. A weight is (4 * units, inputs).",
    ],
    mistakes=[
        Mistake(
            "every-layer-reads-the-data",
            lambda F, widths: [(4 * width, F) for width in widths],
            "Only the bottom layer reads the F features. Every other layer reads the `h` below it.",
            section="c05-027",
        ),
        Mistake(
            "layer-reads-its-own-width",
            lambda F, widths: [(4 * w, w if k else F) for k, w in enumerate(widths)],
            "An upper layer reads the layer below. So its number of inputs is the width of that "
            "layer, and not its own width.",
            section="c05-027",
        ),
        Mistake(
            "one-gate-counted",
            lambda F, widths: list(zip(widths, [F, *widths])),
            "The columns are right. But `weight_ih` has four rows for each unit, one for each "
            "gate.",
            section="c05-027",
        ),
        Mistake(
            "weight-read-as-in-out",
            lambda F, widths: [(below, 4 * w) for below, w in zip([F, *widths], widths)],
            "The sizes are right, but in the wrong order. A weight is (outputs, inputs), with the "
            "gates in its rows.",
            section="c05-027",
        ),
    ],
)


def _gradient_by_autograd(f: Tensor) -> Tensor:
    with torch.enable_grad():
        added = torch.zeros_like(f, requires_grad=True)
        c = torch.zeros_like(f[:, 0])
        for keep, new in zip(f.unbind(1), added.unbind(1)):
            c = keep * c + new
        return torch.autograd.grad(c.sum(), added)[0]


def _forget_gates(draw: Draw) -> dict[str, Tensor]:
    f = torch.rand(draw.B, draw.T, draw.H)
    # Gates of exactly 0 and 1 catch an answer that divides one product by another.
    return {"f": draw.named(f.round() if draw.values else f, "B T H")}


MEMORY_GRADIENT = Exercise(
    id="memory_gradient",
    kind="write",
    sizes=axes("B T H", values="ties"),
    core=True,
    inputs=_forget_gates,
    oracle=_gradient_by_autograd,
    returns={"gradient": "B T H"},
    hints=[
        "Step t + 1 multiplies the `c` of step t by `f[:, t + 1]`. So it multiplies the gradient "
        "by the same number on the way back.",
        "Start with a tensor of ones. Loop over t from T − 2 down to 0, and compute position t "
        "from position t + 1.",
    ],
    mistakes=[
        Mistake(
            "own-gate-included",
            lambda f: f * _gradient_by_autograd(f),
            "You included the gate of step t itself. That gate acts before the `c` of step t is "
            "made. Use only the later gates.",
            section="c05-102",
        ),
        Mistake(
            "multiplied-forwards",
            lambda f: f.cumprod(dim=1),
            "You multiplied the gates from step 0 onwards. The gradient starts at the last step.",
            section="c05-102",
        ),
        Mistake(
            "ordered-by-distance",
            lambda f: _gradient_by_autograd(f).flip(1),
            "The numbers are right, but the last step comes first. Reverse the time axis.",
            section="c05-102",
        ),
        Mistake(
            "gate-one-step-early",
            lambda f: _gradient_by_autograd(f.roll(1, dims=1)),
            "To go back to step t, you multiplied by `f[:, t]`. Use `f[:, t + 1]`.",
            section="c05-102",
        ),
    ],
)


def _rows(ids: Tensor, T: int) -> Tensor:
    return ids[: len(ids) // T * T].reshape(-1, T)


def _rows_from_every_token(ids: Tensor, T: int) -> tuple[Tensor, Tensor]:
    R = len(ids) // T
    return ids[: R * T].reshape(R, T), ids[1 : R * T + 1].reshape(R, T)


NEXT_TOKEN_ROWS = Exercise(
    id="next_token_rows",
    kind="write",
    sizes=axes(
        T=(3, 4, 5, 6),
        N=(23, 29, 31, 37),
        edges=[{"N": 12, "T": 4}, {"N": 5, "T": 4}, {"N": 13, "T": 4}, {"T": 1}, {"N": 2, "T": 1}],
    ),
    inputs=lambda draw: {"ids": draw.integers("N", 0, 38), "T": draw.T},
    oracle=lambda ids, T: (_rows(ids[:-1], T), _rows(ids[1:], T)),
    returns={"inputs": "(N-1)//T T", "targets": "(N-1)//T T"},
    hints=[
        "Take the two slices before you reshape. How many tokens have another token after them?",
        "R is `(N - 1) // T`. Take R * T tokens from position 0, and as many from position 1.",
    ],
    mistakes=[
        Mistake(
            "targets-not-shifted",
            lambda ids, T: (_rows(ids[:-1], T),) * 2,
            "Your labels are the same as the inputs, so the model would only learn to copy.",
            section="c05-045",
        ),
        Mistake(
            "shifted-within-rows",
            lambda ids, T: (_rows(ids[:-1], T), _rows(ids[:-1], T).roll(-1, dims=1)),
            "The last label in each of your rows is the first token of that same row. It should "
            "be the first token of the next row.",
            section="c05-045",
        ),
        Mistake(
            "pieces-do-not-overlap",
            lambda ids, T: (_rows(ids, T + 1)[:, :-1], _rows(ids, T + 1)[:, 1:]),
            "These are the chapter's pieces of T + 1 tokens. They skip one label between every "
            "two rows.",
            section="c05-045",
        ),
        Mistake(
            "last-token-has-no-target",
            _rows_from_every_token,
            "No token follows the last one, so there are only N − 1 pairs of input and label.",
            section="c05-045",
        ),
    ],
)


def _states_over(cell: nn.LSTMCell, steps: Sequence[Tensor]) -> list[State]:
    states: list[State] = []
    for step in steps:
        states.append(cell(step, states[-1] if states else None))
    return states


def _read(
    cell: nn.LSTMCell,
    x: Tensor,
    batch_first: bool,
    part: int = 0,
    join: Callable[[list[Tensor], int], Tensor] = torch.stack,
) -> Tensor:
    time_axis = int(batch_first)
    return join([state[part] for state in _states_over(cell, x.unbind(time_axis))], time_axis)


READ_SEQUENCE = Exercise(
    id="read_sequence",
    kind="repair",
    sizes=axes(
        "B T F H",
        S=(1, 0),
        edges=[{"S": 0, "B": 1}, {"S": 0, "T": 1}, {"S": 0, "B": 3, "T": 3}],
        values="negative ties large",
    ),
    core=True,
    gradients=["cell", "x"],
    inputs=lambda draw: {
        "cell": nn.LSTMCell(draw.F, draw.H),
        "x": draw.randn("B T F" if draw.S else "T B F"),
        "batch_first": bool(draw.S),
    },
    oracle=_read,
    returns={"out": None},
    hints=[
        "The loop is right. In what order does `torch.cat(outputs)` hold its rows?",
        "The steps were taken from one axis of `x`. Use `torch.stack` to put the results on "
        "that same axis.",
    ],
    mistakes=[
        Mistake(
            "steps-reshaped-into-samples",
            lambda cell, x, first: _read(
                cell, x, first, join=lambda hs, _: torch.cat(hs).reshape(*x.shape[:2], -1)
            ),
            "`cat` puts the rows in order of step. `reshape` then reads them as if they were in "
            "order of sample.",
            section="c05-004",
        ),
        Mistake(
            "always-stacked-time-first",
            partial(_read, join=lambda hs, _: torch.stack(hs)),
            "`stack` puts time on axis 0 by default. A batch-first result has it on axis 1.",
            section="c05-004",
        ),
        Mistake(
            "always-stacked-batch-first",
            partial(_read, join=lambda hs, _: torch.stack(hs, dim=1)),
            "Your result is batch-first even when `x` is time-first.",
            section="c05-004",
        ),
        Mistake(
            "memory-collected",
            partial(_read, part=1),
            "You collected `c`. The output is `h`, the first of the pair.",
            section="c05-004",
        ),
    ],
)


def _refusal_in_torch(
    sizes: Sequence[tuple[int, int]], x_shape: Shape, state_shapes: Sequence[Shape | None]
) -> int | None:
    below = torch.zeros(x_shape)
    for k, (size, shape) in enumerate(zip(sizes, state_shapes)):
        try:
            below, _ = nn.LSTMCell(*size)(below, shape and (torch.zeros(shape),) * 2)
        except (RuntimeError, ValueError):
            return k
    return None


def _refusal_by_rule(
    sizes: Sequence[tuple[int, int]],
    x_shape: Shape,
    state_shapes: Sequence[Shape | None],
    ranks: Sequence[int] = (1, 2),
    also_fits: Callable[[int], Sequence[Shape]] = lambda H: (),
    chained: bool = True,
) -> int | None:
    *batch, width = x_shape or (0,)
    for k, ((F, H), shape) in enumerate(zip(sizes, state_shapes)):
        input_fits = len(x_shape) in ranks and (width == F or (k > 0 and not chained))
        if not input_fits or shape not in (None, (*batch, H), *also_fits(H)):
            return k
        width = H
    return None


def _many_calls(answer: Callable[..., Any], inputs: Mapping[str, int]) -> dict[str, Any]:
    """The answer to each of many calls, under the call's own text, which feedback then quotes."""
    B, F, H, K = inputs.values()
    pair = [(F, H), (H, K)]
    calls = [
        (pair, (B, F), [(B, H), (B, K)]),
        (pair, (B, F), [None, (B, K)]),
        (pair, (F,), [(H,), (K,)]),
        (pair, (F,), [None, None]),
        (pair, (B, F), [(H,), (K,)]),
        (pair, (B, F), [(B, H), (1, K)]),
        (pair, (1, F), [(1, H), (K,)]),
        (pair, (F,), [(H,), (1, K)]),
        (pair, (B, F), [(B, H), (B, H)]),
        (pair, (B, F), [None, (B + 1, K)]),
        (pair, (B, F), [(1, B, H), None]),
        (pair, (B, 1, F), [None, None]),
        (pair, (F, B), [None, None]),
        ([(F, H), (F, K)], (B, F), [(B, H), (B, K)]),
        ([*pair, (H, F)], (B, F), [None, None, None]),
        ([*pair, (K, F)], (B, F), [None, None, (B, F)]),
        (pair, (1, F), [(1, H), (1, K)]),
        (pair, (1, F), [(B, H), None]),
        (pair, (F,), [None, (B, K)]),
        (pair, (H,), [None, None]),
        (pair, (), [None, None]),
        (pair[:1], (B, F), [(B, H)]),
        (pair[:1], (B, F), [(H, B)]),
    ]
    return {f"first_refusal{call}": answer(*call) for call in calls}


FIRST_REFUSAL = Exercise(
    id="first_refusal",
    kind="predict",
    sizes=axes(B=(3, 6), F=(2, 7), H=(5, 8), K=(4, 9)),
    without_torch=True,
    inputs=lambda draw: {letter: draw.sizes[letter] for letter in "BFHK"},
    oracle=_refusal_in_torch,
    observe=_many_calls,
    returns={"index": None},
    hints=[
        "Loop over the layers from the bottom. Keep one variable: the shape of the next "
        "cell's input.",
        "The input must have one or two axes, and its last size must be `input_size`. Replace "
        "that last size with `hidden_size`. This gives the shape of the state, and of the "
        "new `h`.",
    ],
    mistakes=[
        Mistake(
            "state-assumed-to-broadcast",
            partial(_refusal_by_rule, also_fits=lambda H: [(H,), (1, H)]),
            "You accepted a state of (H,) or (1, H) for any input. A cell never broadcasts its "
            "state.",
            section="c05-015",
        ),
        Mistake(
            "unbatched-call-refused",
            partial(_refusal_by_rule, ranks=[2]),
            "A call with no batch axis is allowed. The input is (F,), and the states are (H,).",
            section="c05-015",
        ),
        Mistake(
            "sequence-let-in",
            partial(_refusal_by_rule, ranks=[1, 2, 3]),
            "A cell takes one step. So it raises an error for three axes, even if the last size "
            "is correct.",
            section="c05-015",
        ),
        Mistake(
            "chain-not-checked",
            partial(_refusal_by_rule, chained=False),
            "An upper cell also checks its input. Its `input_size` must equal the `hidden_size` "
            "of the cell below.",
            section="c05-027",
        ),
    ],
)


def _run_each_sequence(cell: nn.LSTMCell, x: Tensor, fresh: Tensor) -> Tensor:
    def row(steps: Tensor, starts: Tensor) -> Tensor:
        sequences = steps.tensor_split(starts.nonzero().flatten().tolist())
        return torch.stack([h for part in sequences for h, _ in _states_over(cell, part.unbind())])

    return torch.stack([row(*pair) for pair in zip(x, fresh)])


def _reset_by_product(
    cell: nn.LSTMCell,
    x: Tensor,
    fresh: Tensor,
    wipe: Callable[[Tensor, Tensor, Tensor], State] = lambda h, c, keep: (h * keep, c * keep),
) -> Tensor:
    h = c = x.new_zeros(len(x), cell.hidden_size)
    outputs = []
    for step, starts in zip(x.unbind(1), fresh.unbind(1)):
        h, c = cell(step, wipe(h, c, ~starts[:, None]))
        outputs.append(h)
    return torch.stack(outputs, dim=1)


def _reset_in_place(cell: nn.LSTMCell, x: Tensor, fresh: Tensor) -> Tensor:
    def wipe(h: Tensor, c: Tensor, keep: Tensor) -> State:
        return h.mul_(keep), c.mul_(keep)

    return _reset_by_product(cell, x, fresh, wipe)


def _mixed_flags(draw: Draw) -> Tensor:
    """Random (B, T) flags in which the samples disagree at step 1."""
    flags = torch.rand(draw.B, draw.T) < 0.4
    flags[:, 1:2] = torch.arange(draw.B)[:, None] % 2 == 0
    return draw.named(flags, "B T")


RUN_WITH_RESETS = Exercise(
    id="run_with_resets",
    kind="repair",
    sizes=axes("B F H", T=range(5, 9), edges=[{"T": 1}, {"T": 2}], values="negative ties large"),
    gradients=["cell", "x"],
    inputs=lambda draw: {
        "cell": nn.LSTMCell(draw.F, draw.H),
        "x": draw.randn("B T F"),
        "fresh": _mixed_flags(draw),
    },
    oracle=_run_each_sequence,
    returns={"out": "B T H"},
    hints=[
        "Write the shapes of `h` and `fresh[:, t]` one above the other, aligned on the right.",
        "`fresh[:, t]` must become (B, 1). Then ask what else the cell passes from one step "
        "to the next.",
    ],
    mistakes=[
        Mistake(
            "flags-meet-the-units",
            partial(_reset_by_product, wipe=lambda h, c, keep: (h * keep[:, 0], c)),
            "`fresh[:, t]` is (B,), so broadcasting aligns it with the units of the (B, H) state.",
            section="c05-015",
        ),
        Mistake(
            "memory-not-wiped",
            partial(_reset_by_product, wipe=lambda h, c, keep: (h * keep, c)),
            "You cleared `h`, but the old sequence is still stored in `c`.",
            section="c05-004",
        ),
        Mistake(
            "whole-batch-wiped",
            lambda cell, x, fresh: _reset_by_product(cell, x, fresh.any(0).expand_as(fresh)),
            "When one sample starts a new sequence, you clear every sample. The others must keep "
            "their state.",
            section="c05-015",
        ),
        Mistake(
            "wiped-a-step-late",
            lambda cell, x, fresh: _reset_by_product(cell, x, fresh.roll(1, dims=1)),
            "You clear the state after the step that `fresh` marks. That step itself must start "
            "from zeros.",
            section="c05-004",
        ),
        Mistake(
            "outputs-wiped-too",
            _reset_in_place,
            "You wrote zeros into `h` itself. That tensor is also the previous item of `outputs`. "
            "Make a new tensor instead.",
            section="c05-015",
        ),
    ],
)


class _Stack(nn.Module):
    def __init__(
        self,
        F: int,
        widths: Sequence[int],
        container: Callable[..., Any] = nn.ModuleList,
        passed_up: int = 0,
        resume: Callable[[list[State]], Any] = list,
    ) -> None:
        super().__init__()
        self.cells, self.passed_up, self.resume = container(_chain(F, widths)), passed_up, resume

    def forward(self, x: Tensor, states: Any = None) -> tuple[Tensor, list[State]]:
        states = (states and self.resume(states)) or [None] * len(self.cells)
        outputs = []
        for below in x:
            for k, cell in enumerate(self.cells):
                states[k] = cell(below, states[k])
                below = states[k][self.passed_up]
            outputs.append(states[-1][0])
        return torch.stack(outputs), states


def _run_and_resume(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    F, widths, x = inputs.values()
    # Drawn first, since an answer's constructor may use up any amount of random numbers.
    known = _chain(F, widths)
    model = answer(F, list(widths))
    cells = [module for module in model.modules() if isinstance(module, nn.LSTMCell)]
    require(
        len(cells) == len(widths),
        "cell-count",
        found=len(cells),
        wanted=len(widths),
    )
    for k, (cell, source) in enumerate(zip(cells, known)):
        require(repr(cell) == repr(source), "cell-sizes", k=k, found=cell, wanted=source)
        cell.load_state_dict(source.state_dict())

    def run(*arguments: Any) -> Any:
        result = model(*arguments)
        require(
            isinstance(result, tuple | list) and len(result) == 2,
            "pair",
        )
        return result

    out, states = run(x)
    given, kept = list(states), list(states)
    resumed, _ = run(x, given)
    require(
        list(map(id, given)) == list(map(id, kept)),
        "list-changed",
    )
    return {"out": out, "states": states, "second_out": resumed}


CELL_STACK = Exercise(
    id="CellStack",
    kind="write",
    sizes=axes("B T F", L=(2, 3, 1), values="negative ties large"),
    gradients=["x"],
    rules={
        "cell-count": "`parameters()` finds {found} of your cells, and it should find {wanted}.",
        "cell-sizes": "Your cell {k} is `{found}`, and it should be `{wanted}`.",
        "pair": "`forward` must return the pair `(out, states)`.",
        "list-changed": "Your `forward` changed the list of states that it was given.",
    },
    inputs=lambda draw: {"F": draw.F, "widths": _widths(draw), "x": draw.randn("T B F")},
    oracle=_Stack,
    observe=_run_and_resume,
    returns={"out": None, "states": None, "second_out": None},
    hints=[
        "The cells' input sizes are F and then every width but the last.",
        "Start `forward` by making a new list: a copy of `states`, or one `None` for each "
        "layer. Time is axis 0 of both the input and the output.",
    ],
    mistakes=[
        Mistake(
            "cells-in-a-plain-list",
            partial(_Stack, container=list),
            "A module does not look inside a plain list. Use `nn.ModuleList`.",
            section="c05-027",
        ),
        Mistake(
            "memory-passed-up",
            partial(_Stack, passed_up=1),
            "You gave the layer above `c`. It reads `h`, the first of the pair.",
            section="c05-027",
        ),
        Mistake(
            "given-states-ignored",
            partial(_Stack, resume=lambda states: None),
            "Your second call starts from zeros again, instead of from the states it was given.",
            section="c05-004",
        ),
        Mistake(
            "callers-list-overwritten",
            partial(_Stack, resume=lambda states: states),
            "`states[k] = ...` writes into the caller's list. Copy it first, with `list(states)`.",
            section="c05-027",
        ),
    ],
)

DECODER_SIZES: dict[str, Any] = {"V": range(11, 17), "H": range(17, 24)}


def _decoder(draw: Draw) -> dict[str, Any]:
    """Parts with large weights, so that each guess depends on the past as well as the token."""
    cell, head = nn.LSTMCell(draw.E, draw.H), nn.Linear(draw.H, draw.V)
    for weight in (cell.weight_ih, cell.weight_hh, head.weight):
        nn.init.normal_(weight, std=0.6)
    return {"embed": nn.Embedding(draw.V, draw.E), "cell": cell, "head": head}


def _continue(
    embed: nn.Module, cell: nn.LSTMCell, head: nn.Module, text: Tensor, K: int, recent: int = 0
) -> Tensor:
    """Read the whole text again for each new token, or only its most recent tokens."""
    for _ in range(K):
        h, _ = _states_over(cell, embed(text[:, -recent:]).unbind(1))[-1]
        text = torch.cat([text, head(h).argmax(dim=1, keepdim=True)], dim=1)
    return text[:, -K:]


def _continue_from(change: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda embed, cell, head, prompt, K: _continue(embed, cell, head, change(prompt), K)


CONTINUE_GREEDILY = Exercise(
    id="continue_greedily",
    kind="write",
    sizes=axes("B T E", K=(4, 5, 6), edges=[{"K": 1}, {"T": 12, "K": 12}], **DECODER_SIZES),
    core=True,
    inputs=lambda draw: {**_decoder(draw), "prompt": draw.integers("B T", 0, draw.V), "K": draw.K},
    oracle=_continue,
    returns={"ids": "B K"},
    hints=[
        "Use two loops and one state. The first loop reads the prompt, and the second one "
        "generates.",
        "After the first loop, `head(h).argmax(dim=1)` is already the first new token.",
    ],
    mistakes=[
        Mistake(
            "prompt-not-read",
            _continue_from(lambda prompt: prompt[:, -1:]),
            "You read only the last token of the prompt. The cell must read all the earlier "
            "tokens too.",
            section="c05-126",
        ),
        Mistake(
            "last-token-read-twice",
            _continue_from(lambda prompt: torch.cat([prompt, prompt[:, -1:]], dim=1)),
            "The cell reads the last token of the prompt twice: at the end of the prompt, and "
            "again when it starts to generate.",
            section="c05-126",
        ),
        Mistake(
            "state-not-passed-on",
            partial(_continue, recent=1),
            "Each step starts from zeros, so each choice depends on the latest token alone.",
            section="c05-051",
        ),
        Mistake(
            "prompt-returned-too",
            lambda *inputs: torch.cat([inputs[3], _continue(*inputs)], dim=1),
            "The continuation is right. Return it without the prompt.",
            section="c05-063",
        ),
        Mistake(
            "steps-stacked-first",
            lambda *inputs: _continue(*inputs).T,
            "The ids are right, but `stack` put the steps on axis 0. Use `dim=1`.",
            section="c05-004",
        ),
    ],
)


def _forcing_case(draw: Draw) -> dict[str, Any]:
    forced = _mixed_flags(draw)
    forced[:, 0] = True
    forced[0, 2:4] = False  # one guess that follows from another
    return {**_decoder(draw), "tokens": draw.integers("B T", 0, draw.V), "forced": forced}


def _force(
    embed: nn.Module, cell: Callable[..., State], head: nn.Module, tokens: Tensor, forced: Tensor
) -> Tensor:
    state, steps = None, list[Tensor]()
    for token, told in zip(tokens.unbind(1), forced.unbind(1)):
        state = cell(embed(token.where(told, steps[-1].argmax(1)) if steps else token), state)
        steps.append(head(state[0]))
    return torch.stack(steps, dim=1)


def _force_where(change: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda embed, cell, head, tokens, forced: _force(
        embed, cell, head, tokens, change(forced)
    )


def _guess_in_advance(*inputs: Any) -> Tensor:
    embed, cell, head, tokens, forced = inputs
    always = torch.ones_like(forced)
    guesses = _force(embed, cell, head, tokens, always).argmax(2).roll(1, dims=1)
    return _force(embed, cell, head, tokens.where(forced, guesses), always)


def _force_detached(embed: nn.Module, cell: nn.LSTMCell, *rest: Any) -> Tensor:
    def step(x: Tensor, state: State | None) -> State:
        return cell(x, state and (state[0].detach(), state[1].detach()))

    return _force(embed, step, *rest)


PARTLY_FORCED = Exercise(
    id="partly_forced",
    kind="write",
    sizes=axes("B E", T=(5, 6, 7), edges=[{"T": 1}, {"T": 2}], **DECODER_SIZES),
    gradients=["embed", "cell", "head"],
    inputs=_forcing_case,
    oracle=_force,
    harmless={"state, guess, steps = (None, tokens[:, -1], [])": "The first guess is never read."},
    returns={"logits": "B T V"},
    hints=[
        "Pass two things from each step to the next: the state, and each sample's latest "
        "greedy choice.",
        "At step t, use `forced[:, t]` to choose between `tokens[:, t]` and the guess. All "
        "three are (B,). The guess is not used at step 0, so it can start as any ids.",
    ],
    mistakes=[
        Mistake(
            "always-forced",
            _force_where(torch.ones_like),
            "This is plain teacher forcing: the model's own guesses are never read.",
            section="c05-045",
        ),
        Mistake(
            "flags-a-step-late",
            _force_where(lambda forced: forced.roll(1, dims=1)),
            "You used column t − 1 of `forced` to choose the input of step t.",
            section="c05-063",
        ),
        Mistake(
            "guesses-made-in-advance",
            _guess_in_advance,
            "Your guesses come from a separate loop with teacher forcing. Each guess must come "
            "from the previous step of this same loop.",
            section="c05-063",
        ),
        Mistake(
            "flags-reversed",
            _force_where(torch.logical_not),
            "You read the guess where `forced` is True. `torch.where` takes its first choice "
            "there, so the true tokens go first.",
            section="c05-063",
        ),
        Mistake(
            "one-choice-for-the-batch",
            _force_where(lambda forced: forced.all(0).expand_as(forced)),
            "You make one choice for the whole batch. Each sample has its own value in `forced`.",
            section="c05-063",
        ),
        Mistake(
            "if-on-a-batch-of-flags",
            lambda embed, cell, head, tokens, forced: bool(forced[:, 0]),
            "An `if` makes one choice, and `forced[:, t]` holds one for each sample. Use "
            "`torch.where`.",
            section="c05-063",
        ),
        Mistake(
            "state-detached",
            _force_detached,
            "The logits are right, but you detach the state, so no gradient passes from one step "
            "to the step before.",
            section="c05-051",
        ),
    ],
)


def _advance(
    scores: Tensor,
    logits: Tensor,
    h: Tensor,
    c: Tensor,
    gain: Callable[[Tensor], Tensor] = lambda logits: logits.log_softmax(dim=1),
    row: Callable[[Tensor, Tensor], Tensor] = lambda first, parent: first + parent,
) -> tuple[Tensor, ...]:
    (B, K), V = scores.shape, logits.shape[1]
    best, place = (scores.reshape(-1, 1) + gain(logits)).reshape(B, -1).topk(K)
    rows = row(torch.arange(0, B * K, K)[:, None], place // V).flatten()
    return best, place % V, h[rows], c[rows]


ADVANCE_BEAMS = Exercise(
    id="advance_beams",
    kind="write",
    sizes=axes(
        "B H",
        K=(3, 4),
        V=range(6, 12),
        edges=[{"K": 1}, {"K": 4, "V": 2}, {"V": 1}],
        values="negative large",
    ),
    inputs=lambda draw: {
        "scores": draw.named(
            -3 * torch.rand(draw.B, draw.K) - 200 * (draw.values == "large"), "B K"
        ),
        "logits": draw.randn("B*K V"),
        "h": draw.randn("B*K H"),
        "c": draw.randn("B*K H"),
    },
    oracle=_advance,
    harmless={"best, place = totals.flatten(1).topk(K)": "Axis 1 is the last axis, the default."},
    returns={"scores": "B K", "tokens": "B K", "h": "B*K H", "c": "B*K H"},
    hints=[
        "Compute the score of every extension, as (B, K, V). Over which two axes must you "
        "find the best?",
        "Merge K and V, and call `topk(K, dim=1)`. Position p on that axis means token `p % "
        "V` of beam `p // V`.",
        "That beam number runs from 0 to K − 1 within its prompt. Add `b * K` to get its row.",
    ],
    mistakes=[
        Mistake(
            "states-not-reordered",
            lambda scores, logits, h, c: (*_advance(scores, logits, h, c)[:2], h, c),
            "The states are still in their old rows. So a beam continues with the memory of "
            "another beam.",
            section="c05-126",
        ),
        Mistake(
            "states-from-the-first-prompt",
            partial(_advance, row=lambda first, parent: parent),
            "You used the beam's number as its row, so every prompt gets the states of prompt 0.",
            section="c05-126",
        ),
        Mistake(
            "raw-logits-added",
            partial(_advance, gain=lambda logits: logits),
            "You added the logits themselves. They can be compared between beams only after "
            "`log_softmax`.",
            section="c05-126",
        ),
    ],
)

EXERCISES = [
    STACK_WEIGHT_SHAPES,
    MEMORY_GRADIENT,
    NEXT_TOKEN_ROWS,
    READ_SEQUENCE,
    FIRST_REFUSAL,
    RUN_WITH_RESETS,
    CELL_STACK,
    CONTINUE_GREEDILY,
    PARTLY_FORCED,
    ADVANCE_BEAMS,
]
