"""The label is taken from the window's own last row, so the model only has to copy an input."""

import numpy as np

KIND = "label-inside-window"


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 3)).cumsum(axis=0)
    scaled = (table - table[:70].mean(axis=0)) / table[:70].std(axis=0)
    steps = 8

    def cut(rows):
        starts = np.arange(len(rows) - steps)
        x = np.stack([rows[i : i + steps] for i in starts])
        return x, rows[starts + steps - 1, 1]

    train, test = cut(scaled[:70]), cut(scaled[70:])
    return {"table": table, "train": train, "test": test, "target": 1, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 3)).cumsum(axis=0)
    scaled = (table - table[:70].mean(axis=0)) / table[:70].std(axis=0)
    steps = 8

    def cut(rows):
        starts = np.arange(len(rows) - steps)
        x = np.stack([rows[i : i + steps] for i in starts])
        return x, rows[starts + steps, 1]

    train, test = cut(scaled[:70]), cut(scaled[70:])
    return {"table": table, "train": train, "test": test, "target": 1, "horizon": 1}
