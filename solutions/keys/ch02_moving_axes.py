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
        "`days` is (B, T, F), and it is contiguous. How many positions apart in memory are "
        "`days[0, 8, 0]` and `days[1, 8, 0]`?",
        SIZES,
        "T*F",
        "To reach the same place in the next day, you pass all the numbers of one day.",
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
        {"B": "axis 0 does not change", "T*F": "every feature of every hour, in one row"},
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
        {"T F B": "The numbers say where each axis comes from, and not where it goes."},
    ),
    ChoicePrediction(
        "02-view",
        "`swapped` is (T=24, B=365, F=4) and not contiguous. Which of these can `view` do: merging "
        "T with B, or splitting T into (2, 12)?",
        {
            "Only the split": "",
            "Only the merge": "The merged axis would need two different strides.",
            "Both": "The merged axis would need two different strides.",
            "Neither": "`view` can work on a tensor that is not contiguous.",
        },
        "Only the split",
        "`view` works whenever each new axis has one fixed stride.",
        shows="(48, 4, 96, 1)",
    ),
    ShapePrediction(
        "02-squeeze",
        "A batch holds only one day, with only one feature, so it is (1, T, 1). What is "
        "its shape after `squeeze()`?",
        {"T": 24},
        {"T": "the only axis whose size is not 1"},
        "With no argument, `squeeze` removes every axis of size 1, whatever it meant.",
        {
            "1 T": "That is `squeeze(-1)`. `squeeze()` does not know which axis is the batch.",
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
        [
            ("B", "from `forecast`, since `actual` has no axis here"),
            ("B", "from `actual`, since the 1 of `forecast` stretches"),
        ],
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
    core=True,
    sizes=axes("B C H W", values="negative ties large"),
    inputs=lambda draw: {"images": draw.randn("B C H W")},
    oracle=lambda images: images.movedim(1, -1),
    returns={"result": "B H W C"},
    hints=[
        "The order of the axes must change. Which operation does that?",
        "Number the axes that you have: B is 0, C is 1, H is 2 and W is 3. Now write B, H, "
        "W, C in those numbers.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            lambda images: images.reshape(images.movedim(1, -1).shape),
            "`reshape` keeps the reading order. So each pixel gets neighbouring values of one "
            "channel, instead of its own channels.",
            section="c02-021",
        ),
        Mistake(
            "height-and-width-swapped",
            lambda images: images.transpose(1, 3),
            "Swapping C with W also puts W before H, so the rows of each picture become columns.",
            section="c02-021",
        ),
        Mistake(
            "permutation-read-backwards",
            lambda images: images.permute(0, 3, 1, 2),
            "You listed where each axis should go. `permute` needs the old axes in their new "
            "order.",
            section="c02-021",
        ),
    ],
)

COARSER_STEPS = Exercise(
    id="coarser_steps",
    kind="write",
    core=True,
    sizes=axes("B T K F", values="negative ties"),
    inputs=lambda draw: {"x": draw.randn("B T*K F"), "k": draw.K},
    oracle=lambda x, k: torch.nn.functional.avg_pool1d(x.mT, k).mT,
    returns={"result": "B T F"},
    hints=[
        "Split the time axis in two, so that the steps of one group have their own axis.",
        "After a split, neighbours are along the second of the two axes. So k comes second. "
        "Then take the mean along that axis.",
    ],
    mistakes=[
        Mistake(
            "split-in-the-wrong-order",
            lambda x, k: x.unflatten(1, (k, -1)).mean(dim=1),
            "Splitting time as (k, T) averages steps that are T apart. Neighbours are along the "
            "second axis, so split it as (T, k).",
            section="c02-012",
        ),
        Mistake(
            "group-axis-after-the-features",
            lambda x, k: x.reshape(len(x), -1, x.shape[2], k).mean(dim=3),
            "With k last, you average neighbours in reading order, which are different "
            "features. Both parts of the split must come before F.",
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
            "The split is right, but you averaged over the groups. `mean` removes the axis that "
            "you name, so name the axis of size K.",
            section="c02-012",
        ),
    ],
)


def _row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


_ORDERS = ((2, 0, 1), (1, 0), (0, 2, 3, 1), (1, 0, 2), (0,), (4, 2, 0, 3, 1))

PERMUTED_STRIDES = Exercise(
    id="permuted_strides",
    kind="predict",
    sizes=axes("B T F C", K=(0, 1, 2, 3), edges=[{"K": 4}, {"K": 5}]),
    inputs=lambda draw: {
        "shape": (draw.B, draw.T, draw.F, draw.C, 2)[: len(_ORDERS[draw.K])],
        "order": _ORDERS[draw.K],
    },
    oracle=lambda shape, order: torch.empty(shape).permute(order).stride(),
    returns={"strides": None},
    hints=[
        "First find the strides before the permute. The last stride is 1. How do you get "
        "the one before it?",
        "The stride of an axis is the product of the sizes after it. The axis keeps that "
        "stride when it moves.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "strides-recomputed",
            lambda shape, order: _row_major(tuple(shape[axis] for axis in order)),
            "Those are the strides of a contiguous tensor of the new shape. `permute` moves no "
            "number in memory, so each axis keeps its old stride.",
            section="c02-111",
        ),
        Mistake(
            "permutation-read-backwards",
            lambda shape, order: [_row_major(shape)[order.index(k)] for k in range(len(order))],
            "You moved axis k to position `order[k]`. Instead, position k receives axis "
            "`order[k]`.",
            section="c02-021",
        ),
        Mistake(
            "first-axis-fastest",
            lambda shape, order: [math.prod(shape[:axis]) for axis in order],
            "You multiplied the sizes before each axis. In reading order, the last axis has "
            "stride 1.",
            section="c02-111",
        ),
        Mistake(
            "own-size-in-the-stride",
            lambda shape, order: [math.prod(shape[axis:]) for axis in order],
            "You included each axis's own size. Multiply only the sizes after it.",
            section="c02-111",
        ),
    ],
)

BY_STATION = Exercise(
    id="by_station",
    kind="repair",
    core=True,
    sizes=axes("B T F", values="negative ties large"),
    inputs=lambda draw: {"rows": draw.randn("T*B F"), "stations": draw.B},
    oracle=lambda rows, stations: torch.stack([rows[k::stations] for k in range(stations)]),
    returns={"result": "B T F"},
    hints=[
        "As you go down the rows, which changes faster: the station or the hour?",
        "The one that changes faster comes second in the split. Split in that order, and "
        "then swap the axes.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            lambda rows, stations: rows.reshape(stations, -1, rows.shape[1]),
            "The first sequence holds the first rows of the table, and those come from "
            "different stations.",
            section="c02-021",
        ),
        Mistake(
            "time-left-first",
            lambda rows, stations: rows.reshape(-1, stations, rows.shape[1]),
            "The split is right. Now move the stations before the hours.",
            section="c02-021",
        ),
        Mistake(
            "split-in-the-wrong-order",
            lambda rows, stations: rows.reshape(stations, -1, rows.shape[1]).transpose(0, 1),
            "You split the rows as (B, T). The table is in order of hours, so the split is (T, B).",
            section="c02-012",
        ),
    ],
)


def _at_every_step(x: Tensor, facts: Tensor) -> Tensor:
    return facts[:, None].expand(-1, x.shape[1], -1)


APPEND_FACTS = Exercise(
    id="append_facts",
    kind="write",
    sizes=axes("B T F S", values="negative ties large"),
    inputs=lambda draw: {"x": draw.randn("B T F"), "facts": draw.randn("B S")},
    oracle=lambda x, facts: torch.cat([x, _at_every_step(x, facts)], dim=2),
    returns={"result": "B T F+S"},
    hints=[
        "`cat` does not broadcast. What shape must `facts` have before it can be joined to `x`?",
        "Give `facts` a time axis of size 1. Stretch it to T with `expand`, and join along "
        "the features.",
    ],
    mistakes=[
        Mistake(
            "cat-expected-to-broadcast",
            lambda x, facts: torch.cat([x, facts[:, None]], dim=2),
            "The new time axis is in the right place, but `cat` does not stretch it. Use `expand`.",
            section="c02-048",
        ),
        Mistake(
            "time-axis-not-added",
            lambda x, facts: torch.cat([x, facts], dim=-1),
            "`cat` needs tensors with the same number of axes, and `facts` has no time axis yet.",
            section="c02-037",
        ),
        Mistake(
            "facts-dealt-across-samples",
            lambda x, facts: torch.cat(
                [x, facts.repeat(x.shape[1], 1).reshape(*x.shape[:2], -1)], dim=2
            ),
            "You repeated the whole batch of facts. After the reshape, each sample has the "
            "facts of other samples.",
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
            "`expand` aligns shapes on the right, so the B of `facts` is paired with T. First "
            "add a time axis of size 1.",
            section="c02-048",
        ),
    ],
)

DAILY_ERRORS = Exercise(
    id="daily_errors",
    kind="repair",
    core=True,
    sizes=axes("B T", values="negative ties"),
    inputs=lambda draw: {"forecast": draw.randn("B T 1"), "actual": draw.randn("B T")},
    oracle=lambda forecast, actual: (forecast[..., 0] - actual).abs().mean(dim=1),
    returns={"errors": "B"},
    hints=[
        "Write (B, T, 1) above (B, T), aligned on the right. Which axes are paired?",
        "Make the two shapes equal before you subtract. Your method must also work when B "
        "or T is 1.",
    ],
    mistakes=[
        Mistake(
            "shapes-not-aligned",
            lambda forecast, actual: (forecast - actual).abs().mean(dim=1),
            "The hours of `forecast` are paired with the days of `actual`.",
            section="c02-048",
        ),
        Mistake(
            "bare-squeeze",
            lambda forecast, actual: (forecast.squeeze() - actual).abs().mean(dim=1),
            "`squeeze()` with no argument also removes a time axis of size 1. Then (B,) is "
            "combined with (B, 1). Name the axis.",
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
            "The differences are right, but you averaged over the days. For one number per day, "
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
        ((F,), (B, T, F)),
        ((B, T), ()),
        ((), ()),
        ((B + 1, T, F), (B + 2, T, F)),
        ((T, F), (T, F + 1)),
        ((1, 1, B, 1, F), (T, 1)),
    ]
    return {f"{a} + {b}": answer(a, b) for a, b in pairs}


def _broadcast_in_torch(a: Shape, b: Shape) -> Shape | str:
    try:
        return tuple((torch.empty(a) + torch.empty(b)).shape)
    except RuntimeError:
        return "error"


def _broadcast_wrongly(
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
        "First make the two shapes equally long, by adding 1s at the start of the shorter one.",
        "Then compare the sizes in pairs. A pair fits if its sizes are equal, or if one of "
        "them is 1.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "aligned-from-the-left",
            partial(_broadcast_wrongly, fits=lambda m, n: m == n or 1 in (m, n), direction=1),
            "You aligned the first axes. Broadcasting aligns the last axes.",
            section="c02-048",
        ),
        Mistake(
            "only-one-side-stretches",
            partial(_broadcast_wrongly, fits=lambda m, n: n in (m, 1)),
            "You let only `b` stretch. Either shape can stretch, and both can stretch in "
            "different columns.",
            section="c02-048",
        ),
        Mistake(
            "larger-size-always-wins",
            partial(_broadcast_wrongly, fits=lambda m, n: True),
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
    sizes=axes("B N T F", values="negative ties"),
    inputs=lambda draw: {"days": draw.randn("B T F"), "patterns": draw.randn("N T F")},
    oracle=_distances,
    returns={"distances": "B N"},
    hints=[
        "You need all pairs of a day and a pattern. So B and N must be on different axes.",
        "Make a difference of shape (B, N, T, F). Where does `days` need an axis of size 1?",
    ],
    mistakes=[
        Mistake(
            "days-paired-with-patterns",
            lambda days, patterns: (days - patterns).abs().mean(dim=(1, 2)),
            "B and N are in the same column, so day 0 is compared only with pattern 0. Put them "
            "on different axes.",
            section="c02-048",
        ),
        Mistake(
            "patterns-first",
            lambda days, patterns: _distances(patterns, days),
            "You have one row for each pattern. Add the new axis to the other tensor.",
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
    sizes=axes(
        "B C",
        H=(4, 6, 9, 2),
        W=(6, 9, 6, 8),
        P=(2, 3, 3, 2),
        edges=[{"P": 1}, {"H": 4, "W": 4, "P": 4}],
        values="negative ties large",
    ),
    inputs=lambda draw: {"images": draw.randn("B C H W"), "p": draw.P},
    oracle=lambda images, p: torch.nn.functional.unfold(images, p, stride=p).mT,
    returns={"patches": "B H*W/P/P C*P*P"},
    hints=[
        "You need three operations: split, permute and merge. Try them on "
        "`torch.arange(24).reshape(1, 1, 4, 6)`.",
        "Split H into two axes: which row of patches, and which row inside the patch. Split "
        "W in the same way. That makes six axes.",
        "Permute (B, C, H/p, p, W/p, p) to (B, H/p, W/p, C, p, p). Then merge axes 1 and 2, "
        "and merge the last three.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-permute",
            partial(_patches, order=(0, 1, 2, 3, 4, 5)),
            "Your patches are neighbouring pixels in reading order, and not squares. Some axes "
            "must move.",
            section="c02-021",
        ),
        Mistake(
            "patches-column-by-column",
            partial(_patches, order=(0, 4, 2, 1, 3, 5)),
            "The patches are right, but you listed them column by column. The row of patches "
            "must come before the column.",
            section="c02-012",
        ),
        Mistake(
            "channels-last-in-a-patch",
            partial(_patches, order=(0, 2, 4, 3, 5, 1)),
            "Each patch has the right numbers, but in the order (p, p, C). The channel should "
            "come first.",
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
            "Splitting H as (p, H/p) takes pixels from all over the picture. Neighbours are "
            "along the second axis, so p comes second.",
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
