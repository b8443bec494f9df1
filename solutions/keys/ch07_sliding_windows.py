"""Chapter 07: cutting a series into samples."""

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
        "The series has N rows, and the window moves one row at a time. How many samples, each "
        "with its label, do we get?",
        {"N": 10, "T": 4},
        "N - T",
        "Every row is the label of one sample, except the first T rows.",
        {
            "N - T + 1": (
                "That many windows fit, but the last one has no row after it to be its label."
            ),
            "N / T": "That counts windows that do not overlap. Ours overlap.",
            "N - T - 1": "That is one too few. The last row can also be a label.",
        },
    ),
    ChoicePrediction(
        "07-leak",
        "We use row `k + T - 1` as the label, to train a model and to measure its error. How "
        "good can the model look, compared with using the right labels?",
        {
            "A little worse": (
                "That would happen if the label were one hour late. This label is early."
            ),
            "About the same": "This label is not in the future at all.",
            "Perfect": "",
        },
        "Perfect",
        "That row is the last row of the window, so the model can copy the label from its input.",
        shows="wrong labels: 0.0 bikes",
    ),
    NumberPrediction(
        "07-stride",
        "Now use the bike table, with N rows. The window is one day, the horizon is six hours, "
        "and a new window starts every 12 hours. How many samples do we get?",
        {"N": 8645, "T": 24, "K": 6, "S": 12},
        "(N - T - K) // S + 1",
        "The last possible start is row N - T - K. Count the moves that fit, and add 1 for the "
        "first sample.",
        {
            "(N - T - K) // S": (
                "You counted the moves. There is one more sample than there are moves."
            )
        },
    ),
    ChoicePrediction(
        "07-flat",
        "We build `nn.LSTM(24, 5, batch_first=True)`, and give it the same batch of shape (3, "
        "24). What happens?",
        {
            "It runs, as 3 samples": "A batch needs three axes, and this tensor has two.",
            "It runs, as one sequence": "",
            "It raises an error": "An input with two axes is allowed (chapter 06).",
        },
        "It runs, as one sequence",
        "The layer reads two axes as (time, feature). Our samples become steps, and our hours "
        "become features.",
        shows="torch.Size([1, 5])",
    ),
    ShapePrediction(
        "07-unfold",
        "`series` is (N, F). What is the shape of `series.unfold(0, T, 1)`?",
        {"N": 8645, "F": 2, "T": 24},
        {
            "N-T+1": "every window that fits, with or without a label",
            "F": "the other axes stay where they were",
            "T": "the steps go on a new last axis",
        },
        "It differs from `x` in two ways: it has one more window, and time is the last axis.",
        {"N-T T F": "That is the shape of `x`, but `unfold` does not give it directly."},
    ),
    ChoicePrediction(
        "07-latest",
        "The table ends at 23:00 on 31 December. We give `x[-1:]` to a trained model. Which hour "
        "does it forecast?",
        {
            "23:00, which we know": "",
            "Midnight, the next hour": (
                "That needs a window that ends at 23:00. No window in `x` does."
            ),
        },
        "23:00, which we know",
        "The last sample needs a label, so its window stops one row before the end.",
        shows="It forecasts 2011-12-31 23:00:00",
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
        edges=[
            {"N": 7, "T": 5, "K": 2},
            {"N": 6, "T": 5, "K": 2, "S": 3},
            {"N": 3, "T": 8, "K": 2, "S": 2},
            {"N": 13, "T": 5, "K": 2, "S": 3},
            {"N": 12, "T": 5, "K": 2, "S": 3},
        ],
    ),
    inputs=lambda d: {"N": d.N, "F": d.F, "steps": d.T, "stride": d.S, "horizon": d.K},
    oracle=_shapes_by_cutting,
    returns={"x_shape": None, "y_shape": None},
    core=True,
    python_numbers=True,
    without_torch=True,
    hints=[
        "One sample covers `steps + horizon` rows. What is the last row at which a sample can "
        "start?",
        "Try your formula with 3 rows and a window of 8. A count cannot be negative.",
    ],
    mistakes=[
        Mistake(
            "first-window-not-counted",
            _miscounted(lambda spare, stride: max(0, spare // stride)),
            "You counted how many times the window can move. Add 1 for the first sample, at row 0.",
            section="c07-015",
        ),
        Mistake(
            "divided-after-adding-one",
            _miscounted(lambda spare, stride: max(0, (spare + 1) // stride)),
            "You added 1 before you divided by the stride. Divide the last possible start by the "
            "stride first, and then add 1.",
            section="c07-015",
        ),
        Mistake(
            "negative-count",
            _miscounted(lambda spare, stride: spare // stride + 1),
            "The formula gives a negative number when the series is too short. The count is then "
            "0.",
            section="c07-015",
        ),
        Mistake(
            "label-rows-not-counted",
            lambda N, F, steps, stride, horizon: _shapes_by_cutting(
                N + horizon, F, steps, stride, horizon
            ),
            "You counted the windows that fit. Each window also needs `horizon` rows after it, "
            "for its label.",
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
    sizes=axes("T F", N=range(19, 26), edges=[{"N": 6, "T": 5}], values="negative ties large"),
    inputs=_series_and_steps,
    oracle=_windows,
    returns={"x": "N-T T F", "y": "N-T F"},
    core=True,
    hints=[
        "Write the first sample and the last sample as slices of `series`.",
        "The window of sample k is rows k to k + steps - 1. Its label is row k + steps.",
        "Stack the windows for k in `range(len(series) - steps)`. The labels are one slice of "
        "`series`.",
    ],
    mistakes=[
        Mistake(
            "label-inside-window",
            _x_then(lambda series, steps: series[steps - 1 : -1]),
            "Each label is the last row of its own window, so a model could copy it. The label "
            "must be the row after the window.",
            section="c07-101",
        ),
        Mistake(
            "label-follows-first-row",
            _x_then(lambda series, steps: series[1 : len(series) - steps + 1]),
            "Each label is the row after the window's first row. It must be the row after the "
            "window's last row.",
            section="c07-101",
        ),
        Mistake(
            "label-is-first-row",
            _x_then(lambda series, steps: series[:-steps]),
            "Each label is the first row of its own window. It must be the row after the window.",
            section="c07-101",
        ),
        Mistake(
            "label-one-row-late",
            lambda series, steps: (_windows(series, steps)[0][:-1], series[steps + 1 :]),
            "You skip one row between a window and its label. A slice does not include its end, "
            "so `series[k + steps]` is already the next row.",
            section="c07-101",
        ),
        Mistake(
            "last-example-dropped",
            lambda series, steps: _windows(series[:-1], steps),
            "The last sample is missing. The last row of the series can also be a label.",
            section="c07-004",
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
            "`unfold` puts the steps on the last axis. Swap that axis with the features.",
            section="c07-027",
        ),
        Mistake(
            "reshape-for-transpose",
            _unfolded_then(lambda unfolded: _reshaped(unfolded[:-1])),
            "You reshaped (F, T) to (T, F), which mixes the features. Use `transpose`.",
            section="c07-027",
        ),
        Mistake(
            "label-keeps-a-time-axis",
            _x_then(lambda series, steps: series[steps:, None]),
            "Your labels have a time axis of size 1. A slice keeps an axis, and an integer index "
            "removes it.",
            section="c07-004",
        ),
        Mistake(
            "label-of-one-feature",
            _x_then(lambda series, steps: series[steps:, 0]),
            "The chapter forecast only the first column. Here the label is the whole next row.",
            section="c07-004",
        ),
    ],
)

LATEST_WINDOW = Exercise(
    id="latest_window",
    kind="write",
    sizes=axes(
        "T F",
        N=range(12, 20),
        R=(2, 1, 2),
        edges=[{"N": 5, "T": 5}, {"R": 1, "T": 1}, {"R": 1, "N": 1, "T": 1}],
        values="negative ties large",
    ),
    inputs=lambda draw: {"series": draw.randn("N F" if draw.R == 2 else "N"), "steps": draw.T},
    oracle=lambda series, steps: series[-steps:].reshape(1, steps, -1),
    returns={"window": "1 T F"},
    core=True,
    hints=[
        "Which rows do you need? This window has no label, so it can include the last row.",
        "The result always has three axes. A table needs one new axis, and a single column needs "
        "two. `series.ndim` is the number of axes.",
    ],
    mistakes=[
        Mistake(
            "last-labelled-window",
            lambda series, steps: series[-steps - 1 : -1].reshape(1, steps, -1),
            "That is the window of the last sample, which stops one row early. It forecasts a "
            "row that you already have.",
            section="c07-124",
        ),
        Mistake(
            "feature-axis-missing",
            lambda series, steps: series[None, -steps:],
            "A single column still needs a feature axis, of size 1.",
            section="c07-105",
        ),
        Mistake(
            "batch-axis-missing",
            lambda series, steps: series[-steps:].reshape(steps, -1),
            "The rows are right. But a model expects a batch axis, even for one window.",
            section="c07-124",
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
    sizes=axes(
        "T F K", N=range(24, 30), edges=[{"N": 7, "T": 4, "K": 3}], values="negative ties large"
    ),
    inputs=lambda draw: {**_series_and_steps(draw), "lead": draw.K},
    oracle=_with_lead,
    returns={"x": "N-T-K+1 T F", "y": "N-T-K+1 F"},
    core=True,
    hints=[
        "Run it on `torch.arange(8)[:, None]` with 3 steps and a lead of 1. Look at the first "
        "sample.",
        "The last row of window k is `k + steps - 1`. You must change two lines: the labels, and "
        "the number of samples.",
    ],
    mistakes=[
        Mistake(
            "lead-counted-from-slice-end",
            partial(_with_lead, late=1),
            "Every label is one row later than it should be.",
            section="c07-101",
        ),
        Mistake(
            "count-not-mended",
            partial(_with_lead, lost=1),
            "The labels are right now. But each is one row earlier than before, so one more "
            "sample fits.",
            section="c07-004",
        ),
        Mistake(
            "lead-ignored",
            lambda series, steps, lead: _windows(series, steps),
            "Your label is always the next row. It must depend on `lead`.",
            section="c07-101",
        ),
    ],
)

STRIDED_WINDOWS = Exercise(
    id="strided_windows",
    kind="repair",
    sizes=axes(
        "T F S",
        N=range(20, 28),
        edges=[{"N": 20, "T": 5, "S": 3}, {"N": 5, "T": 5}],
        values="negative ties large",
    ),
    inputs=lambda draw: {**_series_and_steps(draw), "stride": draw.S},
    oracle=lambda series, steps, stride: _cut(
        series, steps, range(0, len(series) - steps + 1, stride)
    ),
    returns={"windows": "(N-T)//S+1 T F"},
    hints=[
        "Make a series whose two columns look very different, and `show` one window of the result.",
        "What shape does `unfold` return? Which operation swaps two axes?",
    ],
    mistakes=[
        Mistake(
            "reshape-for-transpose",
            lambda series, steps, stride: _reshaped(series.unfold(0, steps, stride)),
            "Each window has the right numbers in the wrong places. The values of one feature "
            "are spread over all the columns.",
            section="c07-027",
        ),
        Mistake(
            "time-left-last",
            lambda series, steps, stride: series.unfold(0, steps, stride),
            "The features are no longer mixed, but `unfold` has left the steps on the last axis.",
            section="c07-027",
        ),
        Mistake(
            "last-window-dropped",
            lambda series, steps, stride: series.unfold(0, steps, stride)[:-1].mT,
            "The chapter dropped the last window because it had no label. These windows need no "
            "labels, so keep it.",
            section="c07-027",
        ),
        Mistake(
            "last-start-excluded",
            lambda series, steps, stride: _cut(
                series, steps, range(0, len(series) - steps, stride)
            ),
            "A window that starts at row N - steps still fits. `range` does not include its end, "
            "so add 1.",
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
    sizes=axes("A T F", N=range(12, 16), edges=[{"N": 6, "T": 5}], values="negative ties large"),
    inputs=lambda draw: {"panel": draw.randn("A N F"), "steps": draw.T},
    oracle=_panel_windows,
    returns={"x": "A*(N-T) T F", "y": "A*(N-T) F", "owner": "A*(N-T)"},
    hints=[
        "Cut each entity's (N, F) series separately. Join the samples only after that.",
        "`owner` is N - steps zeros, then N - steps ones, and so on. Try `torch.arange(len(x)) "
        "// (N - steps)`.",
    ],
    mistakes=[
        Mistake(
            "windows-cross-entities",
            _across_entities,
            "You joined the entities before you cut, so some windows begin in one entity and end "
            "in the next.",
            section="c07-115",
        ),
        Mistake(
            "owners-take-turns",
            _owners_in_turn,
            "Your owners are 0, 1, 2, 0, 1, 2. But the samples are grouped by entity: 0, 0, 1, "
            "1, 2, 2.",
            section="c07-115",
        ),
        Mistake(
            "examples-ordered-by-time",
            _time_by_time,
            "Each sample is right, but the order is not. All the samples of entity 0 must come "
            "first.",
            section="c07-115",
        ),
        Mistake(
            "reshape-for-transpose",
            _scrambled_panel,
            "`unfold` puts the steps last, and `reshape` does not swap axes. Use `transpose` "
            "before you merge.",
            section="c07-027",
        ),
    ],
)


def _log_case(draw: Draw) -> dict[str, Any]:
    """Three stations. The second has a gap, and its clock carries on from the first one's."""
    # An unbroken run of T + n hours holds n samples.
    runs = [draw.T + draw.rng.randint(1, 3) for _ in range(4)]
    if "sound" in draw.sizes:
        runs = [draw.T, draw.T, draw.T + draw.sound, draw.T]
    if "whole" in draw.sizes:  # one unbroken run, so that the first and last samples count
        hour = torch.arange(draw.T + draw.whole) + 5
        return {"station": torch.full_like(hour, 7), "hour": hour, "steps": draw.T}
    if "brief" in draw.sizes:  # a station with less than a window of rows
        runs = [draw.T + 2, 1, 1, draw.T + 2]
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
    sizes=axes(
        "T", edges=[{"sound": 1}, {"sound": 0}, {"whole": 1}, {"whole": 4}, {"brief": 1, "T": 4}]
    ),
    inputs=_log_case,
    oracle=_sound_starts,
    returns={"starts": None},
    hints=[
        "Sample k uses rows k to k + steps, including its label. Two things can be wrong with "
        "those rows.",
        "The rows are sorted, so it is enough to compare the first and the last of those rows.",
        "Make a tensor of True and False from `hour[steps:] - hour[:-steps]` and a similar test "
        "on `station`. Use it to index `torch.arange(len(hour) - steps)`.",
    ],
    mistakes=[
        Mistake(
            "label-row-not-checked",
            partial(_sound_starts, label=0),
            "You checked the window but not its label. The label may be after a gap, or at "
            "another station.",
            section="c07-108",
        ),
        Mistake(
            "stations-not-checked",
            partial(_sound_starts, ignore="station"),
            "One station's first hour can directly follow another station's last hour. Check the "
            "station too.",
            section="c07-115",
        ),
        Mistake(
            "gaps-not-checked",
            partial(_sound_starts, ignore="hour"),
            "Your samples stay in one station, but some of them cross missing hours.",
            section="c07-108",
        ),
        Mistake(
            "only-start-squeezed",
            lambda *inputs: _sound_starts(*inputs).squeeze(),
            "`squeeze()` with no argument removes every axis of size 1. So a result with one "
            "start loses its only axis. Pass the axis that you mean.",
            section="c07-108",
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
        "B",
        F=(3, 2, 2, 3),
        T=(5, 4, 7, 6),
        S=(2, 1, 3),
        edges=[{"F": 1}, {"T": 4, "S": 4}, {"T": 1, "S": 1}],
        values="negative ties large",
    ),
    inputs=lambda draw: {"windows": draw.randn("B T F"), "stride": draw.S},
    oracle=partial(_overlap, finish=lambda total, votes, **_: total / votes),
    returns={"series": "(B-1)*S+T F"},
    hints=[
        "`windows[k, t]` is an estimate of row `k * stride + t`. What is the last row, and so "
        "what is N?",
        "Keep two tensors with N rows: the sum of the estimates, and the number of estimates.",
        "Add one window at a time to both, and then divide. Take care with `total[rows] += ...`: "
        "if the tensor `rows` repeats a row, that row is added to only once.",
    ],
    mistakes=[
        Mistake(
            "overlaps-summed",
            partial(_overlap, finish=lambda total, **_: total),
            "You added the estimates of each row, but did not divide by their number.",
            section="c07-015",
        ),
        Mistake(
            "divided-by-window-length",
            partial(_overlap, finish=lambda total, steps, **_: total / steps),
            "You divided every row by T. Rows near the ends are in fewer than T windows. With a "
            "stride above 1, all rows are.",
            section="c07-015",
        ),
        Mistake(
            "last-window-wins",
            partial(_overlap, finish=lambda latest, **_: latest),
            "Each row holds only its last estimate. Perhaps you wrote `=` for `+=`. Or you used "
            "`+=` with an index that repeats rows, which adds only once.",
            section="c07-015",
        ),
    ],
)


def _sample_in_series(draw: Draw) -> dict[str, Tensor]:
    """Each column repeats its values, so that only whole rows tell where a sample is."""
    rows = torch.cartesian_prod(torch.arange(-2.0, 4), torch.arange(5.0))[torch.randperm(30)]
    series = draw.named(rows[: draw.N], "N F")
    start = draw.sizes.get("start", draw.rng.randint(1, 5))
    window = draw.named(series[start : start + draw.T].clone(), "T F")
    return {"series": series, "window": window, "label": series[start + draw.place].clone()}


def _located(series: Tensor, window: Tensor, label: Tensor, columns: int = 2) -> tuple[int, int]:
    rows = series[:, :columns].tolist()
    start, last, label_row = (rows.index(r[:columns].tolist()) for r in (*window[[0, -1]], label))
    return start, label_row - last


def _counted_from(origin: Callable[[int], int]) -> Callable[..., tuple[int, int]]:
    """An answer that measures from step `origin(T)` of the window, and not from its last."""

    def locate(series: Tensor, window: Tensor, label: Tensor) -> tuple[int, int]:
        start, distance = _located(series, window, label)
        return start, distance + len(window) - 1 - origin(len(window))

    return locate


LOCATE_SAMPLE = Exercise(
    id="locate_sample",
    kind="write",
    sizes=axes(
        N=range(24, 30),
        T=(4, 3, 6),
        place=(4, 2, 9, 1),
        edges=[{"start": 0}, {"T": 1}, {"N": 9, "start": 4}, {"N": 8, "start": 4, "place": 3}],
    ),
    inputs=_sample_in_series,
    oracle=_located,
    returns={"start": None, "distance": None},
    python_numbers=True,
    hints=[
        "First write a small function that gives the number of the row that equals a given row.",
        "`torch.equal(series[k], row)` compares a whole row. The window's last row is row `start "
        "+ len(window) - 1`.",
    ],
    mistakes=[
        Mistake(
            "counted-from-first-row",
            _counted_from(lambda T: 0),
            "You measured from the window's first row. Measure from its last row.",
            section="c07-117",
        ),
        Mistake(
            "counted-from-slice-end",
            _counted_from(lambda T: T),
            "Your distance is too small by 1. Row `start + T` is already one row after the window.",
            section="c07-101",
        ),
        Mistake(
            "one-column-compared",
            partial(_located, columns=1),
            "You compared only the first column. Two different rows can have the same value there.",
            section="c07-117",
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
    LOCATE_SAMPLE,
]
