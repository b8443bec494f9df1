"""A forecast of one column is unscaled with the statistics of all five columns."""

import numpy as np

KIND = "scaler-width-mismatch"
SILENT = False


def broken():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(80, 5)).cumsum(axis=0)
    mean, std = table[:60].mean(axis=0), table[:60].std(axis=0)
    scaled = (table - mean) / std
    forecast = np.repeat(scaled[59:60, -1:], 12, axis=0)
    forecast *= std
    forecast += mean
    return forecast


def fixed():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(80, 5)).cumsum(axis=0)
    mean, std = table[:60].mean(axis=0), table[:60].std(axis=0)
    scaled = (table - mean) / std
    forecast = np.repeat(scaled[59:60, -1:], 12, axis=0)
    forecast *= std[-1]
    forecast += mean[-1]
    return forecast
