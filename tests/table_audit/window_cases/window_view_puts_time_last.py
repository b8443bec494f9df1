"""sliding_window_view puts the steps on the last axis, so the windows are (samples, features,
steps)."""

import numpy as np

KIND = "axes-swapped"


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(90, 4)).cumsum(axis=0)
    steps = 6

    def cut(rows):
        x = np.lib.stride_tricks.sliding_window_view(rows[:-1], steps, axis=0)
        return x, rows[steps:, 0]

    train, test = cut(table[:65]), cut(table[65:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(90, 4)).cumsum(axis=0)
    steps = 6

    def cut(rows):
        x = np.lib.stride_tricks.sliding_window_view(rows[:-1], steps, axis=0)
        return x.transpose(0, 2, 1), rows[steps:, 0]

    train, test = cut(table[:65]), cut(table[65:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
