"""The lower LSTM returns only its last step, so the upper one gets no time axis."""

import numpy as np

from course.frameworks import keras

KIND = "return-sequences-mismatch"
SILENT = False


def broken():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 6, 3)).astype("float32")
    y = rng.normal(size=(8, 1))
    model = keras.Sequential(
        [
            keras.Input((6, 3)),
            keras.layers.LSTM(7),
            keras.layers.LSTM(5),
            keras.layers.Dense(1),
        ]
    )
    model.compile("adam", "mse")
    return model.fit(x, y, verbose=0).history["loss"]


def fixed():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 6, 3)).astype("float32")
    y = rng.normal(size=(8, 1))
    model = keras.Sequential(
        [
            keras.Input((6, 3)),
            keras.layers.LSTM(7, return_sequences=True),
            keras.layers.LSTM(5),
            keras.layers.Dense(1),
        ]
    )
    model.compile("adam", "mse")
    return model.fit(x, y, verbose=0).history["loss"]
