"""Chapter 13: one forecaster, from a table to an NPU call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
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

PREDICTIONS = [
    ChoicePrediction(
        "13-future",
        "The backward direction reads time in reverse. Which rows of the table does the forecast "
        "for row 100 depend on?",
        {
            "Only rows before 100": "",
            "Rows before 100, and row 100 itself": "Row 100 is the label. Is it in the window?",
            "Rows on both sides of 100": "A layer can read only the window that it is given.",
        },
        "Only rows before 100",
        "Both directions read the same window, and all of it is in the past.",
        shows="row 100 reads rows 76 to 99",
    ),
    NumberPrediction(
        "13-keras",
        "How many fewer parameters has the Keras model than the PyTorch one?",
        {"T": 24, "F": 6, "H": 16},
        "8H",
        "Keras keeps one bias of 4H where PyTorch keeps two, and there are two directions.",
        {
            "4H": "That is the difference for one direction.",
            "0": "They compute the same function, but do not store it in the same way.",
        },
    ),
    ChoicePrediction(
        "13-export",
        "We export with an example batch of five windows, and list no dynamic axes. What does the "
        "file do with a single window?",
        {
            "It gives one forecast": "PyTorch would. The file knows only the example's sizes.",
            "It gives five copies of the forecast": "An input is never broadcast to fit.",
            "It refuses the input": "",
        },
        "It refuses the input",
        "Every size of the example is fixed in the file, unless you list it as dynamic.",
        shows="invalid dimensions",
    ),
    ChoicePrediction(
        "13-fp16",
        "The bike model is wrong by about 20 bikes in a typical hour. By how much will fp16 change "
        "its forecast, in the worst hour of the test?",
        {
            "Not at all": "Every weight and input is rounded to about three digits.",
            "By less than a bike": "",
            "By about ten bikes": "That would change the second digit. fp16 keeps more than that.",
        },
        "By less than a bike",
        "fp16 keeps three or four digits, and the forecasts are at most in the hundreds.",
        shows="above 0 and below 1: True",
    ),
    ShapePrediction(
        "13-back-unscale",
        "An output layer returns (B, 1), and `std` is (F,). What is the shape of their product?",
        {"B": 5, "F": 6},
        {"B": "from the forecasts", "F": "the axis of size 1 is broadcast to the size of `std`"},
        "No error is raised, and only column 0 is in the right units (chapter 02).",
        {"B 1": "That needs `std[0]`, the target's own standard deviation."},
    ),
    NumberPrediction(
        "13-back-windows",
        "A series has N rows. We cut windows of T steps, one at every row, and label each with the "
        "K rows that follow it. How many samples are there?",
        {"N": 100, "T": 24, "K": 3},
        "N-T-K+1",
        "A sample covers T + K rows, so it fits in N - (T + K) + 1 places (chapter 07).",
        {
            "N-T+1": "That counts the windows, and the last K of them lack labels.",
            "N-T-K": "The sample that starts at row 0 counts too.",
            "N-T": "That is the count for a single label.",
        },
    ),
    ChoicePrediction(
        "13-back-padding",
        "A window is three rows short, so we pad its end with zeros, and do not pack it. Which "
        "halves of its summary change?",
        {
            "Neither": "A row of zeros is a step like any other.",
            "The forward half": "It does. And what does the backward cell read first?",
            "The backward half": "It does. And where does the forward cell stop?",
            "Both": "",
        },
        "Both",
        "The forward cell reads the padding last, and the backward cell reads it first "
        "(chapter 09).",
        shows="forward half changes: True\nThe backward half changes: True",
    ),
]


def _journey(B: int, T: int, F: int, H: int, D: int) -> dict[str, tuple[int, ...]]:
    return {
        "head_weight": (1, D * H),
        "keras_output": (B, D * H),
        "onnx_Y": (T, D, B, H),
        "npu_x": (T, B, F),
        "npu_y": (T, B, D * H),
        "npu_h": (D, B, H),
    }


def _journey_with(name: str, shape: Callable[..., tuple[int | None, ...]]) -> Callable[..., Any]:
    return lambda *sizes: _journey(*sizes) | {name: shape(*sizes)}


JOURNEY_SHAPES = Exercise(
    id="journey_shapes",
    core=True,
    without_torch=True,
    kind="predict",
    sizes=axes("B T F H", D=(2, 1)),
    inputs=lambda draw: {letter: draw.sizes[letter] for letter in "BTFHD"},
    oracle=_journey,
    returns=dict.fromkeys(_journey(1, 1, 1, 1, 1)),
    hints=[
        "For each, ask three things: is there a time axis, does it come before the batch, and are "
        "the directions joined or on an axis of their own?",
        "Keras is batch-first. ONNX and the NPU are time-first. Only ONNX keeps the directions of "
        "its output apart.",
    ],
    mistakes=[
        Mistake(
            "head-weight-as-in-keras",
            _journey_with("head_weight", lambda B, T, F, H, D: (D * H, 1)),
            "That is the kernel of Keras's `Dense`. `nn.Linear` stores (out, in).",
            section="c13-024",
        ),
        Mistake(
            "keras-keeps-every-step",
            _journey_with("keras_output", lambda B, T, F, H, D: (B, T, D * H)),
            "Without `return_sequences`, a Keras layer returns its final states alone.",
            section="c13-024",
        ),
        Mistake(
            "keras-batch-left-open",
            _journey_with("keras_output", lambda B, T, F, H, D: (None, D * H)),
            "Keras shows None only before it sees data. This batch has B windows.",
            section="c13-024",
        ),
        Mistake(
            "keras-one-direction",
            _journey_with("keras_output", lambda B, T, F, H, D: (B, H)),
            "`Bidirectional` returns the final states of both directions, side by side.",
            section="c13-024",
        ),
        Mistake(
            "onnx-directions-joined",
            _journey_with("onnx_Y", lambda B, T, F, H, D: (T, B, D * H)),
            "That is the layout of PyTorch and the NPU. ONNX gives the directions an axis.",
            section="c13-032",
        ),
        Mistake(
            "npu-batch-first",
            _journey_with("npu_x", lambda B, T, F, H, D: (B, T, F)),
            "The operator has a `batchFirst` switch, but refuses it. Its input is time-first.",
            section="c13-038",
        ),
    ],
)


def _undone(scaled: Tensor, last: Tensor, mean: float, std: float) -> Tensor:
    values = [last]
    for change in scaled.unbind(1):
        values.append(values[-1] + change * std + mean)
    return torch.stack(values[1:], dim=1)


UNDO_DIFFERENCES = Exercise(
    id="undo_differences",
    core=True,
    kind="write",
    sizes=axes("B K", values="negative ties"),
    inputs=lambda draw: {
        "scaled": draw.randn("B K"),
        "last": draw.randn("B"),
        "mean": draw.rng.choice([-1.5, 0.75, 2.0]),
        "std": draw.rng.choice([0.5, 3.0]),
    },
    oracle=_undone,
    returns={"forecasts": "B K"},
    hints=[
        "First turn the scaled changes into real changes. Then each forecast is the last value "
        "plus all the changes up to its row.",
        "`last` is (B,), and the running sums are (B, K). Give `last` a second axis of size 1.",
    ],
    mistakes=[
        Mistake(
            "changes-not-added-up",
            lambda scaled, last, mean, std: last[:, None] + scaled * std + mean,
            "You add each change to the last known value. The second change starts from the "
            "first forecast, so the changes must be added up.",
            section="c13-007",
        ),
        Mistake(
            "mean-added-once",
            lambda scaled, last, mean, std: last[:, None] + scaled.cumsum(1) * std + mean,
            "Every change needs its `mean` back. Undo the scaling before you add the changes up.",
            section="c13-007",
        ),
        Mistake(
            "summed-over-the-batch",
            lambda scaled, last, mean, std: last[:, None] + (scaled * std + mean).cumsum(0),
            "You add up the changes of different windows. Time is axis 1.",
            section="c13-007",
        ),
    ],
)


def _request(draw: Draw) -> dict[str, Any]:
    names = draw.rng.sample(["dew", "flow", "gust", "load", "ozone", "rain", "temp"], draw.F)
    weights = torch.randn(draw.T, draw.F)
    values = (3 * torch.randn(draw.T + draw.spare, draw.F + 1) + 5).numpy()
    return {
        "model": lambda x: (x * weights).sum((1, 2)),
        "rows": pd.DataFrame(values, columns=[*names[1:], "battery", names[0]]),
        "card": {
            "features": names,
            "target": names[draw.rng.randrange(1, draw.F) if draw.spare < 11 else 0],
            "steps": draw.T,
            "mean": 5 + torch.randn(draw.F),
            "std": 2 + torch.rand(draw.F),
        },
    }


def _served(model: Any, rows: pd.DataFrame, card: dict[str, Any], faults: str = "") -> float:
    names = [name for name in rows if name in card["features"]]
    recent = rows[names if "order" in faults else card["features"]].tail(card["steps"])
    window = torch.tensor(recent.to_numpy("float32").copy())
    mean, std = (window.mean(0), window.std(0)) if "own" in faults else (card["mean"], card["std"])
    k = 0 if "first" in faults else card["features"].index(card["target"])
    return (model(((window - mean) / std)[None]) * std[k] + mean[k]).item()


SERVE_FORECAST = Exercise(
    id="serve_forecast",
    core=True,
    python_numbers=True,
    kind="repair",
    sizes=axes(T=range(7, 11), F=range(3, 7), spare=(2, 0, 11)),
    inputs=_request,
    oracle=_served,
    returns={"forecast": None},
    hints=[
        "Go through the keys of `card`. Does the function use each one, and use it correctly?",
        "Check three things: the order of the columns, where the scaling comes from, and the "
        "column that is used to undo the scaling.",
    ],
    mistakes=[
        Mistake(
            "card-ignored",
            partial(_served, faults="order own first"),
            "The window is scaled by its own mean and deviation, so a busy day looks like a quiet "
            "one. That is the first of three mistakes.",
            section="c13-046",
        ),
        Mistake(
            "only-the-scaling-mended",
            partial(_served, faults="order first"),
            "The scaling is right now. But the columns are still in the order of `rows`.",
            section="c13-046",
        ),
        Mistake(
            "only-the-order-mended",
            partial(_served, faults="own first"),
            "The columns are in order now. The scaling still comes from the window, and not from "
            "`card`.",
            section="c13-046",
        ),
        Mistake(
            "columns-as-supplied",
            partial(_served, faults="order"),
            "You take the right columns, but in the order of `rows`, not the order of training.",
            section="c13-046",
        ),
        Mistake(
            "units-of-column-zero",
            partial(_served, faults="first"),
            "The input is right. But you undo the scaling with column 0, which is not the target.",
            section="c13-110",
        ),
        Mistake(
            "window-scaled-by-itself",
            partial(_served, faults="own"),
            "The columns are right, but the window is still scaled by its own mean and deviation.",
            section="c13-110",
        ),
    ],
)

_FAULTS = ["high", "nan", "low", "axis", "spike", "none", "nan in the reference"]
_FAULTS += ["first", "last", "at the limit", "large values", "nan in both", "other size"]


def _stages(draw: Draw) -> dict[str, Any]:
    """Two runs that agree within rounding, until one stage shows this case's fault."""
    reference = [torch.randn(draw.B, draw.H) for _ in range(5)]
    candidate = [stage + 1e-3 * (torch.rand_like(stage) - 0.5) for stage in reference]
    fault, tolerance = _FAULTS[draw.fault], draw.rng.choice([0.01, 0.125])
    k = {"first": 0, "last": 4}.get(fault, draw.rng.randrange(1, 4))
    if fault == "axis":
        candidate[k] = candidate[k][None]
    elif fault == "other size":
        candidate[k] = candidate[k][:, 1:]
    elif fault in ("nan in the reference", "nan in both"):
        reference[k][0, 0] = torch.nan
        if fault == "nan in both":
            candidate[k][0, 0] = torch.nan
    elif fault == "at the limit":
        tolerance, reference[k][0, 0], candidate[k][0, 0] = 0.125, 1, 1.125
    elif fault == "large values":
        reference[k][0, 0], candidate[k][0, 0] = 100_000, 100_000.5
    else:
        changes = {"nan": torch.nan, "low": -1, "spike": 1.5 * tolerance, "none": 0}
        candidate[k][-1, 0] += changes.get(fault, 1)
    if fault != "none":
        candidate[-1] += 1
    return {"reference": reference, "candidate": candidate, "tolerance": tolerance}


def _first_where(differs: Callable[[Tensor, Tensor, float], Any]) -> Callable[..., int]:
    def first(reference: Sequence[Tensor], candidate: Sequence[Tensor], tolerance: float) -> int:
        pairs = enumerate(zip(reference, candidate))
        return next((k for k, (a, b) in pairs if differs(a, b, tolerance)), -1)

    return first


FIRST_DISAGREEMENT = Exercise(
    id="first_disagreement",
    core=True,
    kind="repair",
    sizes=axes(
        B=range(2, 5), H=range(5, 9), fault=(0, 1, 2, 3), edges=[{"fault": k} for k in range(4, 13)]
    ),
    inputs=_stages,
    oracle=_first_where(lambda a, b, e: a.shape != b.shape or not (a - b).abs().max() <= e),
    returns={"index": None},
    hints=[
        "Try it on a candidate that is too large, one that is too small, one with an extra axis "
        "of size 1, and one that holds a NaN.",
        "Every comparison with NaN is False. So ask whether the stages are close, and act when "
        "they are not.",
    ],
    mistakes=[
        Mistake(
            "signed-difference",
            _first_where(lambda a, b, e: (a - b).max() > e),
            "A candidate that is too large gives a negative difference, which passes.",
            section="c13-024",
        ),
        Mistake(
            "only-the-sign-mended",
            _first_where(lambda a, b, e: (a - b).abs().max() > e),
            "Both signs count now. A NaN still passes, and so does a shape that broadcasts.",
            section="c13-024",
        ),
        Mistake(
            "nan-passes",
            _first_where(lambda a, b, e: a.shape != b.shape or (a - b).abs().max() > e),
            "NaN is not greater than the tolerance, or than anything else, so it passes.",
            section="c13-024",
        ),
        Mistake(
            "shapes-broadcast",
            _first_where(lambda a, b, e: not (a - b).abs().max() <= e),
            "Subtraction and `allclose` both broadcast, so compare the shapes first.",
            section="c13-024",
        ),
        Mistake(
            "nan-sought-on-one-side",
            _first_where(
                lambda a, b, e: a.shape != b.shape or b.isnan().any() or (a - b).abs().max() > e
            ),
            "You look for NaN in the candidate only, and the reference can hold one too.",
            section="c13-024",
        ),
        Mistake(
            "tolerance-ignored",
            _first_where(lambda a, b, e: a.shape != b.shape or not torch.allclose(a, b)),
            "Your test is stricter than `tolerance`, so rounding fails it. `allclose` takes it "
            "as `atol`.",
            section="c13-024",
        ),
        Mistake(
            "errors-averaged",
            _first_where(lambda a, b, e: a.shape != b.shape or not (a - b).abs().mean() <= e),
            "A mean hides one bad element among many good ones. Take the largest.",
            section="c13-024",
        ),
    ],
)


def _fixed_device(draw: Draw) -> dict[str, Any]:
    lstm = nn.LSTM(draw.F, draw.H, bidirectional=True).requires_grad_(False)
    shape = (draw.T, draw.P, draw.F)

    def run(x: Tensor) -> Tensor:
        require(x.shape == shape, "batch-shape", wanted=shape, got=tuple(x.shape))
        return lstm(x)[1][0]

    return {"run": run, "x": draw.randn("B T F"), "size": draw.P}


def _in_batches(run: Any, x: Tensor, size: int, fault: str = "") -> Tensor:
    filler = x.new_zeros(-len(x) % size, *x.shape[1:])
    rows = []
    for batch in torch.cat([x, filler]).split(size):
        h_n = run(
            batch.reshape(-1, size, x.shape[2]) if fault == "input" else batch.transpose(0, 1)
        )
        rows.append((h_n if fault == "state" else h_n.transpose(0, 1)).reshape(size, -1))
    kept = {"filler": None, "dropped": len(x) // size * size}.get(fault, len(x))
    return torch.cat(rows)[:kept]


IN_FIXED_BATCHES = Exercise(
    id="in_fixed_batches",
    kind="write",
    sizes=axes(
        "T F H",
        B=(11, 13, 17),
        P=(5, 3, 4),
        edges=[{"B": 10}, {"B": 2}, {"B": 1}, {"B": 5}, {"P": 1}],
        values="ties",
    ),
    inputs=_fixed_device,
    rules={"batch-shape": "`run` takes (T, P, F) = {wanted}, but you gave it {got}."},
    oracle=_in_batches,
    returns={"summaries": "B 2H"},
    hints=[
        "Samples do not affect each other, so a short batch can be filled up with anything.",
        "Add `-B % size` windows of zeros, `split` the result, and keep only the first B "
        "summaries.",
    ],
    mistakes=[
        Mistake(
            "filler-kept",
            partial(_in_batches, fault="filler"),
            "The summaries of the added windows are still there. Keep the first B rows.",
            section="c13-038",
        ),
        Mistake(
            "short-batch-dropped",
            partial(_in_batches, fault="dropped"),
            "The windows of the short last batch have no summaries, and they are the newest.",
            section="c13-038",
        ),
        Mistake(
            "short-batch-passed",
            lambda run, x, size: [run(batch.transpose(0, 1)) for batch in x.split(size)],
            "The last batch is short. Fill it up to P windows, and drop the added results.",
            section="c13-038",
        ),
        Mistake(
            "states-reshaped",
            partial(_in_batches, fault="state"),
            "A bare `reshape` of (2, P, H) joins two samples, and not one sample's two directions.",
            section="c13-013",
        ),
        Mistake(
            "windows-reshaped",
            partial(_in_batches, fault="input"),
            "`run` gets the right shape, but `reshape` has mixed the windows. Transpose them.",
            section="c13-013",
        ),
    ],
)


def _folded(
    w_ih: Tensor, b_ih: Tensor, w_head: Tensor, b_head: Tensor, *scaling: Tensor, fault: str = ""
) -> tuple[Tensor, ...]:
    mean, std = scaling
    weight = w_ih * std if fault == "multiplied" else w_ih / std
    bias = b_ih if fault == "no-mean" else b_ih - (w_ih if fault == "old-weight" else weight) @ mean
    head_bias = b_head * (1 if fault == "head-bias" else std[0]) + mean[0]
    return weight, bias, w_head * std[0], head_bias


FOLD_SCALING = Exercise(
    id="fold_scaling",
    kind="write",
    sizes=axes("F H", values="ties"),
    inputs=lambda draw: {
        "w_ih": draw.randn("4H F"),
        "b_ih": draw.randn("4H"),
        "w_head": draw.randn("1 H"),
        "b_head": draw.randn("1"),
        "mean": draw.randn("F"),
        "std": draw.randn("F").abs_().add_(0.25),
    },
    oracle=_folded,
    returns={"w_ih": "4H F", "b_ih": "4H", "w_head": "1 H", "b_head": "1"},
    hints=[
        "Write out `((x - mean) / std) @ w_ih.T + b_ih`, and collect the part that multiplies `x` "
        "and the part that does not.",
        "Column f of `w_ih` multiplies feature f. For the output layer, multiply out "
        "`(h @ w_head.T + b_head) * std[0] + mean[0]`.",
    ],
    mistakes=[
        Mistake(
            "mean-not-divided",
            partial(_folded, fault="old-weight"),
            "The mean is subtracted before the division, so the bias needs `mean / std`.",
            section="c13-110",
        ),
        Mistake(
            "mean-left-out",
            partial(_folded, fault="no-mean"),
            "The weights undo `std`, but nothing subtracts `mean` yet. The bias must do that.",
            section="c13-110",
        ),
        Mistake(
            "weights-multiplied",
            partial(_folded, fault="multiplied"),
            "A raw input is `std` times as large as a scaled one, so its weight must be smaller.",
            section="c13-110",
        ),
        Mistake(
            "head-bias-only-shifted",
            partial(_folded, fault="head-bias"),
            "`b_head` is part of the scaled forecast, so it is multiplied by `std[0]` too.",
            section="c13-046",
        ),
    ],
)


def _one_way(ahead: Sequence[Tensor], behind: Sequence[Tensor], fault: str = "") -> list[Tensor]:
    def join(a: Tensor, b: Tensor) -> Tensor:
        return torch.block_diag(a, b) if a.ndim == 2 else torch.cat([a, b])

    def by_gate(a: Tensor, b: Tensor) -> Tensor:
        if fault == "all" or (fault == "bias" and a.ndim == 1):
            return join(a, b)
        return torch.cat([join(*gate) for gate in zip(a.chunk(4), b.chunk(4))])

    return [by_gate(*(pair[::-1] if fault == "order" else pair)) for pair in zip(ahead, behind)]


BOTH_WAYS_AT_ONCE = Exercise(
    id="both_ways_at_once",
    kind="write",
    sizes=axes("F H", values="ties large"),
    inputs=lambda draw: {
        direction: [draw.randn(shape) for shape in ("4H F", "4H H", "4H")]
        for direction in ("forward", "backward")
    },
    oracle=_one_way,
    returns={"w_ih": "8H 2F", "w_hh": "8H 2H", "bias": "8H"},
    hints=[
        "The first H units must read only the first F features and the first H units. Which "
        "entries of each matrix does that make zero?",
        "`torch.block_diag(a, b)` puts `a` top left, `b` bottom right and zeros elsewhere. But the "
        "wide layer cuts its 8H rows into four gates of 2H.",
        "Cut each tensor into its four gates, join the two directions gate by gate, and `cat` the "
        "four results.",
    ],
    mistakes=[
        Mistake(
            "directions-outside-gates",
            partial(_one_way, fault="all"),
            "Your rows are all four forward gates, then all four backward ones. The wide layer "
            "would take the forward i and f for its input gate.",
            section="c13-013",
        ),
        Mistake(
            "bias-joined-whole",
            partial(_one_way, fault="bias"),
            "The matrices are right. The bias has the same rows, so it goes gate by gate too.",
            section="c13-013",
        ),
        Mistake(
            "backward-first",
            partial(_one_way, fault="order"),
            "The backward weights are reading the window that was not reversed. Forward is first.",
            section="c13-013",
        ),
    ],
)

EXERCISES = [
    JOURNEY_SHAPES,
    UNDO_DIFFERENCES,
    SERVE_FORECAST,
    FIRST_DISAGREEMENT,
    IN_FIXED_BATCHES,
    FOLD_SCALING,
    BOTH_WAYS_AT_ONCE,
]
