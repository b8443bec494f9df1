"""The tasks that exams are drawn from. An exam's pack gets a copy of this one file."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import torch
from torch import Tensor, nn

from course.camp.tasks import ExamTask
from course.checking import Draw, axes


@dataclass(frozen=True)
class Layout:
    """An order of axes: "(T, B, F)" in a statement, and `.code` for einsum."""

    axes: str

    def __str__(self) -> str:
        return f"({', '.join(self.axes.split())})"

    @property
    def code(self) -> str:
        return "".join(axis[-1].lower() for axis in self.axes.split())

    def to(self, x: Tensor, wanted: str) -> Tensor:
        return x.permute([self.axes.split().index(axis) for axis in wanted.split()])

    def of(self, x: Tensor, given: str) -> Tensor:
        return Layout(given).to(x, self.axes)


def layouts(*orders: str) -> list[Layout]:
    return list(map(Layout, orders))


def every_layout(letters: str) -> list[Layout]:
    return layouts(*map(" ".join, permutations(letters.split())))


GATE_ORDERS = list(map(", ".join, permutations("ifgo")))
SEQUENCES = layouts("B T F", "T B F", "B F T")


def _sequence(p: Any, draw: Draw) -> dict[str, Any]:
    return {"x": draw.randn(p.layout.axes)}


PICK_READING = ExamTask(
    "pick_reading",
    1,
    "One reading of every sample",
    {"layout": every_layout("B T F"), "feature": [0, 1, 2], "back": [1, 2, 3]},
    "`x` is {layout}: B samples, T steps and F features. Return feature {feature} of every sample "
    "at step T − {back}, as (B,). Features and steps are counted from 0.",
    'return torch.einsum("{layout.code}->btf", x)[:, -{back}, {feature}]',
    axes("B", T=range(4, 8), F=(3, 5)),
    _sequence,
    lambda p, x: torch.stack([s[len(s) - p.back, p.feature] for s in p.layout.to(x, "B T F")]),
)

OVER_TIME = ExamTask(
    "over_time",
    1,
    "One number for all the steps",
    {
        "layout": every_layout("B T F"),
        "summary": ["mean", "sum", "amax", "amin"],
        "result": every_layout("B F"),
    },
    "`x` is {layout}: B samples, T steps and F features. For each sample and feature, summarise "
    "the T steps with `torch.{summary}`. Return the results as {result}.",
    'return torch.einsum("{layout.code}->t{result.code}", x).{summary}(dim=0)',
    axes("B T F", values="negative"),
    _sequence,
    lambda p, x: p.result.of(getattr(torch, p.summary)(p.layout.to(x, "B F T"), -1), "B F"),
)

GROUP_STEPS = ExamTask(
    "group_steps",
    2,
    "Steps in groups",
    {"layout": SEQUENCES, "size": [2, 3], "result": layouts("B G K F", "G B K F", "B G F K")},
    "`x` is {layout}: B samples, T steps and F features. Cut the steps into G groups of "
    "K = {size} consecutive steps, and return them as {result}. T is a multiple of K.",
    """
    groups = torch.einsum("{layout.code}->btf", x).unflatten(1, (-1, {size}))
    return torch.einsum("bgkf->{result.code}", groups)
    """,
    axes("B F", T=(6, 12)),
    _sequence,
    lambda p, x: p.result.of(torch.stack(p.layout.to(x, "B T F").split(p.size, 1)), "G B K F"),
)

ADD_OFFSETS = ExamTask(
    "add_offsets",
    2,
    "Line two tensors up",
    {
        "layout": every_layout("B T F"),
        "table": layouts("B T", "T B", "B F", "F B", "T F", "F T"),
        "factor": [2, 3, -2],
    },
    "`x` is {layout}, and `offsets` is {table}. Return a tensor of the shape of `x`, in which "
    "{factor} times the matching offset has been added to each element.",
    """
    spread = torch.einsum("{table.code},{layout.code}->{layout.code}", offsets, torch.ones_like(x))
    return x + {factor} * spread
    """,
    axes("B T F"),
    lambda p, draw: {**_sequence(p, draw), "offsets": draw.randn(p.table.axes)},
    lambda p, x, offsets: (
        x
        + p.factor
        * p.layout.of(offsets[..., None], f"{p.table.axes} {({*'BTF'} - {*p.table.axes}).pop()}")
    ),
)


def _two_layers(p: Any, x: Tensor, w1: Tensor, w2: Tensor) -> Tensor:
    hidden = getattr(torch, p.activation)(nn.functional.linear(x, p.first.to(w1, "H F")))
    return nn.functional.linear(hidden, p.second.to(w2, "V H"))


SMALL_NETWORK = ExamTask(
    "small_network",
    3,
    "Two layers by hand",
    {
        "first": every_layout("H F"),
        "second": every_layout("V H"),
        "activation": ["relu", "tanh", "sigmoid"],
    },
    "`x` is (B, F). A first layer turns each sample's F numbers into H, with the weights `w1`, "
    "stored as {first}. Then comes `torch.{activation}`. A second layer turns the H numbers into "
    "V, with the weights `w2`, stored as {second}. There are no biases. Return the (B, V) result.",
    """
    hidden = torch.einsum("bf,{first.code}->bh", x, w1).{activation}()
    return torch.einsum("bh,{second.code}->bv", hidden, w2)
    """,
    axes("B F H V"),
    lambda p, d: {"x": d.randn("B F"), "w1": d.randn(p.first.axes), "w2": d.randn(p.second.axes)},
    _two_layers,
)

STEP_LOSSES = ExamTask(
    "step_losses",
    3,
    "A loss for every step",
    {"layout": every_layout("B T V"), "labels": every_layout("B T"), "kept": ["B", "T"]},
    "`logits` is {layout}: a score for each of V classes, at each of T steps of B samples. "
    "`labels` is {labels}, and holds the right classes. Find the cross-entropy of every step of "
    "every sample. Average these so that only axis {kept} is left, and return that.",
    """
    scores = torch.einsum("{layout.code}->bvt", logits)
    right = torch.einsum("{labels.code}->bt", labels)
    losses = torch.nn.functional.cross_entropy(scores, right, reduction="none")
    return losses.mean(dim="TB".index("{kept}"))
    """,
    axes("B T", V=(4, 5, 7)),
    lambda p, d: {"logits": d.randn(p.layout.axes), "labels": d.integers(p.labels.axes, 0, d.V)},
    lambda p, logits, labels: (
        -p.layout.to(logits, "B T V")
        .log_softmax(2)
        .gather(2, p.labels.to(labels, "B T")[..., None])
        .mean((1, 2) if p.kept == "B" else (0, 2))
    ),
)


def _update_cell(p: Any, z: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The real cell does it, when its input weights only put the blocks in PyTorch's order."""
    H = c.shape[1]
    blocks = dict(zip(p.order.split(", "), torch.eye(4 * H).chunk(4)))
    weights = {"weight_ih": torch.cat([blocks[gate] for gate in "ifgo"])}
    weights["weight_hh"] = torch.zeros(4 * H, H)
    cell = nn.LSTMCell(4 * H, H, bias=False)
    return torch.func.functional_call(cell, weights, (p.layout.to(z, "B 4H"), (c, c)))


UPDATE_CELL = ExamTask(
    "update_cell",
    4,
    "Finish an LSTM step",
    {"order": GATE_ORDERS, "layout": layouts("B 4H", "4H B")},
    "`z` is {layout}. It holds an LSTM step's four blocks of H numbers, before their activations, "
    "in the order {order}. These are the input gate i, the forget gate f, the candidate g and the "
    "output gate o. `c` is the old cell state, (B, H). Return the new `(h, c)`, each (B, H).",
    """
    {order} = torch.einsum("{layout.code}->bh", z).chunk(4, dim=1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c
    """,
    axes("B H"),
    lambda p, draw: {"z": draw.randn(p.layout.axes), "c": draw.randn("B H")},
    _update_cell,
)


def _reorder(p: Any, weight: Tensor) -> Tensor:
    rows = p.layout.to(weight, "4H F").unflatten(0, (4, -1))
    places = [p.order.split(", ").index(gate) for gate in "ifgo"]
    return rows[places].flatten(0, 1)


REORDER_GATES = ExamTask(
    "reorder_gates",
    4,
    "Weights from another library",
    {"order": GATE_ORDERS[1:], "layout": layouts("4H F", "F 4H")},
    "Another library stores an LSTM's input weights as {layout}, with the four blocks in the "
    "order {order}. Return `weight` as PyTorch stores it: (4H, F), in the order i, f, g, o.",
    """
    {order} = torch.einsum("{layout.code}->hf", weight).chunk(4)
    return torch.cat([i, f, g, o])
    """,
    axes("H F"),
    lambda p, draw: {"weight": draw.randn(p.layout.axes)},
    _reorder,
)


def _run_rnn(p: Any, x: Tensor, w: Tensor, u: Tensor) -> Tensor:
    rnn = nn.RNN(w.shape[1], w.shape[0], nonlinearity=p.activation, bias=False)
    steps = p.layout.to(x, "T B F")[p.start :]
    states = torch.func.functional_call(rnn, {"weight_ih_l0": w, "weight_hh_l0": u}, (steps,))[0]
    return p.result.of(states, "S B H")


RUN_RNN = ExamTask(
    "run_rnn",
    5,
    "The loop through time",
    {
        "layout": SEQUENCES,
        "activation": ["tanh", "relu"],
        "start": [1, 2],
        "result": layouts("B S H", "S B H"),
    },
    "`x` is {layout}. Begin with a state h of zeros, (B, H). For each step from step {start} "
    "(counted from 0) to the last, set `h = torch.{activation}(step @ w.T + h @ u.T)`, where "
    "`step` is (B, F), `w` is (H, F) and `u` is (H, H). Return the S new states as {result}.",
    """
    steps = torch.einsum("{layout.code}->tbf", x)
    h, states = torch.zeros(steps.shape[1], len(u)), []
    for step in steps[{start}:]:
        h = torch.{activation}(step @ w.T + h @ u.T)
        states.append(h)
    return torch.einsum("sbh->{result.code}", torch.stack(states))
    """,
    axes("B F H", T=(5, 4)),
    lambda p, d: {**_sequence(p, d), "w": d.randn("H F"), "u": d.randn("H H").div_(d.H)},
    _run_rnn,
)

PICK_STATES = ExamTask(
    "pick_states",
    6,
    "One layer's final states",
    {"layer": [0, 1, 2], "result": every_layout("D B H")},
    "`h_n` comes from a bidirectional `nn.LSTM` with at least three layers, so it is (2L, B, H). "
    "Return the final states of layer {layer}, counted from 0 at the input, as {result}. Axis D "
    "holds the forward direction first, and then the backward one.",
    'return torch.einsum("dbh->{result.code}", h_n[2 * {layer} : 2 * {layer} + 2])',
    axes("B H", L=(3, 4)),
    lambda p, draw: {"h_n": draw.randn("2L B H")},
    lambda p, h_n: p.result.of(h_n.unflatten(0, (-1, 2))[p.layer], "D B H"),
)

HALVES_OF_OUTPUT = ExamTask(
    "states_after",
    6,
    "What each direction has read",
    {"layout": layouts("B T 2H", "T B 2H"), "forward": [1, 2, 3], "backward": [1, 2, 3]},
    "`output` comes from a bidirectional `nn.LSTM`, and is {layout}. Return two tensors, each "
    "(B, H). The first is the forward direction's h when the number of steps that it has read is "
    "{forward}. The second is the backward direction's h when that number is {backward}.",
    """
    forward, backward = torch.einsum("{layout.code}->tbh", output).chunk(2, dim=2)
    return forward[{forward} - 1], backward[-{backward}]
    """,
    axes("B H", T=(4, 6, 7)),
    lambda p, draw: {"output": draw.randn(p.layout.axes)},
    lambda p, output: (
        p.layout.to(output, "T B 2H").unflatten(2, (2, -1))[p.forward - 1, :, 0],
        p.layout.to(output, "T B 2H").unflatten(2, (2, -1)).flip(0)[p.backward - 1, :, 1],
    ),
)


def _cut_windows(p: Any, series: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    spans = series.unfold(0, steps + p.lead, p.stride)
    return p.result.of(spans[..., :steps], "B F T"), spans[:, p.column, -1]


CUT_WINDOWS = ExamTask(
    "cut_windows",
    7,
    "Windows and labels",
    {"stride": [1, 2, 3], "lead": [1, 2, 3], "column": [0, 1], "result": SEQUENCES},
    "`series` is (N, F). The first window starts at row 0, each next one starts {stride} row(s) "
    "later, and each has T = `steps` rows. A window's label is column {column} of the row that "
    "lies {lead} row(s) after its last row. Return `(x, y)` for all B windows that have a label: "
    "`x` as {result}, and `y` as (B,).",
    """
    starts = range(0, len(series) - steps - {lead} + 1, {stride})
    x = torch.stack([series[k : k + steps] for k in starts])
    y = torch.stack([series[k + steps - 1 + {lead}, {column}] for k in starts])
    return torch.einsum("btf->{result.code}", x), y
    """,
    axes(F=(2, 3), T=(3, 4, 1, 5), N=(8, 12, 13, 17)),
    lambda p, draw: {"series": draw.randn("N F"), "steps": draw.T},
    _cut_windows,
)


def _scale_table(p: Any, table: Tensor) -> Tensor:
    columns = p.layout.to(table, "F N")
    scaled = [(c - getattr(c[: len(c) - p.held], p.centre)()) / p.divisor for c in columns]
    return p.layout.of(torch.stack(scaled), "F N")


SCALE_TABLE = ExamTask(
    "centre_table",
    8,
    "Scale without leakage",
    {
        "layout": every_layout("N F"),
        "held": [2, 3, 4],
        "centre": ["mean", "amin"],
        "divisor": [2, 4],
    },
    "`table` is {layout}: N times in order, and F features. The last {held} times are the test "
    "set, and the others are for training. From each feature subtract its `torch.{centre}`, "
    "found without leakage, and then divide by {divisor}. Return the whole table, in its layout.",
    """
    rows = torch.einsum("{layout.code}->nf", table)
    scaled = (rows - rows[:-{held}].{centre}(dim=0)) / {divisor}
    return torch.einsum("nf->{layout.code}", scaled)
    """,
    axes("F", N=(6, 7, 11, 13)),
    lambda p, draw: {"table": draw.randn(p.layout.axes)},
    _scale_table,
)

SEASONAL = ExamTask(
    "repeat_the_cycle",
    8,
    "A seasonal baseline",
    {"layout": SEQUENCES, "period": [2, 3, 4], "ahead": [5, 7], "feature": [0, 1]},
    "`x` is {layout}: B windows of T steps. Forecast feature {feature} for the {ahead} steps after "
    "each window, as (B, {ahead}). Each forecast equals the value {period} steps before it, which "
    "may itself be a forecast.",
    """
    cycle = torch.einsum("{layout.code}->btf", x)[:, -{period}:, {feature}]
    return cycle.repeat(1, {ahead})[:, :{ahead}]
    """,
    axes("B", T=(5, 6, 9), F=(3, 2)),
    _sequence,
    lambda p, x: p.layout.to(x, "F B T")[p.feature][:, torch.arange(p.ahead) % p.period - p.period],
)


def _padded(p: Any, draw: Draw) -> dict[str, Any]:
    lengths = draw.integers("B", 1, draw.T + 1)
    lengths[0] = max(1, draw.T - 1)  # so that there is some padding
    return {**_sequence(p, draw), "lengths": lengths}


def _pool_real_steps(p: Any, x: Tensor, lengths: Tensor) -> Tensor:
    samples = p.layout.to(x, "B T F")
    samples = samples.flip(1) if p.real == "[-length:]" else samples
    return torch.stack([getattr(s[:n], p.summary)(0) for s, n in zip(samples, lengths)])


POOL_REAL_STEPS = ExamTask(
    "pool_real_steps",
    9,
    "Leave the padding out",
    {
        "layout": SEQUENCES,
        "real": ["[:length]", "[-length:]"],
        "summary": ["mean", "sum", "amax", "amin"],
    },
    "`x` is {layout}, and `lengths`, (B,), holds each sample's length. A sample's real steps are "
    "`steps{real}`. The others are padding, and may hold any numbers. Summarise each sample's "
    "real steps with `torch.{summary}`, and return (B, F).",
    """
    samples = torch.einsum("{layout.code}->btf", x)
    pooled = [steps{real}.{summary}(dim=0) for steps, length in zip(samples, lengths.tolist())]
    return torch.stack(pooled)
    """,
    axes("B T F", values="negative"),
    _padded,
    _pool_real_steps,
)

JOIN_DIRECTIONS = ExamTask(
    "join_directions",
    10,
    "An output from another runtime",
    {"layout": every_layout("T D B H"), "result": layouts("B T 2H", "T B 2H")},
    "Another runtime returns a bidirectional layer's output `y` as {layout}, where D = 2 and the "
    "forward direction comes first. Return it as PyTorch would: {result}, with the forward "
    "direction's H numbers before the backward direction's.",
    """
    joined = torch.einsum("{layout.code}->btdh", y).flatten(2)
    return torch.einsum("bth->{result.code}", joined)
    """,
    axes("B T H", D=(2,)),
    lambda p, draw: {"y": draw.randn(p.layout.axes)},
    lambda p, y: p.result.of(torch.cat(p.layout.to(y, "D B T H").unbind(), dim=2), "B T 2H"),
)

TASKS = [
    PICK_READING,
    OVER_TIME,
    GROUP_STEPS,
    ADD_OFFSETS,
    SMALL_NETWORK,
    STEP_LOSSES,
    UPDATE_CELL,
    REORDER_GATES,
    RUN_RNN,
    PICK_STATES,
    HALVES_OF_OUTPUT,
    CUT_WINDOWS,
    SCALE_TABLE,
    SEASONAL,
    POOL_REAL_STEPS,
    JOIN_DIRECTIONS,
]
