"""The windowing function takes the target column as an argument but always labels with column 1."""

import numpy as np

KIND = "label-wrong-column"


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 3)).cumsum(axis=0)

    def cut(rows, column, steps=10, ahead=4):
        spans = np.stack(
            [rows[i : i + steps + ahead] for i in range(len(rows) - steps - ahead + 1)]
        )
        return spans[:, :steps], spans[:, steps:, 1]

    train, test = cut(table[:70], column=2), cut(table[70:], column=2)
    return {"table": table, "train": train, "test": test, "target": 2, "horizon": 1}


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 3)).cumsum(axis=0)

    def cut(rows, column, steps=10, ahead=4):
        spans = np.stack(
            [rows[i : i + steps + ahead] for i in range(len(rows) - steps - ahead + 1)]
        )
        return spans[:, :steps], spans[:, steps:, column]

    train, test = cut(table[:70], column=2), cut(table[70:], column=2)
    return {"table": table, "train": train, "test": test, "target": 2, "horizon": 1}
