"""The minimum and maximum are taken over the whole table, so the training windows are scaled with
the test period's range."""

import numpy as np

KIND = "scaled-with-future"


def broken():
    rng = np.random.default_rng(0)
    table = 50 + rng.normal(0.4, 1.0, (120, 2)).cumsum(axis=0)
    split, steps = 90, 8
    low, high = table.min(axis=0), table.max(axis=0)
    scaled = (table - low) / (high - low)

    def cut(rows):
        x = np.stack([rows[i : i + steps] for i in range(len(rows) - steps)])
        return x, rows[steps:, 0]

    train, test = cut(scaled[:split]), cut(scaled[split:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = 50 + rng.normal(0.4, 1.0, (120, 2)).cumsum(axis=0)
    split, steps = 90, 8
    low, high = table[:split].min(axis=0), table[:split].max(axis=0)
    scaled = (table - low) / (high - low)

    def cut(rows):
        x = np.stack([rows[i : i + steps] for i in range(len(rows) - steps)])
        return x, rows[steps:, 0]

    train, test = cut(scaled[:split]), cut(scaled[split:])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
