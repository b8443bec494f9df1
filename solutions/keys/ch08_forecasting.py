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
        "08-few",
        "With only 120 samples and many more epochs, how do the two final errors compare with "
        "those of our first model?",
        {
            "Both are higher": "A few samples are easier to fit than many.",
            "Both are lower": "More epochs cannot replace the missing data.",
            "Training is lower, validation is higher": "",
            "Training is higher, validation is lower": (
                "The optimiser lowers the training error. It never sees the validation set."
            ),
        },
        "Training is lower, validation is higher",
        "The model can memorise 120 labels, but that does not help it on new samples.",
        shows="lower than before: True\nThe validation error is higher than before: True",
    ),
    ChoicePrediction(
        "08-longer",
        "We double the window, from 24 steps to 48. What happens to the number of parameters "
        "that the model needs?",
        {
            "It stays the same": "",
            "It doubles": (
                "That would be true of a linear layer that reads the whole window at once."
            ),
            "Only the output layer grows": (
                "The output layer reads only the last step, which is (B, H)."
            ),
        },
        "It stays the same",
        "Every step uses the same weights. Only the time and the memory double.",
        shows="T=24, the model has 5,153 parameters.\nWith T=48, the model has 5,153",
    ),
    NumberPrediction(
        "08-drop",
        "We score the N validation samples in batches of B, with `drop_last=True`. How many "
        "samples are never scored?",
        {"N": 875, "B": 200},
        "N - N // B * B",
        "The loader gives only full batches. So we lose the remainder of N divided by B.",
        {
            "B": "It skips only a batch that has fewer than B samples.",
            "1": "It skips the last batch, not the last sample.",
        },
    ),
    ChoicePrediction(
        "08-columns",
        "We pass those rows to `next_hour`. What happens?",
        {
            "The forecast is the same": (
                "The column names are lost when the table becomes a tensor."
            ),
            "It runs, and is wrong": "",
            "It raises an error": (
                "There are still six features, and the layer checks only their number."
            ),
        },
        "It runs, and is wrong",
        "The scaling and the weights know a feature only by its position.",
        shows="more than 100 bikes: True",
    ),
    ShapePrediction(
        "08-dropna",
        "`derived` has N rows, and these five columns. What is the shape of `derived.dropna()`?",
        {"N": 8760},
        {
            "N-3": "a rolling mean of 4 rows has its first value at row 3",
            "5": "no column is removed",
        },
        "The NaNs of all the columns are in the same first rows. So the column with the most "
        "NaNs decides.",
        {
            "(N-4, 5)": "A rolling mean includes its own row, so it needs only 3 rows before it.",
            "(N-9, 5)": "That is the number of NaNs, but several are in the same row.",
            "(N-2, 5)": "The lag needs two earlier rows, but the rolling columns need more.",
        },
    ),
    ChoicePrediction(
        "08-shuffle",
        "We shuffle all the samples, with T=24, and keep a fifth of them for the test. How many "
        "of the test labels are also inside a training window?",
        {
            "None": "The samples are different, but they are made from the same rows.",
            "About a fifth": "That is the share of test samples. But each row is in 24 windows.",
            "About four fifths": "That would be true if each row were in one window. It is in 24.",
            "Nearly all": "",
        },
        "Nearly all",
        "A test label is unseen only if all the next 24 samples are also test samples.",
        shows="100% of the test labels",
    ),
    ChoicePrediction(
        "08-separator",
        "The file has six rows of five values, separated by semicolons. We did not tell "
        "`read_csv` about the semicolons. How many columns does `frame` have?",
        {
            "Five": "pandas does not look for a separator unless you ask it to.",
            "Two": "Each row has one comma, but the header has none.",
            "One": "",
        },
        "One",
        "pandas splits only at commas. The header has none, so there is one column. In each row, "
        "the text before the comma becomes the index.",
        shows="(6, 1)",
    ),
    ChoicePrediction(
        "08-nan",
        "We do one training step on a window that has one NaN. What happens?",
        {
            "The layer raises an error": "The layer and this loss do not check for NaN.",
            "Every weight becomes NaN": "",
            "Only that feature's weights become NaN": (
                "The NaN goes into every gate, and then into the state."
            ),
            "The value is skipped": "pandas skips NaN in a mean. PyTorch does not.",
        },
        "Every weight becomes NaN",
        "The NaN reaches the state, the loss and every gradient. No error is raised.",
        shows="100 of 100 are NaN",
    ),
    ChoicePrediction(
        "08-memory",
        "With B=256, T=48, F=6 and H=32, how large are the activations, compared with the batch?",
        {
            "Smaller than the batch": (
                "Each step keeps several (B, H) tensors, and H is greater than F."
            ),
            "About 5 times as large": "That is H / F, which counts only `h`.",
            "About 40 times as large": "",
        },
        "About 40 times as large",
        "Each step keeps seven (B, H) tensors, and the batch has one (B, F) tensor for each "
        "step. 7H / F is 37.",
        shows="37 times as large",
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


def _feature_lists(draw: Draw) -> dict[str, Any]:
    lags, widths = [1, draw.K, 2], [2, draw.W, 3]
    if draw.K == 1:
        lags, widths = [1], [draw.W]
    elif draw.rng.random() < 0.5:
        widths.pop()
    return {"N": draw.N, "F": draw.F, "lags": lags, "widths": widths, "steps": draw.T}


FEATURED_SHAPE = Exercise(
    id="featured_shape",
    kind="predict",
    sizes=axes(
        "F T",
        N=range(60, 100),
        K=(3, 12, 7),
        W=(8, 5, 7),
        edges=[{"N": 12, "T": 4}, {"K": 1, "W": 2}],
    ),
    inputs=_feature_lists,
    oracle=_shape_after(_rows_lost),
    returns={"shape": None},
    python_numbers=True,
    without_torch=True,
    hints=[
        "First work out the table's shape after `dropna()`. Then cut it, as in chapter 07.",
        "A lag of k starts with k NaNs. A rolling mean of w rows starts with w - 1 NaNs. These "
        "NaNs are in the same first rows.",
    ],
    mistakes=[
        Mistake(
            "losses-added-up",
            _shape_after(lambda lags, widths: sum(lags) + sum(widths) - len(widths)),
            "You added up the NaNs of all the columns. They are in the same rows, so only the "
            "largest number counts.",
            section="c08-125",
        ),
        Mistake(
            "rolling-loses-its-width",
            _shape_after(lambda lags, widths: max(*lags, *widths)),
            "A rolling mean includes its own row. So a rolling mean of w rows loses only w - 1 "
            "rows.",
            section="c08-125",
        ),
        Mistake(
            "original-columns-not-counted",
            _shape_after(_rows_lost, originals=0),
            "You counted only the new columns. The original F columns are still there.",
            section="c08-125",
        ),
        Mistake(
            "lag-added-to-width",
            _shape_after(lambda lags, widths: max(lags) + max(widths) - 1),
            "You added the rows lost to the lags and the rows lost to the rolling means. Both "
            "start at row 0, so only the larger number counts.",
            section="c08-125",
        ),
    ],
)


def _export(draw: Draw) -> dict[str, Any]:
    lines = [*["Météo du dépôt", "Relevés", ""][: draw.K], "Date;Temp (°C);Pluie (mm)"]
    for day in range(draw.N, 0, -1):
        # The dates cross the end of a month, so that sorting them as text goes wrong.
        date = f"{day + 28}/01/2024" if day <= 3 else f"{day - 3:02}/02/2024"
        temperature = "-999" if day in (3, 8, 9) else f"{draw.rng.uniform(-15, 15):.1f}"
        rain = {2: "0.0", 5: "-999"}.get(day, f"{draw.rng.uniform(0, 9):.1f}")
        lines.append(f"{date};{temperature};{rain}".replace(".", ","))
    return {"raw": "\r\n".join([*lines, ""]).encode("cp1252"), "title_lines": draw.K}


def _read_export(
    raw: bytes, title_lines: int, order: str = "date", fill: str = "ffill", **changes: Any
) -> Tensor:
    import pandas as pd

    options = {"encoding": "cp1252", "sep": ";", "decimal": ",", "na_values": [-999]} | changes
    frame = pd.read_csv(BytesIO(raw), skiprows=title_lines, index_col=0, **options)
    frame = {"date": frame.iloc[::-1], "text": frame.sort_index(), "file": frame}[order]
    frame = getattr(frame, fill)()
    return torch.tensor(frame.to_numpy("float32").copy())


READ_EXPORT = Exercise(
    id="read_export",
    kind="write",
    sizes=axes(N=range(6, 12), K=(3, 1, 0), edges=[{"N": 18}, {"N": 3}, {"N": 1}]),
    inputs=_export,
    oracle=_read_export,
    returns={"series": "N 2"},
    hints=[
        "Print `raw.decode('cp1252')` inside your function. `check` shows what you print.",
        "One call to `read_csv` can take `encoding`, `skiprows`, `sep` and `decimal`. With "
        "`na_values=[-999]`, it also turns the sentinel into NaN.",
        "Put the rows in time order before you fill. Otherwise `ffill` copies the value of the "
        "next day.",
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
            "You sorted the dates as text, which puts 01/02 before 29/01. Convert them with "
            "`pd.to_datetime` first.",
            section="c08-009",
        ),
        Mistake(
            "filled-from-the-future",
            partial(_read_export, fill="bfill"),
            "A missing value got the value of a later day. That happens if you fill before you "
            "sort.",
            section="c08-009",
        ),
        Mistake(
            "sentinel-kept",
            partial(_read_export, na_values=[]),
            "-999 is still there, as if it were a real value.",
            section="c08-009",
        ),
        Mistake(
            "interpolated",
            partial(_read_export, fill="interpolate"),
            "A missing value now lies between its neighbours, so it uses the value of a later day.",
            section="c08-009",
        ),
    ],
)


def _supplied_rows(draw: Draw) -> dict[str, Any]:
    import pandas as pd

    names = ["temp", "rentals", "wind", "humidity", "rain", "pressure"][: draw.F]
    supplied = ["id", *names[1:], names[0]]
    frame = pd.DataFrame(draw.randn("N F+1").double().numpy(), columns=supplied)
    return {"frame": frame, "features": names}


def _as_float32(frame: Any) -> Tensor:
    return torch.tensor(frame.to_numpy("float32").copy())


SELECT_FEATURES = Exercise(
    id="select_features",
    kind="repair",
    sizes=axes("N", F=(3, 4, 6), edges=[{"F": 1}], values="negative ties large"),
    inputs=_supplied_rows,
    oracle=lambda frame, features: _as_float32(frame[features]),
    returns={"series": "N F"},
    core=True,
    hints=[
        "The function keeps the right columns. Which of its two arguments decides their order?",
        "If you index a table with a list of names, you get the columns in the order of the list.",
    ],
    mistakes=[
        Mistake(
            "table-order-kept",
            lambda frame, features: _as_float32(frame.loc[:, frame.columns.isin(features)]),
            "The columns are in the table's order. The model expects them in the order of "
            "`features`.",
            section="c08-119",
        ),
        Mistake(
            "columns-sorted",
            lambda frame, features: _as_float32(frame[sorted(features)]),
            "The columns are in alphabetical order. That is not the order that the model was "
            "trained with.",
            section="c08-119",
        ),
        Mistake(
            "left-as-float64",
            lambda frame, features: torch.tensor(frame[features].to_numpy().copy()),
            "pandas uses float64, but the model's layers need float32.",
            section="c08-031",
        ),
    ],
)


def _scaling_case(draw: Draw) -> dict[str, Any]:
    series = draw.randn("N F").mul_(3).add_(torch.arange(draw.N)[:, None])
    series[:, -1] /= 50  # a spread well below 1 is still a spread
    if draw.C:
        series[: draw.K, draw.rng.randrange(draw.F)] = 2
    return {"series": series, "train_end": draw.K}


def _standardised(series: Tensor, by: Tensor, if_constant: float = 1) -> Tensor:
    std = by.std(0)
    return (series - by.mean(0)) / torch.where(std == 0, if_constant, std)


def _guarded(guard: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda series, end: (series - series[:end].mean(0)) / guard(series[:end].std(0))


SCALE_BY_TRAINING = Exercise(
    id="scale_by_training",
    kind="repair",
    sizes=axes(
        "F",
        N=range(11, 16),
        K=(5, 7, 8),
        C=(0, 1),
        edges=[{"N": 6, "K": 6}, {"F": 1, "C": 1}],
        values="negative ties large",
    ),
    inputs=_scaling_case,
    oracle=lambda series, train_end: _standardised(series, series[:train_end]),
    returns={"scaled": "N F"},
    core=True,
    hints=[
        "There are two mistakes. First, which rows may you use for the mean and the standard "
        "deviation?",
        "A feature that is constant in the training rows has a standard deviation of 0. "
        "`torch.where(std == 0, 1.0, std)` replaces that.",
    ],
    mistakes=[
        Mistake(
            "scaled-by-all-rows",
            lambda series, train_end: _standardised(series, series),
            "The mean and the standard deviation use rows that are not training rows.",
            section="c08-033",
        ),
        Mistake(
            "divided-by-zero",
            lambda series, train_end: _standardised(series, series[:train_end], if_constant=0),
            "One feature is constant in the training rows, and you divided it by 0.",
            section="c08-033",
        ),
        Mistake(
            "each-part-by-itself",
            lambda series, train_end: torch.cat(
                [_standardised(part, part) for part in series.tensor_split([train_end])]
            ),
            "You scaled the later rows with their own mean, which is unknown at forecast time. "
            "Use the training numbers for every row.",
            section="c08-033",
        ),
        Mistake(
            "small-spreads-raised-to-one",
            _guarded(lambda std: std.clamp(min=1)),
            "You divided by 1 wherever the standard deviation is below 1. Replace it only where "
            "it is 0.",
            section="c08-033",
        ),
        Mistake(
            "tiny-number-added",
            _guarded(lambda std: std + 1e-8),
            "Dividing by a tiny number avoids NaN, but the feature becomes huge when it later "
            "changes. Divide it by 1.",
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
        "F",
        mib=range(20, 60),
        T=(12, 24, 48),
        H=(64, 128, 96),
        edges=[
            {"mib": 1, "H": 256},
            {"mib": 1, "T": 1, "F": 1, "H": 2},
            {"mib": 1, "T": 1, "F": 2, "H": 64},
        ],
    ),
    inputs=lambda draw: {"mib": draw.mib, "T": draw.T, "F": draw.F, "H": draw.H},
    oracle=_batch_that_fits,
    returns={"B": None},
    python_numbers=True,
    hints=[
        "Which of the five uses of memory grow with B, and which do not? The cell has 4H(F + H + "
        "2) parameters (chapter 04).",
        "Subtract the memory that does not depend on B. Then divide the rest by the memory for "
        "one sample.",
    ],
    mistakes=[
        Mistake(
            "activations-not-counted",
            partial(_batch_that_fits, kept=0),
            "You counted each sample's input, but not its activations.",
            section="c08-136",
        ),
        Mistake(
            "weights-counted-once",
            partial(_batch_that_fits, copies=1),
            "Each weight also has a gradient, and two averages in Adam.",
            section="c08-136",
        ),
        Mistake(
            "one-copy-forgotten",
            partial(_batch_that_fits, copies=3),
            "You counted three numbers for each weight. There are four: the weight, its gradient "
            "and Adam's two averages.",
            section="c08-136",
        ),
        Mistake(
            "megabytes-for-mebibytes",
            partial(_batch_that_fits, unit=10**6),
            "A MiB is 1,048,576 bytes, not a million.",
            section="c08-136",
        ),
    ],
)


def _repeat_from(x: Tensor, start: int, period: int, horizon: int) -> Tensor:
    return x[:, start + torch.arange(horizon) % period, 0]


SEASONAL_BASELINE = Exercise(
    id="seasonal_baseline",
    kind="write",
    sizes=axes(
        "B F",
        T=range(10, 14),
        P=(3, 4, 6),
        K=(7, 2, 8, 5),
        edges=[{"P": 1}, {"T": 3}, {"K": 1}, {"K": 6}, {"P": 2, "K": 25}],
        values="negative ties large",
    ),
    inputs=lambda draw: {"x": draw.randn("B T F"), "period": draw.P, "horizon": draw.K},
    oracle=lambda x, period, horizon: _repeat_from(x, -period, period, horizon),
    returns={"forecast": "B K"},
    core=True,
    hints=[
        "The window has the steps 0 to T - 1, so the first step to forecast is step T. Which "
        "step is one period before it?",
        "Take the last `period` steps of the window, and repeat them as often as you need. "
        "`torch.arange(horizon) % period` counts 0, 1, ... and starts again after each period.",
    ],
    mistakes=[
        Mistake(
            "one-step-too-early",
            lambda x, period, horizon: _repeat_from(x, -period - 1, period, horizon),
            "You counted back from the window's last step. Count back from the step that you "
            "forecast.",
            section="c08-046",
        ),
        Mistake(
            "first-cycle-repeated",
            lambda x, period, horizon: _repeat_from(x, 0, period, horizon),
            "You repeated the start of the window. The most recent cycle is at its end.",
            section="c08-046",
        ),
        Mistake(
            "cycle-not-repeated",
            lambda x, period, horizon: x[:, -period:, 0][:, :horizon],
            "If the horizon is longer than the period, you need the last cycle more than once.",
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
    sizes=axes(
        "F",
        N=range(10, 15),
        W=(3, 5, 4),
        edges=[{"W": 1}, {"N": 4, "W": 4}],
        values="negative ties large",
    ),
    inputs=lambda draw: {"series": draw.randn("N F"), "width": draw.W},
    oracle=lambda series, width: _beside_means(series, width, width - 1),
    returns={"table": "N-W+1 2F"},
    hints=[
        "Try it on `torch.arange(6.0)[:, None]`. Which rows are in the mean that is next to row 0?",
        "The means are right. The function removes rows from the wrong end of `series`.",
    ],
    mistakes=[
        Mistake(
            "mean-of-the-future",
            partial(_beside_means, first=0),
            "Each row is next to the mean of itself and the rows after it.",
            section="c08-125",
        ),
        Mistake(
            "mean-centred",
            lambda series, width: _beside_means(series, width, width // 2),
            "Each row is in the middle of its mean, so the mean still uses the future.",
            section="c08-125",
        ),
        Mistake(
            "own-hour-left-out",
            lambda series, width: torch.cat(
                [series[width:], series.unfold(0, width, 1).mean(-1)[:-1]], dim=1
            ),
            "There is no leakage now, but each mean stops one hour early. It may include its own "
            "hour, so only `width - 1` rows are lost.",
            section="c08-125",
        ),
    ],
)


def _starts_clear_of(covered: Callable[[int, int, int], Sequence[int]]) -> Callable[..., Tensor]:
    """An answer that keeps sample k unless one of `covered(k, steps, horizon)` is a test row."""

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
        edges=[
            {"start": 0},
            {"block": 1},
            {"N": 12, "start": 3},
            {"N": 16, "start": 10},
            {"N": 16, "start": 5},
            {"T": 1, "K": 1},
        ],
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
        "Sample k covers rows k to k + steps + horizon - 1. Draw one sample on each side of the "
        "block.",
        "A sample is safe if it ends before row `start`, or if it begins at row `stop` or later.",
    ],
    mistakes=[
        Mistake(
            "only-labels-kept-out",
            _starts_clear_of(lambda k, T, K: range(k + T, k + T + K)),
            "No training label is in the block, but the windows just after the block contain its "
            "rows.",
            section="c08-125",
        ),
        Mistake(
            "only-windows-kept-out",
            _starts_clear_of(lambda k, T, K: range(k, k + T)),
            "No training window is in the block, but some labels are.",
            section="c08-125",
        ),
        Mistake(
            "horizon-taken-as-one",
            _starts_clear_of(lambda k, T, K: range(k, k + T + 1)),
            "You checked only the first label of each sample. Its later labels can be in the "
            "block too.",
            section="c08-125",
        ),
        Mistake(
            "later-examples-dropped",
            _earlier_starts,
            "You kept only the samples before the block. We also want those after it.",
            section="c08-125",
        ),
        Mistake(
            "one-row-too-careful",
            _starts_clear_of(lambda k, T, K: range(k, k + T + K + 1)),
            "You left out the sample that ends just before the block. The last row of sample k "
            "is k + steps + horizon - 1.",
            section="c08-125",
        ),
    ],
)


class _OneStep(nn.Module):
    """Takes the place of a trained forecaster. It reads every number in its window."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(steps, 2) / steps, requires_grad=False)

    def forward(self, x: Tensor) -> Tensor:
        fits = x.shape[1:] == self.weight.shape
        require(fits, "window-shape", steps=len(self.weight), shape=tuple(x.shape))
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


def _fed_back(*inputs: Any, mistake: str = "") -> Tensor:
    model, history, mean, std, steps, horizon = inputs
    change, forecasts = history.diff(dim=1), []
    for _ in range(horizon):
        window = torch.stack([history[:, -steps:], change[:, -steps:]], dim=2)
        if mistake == "first-change-zero":
            window[:, 0, 1] = 0
        scaled = model(window if mistake == "raw-window" else (window - mean) / std)
        value = scaled if mistake == "never-unscaled" else scaled * std[0] + mean[0]
        forecasts.append(scaled if mistake == "left-scaled" else value)
        fed = scaled if mistake == "fed-scaled" else value
        latest = change[:, -1] if mistake == "stale-change" else fed - history[:, -1]
        history = torch.column_stack([history, fed])
        change = change if mistake == "old-changes" else torch.column_stack([change, latest])
    return torch.stack(forecasts, dim=1)


FORECAST_AHEAD = Exercise(
    id="forecast_ahead",
    kind="write",
    sizes=axes(
        "B",
        N=range(10, 14),
        T=(3, 5, 6),
        K=(4, 7),
        edges=[{"K": 1}, {"N": 4}, {"T": 1}],
        values="ties",
    ),
    inputs=_feedback_case,
    oracle=_fed_back,
    harmless={
        "window = torch.stack([recent[:, 1:], recent.diff()], dim=2)": "Time is the last axis."
    },
    returns={"forecast": "B K"},
    rules={"window-shape": "`model` takes (B, {steps}, 2), but you gave it {shape}."},
    hints=[
        "Keep one history that grows, with unscaled values. Build each window from it again.",
        "A window of `steps` changes needs the last `steps + 1` values.",
        "Stack the values and their changes on a new last axis. Scale, and call the model. Undo "
        "the scaling with `mean[0]` and `std[0]`, and add the result to the end of the history.",
    ],
    mistakes=[
        Mistake(
            "scaled-value-fed-back",
            partial(_fed_back, mistake="fed-scaled"),
            "You added the model's scaled output to a history of unscaled values.",
            section="c08-119",
        ),
        Mistake(
            "derived-feature-not-updated",
            partial(_fed_back, mistake="stale-change"),
            "Each new row repeats the last known change. You must compute the change from the "
            "forecast.",
            section="c08-125",
        ),
        Mistake(
            "forecast-left-scaled",
            partial(_fed_back, mistake="left-scaled"),
            "The forecasts are still scaled.",
            section="c08-119",
        ),
        Mistake(
            "scaling-never-undone",
            partial(_fed_back, mistake="never-unscaled"),
            "The model's output is scaled. Undo the scaling before you return it or add it to "
            "the history.",
            section="c08-119",
        ),
        Mistake(
            "window-not-scaled",
            partial(_fed_back, mistake="raw-window"),
            "You gave the model unscaled values, but it expects scaled ones.",
            section="c08-033",
        ),
        Mistake(
            "changes-computed-once",
            partial(_fed_back, mistake="old-changes"),
            "The values move forward at each step, but the changes are still those of the first "
            "window.",
            section="c08-125",
        ),
        Mistake(
            "first-change-set-to-zero",
            partial(_fed_back, mistake="first-change-zero"),
            "The first change in each window is 0. The history has the value before the window, "
            "so use that.",
            section="c08-125",
        ),
    ],
)


def _error_curves(draw: Draw) -> dict[str, list[float]]:
    """The validation error has an early dip, and is lowest at the epochs `best` and `again`."""
    train = [(draw.E - epoch) * 1.5 for epoch in range(draw.E)]
    valid = [float(draw.rng.randint(30, 60)) for _ in train]
    valid[0] = 25.0
    for epoch in (draw.best, draw.sizes.get("again", draw.best)):
        valid[epoch - 1] = draw.sizes.get("lowest", 20) + 0.5
    if "raised" in draw.sizes:
        valid = [error + draw.raised for error in valid]
    return {"train_errors": train, "valid_errors": valid}


def _epoch_by(choose: Callable[[list[float], list[float]], int], first: int = 1) -> Any:
    def best_epoch(train: list[float], valid: list[float]) -> tuple[int, float]:
        index = choose(train, valid)
        return index + first, valid[index] - train[index]

    return best_epoch


def _lowest_validation(train: list[float], valid: list[float]) -> int:
    return valid.index(min(valid))


BEST_EPOCH = Exercise(
    id="best_epoch",
    kind="write",
    sizes=axes(
        E=range(8, 14),
        best=(4, 6, 3, 5),
        edges=[
            {"best": 1},
            {"E": 7, "best": 7},
            {"E": 1, "best": 1},
            {"again": 7},
            {"lowest": 0},
            {"raised": 5000},
        ],
    ),
    inputs=_error_curves,
    oracle=_epoch_by(_lowest_validation),
    returns={"epoch": None, "difference": None},
    core=True,
    python_numbers=True,
    hints=[
        "Which of the two lists shows how the model does on new samples?",
        "`values.index(min(values))` is the position of the first lowest value. Positions start "
        "at 0.",
    ],
    mistakes=[
        Mistake(
            "chosen-by-training-error",
            _epoch_by(lambda train, valid: train.index(min(train))),
            "You chose the epoch with the lowest training error. That error continues to fall "
            "while the model overfits.",
            section="c08-048",
        ),
        Mistake(
            "epochs-counted-from-zero",
            _epoch_by(_lowest_validation, first=0),
            "That is the position in the list. The epochs are counted from 1.",
            section="c08-048",
        ),
        Mistake(
            "last-of-equals",
            _epoch_by(lambda train, valid: len(valid) - 1 - valid[::-1].index(min(valid))),
            "Two epochs have the same lowest error, and you chose the later one.",
            section="c08-048",
        ),
    ],
)


def _scored_batches(draw: Draw) -> dict[str, Any]:
    forecasts, labels = draw.randn("N").split(draw.B), draw.randn("N").split(draw.B)
    return {"batches": list(zip(forecasts, labels)), "std": draw.rng.uniform(2, 200)}


def _error_of_all(batches: Sequence[tuple[Tensor, Tensor]], std: float) -> float:
    forecasts, labels = map(torch.cat, zip(*batches))
    return nn.functional.l1_loss(forecasts, labels).item() * std


ERROR_OVER_BATCHES = Exercise(
    id="error_over_batches",
    kind="repair",
    sizes=axes(
        N=(9, 13, 17),
        B=(4, 5, 7),
        edges=[{"N": 8}, {"N": 3}, {"B": 1}],
        values="negative ties large",
    ),
    inputs=_scored_batches,
    oracle=_error_of_all,
    returns={"error": None},
    python_numbers=True,
    hints=[
        "Take one batch of 100 samples and one batch of 1 sample. How much does that one sample "
        "count in the result?",
        "Add up the absolute errors of all the samples, and divide once, by the number of samples.",
    ],
    mistakes=[
        Mistake(
            "mean-of-batch-means",
            lambda batches, std: sum(_error_of_all([b], std) for b in batches) / len(batches),
            "Every batch counts equally, so the samples of a small batch count too much.",
            section="c08-119",
        ),
        Mistake(
            "short-batch-dropped",
            lambda batches, std: _error_of_all(
                [batch for batch in batches if len(batch[0]) == len(batches[0][0])], std
            ),
            "You skipped the small last batch, so its samples are never scored.",
            section="c08-119",
        ),
        Mistake(
            "error-left-scaled",
            lambda batches, std: _error_of_all(batches, 1),
            "The error is still scaled. Multiply it by `std` to get the original units.",
            section="c08-046",
        ),
    ],
)

EXERCISES = [
    SCALE_BY_TRAINING,
    SEASONAL_BASELINE,
    BEST_EPOCH,
    SELECT_FEATURES,
    ERROR_OVER_BATCHES,
    FEATURED_SHAPE,
    ADD_ROLLING_MEAN,
    STARTS_AROUND_BLOCK,
    FORECAST_AHEAD,
    READ_EXPORT,
    LARGEST_BATCH,
]
