"""Each row is reshaped to a single step of many features, so a kernel of three steps has nothing
to slide over.
"""

import numpy as np

from course.frameworks import keras

KIND = "window-too-short"
SILENT = False


def broken():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8, 12)).astype("float32")
    y = rng.integers(0, 4, 8)
    x = rows[:, None, :]
    model = keras.Sequential(
        [
            keras.Input(x.shape[1:]),
            keras.layers.Conv1D(6, 3, activation="relu"),
            keras.layers.MaxPooling1D(2),
            keras.layers.Flatten(),
            keras.layers.Dense(4, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    return model.fit(x, y, verbose=0).history["loss"]


def fixed():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8, 12)).astype("float32")
    y = rng.integers(0, 4, 8)
    x = rows[:, :, None]
    model = keras.Sequential(
        [
            keras.Input(x.shape[1:]),
            keras.layers.Conv1D(6, 3, activation="relu"),
            keras.layers.MaxPooling1D(2),
            keras.layers.Flatten(),
            keras.layers.Dense(4, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    return model.fit(x, y, verbose=0).history["loss"]
