"""Chapter 08: from a file to a forecast whose score can be trusted."""

from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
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

PREDICTIONS = [
    ChoicePrediction(
        "08-separator",
        "The file has six rows of five values. We skip the title, but say nothing about the "
        "semicolons. What does `read_csv` do?",
        {
            "It finds the five columns": "It does not look for a separator unless asked to.",
            "It raises another ParserError": "Every row has one comma, so the rows agree.",
            "It returns one column": "",
        },
        "It returns one column",
        "It splits at commas only. The header has none, so there is one column, and all that "
        "stands before a row's decimal comma becomes the index.",
    ),
    ChoicePrediction(
        "08-nan",
        "We take one training step on a window that holds a single NaN. What happens?",
        {
            "The layer raises an error": "Neither the layer nor this loss looks for NaN.",
            "Every weight becomes NaN": "",
            "Only that feature's weights suffer": "The NaN enters every gate, and then the state.",
            "The value is skipped": "pandas skips NaN in a mean. PyTorch does not.",
        },
        "Every weight becomes NaN",
        "It reaches the state, then the loss, then every gradient, and nothing is raised.",
    ),
    ShapePrediction(
        "08-dropna",
        "The table has N rows, and these five columns. What is the shape of `derived.dropna()`?",
        {"N": 8760},
        {"N-3": "a rolling window of 4 is first full at row 3", "5": "no column is dropped"},
        "The NaNs of the different columns lie in the same first rows, so the longest run decides.",
        {
            "(N-4, 5)": "A rolling window includes its own row, so it needs only 3 before it.",
            "(N-9, 5)": "That is the number of NaNs, but they share rows.",
            "(N-2, 5)": "The lag needs two earlier rows, but the rolling columns need more.",
        },
    ),
    ChoicePrediction(
        "08-shuffle",
        "We shuffle the examples, and hold out a fifth for testing. How many of the test labels "
        "also sit inside some training window?",
        {
            "None": "The examples are separate, but the rows that they are made of are not.",
            "About a fifth": "That is the share held out. Each row is in 24 windows.",
            "About four fifths": "That would be so if each row were in one window. It is in 24.",
            "Nearly all": "",
        },
        "Nearly all",
        "A label stays unseen only if all of the next 24 examples were held out too.",
    ),
    NumberPrediction(
        "08-drop",
        "We score the N validation examples in batches of B, with `drop_last=True`. How many are "
        "never scored?",
        {"N": 875, "B": 200},
        "N - N // B * B",
        "Only full batches are served, so the remainder of N divided by B is lost.",
        {
            "B": "Only a short batch is dropped, and it holds fewer than B.",
            "1": "It drops the last batch, not the last example.",
        },
    ),
    ChoicePrediction(
        "08-longer",
        "We double the window, from 24 steps to 48. What happens to the number of parameters?",
        {
            "It stays the same": "",
            "It doubles": "It would for a linear layer on the flattened window.",
            "Only the head grows": "The head reads the last step alone, which is (B, H).",
        },
        "It stays the same",
        "Every step uses the same weights. It is the arithmetic and the memory that double.",
    ),
    ChoicePrediction(
        "08-columns",
        "We turn those rows into a tensor, scale it, and call the model. What happens?",
        {
            "The forecast is the same": "The names are lost when the table becomes a tensor.",
            "It runs, and is wrong": "",
            "It raises a size error": "There are still six features, and only that is checked.",
        },
        "It runs, and is wrong",
        "The scaling and the weights both know a feature only by its position.",
    ),
    ChoicePrediction(
        "08-memory",
        "With B=256, T=48, F=6 and H=32, how large are the activations, compared with the batch?",
        {
            "Smaller than the batch": "They have H numbers where the batch has F, many times over.",
            "About 5 times as large": "That is H / F, and would cover `h` alone.",
            "About 40 times as large": "",
        },
        "About 40 times as large",
        "Each step keeps seven (B, H) tensors, where the batch has one (B, F), and 7H / F is 37.",
    ),
]


def _shape_after(
    lost: Callable[[list[int], list[int]], int], originals: int = 1
) -> Callable[..., tuple[int, int, int]]:
    def shape(N: int, F: int, lags: list[int], widths: list[int], steps: int) -> Any:
        return N - lost(lags, widths) - steps, steps, F * (originals + len(lags) + len(widths))

    return shape


def _rows_lost(lags: list[int], widths: list[int]) -> int:
    return max(*lags, max(widths) - 1)


FEATURED_SHAPE = Exercise(
    id="featured_shape",
    kind="predict",
    sizes=axes("F T", N=range(60, 100), K=(3, 12, 7), W=(8, 5, 7)),
    inputs=lambda draw: {
        "N": draw.N,
        "F": draw.F,
        "lags": [draw.K, 1],
        "widths": [2, draw.W, 3][: draw.rng.choice([2, 3])],
        "steps": draw.T,
    },
    oracle=_shape_after(_rows_lost),
    returns={"shape": None},
    hints=[
        "Work out the table's shape after `dropna()` first. Then cut it, as in chapter 07.",
        "A lag of k begins with k NaNs, and a rolling window of w with w - 1. They share rows.",
    ],
    mistakes=[
        Mistake(
            "losses-added-up",
            _shape_after(lambda lags, widths: sum(lags) + sum(widths) - len(widths)),
            "You added the columns' losses. Their NaNs lie in the same rows, so only the longest "
            "run counts.",
            section="c08-022",
        ),
        Mistake(
            "rolling-loses-its-width",
            _shape_after(lambda lags, widths: max(*lags, *widths)),
            "A rolling window includes its own row, so one of width w loses only w - 1 rows.",
            section="c08-022",
        ),
        Mistake(
            "original-columns-not-counted",
            _shape_after(_rows_lost, originals=0),
            "You counted the new columns. The original F are still there too.",
            section="c08-022",
        ),
        Mistake(
            "lag-added-to-width",
            _shape_after(lambda lags, widths: max(lags) + max(widths) - 1),
            "You added the lags' loss to the rolling means'. Both begin at row 0, so only the "
            "longer counts.",
            section="c08-022",
        ),
    ],
)


def _export(draw: Draw) -> dict[str, Any]:
    lines = [*["Météo du dépôt", "Relevés", ""][: draw.K], "Date;Temp (°C);Pluie (mm)"]
    for day in range(draw.N, 0, -1):
        # The dates cross the end of a month, so that sorting them as text goes wrong.
        date = f"{day + 28}/01/2024" if day <= 3 else f"{day - 3:02}/02/2024"
        temperature = "-999" if day == 3 else f"{draw.rng.uniform(-5, 15):.1f}"
        lines.append(f"{date};{temperature};{draw.rng.uniform(0, 9):.1f}".replace(".", ","))
    return {"raw": "\r\n".join([*lines, ""]).encode("cp1252"), "title_lines": draw.K}


def _read_export(
    raw: bytes, title_lines: int, order: str = "date", mend: str = "ffill", **changes: Any
) -> Tensor:
    import pandas as pd

    options = {"encoding": "cp1252", "sep": ";", "decimal": ",", "na_values": [-999]} | changes
    frame = pd.read_csv(BytesIO(raw), skiprows=title_lines, index_col=0, **options)
    frame = {"date": frame.iloc[::-1], "text": frame.sort_index(), "file": frame}[order]
    frame = getattr(frame, mend)()
    return torch.tensor(frame.to_numpy("float32").copy())


READ_EXPORT = Exercise(
    id="read_export",
    kind="write",
    sizes=axes(N=range(6, 12), K=(3, 1, 0)),
    inputs=_export,
    oracle=_read_export,
    returns={"series": "N 2"},
    hints=[
        "Print `raw.decode('cp1252')` inside your function: `check` shows what you print.",
        "One call to `read_csv` can take `encoding`, `skiprows`, `sep`, `decimal` and `na_values`.",
        "Put the rows in time order before you fill, or `ffill` will carry tomorrow into today.",
    ],
    mistakes=[
        Mistake(
            "newest-row-first",
            partial(_read_export, order="file"),
            "Your rows are still in the file's order, with the newest first.",
            section="c08-009",
        ),
        Mistake(
            "dates-sorted-as-text",
            partial(_read_export, order="text"),
            "You sorted the dates as text, which puts 01/02 before 29/01. Parse them first.",
            section="c08-009",
        ),
        Mistake(
            "filled-from-the-future",
            partial(_read_export, mend="bfill"),
            "The missing value got the next day's reading. That happens if you fill before "
            "sorting.",
            section="c08-009",
        ),
        Mistake(
            "sentinel-kept",
            partial(_read_export, na_values=[]),
            "-999 is still there, as if it were a temperature.",
            section="c08-009",
        ),
        Mistake(
            "interpolated",
            partial(_read_export, mend="interpolate"),
            "The missing value lies halfway between its neighbours, so it has used the next day's "
            "reading.",
            section="c08-009",
        ),
    ],
)


def _supplied_rows(draw: Draw) -> dict[str, Any]:
    import pandas as pd

    names = ["temp", "rentals", "wind", "humidity", "rain", "pressure"][: draw.F]
    supplied = ["id", *names[1:], names[0]]
    frame = pd.DataFrame(torch.randn(draw.N, draw.F + 1).double().numpy(), columns=supplied)
    return {"frame": frame, "features": names}


def _as_float32(frame: Any) -> Tensor:
    return torch.tensor(frame.to_numpy("float32").copy())


SELECT_FEATURES = Exercise(
    id="select_features",
    kind="repair",
    sizes=axes("N", F=(3, 4, 6)),
    inputs=_supplied_rows,
    oracle=lambda frame, features: _as_float32(frame[features]),
    returns={"series": "N F"},
    hints=[
        "It keeps the right columns. Which of the two arguments decides their order?",
        "Indexing a table with a list of names gives the columns in the list's order.",
    ],
    mistakes=[
        Mistake(
            "table-order-kept",
            lambda frame, features: _as_float32(frame.loc[:, frame.columns.isin(features)]),
            "The columns come in the table's order, and the model knows them by their place in "
            "`features`.",
            section="c08-063",
        ),
        Mistake(
            "columns-sorted",
            lambda frame, features: _as_float32(frame[sorted(features)]),
            "Alphabetical order is consistent, but it is not the order that the model learned.",
            section="c08-063",
        ),
        Mistake(
            "left-as-float64",
            lambda frame, features: torch.tensor(frame[features].to_numpy().copy()),
            "pandas holds float64, which a float32 layer refuses.",
            section="c08-022",
        ),
    ],
)


def _scaling_case(draw: Draw) -> dict[str, Any]:
    series = draw.randn("N F").mul_(3).add_(torch.arange(draw.N)[:, None])
    series[:, -1] /= 50  # a spread well below 1 is still a spread
    if draw.C:
        series[: draw.K, 0] = 2
    return {"series": series, "train_end": draw.K}


def _standardised(series: Tensor, by: Tensor, if_constant: float = 1) -> Tensor:
    std = by.std(0)
    return (series - by.mean(0)) / torch.where(std == 0, if_constant, std)


def _guarded(guard: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda series, end: (series - series[:end].mean(0)) / guard(series[:end].std(0))


SCALE_BY_TRAINING = Exercise(
    id="scale_by_training",
    kind="repair",
    sizes=axes("F", N=range(11, 16), K=(5, 7, 8), C=(0, 1)),
    inputs=_scaling_case,
    oracle=lambda series, train_end: _standardised(series, series[:train_end]),
    returns={"scaled": "N F"},
    hints=[
        "There are two faults. Which rows may the mean and the deviation see?",
        "A feature that is constant in training has a deviation of 0. `torch.where` can replace "
        "it.",
    ],
    mistakes=[
        Mistake(
            "scaled-by-all-rows",
            lambda series, train_end: _standardised(series, series),
            "The mean and the deviation have seen the rows after `train_end`.",
            section="c08-033",
        ),
        Mistake(
            "divided-by-zero",
            lambda series, train_end: _standardised(series, series[:train_end], if_constant=0),
            "One feature is constant in the training rows, and you divided it by 0.",
            section="c08-009",
        ),
        Mistake(
            "each-part-by-itself",
            lambda series, train_end: torch.cat(
                [_standardised(part, part) for part in series.tensor_split([train_end])]
            ),
            "You scaled the later rows by their own mean, which nobody could know in advance. Use "
            "the training numbers for every row.",
            section="c08-033",
        ),
        Mistake(
            "small-spreads-raised-to-one",
            _guarded(lambda std: std.clamp(min=1)),
            "You divided by 1 wherever the deviation is below 1. Replace only a deviation of 0.",
            section="c08-033",
        ),
        Mistake(
            "tiny-number-added",
            _guarded(lambda std: std + 1e-8),
            "Dividing by a tiny number avoids NaN, but makes the feature enormous once it does "
            "change. Divide it by 1.",
            section="c08-033",
        ),
    ],
)


def _batch_that_fits(
    mib: int, T: int, F: int, H: int, unit: int = 2**20, copies: int = 4, kept: int = 7
) -> int:
    return max(0, (mib * unit // 4 - copies * 4 * H * (F + H + 2)) // (T * (F + kept * H)))


LARGEST_BATCH = Exercise(
    id="largest_batch",
    kind="predict",
    sizes=axes(
        "F", mib=range(20, 60), T=(12, 24, 48), H=(64, 128, 96), edges=[{"mib": 1, "H": 256}]
    ),
    inputs=lambda draw: {"mib": draw.mib, "T": draw.T, "F": draw.F, "H": draw.H},
    oracle=_batch_that_fits,
    returns={"B": None},
    hints=[
        "Sort the five uses of memory into those that grow with B and those that do not.",
        "Take the fixed cost from the budget, and see how many samples the rest will pay for.",
    ],
    mistakes=[
        Mistake(
            "activations-not-counted",
            partial(_batch_that_fits, kept=0),
            "You counted each sample's input, but not what autograd keeps for it.",
            section="c08-070",
        ),
        Mistake(
            "weights-counted-once",
            partial(_batch_that_fits, copies=1),
            "Each weight also has a gradient, and two averages in Adam.",
            section="c08-070",
        ),
        Mistake(
            "one-copy-forgotten",
            partial(_batch_that_fits, copies=3),
            "You counted three numbers for each weight. There are four: the weight, its gradient "
            "and Adam's two averages.",
            section="c08-070",
        ),
        Mistake(
            "megabytes-for-mebibytes",
            partial(_batch_that_fits, unit=10**6),
            "A MiB is 1,048,576 bytes, not a million.",
            section="c08-070",
        ),
    ],
)


def _repeat_from(x: Tensor, start: int, period: int, horizon: int) -> Tensor:
    return x[:, start + torch.arange(horizon) % period, 0]


SEASONAL_BASELINE = Exercise(
    id="seasonal_baseline",
    kind="write",
    sizes=axes("B F", T=range(10, 14), P=(3, 4, 6), K=(7, 2, 8, 5), edges=[{"P": 1}, {"T": 3}]),
    inputs=lambda draw: {"x": draw.randn("B T F"), "period": draw.P, "horizon": draw.K},
    oracle=lambda x, period, horizon: _repeat_from(x, -period, period, horizon),
    returns={"forecast": "B K"},
    hints=[
        "The first step to forecast is step T. Which step of the window is one period before it?",
        "Take the window's last `period` steps, and repeat them for as long as is needed.",
    ],
    mistakes=[
        Mistake(
            "one-step-too-early",
            lambda x, period, horizon: _repeat_from(x, -period - 1, period, horizon),
            "You counted back from the window's last step. Count from the step after it.",
            section="c08-046",
        ),
        Mistake(
            "first-cycle-repeated",
            lambda x, period, horizon: _repeat_from(x, 0, period, horizon),
            "You repeated the start of the window. The freshest cycle is at its end.",
            section="c08-046",
        ),
        Mistake(
            "cycle-not-repeated",
            lambda x, period, horizon: x[:, -period:, 0][:, :horizon],
            "A horizon longer than the period needs the last cycle more than once.",
            section="c08-046",
        ),
    ],
)


def _beside_means(series: Tensor, width: int, first: int) -> Tensor:
    means = series.unfold(0, width, 1).mean(-1)
    return torch.cat([series[first : first + len(means)], means], dim=1)


ADD_ROLLING_MEAN = Exercise(
    id="add_rolling_mean",
    kind="repair",
    sizes=axes("F", N=range(10, 15), W=(3, 5, 4), edges=[{"W": 1}]),
    inputs=lambda draw: {"series": draw.randn("N F"), "width": draw.W},
    oracle=lambda series, width: _beside_means(series, width, width - 1),
    returns={"table": "N-W+1 2F"},
    hints=[
        "Try it on `torch.arange(6.0)[:, None]`. Which rows went into the mean beside row 0?",
        "The means are right. It is the series that was trimmed at the wrong end.",
    ],
    mistakes=[
        Mistake(
            "mean-of-the-future",
            partial(_beside_means, first=0),
            "Each row stands beside the mean of itself and the rows after it.",
            section="c08-022",
        ),
        Mistake(
            "mean-centred",
            lambda series, width: _beside_means(series, width, width // 2),
            "Each row is in the middle of its mean, so half of the mean is still the future.",
            section="c08-022",
        ),
        Mistake(
            "own-hour-left-out",
            lambda series, width: torch.cat(
                [series[width:], series.unfold(0, width, 1).mean(-1)[:-1]], dim=1
            ),
            "Nothing leaks now, but each mean stops an hour early. It may include its own hour, "
            "so only `width - 1` rows are lost.",
            section="c08-022",
        ),
    ],
)


def _starts_clear_of(covered: Callable[[int, int, int], Sequence[int]]) -> Callable[..., Tensor]:
    """An answer that keeps example k unless one of `covered(k, steps, horizon)` is a test row."""

    def starts(N: int, steps: int, horizon: int, start: int, stop: int) -> Tensor:
        fitting = range(N - steps - horizon + 1)
        clear = [
            k for k in fitting if not any(start <= r < stop for r in covered(k, steps, horizon))
        ]
        return torch.tensor(clear, dtype=torch.int64)

    return starts


_clear_starts = _starts_clear_of(lambda k, T, K: range(k, k + T + K))


def _earlier_starts(N: int, steps: int, horizon: int, start: int, stop: int) -> Tensor:
    return _clear_starts(start, steps, horizon, start, stop)


STARTS_AROUND_BLOCK = Exercise(
    id="starts_around_block",
    kind="write",
    sizes=axes(
        N=range(36, 44),
        T=(3, 5, 4),
        K=(2, 3, 2, 1),
        start=range(10, 16),
        block=(6, 7),
        edges=[{"start": 0}, {"block": 1}, {"N": 12, "start": 3}],
    ),
    inputs=lambda draw: {
        "N": draw.N,
        "steps": draw.T,
        "horizon": draw.K,
        "start": draw.start,
        "stop": draw.start + draw.block,
    },
    oracle=_clear_starts,
    returns={"starts": None},
    hints=[
        "Example k covers rows k to k + steps + horizon - 1. Draw it on each side of the block.",
        "It is safe if it ends before `start`, or begins at `stop` or later.",
    ],
    mistakes=[
        Mistake(
            "only-labels-kept-out",
            _starts_clear_of(lambda k, T, K: range(k + T, k + T + K)),
            "No training label is in the block, but the windows just after it read its rows.",
            section="c08-033",
        ),
        Mistake(
            "only-windows-kept-out",
            _starts_clear_of(lambda k, T, K: range(k, k + T)),
            "No training window reads the block, but the labels just before it reach in.",
            section="c08-033",
        ),
        Mistake(
            "horizon-taken-as-one",
            _starts_clear_of(lambda k, T, K: range(k, k + T + 1)),
            "You checked each example's first label. Its later ones can reach the block too.",
            section="c08-033",
        ),
        Mistake(
            "later-examples-dropped",
            _earlier_starts,
            "You kept only the examples before the block. Those wholly after it are wanted too.",
            section="c08-033",
        ),
        Mistake(
            "one-row-too-careful",
            _starts_clear_of(lambda k, T, K: range(k, k + T + K + 1)),
            "You left out the example that ends just before the block. Its last row is k + steps "
            "+ horizon - 1.",
            section="c08-033",
        ),
    ],
)


class _OneStep(nn.Module):
    """Stands in for a trained forecaster. It reads every number in its window."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(steps, 2) / steps, requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        wanted = f"(B, {len(self.weight)}, 2)"
        require(x.shape[1:] == self.weight.shape, f"`model` takes {wanted}, not {tuple(x.shape)}.")
        return (x * self.weight).sum((1, 2)).tanh()


def _feedback_case(draw: Draw) -> dict[str, Any]:
    return {
        "model": _OneStep(draw.T),
        "history": draw.randn("B N").mul_(2).add_(5),
        "mean": draw.randn("2").add_(torch.tensor([5.0, 0.0])),
        "std": draw.named(torch.rand(2) + 2, "2"),
        "steps": draw.T,
        "horizon": draw.K,
    }


def _fed_back(*inputs: Any, slip: str = "") -> Tensor:
    model, history, mean, std, steps, horizon = inputs
    change, forecasts = history.diff(dim=1), []
    for _ in range(horizon):
        window = torch.stack([history[:, -steps:], change[:, -steps:]], dim=2)
        if slip == "first-change-zero":
            window[:, 0, 1] = 0
        scaled = model(window if slip == "raw-window" else (window - mean) / std)
        value = scaled if slip == "never-unscaled" else scaled * std[0] + mean[0]
        forecasts.append(scaled if slip == "left-scaled" else value)
        fed = scaled if slip == "fed-scaled" else value
        latest = change[:, -1] if slip == "stale-change" else fed - history[:, -1]
        history = torch.column_stack([history, fed])
        change = change if slip == "old-changes" else torch.column_stack([change, latest])
    return torch.stack(forecasts, dim=1)


FORECAST_AHEAD = Exercise(
    id="forecast_ahead",
    kind="write",
    sizes=axes("B", N=range(10, 14), T=(3, 5, 6), K=(4, 7), edges=[{"K": 1}, {"N": 4}]),
    inputs=_feedback_case,
    oracle=_fed_back,
    returns={"forecast": "B K"},
    hints=[
        "Keep one growing history, in raw units, and build each window from it afresh.",
        "A window of `steps` changes needs the last `steps + 1` values.",
        "Stack the values and their changes on a new last axis, scale, call the model, undo the "
        "scaling with `mean[0]` and `std[0]`, and join the result to the history.",
    ],
    mistakes=[
        Mistake(
            "scaled-value-fed-back",
            partial(_fed_back, slip="fed-scaled"),
            "You joined the model's scaled output to a history in raw units.",
            section="c08-063",
        ),
        Mistake(
            "derived-feature-not-updated",
            partial(_fed_back, slip="stale-change"),
            "Each new row repeats the last known change. It has to be derived from the forecast.",
            section="c08-022",
        ),
        Mistake(
            "forecast-left-scaled",
            partial(_fed_back, slip="left-scaled"),
            "The forecasts are still in scaled units.",
            section="c08-063",
        ),
        Mistake(
            "scaling-never-undone",
            partial(_fed_back, slip="never-unscaled"),
            "The model's output is in scaled units. Undo the scaling before you record it or feed "
            "it back.",
            section="c08-063",
        ),
        Mistake(
            "window-not-scaled",
            partial(_fed_back, slip="raw-window"),
            "You gave the model raw values, and it expects them standardised.",
            section="c08-033",
        ),
        Mistake(
            "changes-computed-once",
            partial(_fed_back, slip="old-changes"),
            "The values move on at each step, but the changes are still those of the first window.",
            section="c08-022",
        ),
        Mistake(
            "first-change-set-to-zero",
            partial(_fed_back, slip="first-change-zero"),
            "Each window's first change is 0. The history holds the value before it, so use that.",
            section="c08-022",
        ),
    ],
)

EXERCISES = [
    FEATURED_SHAPE,
    SELECT_FEATURES,
    READ_EXPORT,
    SCALE_BY_TRAINING,
    LARGEST_BATCH,
    SEASONAL_BASELINE,
    ADD_ROLLING_MEAN,
    STARTS_AROUND_BLOCK,
    FORECAST_AHEAD,
]
