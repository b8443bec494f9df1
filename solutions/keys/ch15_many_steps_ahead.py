"""Chapter 15: forecasts of many steps, and a state carried between batches."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, scaled_dot_product_attention
from torch.optim import SGD, Optimizer

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
)

from ._training import SECONDS, weights_of

STEPS, RECURSIVE, ATTENTION, STREAMS = "c15-020", "c15-060", "c15-100", "c15-140"
SIZES = {"B": 5, "T": 36, "K": 24, "H": 32}

PREDICTIONS = [
    NumberPrediction(
        "15-head",
        "How many parameters does the output layer of `Direct` have?",
        {"T": 36, "K": 24, "H": 32},
        "K * H + K",
        "Its weight is (K, H), and its bias is (K,).",
        {
            "K * H": "You left out the bias, which has one number for each output.",
            "H + 1": "That is an output layer for one step. This one has K outputs.",
            "T * H * K + K": "The layer reads only the last output, so T plays no part.",
        },
    ),
    ChoicePrediction(
        "15-drift",
        "Look at the error 24 hours ahead. How does free running compare with teacher forcing?",
        {
            "About the same": "The weights are the same, but the inputs are not.",
            "Much worse": "",
            "Better": "A forecast holds no information that the true value lacks.",
        },
        "Much worse",
        "With teacher forcing, the model has read the true value of hour 23. In free running it "
        "has read 23 forecasts.",
        shows="times worse: True",
    ),
    ShapePrediction(
        "15-decoded",
        "`x` is (B, T, 3) and `clock` is (B, K, 2). We run `decoded, _ = decoder(clock, (h_n, "
        "c_n))`. What is the shape of `decoded`?",
        SIZES,
        {
            "B": "the samples stay separate",
            "K": "one output for each step of the decoder's input",
            "H": "each output is a hidden state",
        },
        "An LSTM gives one output for each step that it reads.",
        {
            "B T H": "That is the encoder's output. The decoder reads the clock, not the window.",
            "1 B H": "That is the shape of a state. The output has every step.",
        },
    ),
    ShapePrediction(
        "15-scores",
        "`queries` is (B, K, H) and `encoded` is (B, T, H). What is the shape of `queries @ "
        "encoded.transpose(1, 2)`?",
        SIZES,
        {
            "B": "each sample has its own matrix product",
            "K": "one row for each query",
            "T": "one column for each hour of the window",
        },
        "There is one score for each pair of a forecast step and a window hour.",
        {
            "B T K": "The rows come from the left matrix, which holds the queries.",
            "B K H": "H is the inner size of the product, so it is summed away.",
        },
    ),
    ChoicePrediction(
        "15-second",
        "The first chunk worked. Now we call `train_chunk` on the second chunk, with the state "
        "that the first one returned. What happens?",
        {
            "It trains normally": "The shapes fit, but the state also remembers how it was made.",
            "The forward pass raises an error": "The state has the right shape for the next chunk.",
            "backward() raises an error": "",
        },
        "backward() raises an error",
        "The gradient tries to flow through the state into the first chunk.",
        shows="a second time",
    ),
]


def _step_errors(forecast: Tensor, y: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    return ((forecast * std + mean) - (y * std + mean)).abs().mean(dim=0)


STEP_ERRORS = Exercise(
    id="step_errors",
    kind="write",
    core=True,
    sizes=axes("B K F", values="negative ties"),
    inputs=lambda draw: {
        "forecast": draw.randn("B K F"),
        "y": draw.randn("B K F"),
        "mean": draw.named(2 + torch.rand(draw.F), "F"),
        "std": draw.named(2 + torch.rand(draw.F), "F"),
    },
    oracle=_step_errors,
    returns={"errors": "K F"},
    hints=[
        "The result keeps the steps and the features. Which axis is left to average over?",
        "Undo the scaling of both tensors, and subtract. What happens to `mean`?",
    ],
    mistakes=[
        Mistake(
            "mean-added-to-error",
            lambda forecast, y, mean, std: (forecast - y).abs().mean(0) * std + mean,
            "You added `mean` to the error. An error is a difference, so the two means cancel.",
            STEPS,
        ),
        Mistake(
            "errors-cancel",
            lambda forecast, y, mean, std: (forecast - y).mean(0).abs() * std,
            "You averaged before taking the absolute value, so high and low forecasts cancelled.",
            STEPS,
        ),
        Mistake(
            "left-in-scaled-units",
            lambda forecast, y, mean, std: (forecast - y).abs().mean(0),
            "These errors are still in scaled units. Multiply each feature's by its `std`.",
            STEPS,
        ),
    ],
)


class NextValue(nn.Module):
    """Reads (B, T, 1), and forecasts the value after each step. Also returns its state."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, 4, batch_first=True)
        self.head = nn.Linear(4, 1)
        # Large weights make each output depend clearly on the state and on the input.
        for name, weight in self.named_parameters():
            if "weight" in name:
                nn.init.uniform_(weight, -1.5, 1.5)

    def forward(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        output, state = self.lstm(x, state)
        return self.head(output), state


def _model_and_optimiser() -> dict[str, Any]:
    model = NextValue()
    return {"model": model, "optimiser": SGD(model.parameters(), 0.2)}


def _sample_inputs(draw: Draw) -> dict[str, Any]:
    batches = [(draw.randn("B T 1"), draw.randn("B K 1")) for _ in range(2)]
    return {**_model_and_optimiser(), "batches": batches}


def _trained_weights(answer: Any, inputs: Mapping[str, Any]) -> Tensor:
    answer(*inputs.values())
    return weights_of(inputs["model"])


def _forecast(model: nn.Module, x: Tensor, y: Tensor, feed: str) -> Tensor:
    """One step at a time. `feed` says what each step after the first one reads."""
    output, state = model(x)
    values = [output[:, -1:]]
    for k in range(y.shape[1] - 1):
        given = {"truth": y[:, k : k + 1], "detached": values[k].detach()}.get(feed, values[k])
        value, state = model(given, None if feed == "no-state" else state)
        values.append(value)
    return torch.cat(values, dim=1)


def _train(model: nn.Module, optimiser: Optimizer, batches: Any, feed: str) -> None:
    for x, y in batches:
        if feed == "label":
            forecast = model(torch.cat([x, y], dim=1))[0][:, -y.shape[1] :]
        elif feed == "no-window":
            forecast = model(torch.cat([x[:, -1:], y[:, :-1]], dim=1))[0]
        else:
            forecast = _forecast(model, x, y, feed)
        optimiser.zero_grad()
        mse_loss(forecast, y).backward()
        optimiser.step()


TRAIN_FORCED = Exercise(
    id="train_forced",
    kind="repair",
    core=True,
    sizes=axes("B T K"),
    inputs=_sample_inputs,
    observe=_trained_weights,
    may_change=["model"],
    oracle=partial(_train, feed="truth"),
    returns={"trained_weights": None},
    seconds=SECONDS,
    hints=[
        "Which input has the model just read when it makes `forecast[:, 0]`? Which value is that "
        "forecast compared with?",
        "Forecast 0 must come from the window's last step, so the last true value is never read.",
    ],
    mistakes=[
        Mistake(
            "label-is-an-input",
            partial(_train, feed="label"),
            "Forecast k is made after reading `y[:, k]`, its own label, so the model learns to "
            "copy its input. Forecast k may read only the true values before k.",
            RECURSIVE,
        ),
        Mistake(
            "window-not-read",
            partial(_train, feed="no-window"),
            "The offsets are right, but the model reads only the last step of the window. It must "
            "read the whole window first.",
            RECURSIVE,
        ),
    ],
)


def _attention(queries: Tensor, encoded: Tensor, project: nn.Module, flaw: str = "") -> Any:
    scores = torch.einsum("bkh,bth->bkt", queries, keys := project(encoded))
    weights = scores.softmax(dim=1 if flaw == "axis" else 2)
    if flaw:
        return weights @ (keys if flaw == "keys" else encoded), weights
    return scaled_dot_product_attention(queries, keys, encoded, scale=1.0), weights


ATTEND_TO_WINDOW = Exercise(
    id="attend_to_window",
    kind="write",
    core=True,
    sizes=axes("B T K H E", values="ties"),
    inputs=lambda draw: {
        "queries": draw.randn("B K H"),
        "encoded": draw.randn("B T E"),
        "project": nn.Linear(draw.E, draw.H),
    },
    oracle=_attention,
    returns={"context": "B K E", "weights": "B K T"},
    gradients=["queries", "encoded", "project"],
    hints=[
        "A dot product needs two vectors of the same size. `project(encoded)` is (B, T, H).",
        "The scores are (B, K, H) @ (B, H, T). The context is (B, K, T) @ (B, T, E).",
    ],
    mistakes=[
        Mistake(
            "softmax-over-steps",
            partial(_attention, flaw="axis"),
            "Your weights add up to 1 over the K steps. Each step needs weights that add up to 1 "
            "over the T hours of the window.",
            ATTENTION,
        ),
        Mistake(
            "projected-outputs-averaged",
            partial(_attention, flaw="keys"),
            "You averaged the projected outputs. They are only for the scores. The context is a "
            "mean of `encoded` itself.",
            ATTENTION,
        ),
    ],
)


def _stream_plan(rows: int, streams: int, steps: int, flaw: str = "") -> tuple[int, int]:
    inputs = range(rows // streams - (flaw != "no-label"))
    chunks = [inputs[start : start + steps] for start in inputs[::steps]]
    return (len(inputs) // steps, steps) if flaw == "short" else (len(chunks), len(chunks[-1]))


STREAM_PLAN = Exercise(
    id="stream_plan",
    kind="predict",
    sizes=axes(
        N=(50, 67, 95, 83),
        B=(3, 4, 5, 2),
        T=(4, 6, 7, 9),
        edges=[{"N": 39}, {"B": 1}, {"T": 1}, {"N": 7}],
    ),
    inputs=lambda draw: {"N": draw.N, "B": draw.B, "T": draw.T},
    oracle=_stream_plan,
    returns={"chunks": None, "last_length": None},
    without_torch=True,
    hints=[
        "How many rows does one stream have? How many of them have a next row as their label?",
        "Divide the inputs by T, and round up. The last chunk holds what the others leave.",
    ],
    mistakes=[
        Mistake(
            "last-row-has-no-label",
            partial(_stream_plan, flaw="no-label"),
            "The last row of a stream has no next row, so it is a label but never an input.",
            STREAMS,
        ),
        Mistake(
            "short-chunk-dropped",
            partial(_stream_plan, flaw="short"),
            "You counted only the full chunks. The shorter last chunk is used too.",
            STREAMS,
        ),
    ],
)

INTO_STREAMS = Exercise(
    id="into_streams",
    kind="repair",
    sizes=axes("F", N=(11, 14, 17, 23), B=(3, 4, 5, 6), edges=[{"N": 12}, {"B": 1}, {"N": 3}]),
    inputs=lambda draw: {"series": draw.randn("N F"), "count": draw.B},
    oracle=lambda series, count: torch.stack(series.split(len(series) // count)[:count], dim=1),
    returns={"streams": "N//B B F"},
    hints=[
        "Try it on `torch.arange(6.0)[:, None]`. Which rows does stream 0 get?",
        "`reshape` fills the last axes first. Make (count, length, F), and then move the axes.",
    ],
    mistakes=[
        Mistake(
            "rows-interleaved",
            lambda series, count: series[: len(series) // count * count].unflatten(0, (-1, count)),
            "The rows of each stream are `count` apart, so its steps are not consecutive hours. "
            "Cut the series into `count` parts first, and then swap the axes.",
            STREAMS,
        ),
        Mistake(
            "left-batch-first",
            lambda series, count: series[: len(series) // count * count].unflatten(0, (count, -1)),
            "The streams are right, but they are batch-first. Swap the first two axes.",
            STREAMS,
        ),
    ],
)


def _train_streams(
    model: nn.Module, optimiser: Optimizer, streams: Tensor, steps: int, epochs: int, flaw: str = ""
) -> None:
    state = None
    for _ in range(epochs):
        state = state if flaw == "never-reset" else None
        for x, y in zip(streams[:, :-1].split(steps, 1), streams[:, 1:].split(steps, 1)):
            forecast, state = model(x, None if flaw == "dropped" else state)
            if flaw != "no-zero":
                optimiser.zero_grad()
            mse_loss(forecast, y).backward(retain_graph=flaw == "retained")
            optimiser.step()
            if flaw not in ("attached", "retained"):
                state = tuple(part.detach() for part in state)


TRAIN_STREAMS = Exercise(
    id="train_streams",
    kind="write",
    core=True,
    sizes=axes("B", N=(9, 12, 11, 10), T=(3, 4), E=(2, 3), edges=[{"N": 7}, {"N": 3}, {"E": 1}]),
    inputs=lambda draw: {
        **_model_and_optimiser(),
        "streams": draw.randn("B N 1"),
        "steps": draw.T,
        "epochs": draw.E,
    },
    observe=_trained_weights,
    may_change=["model"],
    oracle=_train_streams,
    returns={"trained_weights": None},
    seconds=SECONDS,
    hints=[
        "The inputs are `streams[:, :-1]`, and the labels are `streams[:, 1:]`. Cut both with "
        "`split(steps, dim=1)`.",
        "Start each epoch with `state = None`. After each chunk, detach both parts of the state.",
    ],
    mistakes=[
        Mistake(
            "state-never-detached",
            partial(_train_streams, flaw="attached"),
            "The state is still linked to the graph of the chunk before. Detach both `h` and `c`, "
            "and keep the results: `detach()` returns a new tensor.",
            STREAMS,
        ),
        Mistake(
            "graph-retained",
            partial(_train_streams, flaw="retained"),
            "`retain_graph=True` keeps the old graph, but the optimiser has changed its weights. "
            "Remove it, and detach the state instead.",
            STREAMS,
        ),
        Mistake(
            "state-not-carried",
            partial(_train_streams, flaw="dropped"),
            "Every chunk starts from zeros, so the model remembers nothing between chunks. Pass "
            "the state to the next call.",
            STREAMS,
        ),
        Mistake(
            "state-carried-between-epochs",
            partial(_train_streams, flaw="never-reset"),
            "The second epoch starts from the state at the end of the streams. The first row does "
            "not follow the last one, so start each epoch from `None`.",
            STREAMS,
        ),
        Mistake(
            "no-zero-grad",
            partial(_train_streams, flaw="no-zero"),
            "The gradients are never cleared. Call `optimiser.zero_grad()` once for every chunk.",
            STREAMS,
        ),
    ],
)

TRAIN_FREE_RUNNING = Exercise(
    id="train_free_running",
    kind="write",
    sizes=axes("B T", K=(3, 4, 5, 6), edges=[{"K": 1}]),
    inputs=_sample_inputs,
    observe=_trained_weights,
    may_change=["model"],
    oracle=partial(_train, feed="forecast"),
    returns={"trained_weights": None},
    seconds=SECONDS,
    hints=[
        "Read the window once. Its last output, `output[:, -1:]`, is forecast 0, and it already "
        "has the shape of an input.",
        "Call the model K - 1 more times, each time with the last forecast and the last state. "
        "Join the forecasts, and call `backward` once.",
    ],
    mistakes=[
        Mistake(
            "teacher-forced",
            partial(_train, feed="truth"),
            "The model read the true values, which is teacher forcing. Here `y` is only for the "
            "loss.",
            RECURSIVE,
        ),
        Mistake(
            "forecast-detached",
            partial(_train, feed="detached"),
            "The forecasts are right, but no gradient flows through the values that you feed back. "
            "Do not detach them, or turn them into Python numbers.",
            RECURSIVE,
        ),
        Mistake(
            "state-not-passed-on",
            partial(_train, feed="no-state"),
            "Each later step starts from a state of zeros, so it has forgotten the window. Pass "
            "the state with each call.",
            RECURSIVE,
        ),
    ],
)

EXERCISES = [
    STEP_ERRORS,
    TRAIN_FORCED,
    ATTEND_TO_WINDOW,
    STREAM_PLAN,
    INTO_STREAMS,
    TRAIN_STREAMS,
    TRAIN_FREE_RUNNING,
]
