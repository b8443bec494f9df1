"""Chapter 07: cutting a series into examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
)

PREDICTIONS = [
    NumberPrediction(
        "07-count",
        "We slide the window along one row at a time. How many examples, each with its label, do "
        "the N rows give?",
        {"N": 10, "T": 4},
        "N - T",
        "Every row is the label of one example, except the first T, which have too little before "
        "them.",
        {
            "N - T + 1": "That many windows fit, but the last has no row after it to be its label.",
            "N / T": "That would be windows laid end to end. Ours overlap.",
            "N - T - 1": "One too few: the very last row can be a label too.",
        },
    ),
    ChoicePrediction(
        "07-leak",
        "Suppose that we slip, and take row `k + T - 1` as the label. How good will a forecaster "
        "look?",
        {
            "A little worse": "It would if the label were an hour late. This one is early.",
            "About the same": "The label is no longer in the future at all.",
            "Perfect": "",
        },
        "Perfect",
        "That row is the last one inside the window, so the answer can be copied from the "
        "question.",
    ),
    NumberPrediction(
        "07-stride",
        "A day of history, a forecast six hours long, and a new window every 12 hours. How many "
        "examples does the table give?",
        {"N": 8645, "T": 24, "K": 6, "S": 12},
        "(N - T - K) // S + 1",
        "The last possible start is row N - T - K. Count the strides that fit before it, and add "
        "one for the window at row 0.",
        {"(N - T - K) // S": "You counted the strides. There is one more window than strides."},
    ),
    ChoicePrediction(
        "07-flat",
        "The error mentions a size of 24, so we build `nn.LSTM(24, 5, batch_first=True)` and pass "
        "it the same (B, T) batch. What happens?",
        {
            "It runs, as B samples": "A batch needs three axes, and this tensor has two.",
            "It runs, as one sequence": "",
            "It raises: the input is 2-D": "A 2-D input is legal, as chapter 06 showed.",
        },
        "It runs, as one sequence",
        "Two axes are read as (time, feature): our samples become steps, and our hours become "
        "features.",
    ),
    ShapePrediction(
        "07-unfold",
        "`series` is (N, F). What is the shape of `series.unfold(0, T, 1)`?",
        {"N": 8645, "F": 2, "T": 24},
        {
            "N-T+1": "every window that fits, whether or not a label follows",
            "F": "the other axes stay where they were",
            "T": "the steps go on a new axis, at the end",
        },
        "It differs from our `x` in two ways: there is one more window, and time comes last.",
        {"N-T T F": "That is the shape that we want, and `unfold` knows nothing of our wishes."},
    ),
    ChoicePrediction(
        "07-latest",
        "The table ends at 23:00 on 31 December. If we give a trained model `x[-1:]`, the last "
        "example, which hour does it forecast?",
        {
            "23:00, which we know": "",
            "Midnight, the next hour": "That takes a window ending at 23:00, and none does.",
        },
        "23:00, which we know",
        "The last example needed a label, so its window stops one row short of the end.",
    ),
]


def _cut(series: Tensor, steps: int, starts: range) -> Tensor:
    return torch.stack([series[start : start + steps] for start in starts])


def _shapes_by_cutting(N: int, F: int, steps: int, stride: int, horizon: int) -> Any:
    count = len([k for k in range(0, N, stride) if k + steps + horizon <= N])
    return (count, steps, F), (count, horizon, F)


def _miscounted(count: Callable[[int, int], int]) -> Callable[..., Any]:
    def shapes(N: int, F: int, steps: int, stride: int, horizon: int) -> Any:
        windows = count(N - steps - horizon, stride)
        return (windows, steps, F), (windows, horizon, F)

    return shapes


WINDOW_SHAPES = Exercise(
    id="window_shapes",
    kind="predict",
    sizes=axes(
        "F T S K",
        N=range(25, 60),
        edges=[{"N": 7, "T": 5, "K": 2}, {"N": 3, "T": 8, "K": 2, "S": 2}],
    ),
    inputs=lambda d: {"N": d.N, "F": d.F, "steps": d.T, "stride": d.S, "horizon": d.K},
    oracle=_shapes_by_cutting,
    returns={"x_shape": None, "y_shape": None},
    hints=[
        "One example covers `steps + horizon` rows. At which row can the last example start?",
        "Try your formula on 3 rows and a window of 8. A count cannot be negative.",
    ],
    mistakes=[
        Mistake(
            "first-window-not-counted",
            _miscounted(lambda spare, stride: max(0, spare // stride)),
            "You counted the strides that fit. The window at row 0 takes no stride, so add one.",
            section="c07-015",
        ),
        Mistake(
            "divided-after-adding-one",
            _miscounted(lambda spare, stride: max(0, (spare + 1) // stride)),
            "You divided the stride-one count by the stride, which rounds a window away. Divide "
            "the last possible start by the stride, and add one afterwards.",
            section="c07-015",
        ),
        Mistake(
            "negative-count",
            _miscounted(lambda spare, stride: spare // stride + 1),
            "The formula goes below zero when the series is too short. There are simply no "
            "windows.",
            section="c07-015",
        ),
        Mistake(
            "label-rows-not-counted",
            lambda N, F, steps, stride, horizon: _shapes_by_cutting(
                N + horizon, F, steps, stride, horizon
            ),
            "You counted the windows that fit. Each also needs `horizon` rows after it for its "
            "label.",
            section="c07-015",
        ),
    ],
)


def _series_and_steps(draw: Draw) -> dict[str, Any]:
    return {"series": draw.randn("N F"), "steps": draw.T}


def _windows(series: Tensor, steps: int) -> tuple[Tensor, Tensor]:
    return _cut(series, steps, range(len(series) - steps)), series[steps:]


def _x_then(label: Callable[[Tensor, int], Tensor]) -> Callable[..., Any]:
    return lambda series, steps: (_windows(series, steps)[0], label(series, steps))


def _unfolded_then(arrange: Callable[[Tensor], Tensor]) -> Callable[..., Any]:
    return lambda series, steps: (arrange(series.unfold(0, steps, 1)), series[steps:])


def _reshaped(unfolded: Tensor) -> Tensor:
    return unfolded.reshape(unfolded.mT.shape)


MAKE_WINDOWS = Exercise(
    id="make_windows",
    kind="write",
    sizes=axes("T F", N=range(19, 26), edges=[{"N": 6, "T": 5}]),
    inputs=_series_and_steps,
    oracle=_windows,
    returns={"x": "N-T T F", "y": "N-T F"},
    hints=[
        "Write down example 0 and the last example as slices of `series`.",
        "Example k reads rows k to k + steps - 1, and its label is row k + steps.",
        "Stack the windows for k in `range(len(series) - steps)`. The labels are one plain slice.",
    ],
    mistakes=[
        Mistake(
            "label-inside-window",
            _x_then(lambda series, steps: series[steps - 1 : -1]),
            "Each label is the last row of its own window, so a model could copy it. The label is "
            "the row after the window.",
            section="c07-010",
        ),
        Mistake(
            "label-follows-first-row",
            _x_then(lambda series, steps: series[1 : len(series) - steps + 1]),
            "Each label is the row after the window's start. It should be the row after its end.",
            section="c07-010",
        ),
        Mistake(
            "label-is-first-row",
            _x_then(lambda series, steps: series[:-steps]),
            "Each label is the first row of its own window. It should be the row after the last.",
            section="c07-010",
        ),
        Mistake(
            "label-one-row-late",
            lambda series, steps: (_windows(series, steps)[0][:-1], series[steps + 1 :]),
            "You skip a row between a window and its label. A slice excludes its end, so "
            "`series[k + steps]` is already the next row.",
            section="c07-010",
        ),
        Mistake(
            "last-example-dropped",
            lambda series, steps: _windows(series[:-1], steps),
            "You stop one example early. The last row of the series can be a label too.",
            section="c07-002",
        ),
        Mistake(
            "window-without-label",
            _unfolded_then(lambda unfolded: unfolded.mT),
            "You kept the last window, which has no row after it to be its label.",
            section="c07-027",
        ),
        Mistake(
            "time-left-last",
            _unfolded_then(lambda unfolded: unfolded[:-1]),
            "`unfold` puts the steps on the last axis. Swap it with the features.",
            section="c07-027",
        ),
        Mistake(
            "reshape-for-transpose",
            _unfolded_then(lambda unfolded: _reshaped(unfolded[:-1])),
            "You reshaped (F, T) into (T, F), which mixes the features up. Transpose them.",
            section="c07-027",
        ),
        Mistake(
            "label-keeps-a-time-axis",
            _x_then(lambda series, steps: series[steps:, None]),
            "Your labels have a time axis of size one. A slice keeps an axis, and an index drops "
            "it.",
            section="c07-002",
        ),
        Mistake(
            "label-of-one-feature",
            _x_then(lambda series, steps: series[steps:, 0]),
            "The chapter forecast only the first column. Here the label is the whole next row.",
            section="c07-002",
        ),
    ],
)

LATEST_WINDOW = Exercise(
    id="latest_window",
    kind="write",
    sizes=axes("T F", N=range(12, 20), R=(2, 1, 2), edges=[{"N": 5, "T": 5}]),
    inputs=lambda draw: {"series": draw.randn("N F" if draw.R == 2 else "N"), "steps": draw.T},
    oracle=lambda series, steps: series[-steps:].reshape(1, steps, -1),
    returns={"window": "1 T F"},
    hints=[
        "Which rows do you want? No label is needed, so none has to be left over.",
        "The result always has three axes. A table lacks one of them, and a single column lacks "
        "two.",
    ],
    mistakes=[
        Mistake(
            "last-labelled-window",
            lambda series, steps: series[-steps - 1 : -1].reshape(1, steps, -1),
            "That is the last training window, which stops a row early. It forecasts a row that "
            "you already have.",
            section="c07-048",
        ),
        Mistake(
            "feature-axis-missing",
            lambda series, steps: series[None, -steps:],
            "A single column still needs a feature axis, of size one.",
            section="c07-020",
        ),
        Mistake(
            "batch-axis-missing",
            lambda series, steps: series[-steps:].reshape(steps, -1),
            "The rows are right. A model expects a batch, even a batch of one.",
            section="c07-048",
        ),
    ],
)


def _with_lead(series: Tensor, steps: int, lead: int, late: int = 0, lost: int = 0) -> Any:
    first_label = steps - 1 + lead + late
    labels = series[first_label : len(series) - lost]
    return _cut(series, steps, range(len(labels))), labels


LEAD_WINDOWS = Exercise(
    id="lead_windows",
    kind="repair",
    sizes=axes("T F K", N=range(24, 30)),
    inputs=lambda draw: {**_series_and_steps(draw), "lead": draw.K},
    oracle=_with_lead,
    returns={"x": "N-T-K+1 T F", "y": "N-T-K+1 F"},
    hints=[
        "Run it on `torch.arange(8)[:, None]` with 3 steps and a lead of 1, and read the first "
        "example.",
        "The last row of window k is `k + steps - 1`. Two lines depend on that, not one.",
    ],
    mistakes=[
        Mistake(
            "lead-counted-from-slice-end",
            partial(_with_lead, late=1),
            "Every label lies one row further ahead than was asked for.",
            section="c07-010",
        ),
        Mistake(
            "count-not-mended",
            partial(_with_lead, lost=1),
            "The labels are right now. Since each comes a row sooner, one more example fits.",
            section="c07-002",
        ),
        Mistake(
            "lead-ignored",
            lambda series, steps, lead: _windows(series, steps),
            "Your label is always the very next row, whatever the lead.",
            section="c07-010",
        ),
    ],
)

STRIDED_WINDOWS = Exercise(
    id="strided_windows",
    kind="repair",
    sizes=axes("T F S", N=range(20, 28), edges=[{"N": 20, "T": 5, "S": 3}]),
    inputs=lambda draw: {**_series_and_steps(draw), "stride": draw.S},
    oracle=lambda series, steps, stride: _cut(
        series, steps, range(0, len(series) - steps + 1, stride)
    ),
    returns={"windows": "(N-T)//S+1 T F"},
    hints=[
        "Make a series whose two columns are easy to tell apart, and `show` one window of the "
        "result.",
        "What shape does `unfold` return, and which operation changes the order of two axes?",
    ],
    mistakes=[
        Mistake(
            "reshape-for-transpose",
            lambda series, steps, stride: _reshaped(series.unfold(0, steps, stride)),
            "Each window holds the right numbers in the wrong places: one feature's history is "
            "spread across the columns.",
            section="c07-027",
        ),
        Mistake(
            "time-left-last",
            lambda series, steps, stride: series.unfold(0, steps, stride),
            "Nothing is scrambled now, but `unfold` has left the steps on the last axis.",
            section="c07-027",
        ),
        Mistake(
            "last-window-dropped",
            lambda series, steps, stride: series.unfold(0, steps, stride)[:-1].mT,
            "The chapter dropped the last window for want of a label. These need no labels, so "
            "keep it.",
            section="c07-027",
        ),
        Mistake(
            "last-start-excluded",
            lambda series, steps, stride: _cut(
                series, steps, range(0, len(series) - steps, stride)
            ),
            "A window may start at row N - steps and still fit. `range` stops short of its end, "
            "so add one.",
            section="c07-015",
        ),
    ],
)


def _panel_windows(panel: Tensor, steps: int) -> tuple[Tensor, ...]:
    xs, ys = zip(*(_windows(series, steps) for series in panel))
    owners = [torch.full((len(x),), index) for index, x in enumerate(xs)]
    return torch.cat(xs), torch.cat(ys), torch.cat(owners)


def _across_entities(panel: Tensor, steps: int) -> tuple[Tensor, ...]:
    x, y = _windows(panel.flatten(0, 1), steps)
    return x, y, torch.arange(len(x)) // panel.shape[1]


def _owners_in_turn(panel: Tensor, steps: int) -> tuple[Tensor, ...]:
    x, y, _ = _panel_windows(panel, steps)
    return x, y, torch.arange(len(x)) % len(panel)


def _scrambled_panel(panel: Tensor, steps: int) -> tuple[Tensor, ...]:
    x, y, owner = _panel_windows(panel, steps)
    return _reshaped(x.mT), y, owner


def _time_by_time(panel: Tensor, steps: int) -> list[Tensor]:
    parts = _panel_windows(panel, steps)
    return [part.unflatten(0, (len(panel), -1)).transpose(0, 1).flatten(0, 1) for part in parts]


PANEL_WINDOWS = Exercise(
    id="panel_windows",
    kind="write",
    sizes=axes("A T F", N=range(12, 16)),
    inputs=lambda draw: {"panel": draw.randn("A N F"), "steps": draw.T},
    oracle=_panel_windows,
    returns={"x": "A*(N-T) T F", "y": "A*(N-T) F", "owner": "A*(N-T)"},
    hints=[
        "Cut each entity's (N, F) series on its own, and only then put the examples together.",
        "`owner` is N - T zeros, then N - T ones, and so on. Try `torch.arange(len(x)) // (N - "
        "steps)`.",
    ],
    mistakes=[
        Mistake(
            "windows-cross-entities",
            _across_entities,
            "You joined the entities before cutting, so some windows begin in one and end in the "
            "next.",
            section="c07-040",
        ),
        Mistake(
            "owners-take-turns",
            _owners_in_turn,
            "Your owners run 0, 1, 2, 0, 1, 2, while the examples are grouped by entity: 0, 0, 1, "
            "1, 2, 2.",
            section="c07-040",
        ),
        Mistake(
            "examples-ordered-by-time",
            _time_by_time,
            "The examples are sound, but the entities take turns. All of entity 0's should come "
            "first.",
            section="c07-040",
        ),
        Mistake(
            "reshape-for-transpose",
            _scrambled_panel,
            "`unfold` puts the steps last, and a reshape does not move them. Transpose before you "
            "merge.",
            section="c07-027",
        ),
    ],
)


def _log_case(draw: Draw) -> dict[str, Any]:
    """Three stations. The second has a gap, and its clock carries on from the first one's."""
    # An unbroken run of T + n hours holds n sound examples.
    runs = [draw.T + draw.rng.randint(1, 3) for _ in range(4)]
    if "sound" in draw.sizes:
        runs = [draw.T, draw.T, draw.T + draw.sound, draw.T]
    station = torch.tensor([0, 1, 1, 2]).repeat_interleave(torch.tensor(runs))
    hour = torch.arange(sum(runs))
    hour[runs[0] + runs[1] :] += draw.rng.randint(1, 4)
    hour[-runs[3] :] = torch.arange(runs[3])
    return {"station": draw.named(station, "N"), "hour": draw.named(hour, "N"), "steps": draw.T}


def _sound_starts(
    station: Tensor, hour: Tensor, steps: int, label: int = 1, ignore: str = ""
) -> Tensor:
    follows = (hour.diff() == 1) | (ignore == "hour")
    follows &= (station.diff() == 0) | (ignore == "station")
    starts = [k for k in range(len(hour) - steps) if follows[k : k + steps - 1 + label].all()]
    return torch.tensor(starts, dtype=torch.int64)


SOUND_STARTS = Exercise(
    id="sound_starts",
    kind="write",
    sizes=axes("T", edges=[{"sound": 1}, {"sound": 0}]),
    inputs=_log_case,
    oracle=_sound_starts,
    returns={"starts": None},
    hints=[
        "Example k uses rows k to k + steps, its label included. Two things can go wrong among "
        "them.",
        "Since the rows are sorted, it is enough to compare the first and the last of those rows.",
        "Build a Boolean mask from `hour[steps:] - hour[:-steps]` and a like test on `station`, "
        "and use it to index `torch.arange(len(mask))`.",
    ],
    mistakes=[
        Mistake(
            "label-row-not-checked",
            partial(_sound_starts, label=0),
            "You checked the window but not its label, which may lie beyond a gap or at another "
            "station.",
            section="c07-034",
        ),
        Mistake(
            "stations-not-checked",
            partial(_sound_starts, ignore="station"),
            "One station's clock can happen to carry on from another's. Check the station as well.",
            section="c07-040",
        ),
        Mistake(
            "gaps-not-checked",
            partial(_sound_starts, ignore="hour"),
            "Your examples stay within one station, but some of them jump over absent hours.",
            section="c07-034",
        ),
        Mistake(
            "only-start-squeezed",
            lambda *inputs: _sound_starts(*inputs).squeeze(),
            "A bare `squeeze()` drops every axis of size one, so a single start loses its axis. "
            "Name the axis that you mean.",
            section="c07-034",
        ),
    ],
)


def _overlap(windows: Tensor, stride: int, finish: Callable[..., Tensor]) -> Tensor:
    count, steps, features = windows.shape
    total, votes, latest = torch.zeros(3, (count - 1) * stride + steps, features)
    for k, window in enumerate(windows):
        rows = slice(k * stride, k * stride + steps)
        total[rows] += window
        votes[rows] += 1
        latest[rows] = window
    return finish(total=total, votes=votes, latest=latest, steps=steps)


MERGE_WINDOWS = Exercise(
    id="merge_windows",
    kind="write",
    # F stays below N, so that a count of shape (N,) raises and does not broadcast by luck.
    sizes=axes(
        "B", F=(3, 2, 2, 3), T=(5, 4, 7, 6), S=(2, 1, 3), edges=[{"F": 1}, {"T": 4, "S": 4}]
    ),
    inputs=lambda draw: {"windows": draw.randn("B T F"), "stride": draw.S},
    oracle=partial(_overlap, finish=lambda total, votes, **_: total / votes),
    returns={"series": "(B-1)*S+T F"},
    hints=[
        "Element `[k, t]` speaks of row `k * stride + t`. What is the last row, and so what is N?",
        "Keep two tensors as long as the series: a sum of the estimates, and a count of them.",
        "Add one window at a time into both, then divide. Beware `total[rows] += ...` with an "
        "index tensor that repeats a row: only one of the additions survives.",
    ],
    mistakes=[
        Mistake(
            "overlaps-summed",
            partial(_overlap, finish=lambda total, **_: total),
            "You added the estimates of each row, and did not divide by their number.",
            section="c07-015",
        ),
        Mistake(
            "divided-by-window-length",
            partial(_overlap, finish=lambda total, steps, **_: total / steps),
            "You divided every row by T. Rows near the ends are in fewer windows, and so is every "
            "row when the stride is above one.",
            section="c07-015",
        ),
        Mistake(
            "last-window-wins",
            partial(_overlap, finish=lambda latest, **_: latest),
            "Each row holds only its last estimate. Either you assigned where you meant to add, or "
            "you used `+=` with repeated indices, which adds once. `index_add` counts them all.",
            section="c07-015",
        ),
    ],
)

EXERCISES = [
    WINDOW_SHAPES,
    MAKE_WINDOWS,
    LATEST_WINDOW,
    LEAD_WINDOWS,
    STRIDED_WINDOWS,
    PANEL_WINDOWS,
    SOUND_STARTS,
    MERGE_WINDOWS,
]
