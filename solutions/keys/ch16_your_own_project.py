"""Chapter 16: the stages of a project, and the whole project judged on withheld rows."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from course import data
from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    axes,
    require,
)

from ._training import SECONDS, Batch, scratch_folder, weights_of

TABLE, SPLIT, WINDOWS, CHECKLIST = "c16-040", "c16-060", "c16-080", "c16-120"
STEPS, AHEAD, FIRST_WITHHELD = 24, 6, "2013-04-10"
HOUR = pd.Timedelta(hours=1)
Forecast = Callable[[Path, pd.DataFrame], float]

PREDICTIONS = [
    NumberPrediction(
        "16-spoiled",
        "One NaN is in the middle of a long series. We cut every possible window of T rows. How "
        "many windows contain it?",
        {"T": 24},
        "T",
        "The row is the last step of one window, the second last of the next, and so on.",
        {"1": "Our windows overlap, so each row is in many of them."},
    ),
    ChoicePrediction(
        "16-split",
        "We take the last fifth of the table's rows for validation. Which rows are these?",
        {
            "The last days, at all three airports": "That needs a table that is sorted by time. "
            "This one is sorted by airport first.",
            "Many weeks, at one airport": "",
        },
        "Many weeks, at one airport",
        "The table lists one whole airport after another.",
        shows="['LGA']",
    ),
    NumberPrediction(
        "16-horizon",
        "Each piece has T + K + 1 rows. Its first T rows are the window, and its last row is the "
        "label. How many hours after the window's last row is the label?",
        {"T": 24, "K": 6},
        "K + 1",
        "The window ends at row T - 1 of the piece, and the label is row T + K.",
        {"K": "That is what we wanted. Count from row T - 1, the last row of the window."},
    ),
    ChoicePrediction(
        "16-doctor",
        "`x` is (B, T, F), and `y` is (B,). What happens when we compute the loss "
        "`(QuickModel()(x) - y).abs().mean()`?",
        {
            "The LSTM raises an error": "It checks only the last axis of its input.",
            "The subtraction raises an error": "(B, 1) and (B,) can be broadcast together.",
            "We get one number, with no error": "",
        },
        "We get one number, with no error",
        "Every shape is legal, although the model has two bugs.",
        shows="The loss has shape ()",
    ),
]


def _weather(draw: Draw) -> pd.DataFrame:
    """A airports of about N hours. They end at different times, and each lacks one hour."""
    parts = []
    for index, name in enumerate(["EWR", "JFK", "LGA"][: draw.A]):
        hours = np.delete(np.arange(draw.N + index), draw.N - 12 - index)
        parts.append(
            pd.DataFrame({"airport": name, "time": pd.Timestamp("2013-02-01") + hours * HOUR})
        )
    table = pd.concat(parts, ignore_index=True)
    for column in ("temp", "humidity", "wind_speed", "pressure"):
        table[column] = 20 + torch.randperm(len(table)).numpy() / 4
    return table


def _parts(table: pd.DataFrame, valid: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    return table[~valid], table[valid]


def _hours_before_end(table: pd.DataFrame) -> pd.Series:
    return (table["time"].max() - table["time"]) / HOUR


def _observe_split(answer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    parts = answer(*inputs.values())
    is_pair = isinstance(parts, tuple | list) and len(parts) == 2
    require(is_pair and all(isinstance(part, pd.DataFrame) for part in parts), "two-tables")
    require(all(set(part) == set(inputs["table"]) for part in parts), "same-columns")
    train, valid = (part["temp"].to_numpy() for part in parts)
    return {
        "len(valid)": len(valid),
        "len(train)": len(train),
        "valid.temp": valid,
        "train.temp": train,
    }


PROJECT_SPLIT = Exercise(
    id="project_split",
    kind="write",
    core=True,
    sizes=axes(A=(2, 3), N=(80, 90, 100, 110), D=(1, 2, 3), edges=[{"A": 1}]),
    inputs=lambda draw: {"table": _weather(draw), "valid_days": draw.D},
    observe=_observe_split,
    oracle=lambda table, days: _parts(table, _hours_before_end(table) < 24 * days),
    returns={"len(valid)": None, "len(train)": None, "valid.temp": None, "train.temp": None},
    rules={
        "two-tables": "Return two DataFrames, `(train, valid)`.",
        "same-columns": "Both parts must have the same columns as `table`.",
    },
    hints=[
        'Compute one moment: `table["time"].max()` minus `pd.Timedelta(days=valid_days)`.',
        'Comparing `table["time"]` with it gives True or False for each row. `table[mask]` keeps '
        "the True rows, and `table[~mask]` keeps the others.",
    ],
    mistakes=[
        Mistake(
            "split-by-position",
            lambda table, days: _parts(
                table, table.index >= len(table) - 24 * days * table["airport"].nunique()
            ),
            "You took the last rows of the table. It is sorted by airport, so these are not the "
            "latest hours. Compare the `time` column with one moment.",
            SPLIT,
        ),
        Mistake(
            "one-hour-too-many",
            lambda table, days: _parts(table, _hours_before_end(table) <= 24 * days),
            "The row exactly `valid_days` days before the end belongs to training. Use `>`.",
            SPLIT,
        ),
        Mistake(
            "rows-counted-per-airport",
            lambda table, days: _parts(
                table, table.groupby("airport").cumcount(ascending=False) < 24 * days
            ),
            "You counted rows at each airport. Some hours are absent, so the airports are then "
            "split at different moments. Compare the `time` column with one moment.",
            SPLIT,
        ),
    ],
)

PROJECT_COUNT = Exercise(
    id="project_count",
    kind="predict",
    sizes=axes(T=range(4, 9), K=(2, 3, 1)),
    inputs=lambda draw: {
        "lengths": [draw.rng.randrange(20, 40), draw.T - 1, draw.T + draw.K, draw.T + draw.K - 1],
        "steps": draw.T,
        "ahead": draw.K,
    },
    oracle=lambda lengths, steps, ahead: sum(len(range(steps - 1 + ahead, n)) for n in lengths),
    returns={"count": None},
    without_torch=True,
    hints=[
        "How many consecutive rows does one sample cover, from its first row to its label?",
        "Count each period separately. A period that is too short gives 0 samples, not fewer.",
    ],
    mistakes=[
        Mistake(
            "periods-joined",
            lambda lengths, steps, ahead: sum(lengths) - steps - ahead + 1,
            "You counted as if the periods were one series. Each period loses its own first rows.",
            WINDOWS,
        ),
        Mistake(
            "negative-count",
            lambda lengths, steps, ahead: sum(n - steps - ahead + 1 for n in lengths),
            "A short period made your total smaller. It should add 0.",
            WINDOWS,
        ),
    ],
)


def _windows(
    table: pd.DataFrame, columns: Sequence[str], steps: int, ahead: int, flaw: str = ""
) -> Batch:
    span = steps + ahead + (flaw == "late")
    rows = np.arange(len(table) - span + 1)[:, None] + np.arange(span)
    airport, time = table["airport"].to_numpy()[rows], table["time"].to_numpy()[rows]
    if flaw != "airports":
        keep = airport[:, 0] == airport[:, -1]
        rows, time = rows[keep], time[keep]
    if flaw != "gaps":
        rows = rows[(np.diff(time) <= HOUR).all(axis=1)]
    label = columns[0] if flaw == "column" else "temp"
    x = table[list(columns)].to_numpy("float32")[rows[:, :steps]]
    return torch.tensor(x), torch.tensor(table[label].to_numpy("float32")[rows[:, -1]])


def _window_inputs(draw: Draw) -> dict[str, Any]:
    columns = ["humidity", "temp", "pressure"][: draw.F]
    table = _weather(draw)
    # The next airport starts one hour after this one ends, so times alone cannot separate them.
    table.loc[table["airport"] == "JFK", "time"] += draw.N * HOUR
    return {"table": table.iloc[2:], "columns": columns, "steps": draw.T, "ahead": draw.K}


PROJECT_WINDOWS = Exercise(
    id="project_windows",
    kind="write",
    core=True,
    sizes=axes(
        A=(2, 3),
        N=(24, 26, 28, 30),
        T=(4, 5, 6),
        K=(3, 2, 4, 1),
        F=(2, 3),
        edges=[{"A": 1}, {"F": 1}, {"T": 1}, {"T": 8, "K": 4, "N": 30}],
    ),
    inputs=_window_inputs,
    oracle=_windows,
    returns={"x": None, "y": None},
    hints=[
        '`for name, rows in table.groupby("airport"):` gives you one airport at a time.',
        "A sample that starts at row k has its label in row `k + steps - 1 + ahead`. No hour is "
        "absent if the times of those two rows differ by exactly `steps - 1 + ahead` hours.",
        'Take `rows[columns].to_numpy("float32")` and `rows["time"].to_numpy()` once for each '
        'airport, outside the loop over k. One hour is `np.timedelta64(1, "h")`.',
    ],
    mistakes=[
        Mistake(
            "window-crosses-airports",
            partial(_windows, flaw="airports"),
            "Some samples start at one airport and end at the next. Cut each airport separately.",
            WINDOWS,
        ),
        Mistake(
            "window-crosses-gap",
            partial(_windows, flaw="gaps"),
            "Some samples cross an absent hour. Check the times of each sample's first row and "
            "label row.",
            TABLE,
        ),
        Mistake(
            "label-one-hour-late",
            partial(_windows, flaw="late"),
            "Your labels are one hour too late. The window's last row is `k + steps - 1`, so "
            "count `ahead` from there.",
            WINDOWS,
        ),
        Mistake(
            "label-from-first-column",
            partial(_windows, flaw="column"),
            "You took the label from the first of `columns`. It must always be `temp`.",
            WINDOWS,
        ),
    ],
    harmless=dict.fromkeys(
        [
            "values, temp = (rows[columns], rows['temp'].to_numpy())",
            "return (torch.tensor(windows).float(), torch.tensor(labels).float())",
        ],
        "The same numbers reach the tensor.",
    ),
)


def _baselines(x: Tensor, y: Tensor, ahead: int, back: int = 24) -> tuple[float, ...]:
    label_row = x.shape[1] - 1 + ahead
    rows = (-1, min(label_row - back, x.shape[1] - 1))
    return tuple(nn.functional.l1_loss(x[:, row, 0], y).item() for row in rows)


PROJECT_BASELINES = Exercise(
    id="project_baselines",
    kind="write",
    sizes=axes("B F", T=(24, 30, 26, 48), K=(6, 3, 12), edges=[{"K": 1}, {"K": 24}], values="ties"),
    inputs=lambda draw: {"x": draw.randn("B T F"), "y": draw.randn("B"), "ahead": draw.K},
    oracle=_baselines,
    returns={"no_change": None, "yesterday": None},
    python_numbers=True,
    hints=[
        "Call the window's last row -1. The label is then at row `-1 + ahead`.",
        "Go back 24 rows from the label, not from the end of the window.",
    ],
    mistakes=[
        Mistake(
            "counted-from-the-window",
            lambda x, y, ahead: _baselines(x, y, 1),
            "Row -24 is the same hour yesterday only when `ahead` is 1. Count back from the label.",
            CHECKLIST,
        ),
        Mistake(
            "yesterday-one-hour-late",
            partial(_baselines, back=23),
            "Your value is from 23 hours before the label. The window's last row is -1, not 0.",
            CHECKLIST,
        ),
    ],
)


def _cleaned(table: pd.DataFrame, flaw: str = "") -> pd.DataFrame:
    readings = table[["wind_speed", "pressure"]].copy()
    readings.loc[readings["wind_speed"] > 200, "wind_speed"] = np.nan
    filled = {"interpolated": readings.interpolate(), "across": readings.ffill()}
    return table.assign(**filled.get(flaw, readings.groupby(table["airport"]).ffill()))


def _faulty_readings(draw: Draw) -> dict[str, Any]:
    table = _weather(draw)
    second = (table["airport"] == "EWR").sum()
    table.loc[[3, 4, second], "pressure"] = np.nan
    table.loc[[2, 5, 6, second], "wind_speed"] = [200, 200.5, np.nan, 1048]
    return {"table": table}


def _observe_cleaning(answer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    table = answer(inputs["table"])
    require(isinstance(table, pd.DataFrame) and set(table) == set(inputs["table"]), "same-columns")
    return {name: table[name].to_numpy() for name in ("wind_speed", "pressure", "temp", "humidity")}


PROJECT_CLEAN = Exercise(
    id="project_clean",
    kind="repair",
    sizes=axes(A=(2, 3), N=(16, 18), cases=2),
    inputs=_faulty_readings,
    observe=_observe_cleaning,
    oracle=_cleaned,
    returns=dict.fromkeys(["wind_speed", "pressure", "temp", "humidity"]),
    rules={"same-columns": "Return a DataFrame with the same columns as `table`."},
    hints=[
        "Which two readings does `interpolate` use to fill a gap? Do you have both at that hour?",
        '`ffill` uses only earlier rows. `groupby("airport")` keeps it inside one airport.',
    ],
    mistakes=[
        Mistake(
            "filled-from-the-future",
            partial(_cleaned, flaw="interpolated"),
            "`interpolate` uses the next reading, which does not exist yet when we forecast.",
            TABLE,
        ),
        Mistake(
            "filled-from-another-airport",
            partial(_cleaned, flaw="across"),
            "An airport's first row was filled from the last row of the airport before it, which "
            "is a later time and another place.",
            TABLE,
        ),
    ],
)


class SmallForecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(2, 16, batch_first=True), nn.Linear(16, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1]).squeeze(-1)


def _easy_samples(count: int) -> Batch:
    x = torch.randn(count, 5, 2)
    return x, 0.8 * x[:, -1, 0] + 0.6 * x[:, -2, 1]


def _fit(model: nn.Module, train: Batch, valid: Batch, rate: float = 0.02, flaw: str = "") -> None:
    optimiser = torch.optim.Adam(model.parameters(), rate)
    for batch in torch.randint(len(train[0]), (80, 64)):
        if flaw != "no-zero":
            optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(train[0][batch]), train[1][batch])
        if flaw == "step-early":
            optimiser.step()
        loss.backward()
        if flaw != "step-early":
            optimiser.step()


def _old_gradient_uses(weight: Tensor) -> list[bool]:
    """For each `backward` from now on: did it add to a gradient that a step had already used?"""
    uses: list[bool] = []
    before, is_old = weight.detach().clone(), False

    def arriving(gradient: Tensor) -> None:
        nonlocal is_old
        is_old = weight.grad is not None and bool(weight.grad.any()) and not weight.equal(before)
        before.copy_(weight.detach())

    weight.register_hook(arriving)
    weight.register_post_accumulate_grad_hook(lambda _: uses.append(is_old))
    return uses


def _observe_fit(answer: Any, inputs: Mapping[str, Any]) -> None:
    model, (x, y) = inputs["model"], _easy_samples(500)
    untrained, uses = weights_of(model), _old_gradient_uses(model.head.weight)
    answer(*inputs.values())
    require(not weights_of(model).equal(untrained), "unchanged")
    require(not any(uses), "old-gradients")
    error, limit = (model(x) - y).abs().mean().item(), y.abs().mean().item() / 2
    require(error <= limit, "too-large", error=round(error, 2), limit=round(limit, 2))


PROJECT_FIT = Exercise(
    id="project_fit",
    kind="write",
    core=True,
    sizes=axes(cases=1),
    inputs=lambda draw: {
        "model": SmallForecaster(),
        "train": _easy_samples(1000),
        "valid": _easy_samples(200),
    },
    observe=_observe_fit,
    may_change=["model"],
    oracle=_fit,
    returns={"result": None},
    seconds=SECONDS,
    rules={
        "unchanged": "The weights of `model` are the same as before your function ran.",
        "old-gradients": "A `backward()` added to gradients that an earlier step had already used.",
        "too-large": "On new samples your model's error is {error}. It must be {limit} or less.",
    },
    hints=[
        "Chapter 14 has the parts: `train_epoch` in section 1, and early stopping in section 5.",
        "Adam with a learning rate of 0.01, batches of 128 and about 10 epochs are enough.",
    ],
    mistakes=[
        Mistake(
            "step-before-backward",
            partial(_fit, flaw="step-early"),
            "Check that `step()` comes after `backward()`, and that the optimiser has the "
            "parameters of this `model` and not of a copy.",
            CHECKLIST,
        ),
        Mistake(
            "no-zero-grad",
            partial(_fit, flaw="no-zero"),
            "Call `optimiser.zero_grad()` once for every step.",
            CHECKLIST,
        ),
        Mistake(
            "not-learned",
            partial(_fit, rate=1e-5),
            "Try to overfit one batch. If that fails, look for a bug in the loss. If it works, "
            "change the learning rate or take more steps.",
            CHECKLIST,
        ),
    ],
    harmless=dict.fromkeys(
        [
            "for _ in range(9):",
            "for _ in range(7):",
            "for batch in torch.randperm(len(x)).split(97):",
            "for batch in torch.randperm(len(x)).split(95):",
        ],
        "The epochs and batches are the learner's choice.",
    )
    | dict.fromkeys(
        [
            "# model.train()",
            "# model.eval()",
            "model",
        ],
        "This model has no dropout, so its mode changes nothing.",
    )
    | dict.fromkeys(
        [
            "# model.load_state_dict(best_weights)",
            "_, best_weights = min(history)",
            "best_weights",
            "error = nn.functional.l1_loss(model(valid_x), valid_y)",
            "history.append((error, model.state_dict()))",
        ],
        "The statement does not require early stopping.",
    ),
)


def _linear_model(features: int) -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Linear(STEPS * features, 1), nn.Flatten(0))


def _save(
    model: nn.Module, columns: list[str], mean: Tensor, std: Tensor, path: Path, flaw: str = ""
) -> Forecast:
    torch.save([model.state_dict(), columns, mean, std], path)

    def forecast(file: Path, recent: pd.DataFrame) -> float:
        weights, names, *scaler = torch.load(file)
        centre, spread = (mean, std) if flaw == "no-scaler" else scaler
        loaded = copy.deepcopy(model)
        loaded.load_state_dict(weights)
        window = torch.tensor(recent[names].to_numpy("float32"))
        value = loaded((window if flaw == "raw" else (window - centre) / spread)[None])
        return (value if flaw == "scaled" else value * spread[0] + centre[0]).item()

    return forecast


def _save_inputs(draw: Draw) -> dict[str, Any]:
    return {
        "model": _linear_model(draw.F),
        "columns": ["temp", "pressure", "humidity"][: draw.F],
        "mean": draw.named(30 + 5 * torch.rand(draw.F), "F"),
        "std": draw.named(5 + 5 * torch.rand(draw.F), "F"),
    }


def _saved_by(answer: Any, path: Path, *arguments: Any) -> Forecast:
    forecast = answer(*arguments, path)
    require(path.exists(), "no-file")
    require(callable(forecast), "no-function")
    return forecast


def _observe_saving(answer: Any, inputs: Mapping[str, Any]) -> Any:
    _, columns, mean, std = inputs.values()
    recent = pd.DataFrame(
        30 + 5 * torch.randn(STEPS, 4).double().numpy(),
        columns=["humidity", "wind_speed", "temp", "pressure"],
    ).assign(airport="EWR", time=pd.date_range("2013-02-01", periods=STEPS, freq="h"))
    other = _linear_model(len(columns)), [*columns[:1], *columns[:0:-1]], mean + 20, std * 2
    with scratch_folder() as folder:
        path = folder / "model.pt"
        value = _saved_by(answer, path, *inputs.values())(path, recent.copy())
        again = _saved_by(answer, folder / "other.pt", *other)(path, recent.copy())
    require(isinstance(value, Real), "no-number")
    require(np.isclose(value, again, atol=1e-3, equal_nan=True), "incomplete")
    return value


FILE_RULES = {
    "no-file": "Your function wrote no file at `path`.",
    "no-function": "Return the forecasting function itself: its name, without `()`.",
    "no-number": "Your forecasting function must return one Python number. Use `.item()`.",
    "incomplete": "After a second model was saved to another file, the first file gave a "
    "different forecast.",
}
SCALER_LEFT_OUT = (
    "The forecast uses something that is not read from the file, such as the scaler, the columns "
    "or the model in memory. Save all of it, and use only the file."
)
LEFT_SCALED = "Check that you undo the scaling of the model's output, so that it is in degrees."

PROJECT_SAVE = Exercise(
    id="project_save",
    kind="write",
    core=True,
    sizes=axes(F=(3, 2), cases=2, edges=[{"F": 1}]),
    inputs=_save_inputs,
    observe=_observe_saving,
    oracle=_save,
    returns={"forecast": None},
    tolerance=1e-3,
    rules=FILE_RULES,
    hints=[
        "Write two functions. `project_save` puts four things in a dictionary, saves it, and "
        "returns the name of the other function.",
        "The other function loads the dictionary, builds `linear_model(len(columns))`, and loads "
        "its weights. Section 10 of chapter 14 shows the rest.",
    ],
    mistakes=[
        Mistake("scaler-left-out", partial(_save, flaw="no-scaler"), SCALER_LEFT_OUT, CHECKLIST),
        Mistake("forecast-left-scaled", partial(_save, flaw="scaled"), LEFT_SCALED, CHECKLIST),
        Mistake(
            "window-not-scaled",
            partial(_save, flaw="raw"),
            "The model received raw readings. Scale the window as in training.",
            CHECKLIST,
        ),
    ],
)


def _least_squares_project(table: pd.DataFrame, path: Path, flaw: str = "") -> Forecast:
    """A linear model of the change in temperature, from the window and the hour of the day."""

    def inputs(x: Tensor, spread: Tensor) -> Tensor:
        hours = nn.functional.one_hot(x[:, -1, 1].long(), 24)
        return torch.cat([(x[:, :-1, 0] - x[:, -1:, 0]) / spread, hours], dim=1).double()

    x, y = _windows(table.assign(hour=table["time"].dt.hour), ["temp", "hour"], STEPS, AHEAD)
    std = x[:, :, 0].std()
    changes = ((y - x[:, -1, 0]) / std).double()[:, None]
    torch.save([torch.linalg.lstsq(inputs(x, std), changes, driver="gelsd").solution, std], path)

    def forecast(file: Path, recent: pd.DataFrame) -> float:
        weights, spread = torch.load(file)
        spread = std if flaw == "no-scaler" else spread
        window = torch.tensor(np.stack([recent["temp"], recent["time"].dt.hour], axis=1))[None]
        features = nn.functional.dropout(inputs(window, spread), training=flaw == "dropout")
        change, now = (features @ weights).item(), window[0, -1, 0].item()
        wrong = {
            "untrained": now,
            "scaled": change,
            "nan": now + 0 * recent["pressure"].sum(skipna=False),
        }
        return wrong.get(flaw, now + change * spread.item())

    return forecast


def _withheld_questions() -> tuple[list[pd.DataFrame], np.ndarray, float]:
    """Windows in time order, 5 hours apart, with their labels and the better baseline's error."""
    airports = [
        rows.set_index("time", drop=False) for _, rows in data.airports().groupby("airport")
    ]
    times = pd.date_range(FIRST_WITHHELD, airports[0].index[-1], freq="5h")
    pieces = [airports[k % 3].loc[:time].tail(STEPS + AHEAD) for k, time in enumerate(times)]
    temps = np.stack([piece["temp"] for piece in pieces])
    baseline = min(np.abs(temps[:, -1] - temps[:, -1 - back]).mean() for back in (AHEAD, 24))
    return [piece[:STEPS].reset_index(drop=True) for piece in pieces], temps[:, -1], float(baseline)


def _observe_project(answer: Any, inputs: Mapping[str, Any]) -> None:
    table = inputs["table"]
    other = table[table["airport"] == "JFK"].tail(30 * 24).reset_index(drop=True)
    with scratch_folder() as folder:
        forecast = _saved_by(answer, path := folder / "model.pt", table.copy())
        windows, labels, baseline = _withheld_questions()
        values = [forecast(path, window.copy()) for window in windows]
        require(all(isinstance(value, Real) for value in values), "no-number")
        require(np.isfinite(values).all(), "nan")

        def repeats(function: Forecast) -> bool:
            again = [function(path, window.copy()) for window in windows[:3]]
            return np.allclose(again, values[:3], atol=1e-3)

        require(repeats(forecast), "random")
        error = float(np.abs(values - labels).mean())
        facts = {"error": round(error, 2), "baseline": round(baseline, 2)}
        require(error < 5 * baseline, "far-off", **facts)
        require(error <= 0.9 * baseline, "too-large", **facts, limit=round(0.9 * baseline, 2))
        warmer = other.assign(temp=2 * other["temp"])
        require(repeats(_saved_by(answer, folder / "other.pt", warmer)), "incomplete")


TRAIN_PROJECT = Exercise(
    id="train_project",
    kind="write",
    core=True,
    sizes=axes(cases=1),
    inputs=lambda draw: {
        "table": data.airports().query(f"time < '{FIRST_WITHHELD}'").reset_index(drop=True)
    },
    observe=_observe_project,
    oracle=_least_squares_project,
    returns={"result": None},
    seconds=120,
    rules={
        **FILE_RULES,
        "nan": "Some of your forecasts are NaN or infinite.",
        "random": "The same file and the same window gave two different forecasts.",
        "far-off": "On the withheld days your error is {error} °F. The baseline's is {baseline}.",
        "too-large": "On the withheld days your error is {error} °F, and the better baseline's is "
        "{baseline} °F. You need {limit} °F or less.",
    },
    hints=[
        "Join your stages: add features, split, cut windows, scale, train, save. Put the work on "
        "a window in one function, and call it both in training and in the forecast.",
        "The temperature 6 hours from now depends on the time of day. Give the model the hour, as "
        "a sine and a cosine. `temp` and these two columns are enough to pass.",
        "April is warmer than your training rows. Subtract each window's last temperature from "
        "its temperatures and from its label, and add it back to the forecast.",
    ],
    mistakes=[
        Mistake(
            "scaler-left-out",
            partial(_least_squares_project, flaw="no-scaler"),
            SCALER_LEFT_OUT,
            CHECKLIST,
        ),
        Mistake(
            "baseline-not-beaten",
            partial(_least_squares_project, flaw="untrained"),
            "Compare your model with the baselines on your own validation rows. If it wins there, "
            "check that the forecast prepares its window exactly as training did. If not, go "
            "through the checklist: does the model know the hour, and have you removed the trend?",
            CHECKLIST,
        ),
        Mistake(
            "forecast-left-scaled",
            partial(_least_squares_project, flaw="scaled"),
            "That is too far to be poor training alone. Check that you scale the window, undo the "
            "scaling of the output, and add back any value that you subtracted.",
            CHECKLIST,
        ),
        Mistake(
            "missing-values-reach-the-model",
            partial(_least_squares_project, flaw="nan"),
            "`pressure` and `wind_speed` have missing values, in `table` and in `recent`. Fill "
            "them in both places, or leave those columns out. Also check for a `std` of zero.",
            TABLE,
        ),
        Mistake(
            "evaluated-in-training-mode",
            partial(_least_squares_project, flaw="dropout"),
            "A new model starts in training mode, with random weights. Load the saved weights, "
            "and call `model.eval()` to switch dropout off.",
            CHECKLIST,
        ),
    ],
    harmless=dict.fromkeys(
        [
            "parts = project_split(with_clock(table), 11)",
            "parts = project_split(with_clock(table), 9)",
        ],
        "The number of validation days is the learner's choice.",
    ),
)

EXERCISES = [
    PROJECT_SPLIT,
    PROJECT_COUNT,
    PROJECT_WINDOWS,
    PROJECT_BASELINES,
    PROJECT_CLEAN,
    PROJECT_FIT,
    PROJECT_SAVE,
    TRAIN_PROJECT,
]
