"""Ways in which people cut windows. Each program is right unless `bug` is true."""

import numpy as np
import pandas as pd
import torch
from numpy.lib.stride_tricks import sliding_window_view

PROGRAMS = []


def program(kind):
    def register(function):
        PROGRAMS.append((function, kind))
        return function

    return register


def walk(rows, columns, drift=0.0):
    return np.random.default_rng(rows).normal(drift, 1, (rows, columns)).cumsum(axis=0)


def cut(rows, steps, column=0, ahead=1, stride=1, outputs=None):
    starts = range(0, len(rows) - steps - ahead - (outputs or 1) + 2, stride)
    at = np.array(starts) + steps - 1 + ahead
    at = at[:, None] + np.arange(outputs) if outputs else at
    return np.stack([rows[i : i + steps] for i in starts]), rows[at, column]


def standard(rows, by):
    return (rows - by.mean(axis=0)) / by.std(axis=0)


def min_max(rows, by):
    return (rows - by.min(axis=0)) / (by.max(axis=0) - by.min(axis=0))


def case(table, train, test, target=0, horizon=1, **more):
    return dict(table=table, train=train, test=test, target=target, horizon=horizon, **more)


def shops(count=4, days=80):
    rng = np.random.default_rng(3)
    level = np.repeat(rng.uniform(50, 900, count), days)
    day = np.tile(np.arange(days), count)
    return pd.DataFrame(
        {
            "shop": np.repeat([f"s{n}" for n in range(count)], days),
            "day": day,
            "sales": rng.poisson(level + 2 * day),
            "price": rng.uniform(2, 4, count * days).round(2),
        }
    )


def joined(parts):
    return tuple(np.concatenate(part) for part in zip(*parts))


@program("scaled-with-future")
def frame_subset_in_shuffled_float32_tensors(bug):
    table = pd.DataFrame(walk(400, 5) * [1, 10, 0.01, 300, 2] + 1000, columns=list("abcde"))
    table["when"] = pd.date_range("2020", periods=400)
    chosen = table[["d", "a", "e"]]
    rows = standard(chosen, chosen if bug else chosen[:300]).to_numpy("float32")
    x, y = map(torch.tensor, cut(rows[:300], 24, 1))
    order = np.random.default_rng(0).permutation(len(x))
    return case(table, (x[order], y[order, None]), cut(rows[300:], 24, 1), "a")


@program("scaled-with-future")
def test_part_has_its_own_scaler(bug):
    table = walk(200, 2)
    train, test = table[:150], table[150:]
    scaled = min_max(test, test if bug else train)
    return case(table, cut(min_max(train, train), 10), cut(scaled, 10))


@program("scaled-with-future")
def one_step_windows_of_whole_numbers(bug):
    months = np.arange(144)
    table = np.round((100 + 2.5 * months) * (1 + 0.2 * np.sin(months / 1.91)))[:, None]
    rows = min_max(table, table if bug else table[:96]).astype("float32")
    return case(table, cut(rows[:96], 1), cut(rows[96:], 1))


@program("scaled-with-future")
def scaled_after_windowing(bug):
    table = walk(260, 3)
    (x, y), (later, labels) = cut(table[:200], 12), cut(table[200:], 12)
    by = (np.concatenate([x, later]) if bug else x).reshape(-1, 3)
    return case(table, (standard(x, by), y), (standard(later, by), labels))


@program("scaled-with-future")
def only_the_labels_leak(bug):
    table = walk(220, 3, 0.5)
    rows = standard(table, table[:160])
    target = min_max(table[:, 2], table[:, 2] if bug else table[:160, 2])
    train = cut(rows[:160], 9)[0], target[9:160]
    return case(table, train, (cut(rows[160:], 9)[0], target[169:]), 2)


@program("scaled-with-future")
def each_shop_has_its_own_scaler(bug):
    table, train, test = shops(), [], []
    for _, one in table.groupby("shop"):
        rows = one[["sales", "price"]].to_numpy()
        rows = standard(rows, rows if bug else rows[:60])
        train.append(cut(rows[:60], 7))
        test.append(cut(rows[53:], 7))
    return case(table, joined(train), joined(test), "sales", entity="shop")


@program("scaled-with-future")
def validation_part_between_and_range_from_minus_one(bug):
    table = walk(500, 1, 0.3)[:, 0]
    rows = 2 * min_max(table, table if bug else table[:300])[:, None] - 1
    return case(table, cut(rows[:300], 20, stride=5), cut(rows[400:], 20, stride=5))


@program("label-inside-window")
def several_labels_start_a_row_early(bug):
    table = walk(300, 4)
    rows = standard(table, table[:220]).astype("float32")
    parts = (cut(part, 12, 3, 1 - bug, 3, outputs=12) for part in (rows[:220], rows[220:]))
    return case(table, *parts, 3)


@program("label-inside-window")
def inclusive_loc_slice(bug):
    table = pd.DataFrame(walk(150, 2).round(1), columns=["load", "heat"])

    def part(first, last):
        starts = range(first, last - 6)
        x = np.array([table.loc[i : i + 5 + bug] for i in starts])
        return x, np.array([table.loc[i + 6, "load"] for i in starts])

    return case(table, part(0, 110), part(110, 150), "load")


@program("label-inside-window")
def every_step_is_labelled_with_itself(bug):
    table = walk(140, 3)

    def part(rows):
        spans = cut(rows, 9)[0]
        return spans[:, :-1], spans[:, :-1] if bug else spans[:, 1:]

    return case(table, part(table[:100]), part(table[100:]))


@program("label-inside-window")
def labels_not_shifted_with_derived_features(bug):
    table = pd.DataFrame({"close": 100 + walk(300, 1)[:, 0], "flag": 1.0})
    close = table["close"]
    made = table.assign(change=close.diff(), mean=close.rolling(5).mean(), lag=close.shift(2))
    rows = made[["lag", "change", "mean", "flag", "close"]].dropna().to_numpy()
    rows = (rows - rows[:200].mean(axis=0)) / (rows[:200].std(axis=0) + 1e-8)
    ahead = -9 if bug else 1
    x, y = cut(rows, 10, 4)[0], rows[9 + ahead :, 4][: len(rows) - 10]
    return case(table, (x[:190], y[:190]), (x[200:], y[200:]), "close")


@program("label-offset")
def a_day_ahead_with_counts_and_closed_nights(bug):
    hour = np.arange(900) % 24
    table = np.c_[np.random.default_rng(1).poisson(6, 900) * (hour > 9), hour].astype(float)
    rows = table / [table[:700, 0].max(), 23]
    return case(table, cut(rows[:700], 6, 0, 24 + bug), cut(rows[700:], 6, 0, 24 + bug), 0, 24)


@program("label-offset")
def noiseless_sine_in_two_axes(bug):
    table = np.sin(np.linspace(0, 40, 400))
    parts = (cut(part[:, None], 15, 0, 1 + bug) for part in (table[:300], table[300:]))
    return case(table, *((x[..., 0], y) for x, y in parts))


@program("label-offset")
def counting_numbers(bug):
    table = np.arange(180.0).reshape(60, 3)
    return case(table, cut(table[:40], 4, 2, 3 - bug), cut(table[40:], 4, 2, 3 - bug), 2, 3)


@program("label-offset")
def every_sixth_row(bug):
    table = walk(900, 3)
    parts = (
        cut(part, 55, 1, 12 + 6 * bug) for part in np.split(standard(table, table[:600]), [600])
    )
    return case(table, *((x[:, ::6], y) for x, y in parts), 1, 12)


@program("label-offset")
def gaps_filled_after_the_table_was_kept(bug):
    table = pd.DataFrame(walk(400, 3), columns=list("abc"))
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.04)
    rows = table.ffill().bfill().to_numpy()
    rows = standard(rows, rows[:300])
    return case(table, cut(rows[:300], 12, 0, 1 + bug), cut(rows[300:], 12, 0, 1 + bug), "a")


@program("label-wrong-column")
def columns_reordered_before_labelling(bug):
    table = pd.DataFrame(walk(200, 4) + 50, columns=["open", "high", "low", "close"])
    rows = table[sorted(table)].to_numpy()
    rows = min_max(rows, rows[:150])
    return case(table, cut(rows[:150], 30, 3 * bug), cut(rows[120:], 30, 3 * bug), "close")


@program("label-wrong-column")
def target_is_not_an_input(bug):
    table = walk(160, 4)
    parts = (cut(part, 3, 2 if bug else 3) for part in (table[:120], table[120:]))
    return case(table, *((standard(x[..., :3], table[:120, :3]), y) for x, y in parts), -1)


@program("test-overlaps-train")
def several_labels_and_no_gap_at_the_split(bug):
    table = walk(300, 2)
    x, y = cut(table, 16, outputs=6)
    first = 200 if bug else 205
    return case(table, (x[:200], y[:200]), (x[first:], y[first:]))


@program("test-overlaps-train")
def test_slice_starts_too_early(bug):
    table = walk(240, 3)
    rows = standard(table, table[:180])
    return case(table, cut(rows[:180], 14, stride=2), cut(rows[166 - 20 * bug :], 14))


@program("test-overlaps-train")
def shops_split_at_random(bug):
    table = shops(5)
    x, y = joined(cut(one[["sales", "price"]].to_numpy(), 7) for _, one in table.groupby("shop"))
    held = np.random.default_rng(0).random(len(x)) < 0.2 if bug else np.arange(len(x)) >= 4 * 73
    return case(table, (x[~held], y[~held]), (x[held], y[held]), "sales", entity="shop")


@program("window-crosses-series")
def shops_sorted_by_day(bug):
    table = shops().sort_values(["day", "shop"], ignore_index=True)

    def part(rows):
        blocks = [rows] if bug else [one for _, one in rows.groupby("shop")]
        return joined(cut(block[["sales", "price"]].to_numpy(), 6) for block in blocks)

    early = table["day"] < 60
    return case(table, part(table[early]), part(table[~early]), "sales", entity="shop")


@program("window-crosses-series")
def label_shifted_without_groupby(bug):
    table = shops()
    after = (table if bug else table.groupby("shop"))["sales"].shift(-1)
    made = table.assign(after=after).dropna()

    def part(rows):
        for _, one in rows.groupby("shop"):
            x = sliding_window_view(one[["price", "sales"]].to_numpy(), 5, axis=0)
            yield x.swapaxes(1, 2), one["after"].to_numpy()[4:]

    parts = (joined(part(rows)) for rows in (made[made["day"] < 60], made[made["day"] >= 60]))
    return case(table, *parts, "sales", entity="shop")


@program("window-crosses-series")
def engines_in_an_array_with_one_scaled_sensor(bug):
    table = np.c_[np.repeat([1, 2, 3, 4], 70), walk(280, 2)]
    rows = standard(table[:, 1:2], table[:210, 1:2])
    train = joined(cut(block, 10) for block in np.split(rows[:210], 1 if bug else 3))
    return case(table, train, cut(rows[210:], 10), 1, entity=0)


@program("axes-swapped")
def unfold_with_as_many_steps_as_features(bug):
    table = torch.tensor(walk(150, 5), dtype=torch.float32)
    rows = standard(table, table[:110])

    def part(rows):
        x = rows[:-1].unfold(0, 5, 1)
        return x if bug else x.mT, rows[5:, 0]

    return case(table, part(rows[:110]), part(rows[110:]))


@program("axes-swapped")
def steps_put_on_the_feature_axis(bug):
    table = walk(140, 1)
    rows = min_max(table, table[:100])
    shape = (-1, 1, 3) if bug else (-1, 3, 1)
    return case(
        table, *((x.reshape(shape), y) for x, y in (cut(rows[:100], 3), cut(rows[100:], 3)))
    )


@program("axes-swapped")
def stacked_along_the_wrong_axis(bug):
    table = walk(120, 3)
    parts = cut(table[:90], 8), cut(table[90:], 8)
    return case(table, *((np.stack(list(x), axis=int(bug)), y) for x, y in parts))


@program("view-instead-of-permute")
def reshaped_from_features_first(bug):
    table = walk(130, 3)

    def part(rows):
        x = sliding_window_view(rows[:-1], 8, axis=0)
        return x.reshape(-1, 8, 3) if bug else x.swapaxes(1, 2), rows[8:, 0]

    return case(table, part(table[:100]), part(table[100:]))


@program(None)  # such windows are not found, and the report says so
def each_window_is_scaled_by_its_first_value(bug):
    table = 200 + walk(260, 1)
    parts = cut(table[:200], 20, 0, 1 + bug), cut(table[200:], 20, 0, 1 + bug)
    return case(table, *((x / x[:, :1] - 1, y / x[:, 0, 0] - 1) for x, y in parts))


@program("test-overlaps-train")
def up_or_down_labels(bug):
    table = walk(300, 2)
    x, y = cut(table, 10)
    order = np.random.default_rng(0).permutation(len(x)) if bug else np.arange(len(x))
    x, y = x[order], (y > x[:, -1, 0])[order]
    return case(table, (x[:220], y[:220]), (x[220:], y[220:]))
