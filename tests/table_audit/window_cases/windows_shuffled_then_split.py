"""Overlapping windows are shuffled before the split, so the test windows and labels are made of
training rows."""

import numpy as np

KIND = "test-overlaps-train"


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(110, 3)).cumsum(axis=0)
    steps = 10
    x = np.stack([table[i : i + steps] for i in range(len(table) - steps)])
    y = table[steps:, 0]
    order = rng.permutation(len(x))
    early, late = order[:75], order[75:]
    train, test = (x[early], y[early]), (x[late], y[late])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(110, 3)).cumsum(axis=0)
    steps = 10
    x = np.stack([table[i : i + steps] for i in range(len(table) - steps)])
    y = table[steps:, 0]
    order = np.arange(len(x))
    early, late = order[:75], order[75:]
    train, test = (x[early], y[early]), (x[late], y[late])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
