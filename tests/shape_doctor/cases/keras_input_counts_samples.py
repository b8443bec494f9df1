"""The Input is given the whole array's shape, samples included, so the LSTM sees four axes."""

import numpy as np

from course.frameworks import keras

KIND = "batch-axis-in-input-shape"
SILENT = False


def broken():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 5, 3)).astype("float32")
    y = rng.integers(0, 2, (8, 1))
    model = keras.Sequential(
        [
            keras.Input(x.shape),
            keras.layers.LSTM(6),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile("adam", "binary_crossentropy")
    return model.fit(x, y, verbose=0).history["loss"]


def fixed():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 5, 3)).astype("float32")
    y = rng.integers(0, 2, (8, 1))
    model = keras.Sequential(
        [
            keras.Input(x.shape[1:]),
            keras.layers.LSTM(6),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile("adam", "binary_crossentropy")
    return model.fit(x, y, verbose=0).history["loss"]
