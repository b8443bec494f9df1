"""The slice already stops before row t, so labelling with row t + 1 forecasts two steps ahead
instead of one."""

import numpy as np

KIND = "label-offset"


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 2)).cumsum(axis=0)
    steps = 6

    def cut(rows):
        ends = range(steps, len(rows) - 1)
        x = np.stack([rows[t - steps : t] for t in ends])
        y = np.array([rows[t + 1, 0] for t in ends])
        return x, y

    train, test = cut(table[:75]), cut(table[75:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 2)).cumsum(axis=0)
    steps = 6

    def cut(rows):
        ends = range(steps, len(rows) - 1)
        x = np.stack([rows[t - steps : t] for t in ends])
        y = np.array([rows[t, 0] for t in ends])
        return x, y

    train, test = cut(table[:75]), cut(table[75:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
