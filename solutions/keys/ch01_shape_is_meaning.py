"""Chapter 01: what the axes of a tensor mean, and how indexing and reducing change them."""

from collections.abc import Callable, Mapping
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
    require,
)

SIZES = {"B": 365, "T": 24, "F": 4}

PREDICTIONS = [
    NumberPrediction(
        "01-steps",
        "A weather station reports 5 measurements every 10 minutes. Each sample covers two "
        "days. What is T?",
        {},
        "288",
        "There are 6 steps in an hour and 48 hours in a sample. The 5 measurements go on the "
        "feature axis.",
        {
            "48": "That is the duration in hours. T counts steps.",
            "144": "That is one day.",
            "1440": "That counts every measurement. The five that are taken together share a step.",
        },
    ),
    ShapePrediction(
        "01-index",
        "`days` is (B, T, F). What is the shape of `days[:, 8]`?",
        SIZES,
        {"B": "the colon keeps every day", "F": "an axis that is not mentioned is kept whole"},
        "The integer picks one hour, so the time axis is removed.",
        {
            "B 1 F": "That would be the slice `8:9`.",
            "B T": "The entries are matched to axes from the left, so the 8 is an hour.",
            "B 8 F": "That would be the slice `:8`.",
        },
    ),
    ShapePrediction(
        "01-slice",
        "`days` is (B, T, F). What is the shape of `days[-1:, :, 0]`?",
        SIZES,
        {"1": "`-1:` is a slice that holds one day", "T": "the colon keeps every hour"},
        "A slice keeps its axis even if it is short. The integer 0 removes the feature axis.",
        {
            "T": "That would be `days[-1, :, 0]`, without the first colon.",
            "1 T 1": "The 0 is an integer, so its axis is removed.",
        },
    ),
    ChoicePrediction(
        "01-overrun",
        "A day has 24 hours. What does `days[:, 18:28]` give for each day?",
        {
            "An IndexError": "Only an integer is checked against the size.",
            "10 hours, into the next day": "A slice never continues into the next day.",
            "6 hours": "",
        },
        "6 hours",
        "As with a Python list, a slice stops at the end, and raises no error.",
        shows="[365, 6, 4]",
    ),
    ShapePrediction(
        "01-mean",
        "`days` is (B, T, F). What is the shape of `days.mean(dim=0)`?",
        SIZES,
        {"T": "each hour is averaged separately", "F": "so is each feature"},
        "`dim` names the axis that is removed.",
        {
            "B": "`dim` names the axis that is removed, and not the one that stays.",
            "1 T F": "That needs `keepdim=True`.",
            "B F": "That is `dim=1`. Axes are counted from 0.",
        },
    ),
    ShapePrediction(
        "01-channel",
        "`images` is (B, H, W). What is the shape of `images[:, None]`?",
        {"B": 1797, "H": 8, "W": 8},
        {
            "B": "the colon keeps every image",
            "1": "`None` puts a new axis where you write it",
            "H": "the height moves one place to the right",
            "W": "so does the width",
        },
        "`None` only adds an axis, so the height and the width follow it unchanged.",
        {
            "B 1 W": "`None` adds an axis. It does not replace one.",
            "B H W 1": "That would be `images[..., None]`.",
            "1 B H W": "That would be `images[None]`.",
        },
    ),
    NumberPrediction(
        "01-bytes",
        "How many bytes do the numbers of a float32 batch of shape (B, T, F) take?",
        {"B": 256, "T": 48, "F": 4},
        "4*B*T*F",
        "The sizes multiply to give the count of numbers, and each float32 takes 4 bytes.",
        {
            "B*T*F": "That is the count of numbers.",
            "32*B*T*F": "The 32 counts bits, and a byte holds 8.",
        },
    ),
]


def _table_case(draw: Draw) -> dict[str, Any]:
    import pandas as pd

    names = ["temp", "humidity", "wind", "rain", "cloud", "hour"][: draw.F]
    target = draw.rng.choice(["rentals", "casual"])
    names.insert(draw.P, target)
    values = draw.randn("N F+1").double().numpy()
    return {"table": pd.DataFrame(values, columns=names), "target": target}


def _split(table: Any, target: str, dtype: str = "float32") -> tuple[Tensor, Tensor]:
    x, y = table.drop(columns=target), table[target]
    return torch.tensor(x.to_numpy(dtype)), torch.tensor(y.to_numpy(dtype))


def _split_by_popping(table: Any, target: str) -> tuple[Tensor, Tensor]:
    result = _split(table, target)
    table.pop(target)
    return result


SPLIT_TARGET = Exercise(
    id="split_target",
    kind="write",
    core=True,
    sizes=axes(
        N=range(7, 12),
        F=(2, 3, 5, 1),
        P=(1, 0, 2),
        edges=[{"N": 1}, {"F": 3, "P": 3}],
        values="negative ties large",
    ),
    inputs=_table_case,
    oracle=_split,
    returns={"x": "N F", "y": "N"},
    hints=[
        "Choose the columns while they still have names. Convert them afterwards.",
        'Convert each part with `torch.tensor(part.to_numpy("float32"))`.',
    ],
    mistakes=[
        Mistake(
            "float64-from-pandas",
            partial(_split, dtype="float64"),
            "A tensor keeps the dtype of its source, and pandas uses float64. Ask for float32.",
            section="c01-004",
        ),
        Mistake(
            "target-among-the-features",
            lambda table, target: (
                torch.tensor(table.to_numpy("float32")),
                _split(table, target)[1],
            ),
            "The target is still a column of `x`, so a model could simply read the answer.",
            section="c01-004",
        ),
        Mistake(
            "target-assumed-last",
            lambda table, target: _split(table, table.columns[-1]),
            "You used the last column as the target. It can be anywhere, so find it by name.",
            section="c01-004",
        ),
        Mistake(
            "target-popped",
            _split_by_popping,
            "`pop`, `del` and `inplace=True` remove the column from the original table. `drop` "
            "without `inplace` makes a new table.",
            section="c01-004",
        ),
    ],
)


def _cut_recording(days: int, minutes: int, hours: int, F: int) -> tuple[int, ...]:
    T = hours * 60 // minutes
    return days * 24 * 60 // minutes // T, T, F


def _whole_sizes(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    shape = answer(*inputs.values())
    if isinstance(shape, tuple | list):
        require(not any(isinstance(size, float) for size in shape), "float-size")
    return shape


RECORDING_SHAPE = Exercise(
    id="recording_shape",
    kind="predict",
    sizes=axes(
        "F",
        D=(2, 3, 4, 7),
        M=(15, 10, 30, 120),
        S=(5, 7, 12, 10),
        edges=[
            {"D": 61, "M": 61, "S": 61},
            {"D": 7, "M": 420, "S": 14},
            {"D": 1, "M": 60, "S": 24},
            {"D": 1, "M": 20, "S": 30},
        ],
    ),
    inputs=lambda draw: {"days": draw.D, "minutes": draw.M, "hours": draw.S, "F": draw.F},
    oracle=_cut_recording,
    observe=_whole_sizes,
    rules={"float-size": "One of your sizes is a float."},
    returns={"shape": None},
    hints=[
        "T is the duration of one sample, divided by the time between steps. Use minutes for both.",
        "B is the number of whole samples in the recording. Multiply before you divide, and "
        "use `//`.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "span-taken-for-steps",
            lambda days, minutes, hours, F: (days * 24 // hours, hours, F),
            "You gave T in hours. T counts steps, and steps are not always one hour apart.",
            section="c01-010",
        ),
        Mistake(
            "one-sample-a-day",
            lambda days, minutes, hours, F: (days, hours * 60 // minutes, F),
            "You made one sample from each day. Here a sample lasts `hours` hours.",
            section="c01-010",
        ),
        Mistake(
            "short-sample-counted",
            lambda days, minutes, hours, F: (-(-days * 24 // hours), hours * 60 // minutes, F),
            "You counted the remaining steps as a sample. There are too few of them to fill the "
            "time axis.",
            section="c01-010",
        ),
        Mistake(
            "readings-per-hour-rounded",
            lambda days, minutes, hours, F: (days * 24 // hours, hours * (60 // minutes), F),
            "`60 // minutes` is 0 when steps are more than an hour apart. Multiply first.",
            section="c01-010",
        ),
        Mistake(
            "size-is-a-float",
            lambda days, minutes, hours, F: (days * 24 / hours, hours * 60 / minutes, F),
            "`/` gives a float even when it divides exactly, and a size must be an integer. Use "
            "`//`.",
            section="c01-010",
        ),
        Mistake(
            "each-day-cut-separately",
            lambda days, minutes, hours, F: (days * (24 // hours), hours * 60 // minutes, F),
            "You discarded the remaining steps of every day. A sample may continue past "
            "midnight, so divide the whole recording.",
            section="c01-010",
        ),
    ],
)

LAST_HOURS = Exercise(
    id="last_hours",
    kind="write",
    core=True,
    sizes=axes(
        "B",
        T=range(5, 10),
        F=(4, 3),
        K=(2, 4, 1, 3),
        P=(0, 1, 2, 3),
        edges=[{"T": 5, "K": 5}, {"T": 1, "K": 1}, {"F": 1, "P": 1}, {"F": 1, "P": 3}, {"P": 4}],
        values="negative ties large",
    ),
    inputs=lambda draw: {
        "x": draw.randn("B T F"),
        "k": draw.K,
        "feature": (1, 0, 2, -1, -2)[draw.P],
    },
    oracle=lambda x, k, feature: x[:, -k:, feature, None],
    returns={"result": "B K 1"},
    hints=[
        "Write one entry for each of the three axes. Which entry removes its axis?",
        "Pick the feature with an integer. Then add a new axis of size 1 at the end, with `None`.",
    ],
    mistakes=[
        Mistake(
            "feature-axis-dropped",
            lambda x, k, feature: x[:, -k:, feature],
            "The numbers are right, but an integer removes its axis.",
            section="c01-019",
        ),
        Mistake(
            "slice-from-minus-one-to-zero",
            lambda x, k, feature: x[:, -k:, feature : feature + 1],
            "When `feature` is -1 your slice is `-1:0`, which stops before it starts and is empty.",
            section="c01-019",
        ),
        Mistake(
            "first-hours-taken",
            lambda x, k, feature: x[:, :k, feature, None],
            "`:k` is the first k steps. The last k are `-k:`.",
            section="c01-019",
        ),
        Mistake(
            "batch-sliced-for-time",
            lambda x, k, feature: x[-k:, :, feature, None],
            "You took the last samples. Time is axis 1, so its slice comes second.",
            section="c01-019",
        ),
        Mistake(
            "last-step-left-out",
            lambda x, k, feature: x[:, -k:-1, feature, None],
            "A slice does not include its stop, so `-k:-1` misses the last step. Write `-k:`.",
            section="c01-019",
        ),
    ],
)

FEATURE_PEAKS = Exercise(
    id="feature_peaks",
    kind="repair",
    core=True,
    sizes=axes("B T F", values="negative ties large"),
    inputs=lambda draw: {"x": draw.randn("B T F")},
    oracle=lambda x: x.amax(dim=(0, 1)),
    returns={"peaks": "F"},
    hints=[
        "Write down the shape after the first `amax`. What does each of its axes mean?",
        "After the batch axis is removed, time is axis 0. One call can also reduce several axes.",
    ],
    mistakes=[
        Mistake(
            "axes-renumbered",
            lambda x: x.amax(dim=0).amax(dim=1),
            "You have one number for each step. The second `amax` reduced the features.",
            section="c01-038",
        ),
        Mistake(
            "kept-axis-named",
            lambda x: x.amax(dim=2),
            "You named the axis that should stay. `dim` names the axes to remove.",
            section="c01-038",
        ),
        Mistake(
            "reduced-axes-kept",
            lambda x: x.amax(dim=(0, 1), keepdim=True),
            "The numbers are right, but `keepdim` has left two axes of size 1.",
            section="c01-038",
        ),
    ],
)


def _zeroed(x: Tensor, index: Any) -> Tensor:
    x[index] = 0
    return x


_WEATHER = (..., slice(1, None))

WITHOUT_WEATHER = Exercise(
    id="without_weather",
    kind="repair",
    core=True,
    sizes=axes("B T F", values="negative ties large"),
    inputs=lambda draw: {"x": draw.randn("B T F")},
    oracle=lambda x: _zeroed(x.clone(), _WEATHER),
    returns={"result": "B T F"},
    hints=[
        "`[:]` copies a Python list. What does it do to a tensor?",
        "A slice is a view of the same numbers. The end of section 3 names the method that "
        "makes a copy.",
    ],
    mistakes=[
        Mistake(
            "slice-taken-for-a-copy",
            lambda x: _zeroed(x[:], _WEATHER),
            "The zeros were written into the original tensor, so its weather is lost.",
            section="c01-019",
        ),
        Mistake(
            "time-zeroed-for-features",
            lambda x: _zeroed(x.clone(), (slice(None), slice(1, None))),
            "You set the later steps to zero. The features are on the last axis.",
            section="c01-019",
        ),
        Mistake(
            "weather-cut-off",
            lambda x: x[..., :1],
            "You removed the weather features. The model still expects F features, so keep them "
            "as zeros.",
            section="c01-019",
        ),
        Mistake(
            "copy-for-clone",
            lambda x: x.copy(),
            "`copy` is the NumPy name. In PyTorch it is `clone`.",
            section="c01-019",
        ),
    ],
)


def _memory_case(draw: Draw) -> dict[str, Any]:
    x = draw.randn(("B T F", "B F", "B 3 T F", "B T F", "B 500 600")[draw.K])
    dtype = (torch.float32, torch.float64, torch.uint8, torch.float16, torch.int64)[draw.K]
    return {"x": x.abs().to(dtype), "mebibytes": (1, 2, 16, 3, 2)[draw.K]}


SAMPLES_THAT_FIT = Exercise(
    id="samples_that_fit",
    harmless={"one_sample = x[-1].numel() * x.element_size()": "All samples have one size."},
    kind="predict",
    sizes=axes("B T F", K=(0, 1, 2, 3), edges=[{"K": 0, "T": 4, "F": 8}, {"K": 4}]),
    inputs=_memory_case,
    oracle=lambda x, mebibytes: mebibytes * 2**20 // x[0].nbytes,
    returns={"count": None},
    hints=[
        "First find the bytes of one sample. Which axis does not affect that?",
        "`x[0]` is one sample. `numel()` counts its elements, and `element_size()` gives "
        "the bytes of each.",
    ],
    python_numbers=True,
    mistakes=[
        Mistake(
            "four-bytes-assumed",
            lambda x, mebibytes: mebibytes * 2**20 // (4 * x[0].numel()),
            "You used 4 bytes for each number, but this `x` is not float32.",
            section="c01-053",
        ),
        Mistake(
            "whole-batch-measured",
            lambda x, mebibytes: mebibytes * 2**20 // x.nbytes,
            "You counted how many copies of the whole batch fit. One sample has no batch axis.",
            section="c01-053",
        ),
        Mistake(
            "megabytes-for-mebibytes",
            lambda x, mebibytes: mebibytes * 10**6 // x[0].nbytes,
            "You used a million bytes, which is a megabyte. A mebibyte is 2**20.",
            section="c01-053",
        ),
        Mistake(
            "numbers-taken-for-bytes",
            lambda x, mebibytes: mebibytes * 2**20 // x[0].numel(),
            "You counted the elements of a sample. Each element may take several bytes.",
            section="c01-053",
        ),
        Mistake(
            "rounded-to-the-nearest",
            lambda x, mebibytes: round(mebibytes * 2**20 / x[0].nbytes),
            "You rounded up, so the last sample does not fit. `//` always rounds down.",
            section="c01-053",
        ),
    ],
)


def _crop(
    images: Tensor,
    size: int,
    layout: str,
    margins: Callable[[int, int], tuple[int, int]] = lambda top, left: (top, left),
    margin: Callable[[int, int], int] = lambda side, size: (side - size) // 2,
) -> Tensor:
    down, across = layout.index("H"), layout.index("W")
    top, left = margins(*(margin(images.shape[axis], size) for axis in (down, across)))
    index = [slice(None)] * 4
    index[down], index[across] = slice(top, top + size), slice(left, left + size)
    return images[tuple(index)]


def _crop_case(draw: Draw) -> dict[str, Any]:
    layout = ("BCHW", "BHWC")[draw.L]
    return {"images": draw.randn(" ".join(layout)), "size": draw.S, "layout": layout}


CENTRE_CROP = Exercise(
    id="centre_crop",
    kind="write",
    sizes=axes(
        "B",
        C=(3, 3, 1),
        H=(6, 9, 4, 8),
        W=(8, 5, 7, 9),
        S=(4, 2, 4, 3),
        L=(0, 1, 0, 1),
        edges=[{"S": 1}, {"H": 4, "W": 4, "L": 1}, {"H": 3, "W": 5, "S": 2, "C": 5, "L": 1}],
        values="negative ties large",
    ),
    inputs=_crop_case,
    oracle=_crop,
    returns={"crop": None},  # its axes depend on the layout
    hints=[
        '`layout.index("H")` is the number of the height axis. How many rows must you remove?',
        "Find the first row and the first column to keep. Each slice is `size` long. The "
        "layout says which axes to slice.",
    ],
    mistakes=[
        Mistake(
            "layout-ignored",
            lambda images, size, layout: _crop(images, size, "BCHW"),
            "You cropped the last two axes. With channels last, those are the width and the "
            "channels.",
            section="c01-045",
        ),
        Mistake(
            "margins-swapped",
            partial(_crop, margins=lambda top, left: (left, top)),
            "You swapped the first row and the first column. The height comes before the width.",
            section="c01-045",
        ),
        Mistake(
            "corner-cropped",
            partial(_crop, margins=lambda top, left: (0, 0)),
            "You kept the top left corner. Each slice must start after the part that you remove.",
            section="c01-019",
        ),
        Mistake(
            "halves-rounded-separately",
            partial(_crop, margin=lambda side, size: side // 2 - size // 2),
            "You halved the side and the size separately, which rounds twice. Subtract first, "
            "and then halve.",
            section="c01-019",
        ),
        Mistake(
            "extra-row-cut-from-the-top",
            partial(_crop, margin=lambda side, size: (side - size + 1) // 2),
            "When the two parts cannot be equal, remove the smaller part from the top or the "
            "left. Round down.",
            section="c01-019",
        ),
    ],
)

_ALL = slice(None)
_INDICES = {
    "0": (0,),
    ":, -1": (_ALL, -1),
    "-1:": (slice(-1, None),),
    ":, 1:3, 0": (_ALL, slice(1, 3), 0),
    "None": (None,),
    ":, None, 1:": (_ALL, None, slice(1, None)),
    "0, ::2, :, None": (0, slice(None, None, 2), _ALL, None),
    ":, 1:99": (_ALL, slice(1, 99)),
    ":, 2:1": (_ALL, slice(2, 1)),
    ":, :-1, -2:": (_ALL, slice(None, -1), slice(-2, None)),
    "0, 0, 0": (0, 0, 0),
    "-99:, 99:": (slice(-99, None), slice(99, None)),
    ":0, 1::3": (slice(None, 0), slice(1, None, 3)),
    "None, None, -1, :-99": (None, None, -1, slice(None, -99)),
}


def _on_each_index(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {f"x[{text}].shape": answer(inputs["shape"], at) for text, at in _INDICES.items()}


def _indexed_wrongly(shape: tuple[int, ...], index: tuple[Any, ...], fault: str) -> list[int]:
    waiting, result = list(shape), []
    for entry in index:
        size = waiting.pop(0) if waiting and (entry is not None or fault == "none") else 1
        if isinstance(entry, slice):
            reach = max(size, entry.stop or 0) if fault == "overrun" else size
            result.append(len(range(reach)[entry]))
        elif entry is None or fault == "integer":
            result.append(1)
    return result if fault == "rest" else result + waiting


INDEXED_SHAPE = Exercise(
    id="indexed_shape",
    kind="predict",
    sizes=axes("B T F"),
    inputs=lambda draw: {"shape": (draw.B, draw.T, draw.F)},
    oracle=lambda shape, index: tuple(torch.empty(shape)[index].shape),
    observe=_on_each_index,
    returns={"shapes": None},
    hints=[
        "Keep a list of the sizes that are not yet used, and loop over the entries. Which "
        "entries use a size? Which add a size to the result?",
        "An integer uses one size and adds none. A slice uses one and adds one. `None` uses "
        "none, and adds a 1. The unused sizes go at the end.",
        "`len(range(size)[entry])` is the length of a slice, by Python's own rules.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(name, partial(_indexed_wrongly, fault=fault), explanation, section="c01-019")
        for name, fault, explanation in [
            ("integer-keeps-its-axis", "integer", "An integer removes its axis completely."),
            ("none-uses-up-an-axis", "none", "`None` adds an axis. It does not replace one."),
            ("later-axes-lost", "rest", "The axes that the index does not reach are kept whole."),
            ("slice-past-the-end", "overrun", "A slice stops at the end of its axis."),
        ]
    ],
)


def _week(days: Tensor, start: Callable[[int], int]) -> Tensor:
    return torch.stack([days[start(weekday) % 7 :: 7].mean(dim=0) for weekday in range(7)])


def _week_from_a_negative_start(days: Tensor, first: int) -> Tensor:
    return torch.stack([days[weekday - first :: 7].mean(dim=0) for weekday in range(7)])


def _average_week(days: Tensor, first: int) -> Tensor:
    weekdays = (torch.arange(len(days)) + first) % 7
    return torch.stack([days[weekdays == weekday].mean(dim=0) for weekday in range(7)])


AVERAGE_WEEK = Exercise(
    id="average_week",
    kind="write",
    sizes=axes(
        "T F",
        B=(16, 17, 23, 21),
        D=(5, 2, 0, 6),
        edges=[{"B": 7}, {"B": 8, "D": 1}],
        values="negative ties",
    ),
    inputs=lambda draw: {"days": draw.randn("B T F"), "first": draw.D},
    oracle=_average_week,
    returns={"week": "7 T F"},
    hints=[
        "First solve it for Mondays. Which slice of `days` holds all of them? Which axis do "
        "you then average?",
        "If `first` is 5, a Saturday, the first Monday is `days[2]` and the next is `days[9]`.",
        "Weekday w first appears at `(w - first) % 7`. Compute the seven means in a loop.",
    ],
    mistakes=[
        Mistake(
            "first-day-taken-for-monday",
            lambda days, first: _week(days, lambda weekday: weekday),
            "Your week starts on the weekday of `days[0]`. Item 0 should be Monday.",
            section="c01-010",
        ),
        Mistake(
            "week-shifted-the-wrong-way",
            lambda days, first: _week(days, lambda weekday: weekday + first),
            "You added `first`. If the data starts later in the week, Monday comes sooner, so "
            "subtract it.",
            section="c01-019",
        ),
        Mistake(
            "last-days-left-out",
            lambda days, first: _average_week(days[: len(days) // 7 * 7], first),
            "You used only whole weeks. The remaining days count too.",
            section="c01-038",
        ),
        Mistake(
            "slice-starts-from-the-end",
            _week_from_a_negative_start,
            "For the weekdays before `first`, your slice starts at a negative position, which "
            "counts from the end. Use `% 7` to stay in the first week.",
            section="c01-019",
        ),
    ],
)

EXERCISES = [
    SPLIT_TARGET,
    RECORDING_SHAPE,
    LAST_HOURS,
    FEATURE_PEAKS,
    WITHOUT_WEATHER,
    SAMPLES_THAT_FIT,
    CENTRE_CROP,
    INDEXED_SHAPE,
    AVERAGE_WEEK,
]
