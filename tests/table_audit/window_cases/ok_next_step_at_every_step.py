"""Correct: every step is labelled with the row after it, for a causal model, so all labels but the
last also appear in the window."""

import numpy as np

KIND = None


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 2)).cumsum(axis=0)
    steps = 8

    def cut(rows):
        spans = np.stack([rows[i : i + steps + 1] for i in range(len(rows) - steps)])
        return spans[:, :-1], spans[:, 1:, 0]

    train, test = cut(table[:70]), cut(table[70:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
