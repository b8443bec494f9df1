"""Correct: the first test windows read the last training rows as history, but every test label
comes after the split."""

import numpy as np

KIND = None


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(0.3, 1.0, (120, 3)).cumsum(axis=0)
    split, steps = 90, 10
    scaled = (table - table[:split].mean(axis=0)) / table[:split].std(axis=0)

    def cut(rows):
        x = np.stack([rows[i : i + steps] for i in range(len(rows) - steps)])
        return x, rows[steps:, 0]

    train, test = cut(scaled[:split]), cut(scaled[split - steps :])
    return {"table": table, "train": train, "test": test, "target": 0, "horizon": 1}
