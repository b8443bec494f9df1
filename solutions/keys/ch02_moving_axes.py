"""Chapter 02: storage order, reshaping, permuting, joining and broadcasting."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor

from course.checking import (
    ChoicePrediction,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
)

SIZES = {"B": 365, "T": 24, "F": 4}
Shape = tuple[int, ...]

PREDICTIONS = [
    NumberPrediction(
        "02-stride",
        "`days` is (B, T, F), stored in row-major order. How many positions apart in memory are "
        "`days[0, 8, 0]` and `days[1, 8, 0]`?",
        SIZES,
        "T*F",
        "To reach the same place in the next day, you step over one whole day of numbers.",
        {
            "T": "A day has T hours, but each hour holds F numbers.",
            "1": "Only neighbours along the last axis are neighbours in memory.",
            "F": "That is the distance to the next hour.",
        },
    ),
    ShapePrediction(
        "02-flatten",
        "`days.flatten(1)` merges axis 1 with every axis after it. What is the result's shape?",
        SIZES,
        {"B": "axis 0 is left alone", "T*F": "every feature of every hour, in one row"},
        "Merged sizes multiply, because no number is gained or lost.",
        {
            "B*T F": "That merges axes 0 and 1, which is `flatten(0, 1)`.",
            "B T+F": "Each of the T hours brings F numbers, so the sizes multiply.",
        },
    ),
    ShapePrediction(
        "02-permute",
        "`days` is (B, T, F). What is the shape of `days.permute(2, 0, 1)`?",
        SIZES,
        {"F": "old axis 2", "B": "old axis 0", "T": "old axis 1"},
        "The arguments list the old axes in their new order.",
        {"T F B": "You read the numbers as where each axis goes. They say where it comes from."},
    ),
    ChoicePrediction(
        "02-view",
        "`swapped` is (T=24, B=365, F=4) and not contiguous. Which of these can `view` do: merging "
        "T with B, or splitting T into (2, 12)?",
        {
            "Only the split": "",
            "Only the merge": "Merged, the axis would need steps of two different lengths.",
            "Both": "Merged, the axis would need steps of two different lengths.",
            "Neither": "It is often said that `view` needs a contiguous tensor, but it needs less.",
        },
        "Only the split",
        "`view` works whenever each new axis can be walked with one fixed stride.",
    ),
    ShapePrediction(
        "02-squeeze",
        "A batch happens to hold a single day with a single feature, so it is (1, T, 1). What is "
        "its shape after `squeeze()`?",
        {"T": 24},
        {"T": "the only axis whose size is not 1"},
        "With no argument, `squeeze` removes every axis of size 1, whatever it meant.",
        {
            "1 T": "That is `squeeze(-1)`. Nothing tells a bare `squeeze` to spare the batch.",
            "T 1": "That is `squeeze(0)`.",
        },
    ),
    ShapePrediction(
        "02-stack",
        "`hours` holds T tensors, each (B, F). What is the shape of `torch.stack(hours, dim=1)`?",
        SIZES,
        {"B": "from each piece", "T": "the new axis counts the pieces", "F": "from each piece"},
        "`stack` makes a new axis, and `dim` is its place in the result.",
        {
            "B T*F": "That is `cat`, which lengthens an axis that is already there.",
            "T B F": "That is `dim=0`, the default.",
        },
    ),
    ShapePrediction(
        "02-column",
        "`forecast` is (B, 1) and `actual` is (B,). What is the shape of `forecast - actual`?",
        {"B": 365},
        {
            "B": "from `forecast`, since `actual` has no axis here",
            "B ": "from `actual`, since the 1 of `forecast` stretches",
        },
        "Aligned from the right, (B,) counts as (1, B). Both sides stretch.",
        {
            "B 1": "That would need `actual` to be aligned from the left.",
            "B": "Broadcasting never removes an axis.",
        },
    ),
]

CHANNELS_LAST = Exercise(
    id="channels_last",
    kind="write",
    sizes=axes("B C H W"),
    inputs=lambda draw: {"images": draw.randn("B C H W")},
    oracle=lambda images: images.movedim(1, -1),
    returns={"result": "B H W C"},
    hints=[
        "An axis has to move past others. Which operation can do that?",
        "Number the axes that you have: B is 0, C is 1, H is 2 and W is 3. Now spell B, H, W, C.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            lambda images: images.reshape(images.movedim(1, -1).shape),
            "`reshape` keeps the reading order, so each pixel gets neighbouring values of one "
            "colour instead of its own colours.",
            section="c02-021",
        ),
        Mistake(
            "height-and-width-swapped",
            lambda images: images.transpose(1, 3),
            "Swapping C with W also puts W before H, so each picture lies on its side.",
            section="c02-021",
        ),
        Mistake(
            "permutation-read-backwards",
            lambda images: images.permute(0, 3, 1, 2),
            "You listed where each axis should go. `permute` wants the old axes in their new "
            "order.",
            section="c02-021",
        ),
    ],
)

COARSER_STEPS = Exercise(
    id="coarser_steps",
    kind="write",
    sizes=axes("B T K F"),
    inputs=lambda draw: {"x": draw.randn("B T*K F"), "k": draw.K},
    oracle=lambda x, k: torch.nn.functional.avg_pool1d(x.mT, k).mT,
    returns={"result": "B T F"},
    hints=[
        "Split the time axis in two, so that the steps to be averaged have an axis of their own.",
        "Neighbouring steps belong together, and of two split axes it is the second that runs "
        "through neighbours.",
    ],
    mistakes=[
        Mistake(
            "split-in-the-wrong-order",
            lambda x, k: x.unflatten(1, (k, -1)).mean(dim=1),
            "Splitting time as (K, T) averages steps that lie T apart. Neighbours are on the "
            "inner axis, so split it as (T, K).",
            section="c02-012",
        ),
        Mistake(
            "group-axis-after-the-features",
            lambda x, k: x.reshape(len(x), -1, x.shape[2], k).mean(dim=3),
            "With K last, you average neighbours in memory, which are different features. An axis "
            "can only be split where it stands.",
            section="c02-012",
        ),
        Mistake(
            "steps-skipped",
            lambda x, k: x[:, ::k],
            "You kept the first step of each group, instead of the group's mean.",
            section="c02-012",
        ),
        Mistake(
            "groups-averaged-away",
            lambda x, k: x.unflatten(1, (-1, k)).mean(dim=1),
            "The split is right, but you averaged over the groups. The axis that you name is the "
            "one that goes, so name the one of size K.",
            section="c02-012",
        ),
    ],
)


def _row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


_ORDERS = ((2, 0, 1), (1, 0), (0, 2, 3, 1), (1, 0, 2))

PERMUTED_STRIDES = Exercise(
    id="permuted_strides",
    kind="predict",
    sizes=axes("B T F C", K=(0, 1, 2, 3)),
    inputs=lambda draw: {
        "shape": (draw.B, draw.T, draw.F, draw.C)[: len(_ORDERS[draw.K])],
        "order": _ORDERS[draw.K],
    },
    oracle=lambda shape, order: torch.empty(shape).permute(order).stride(),
    returns={"strides": None},
    hints=[
        "Find the strides before the permute. The last is 1: how does each of the others follow?",
        "An axis's stride is the product of the sizes after it. It keeps that stride when it "
        "moves.",
    ],
    mistakes=[
        Mistake(
            "strides-recomputed",
            lambda shape, order: _row_major(tuple(shape[axis] for axis in order)),
            "Those are the strides of a fresh tensor of the new shape. `permute` moves no number, "
            "so each axis keeps the stride that it had.",
            section="c02-021",
        ),
        Mistake(
            "permutation-read-backwards",
            lambda shape, order: [_row_major(shape)[order.index(k)] for k in range(len(order))],
            "You sent axis k to place `order[k]`. It is place k that takes axis `order[k]`.",
            section="c02-021",
        ),
        Mistake(
            "first-axis-fastest",
            lambda shape, order: [math.prod(shape[:axis]) for axis in order],
            "You multiplied the sizes before each axis. In row-major order it is the last axis "
            "that has stride 1.",
            section="c02-002",
        ),
        Mistake(
            "own-size-in-the-stride",
            lambda shape, order: [math.prod(shape[axis:]) for axis in order],
            "You multiplied each axis's own size in. One step passes over only the axes after it.",
            section="c02-002",
        ),
    ],
)

BY_STATION = Exercise(
    id="by_station",
    kind="repair",
    sizes=axes("B T F"),
    inputs=lambda draw: {"rows": draw.randn("T*B F"), "stations": draw.B},
    oracle=lambda rows, stations: torch.stack([rows[k::stations] for k in range(stations)]),
    returns={"result": "B T F"},
    hints=[
        "Going down the rows, which changes faster: the station or the hour?",
        "The faster one is the inner axis of the split. Split in that order, then move the axes.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            lambda rows, stations: rows.reshape(stations, -1, rows.shape[1]),
            "The first sequence is filled with the first rows of the log, which come from "
            "different stations.",
            section="c02-021",
        ),
        Mistake(
            "time-left-first",
            lambda rows, stations: rows.reshape(-1, stations, rows.shape[1]),
            "The split is right. The stations still have to move in front of the hours.",
            section="c02-021",
        ),
        Mistake(
            "split-in-the-wrong-order",
            lambda rows, stations: rows.reshape(stations, -1, rows.shape[1]).transpose(0, 1),
            "You moved the axes after splitting them as (B, T). The log runs hour by hour, so the "
            "split is (T, B).",
            section="c02-012",
        ),
    ],
)


def _at_every_step(x: Tensor, facts: Tensor) -> Tensor:
    return facts[:, None].expand(-1, x.shape[1], -1)


APPEND_FACTS = Exercise(
    id="append_facts",
    kind="write",
    sizes=axes("B T F S"),
    inputs=lambda draw: {"x": draw.randn("B T F"), "facts": draw.randn("B S")},
    oracle=lambda x, facts: torch.cat([x, _at_every_step(x, facts)], dim=2),
    returns={"result": "B T F+S"},
    hints=[
        "`cat` does not broadcast. What shape must `facts` have before it can be joined to `x`?",
        "Give `facts` a time axis of size 1, stretch that to T, and join along the features.",
    ],
    mistakes=[
        Mistake(
            "cat-expected-to-broadcast",
            lambda x, facts: torch.cat([x, facts[:, None]], dim=2),
            "The new time axis is in the right place, but `cat` will not stretch it for you.",
            section="c02-048",
        ),
        Mistake(
            "time-axis-not-added",
            lambda x, facts: torch.cat([x, facts], dim=-1),
            "`cat` needs pieces of one rank, and `facts` has no time axis yet.",
            section="c02-037",
        ),
        Mistake(
            "facts-dealt-across-samples",
            lambda x, facts: torch.cat(
                [x, facts.repeat(x.shape[1], 1).reshape(*x.shape[:2], -1)], dim=2
            ),
            "Your copies run through all the samples before repeating, so the reshape gives each "
            "sample the facts of others.",
            section="c02-012",
        ),
        Mistake(
            "facts-first",
            lambda x, facts: torch.cat([_at_every_step(x, facts), x], dim=2),
            "The facts should come after the features. `cat` keeps the order of its list.",
            section="c02-037",
        ),
        Mistake(
            "expanded-with-no-time-axis",
            lambda x, facts: torch.cat([x, facts.expand(*x.shape[:2], -1)], dim=2),
            "`expand` lines shapes up at the right, so the B of `facts` falls under T. Hold "
            "time's place with an axis of size 1 first.",
            section="c02-048",
        ),
    ],
)

DAILY_ERRORS = Exercise(
    id="daily_errors",
    kind="repair",
    sizes=axes("B T"),
    inputs=lambda draw: {"forecast": draw.randn("B T 1"), "actual": draw.randn("B T")},
    oracle=lambda forecast, actual: (forecast[..., 0] - actual).abs().mean(dim=1),
    returns={"errors": "B"},
    hints=[
        "Write (B, T, 1) above (B, T), flush right. Which axes are paired?",
        "Make the two shapes equal before you subtract, in a way that is safe when B or T is 1.",
    ],
    mistakes=[
        Mistake(
            "shapes-not-aligned",
            lambda forecast, actual: (forecast - actual).abs().mean(dim=1),
            "The hours of `forecast` are being paired with the days of `actual`.",
            section="c02-048",
        ),
        Mistake(
            "bare-squeeze",
            lambda forecast, actual: (forecast.squeeze() - actual).abs().mean(dim=1),
            "A bare `squeeze()` also removes a time axis of size 1, and then (B,) meets (B, 1). "
            "Name the axis that you mean.",
            section="c02-037",
        ),
        Mistake(
            "last-axis-left-over",
            lambda forecast, actual: (forecast - actual[..., None]).abs().mean(dim=1),
            "The numbers are right, but the axis of size 1 is still there.",
            section="c02-037",
        ),
        Mistake(
            "days-averaged-away",
            lambda forecast, actual: (forecast[..., 0] - actual).abs().mean(dim=0),
            "The differences are right, but you averaged over the days. For one number a day, "
            "average over the hours.",
            section="c02-048",
        ),
    ],
)


def _on_each_pair(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    B, T, F = inputs.values()
    pairs = [
        ((B, T, F), (F,)),
        ((B, T, F), (B, 1, F)),
        ((B, 1), (B,)),
        ((T, 1), (B, 1, F)),
        ((B, T, F), (B, F)),
        ((B, T), (B,)),
        ((2 * T, F), (T, F)),
        ((), (T, F)),
    ]
    return {f"result for {a} and {b}": answer(a, b) for a, b in pairs}


def _broadcast_in_torch(a: Shape, b: Shape) -> Shape | str:
    try:
        return tuple((torch.empty(a) + torch.empty(b)).shape)
    except RuntimeError:
        return "error"


def _broadcast_with_a_slip(
    a: Shape, b: Shape, fits: Callable[[int, int], bool], direction: int = -1
) -> list[int] | str:
    pairs = list(zip_longest(a[::direction], b[::direction], fillvalue=1))[::direction]
    return [max(pair) for pair in pairs] if all(fits(*pair) for pair in pairs) else "error"


BROADCAST_SHAPE = Exercise(
    id="broadcast_shape",
    kind="predict",
    sizes=axes("B T F"),
    inputs=lambda draw: {"B": draw.B, "T": draw.T, "F": draw.F},
    oracle=_broadcast_in_torch,
    observe=_on_each_pair,
    returns={"shapes": None},
    hints=[
        "First make the two shapes equally long, by putting 1s in front of the shorter.",
        "Then take the sizes in pairs. A pair fits if its sizes are equal or either is 1.",
    ],
    mistakes=[
        Mistake(
            "aligned-from-the-left",
            partial(_broadcast_with_a_slip, fits=lambda m, n: m == n or 1 in (m, n), direction=1),
            "You lined up the first axes. Broadcasting lines up the last.",
            section="c02-048",
        ),
        Mistake(
            "only-one-side-stretches",
            partial(_broadcast_with_a_slip, fits=lambda m, n: n in (m, 1)),
            "You let only `b` stretch. Either side may, and both can at once.",
            section="c02-048",
        ),
        Mistake(
            "larger-size-always-wins",
            partial(_broadcast_with_a_slip, fits=lambda m, n: True),
            "You took the larger size every time. Only a size of 1 can stretch.",
            section="c02-048",
        ),
    ],
)


def _distances(days: Tensor, patterns: Tensor) -> Tensor:
    return torch.cdist(days.flatten(1), patterns.flatten(1), p=1) / days[0].numel()


DAY_DISTANCES = Exercise(
    id="day_distances",
    kind="write",
    sizes=axes("B N T F"),
    inputs=lambda draw: {"days": draw.randn("B T F"), "patterns": draw.randn("N T F")},
    oracle=_distances,
    returns={"distances": "B N"},
    hints=[
        "This time you want the table of all pairs. B and N each need an axis of their own.",
        "Aim for a difference of shape (B, N, T, F). Where does `days` need an axis of size 1?",
    ],
    mistakes=[
        Mistake(
            "days-paired-with-patterns",
            lambda days, patterns: (days - patterns).abs().mean(dim=(1, 2)),
            "B and N are in the same column, so day 0 would meet only pattern 0. Give each an "
            "axis of its own.",
            section="c02-048",
        ),
        Mistake(
            "patterns-first",
            lambda days, patterns: _distances(patterns, days),
            "You have a row for each pattern. Put the new axis into the other tensor.",
            section="c02-048",
        ),
        Mistake(
            "averaged-before-abs",
            lambda days, patterns: (days[:, None] - patterns).mean(dim=(2, 3)).abs(),
            "You averaged first, so differences of opposite sign cancelled.",
            section="c02-048",
        ),
        Mistake(
            "summed-for-averaged",
            lambda days, patterns: _distances(days, patterns) * days[0].numel(),
            "Those are the sums of the differences. Take their mean.",
            section="c02-048",
        ),
    ],
)


def _patches(images: Tensor, p: int, order: Shape) -> Tensor:
    split = images.unflatten(3, (-1, p)).unflatten(2, (-1, p))
    return split.permute(order).reshape(len(images), -1, images.shape[1] * p * p)


CUT_INTO_PATCHES = Exercise(
    id="cut_into_patches",
    kind="write",
    sizes=axes("B C", H=(4, 6, 9, 2), W=(6, 9, 6, 8), P=(2, 3, 3, 2)),
    inputs=lambda draw: {"images": draw.randn("B C H W"), "p": draw.P},
    oracle=lambda images, p: torch.nn.functional.unfold(images, p, stride=p).mT,
    returns={"patches": "B H*W/P/P C*P*P"},
    hints=[
        "It takes three moves: split, permute, merge. Try them on `torch.arange(24)` as (1, 1, 4, "
        "6).",
        "Split H into (which row of patches, which row within it), and W likewise. That makes six "
        "axes.",
        "From (B, C, H/p, p, W/p, p), move to (B, H/p, W/p, C, p, p). Then merge two and three.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            partial(_patches, order=(0, 1, 2, 3, 4, 5)),
            "Your patches are runs of pixels in reading order, not squares. Some axes must move.",
            section="c02-021",
        ),
        Mistake(
            "patches-column-by-column",
            partial(_patches, order=(0, 4, 2, 1, 3, 5)),
            "The patches are right, but listed down the columns. The row of patches is the outer "
            "axis.",
            section="c02-012",
        ),
        Mistake(
            "channels-last-in-a-patch",
            partial(_patches, order=(0, 2, 4, 3, 5, 1)),
            "Each patch has the right numbers, in the order (p, p, C). The channel should be "
            "outermost.",
            section="c02-012",
        ),
        Mistake(
            "split-in-the-wrong-order",
            lambda images, p: (
                images.unflatten(3, (p, -1))
                .unflatten(2, (p, -1))
                .permute(0, 3, 5, 1, 2, 4)
                .reshape(len(images), -1, images.shape[1] * p * p)
            ),
            "Splitting H as (p, H/p) gathers pixels from all over the picture. Neighbours are on "
            "the inner axis, so p comes second.",
            section="c02-012",
        ),
    ],
)

EXERCISES = [
    CHANNELS_LAST,
    COARSER_STEPS,
    PERMUTED_STRIDES,
    BY_STATION,
    APPEND_FACTS,
    DAILY_ERRORS,
    BROADCAST_SHAPE,
    DAY_DISTANCES,
    CUT_INTO_PATCHES,
]
