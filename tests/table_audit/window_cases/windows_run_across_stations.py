"""Three stations are stacked in one table and windowed as one series, so some windows begin in one
station and end in the next."""

import numpy as np
import pandas as pd

KIND = "window-crosses-series"


def broken():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=40)
    table = pd.DataFrame(
        {
            "station": np.repeat(["north", "east", "south"], 40),
            "level": rng.normal(size=(3, 40)).cumsum(axis=1).ravel(),
            "rain": rng.gamma(2.0, size=120),
        },
        index=np.tile(days, 3),
    )
    steps = 5

    def cut(part):
        blocks = [part[["level", "rain"]].to_numpy()]
        spans = np.stack([b[i : i + steps + 1] for b in blocks for i in range(len(b) - steps)])
        return spans[:, :-1], spans[:, -1, 0]

    train, test = cut(table[table.index < days[28]]), cut(table[table.index >= days[28]])
    return {
        "table": table,
        "train": train,
        "test": test,
        "target": "level",
        "horizon": 1,
        "entity": "station",
    }


def fixed():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=40)
    table = pd.DataFrame(
        {
            "station": np.repeat(["north", "east", "south"], 40),
            "level": rng.normal(size=(3, 40)).cumsum(axis=1).ravel(),
            "rain": rng.gamma(2.0, size=120),
        },
        index=np.tile(days, 3),
    )
    steps = 5

    def cut(part):
        blocks = [one[["level", "rain"]].to_numpy() for _, one in part.groupby("station")]
        spans = np.stack([b[i : i + steps + 1] for b in blocks for i in range(len(b) - steps)])
        return spans[:, :-1], spans[:, -1, 0]

    train, test = cut(table[table.index < days[28]]), cut(table[table.index >= days[28]])
    return {
        "table": table,
        "train": train,
        "test": test,
        "target": "level",
        "horizon": 1,
        "entity": "station",
    }
