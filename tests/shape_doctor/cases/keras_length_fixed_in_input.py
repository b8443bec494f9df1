"""The Input fixes the number of steps, but each batch is padded to its own longest sequence."""

import numpy as np

from course.frameworks import keras

KIND = "sequence-length-mismatch"
SILENT = False


def broken():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    inputs = keras.Input((12, 6))
    model = keras.Model(
        inputs, keras.layers.Dense(3, activation="softmax")(keras.layers.LSTM(8)(inputs))
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    for longest in (5, 9):
        x = rng.normal(size=(4, longest, 6)).astype("float32")
        loss = model.train_on_batch(x, rng.integers(0, 3, 4))
    return loss


def fixed():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    inputs = keras.Input((None, 6))
    model = keras.Model(
        inputs, keras.layers.Dense(3, activation="softmax")(keras.layers.LSTM(8)(inputs))
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    for longest in (5, 9):
        x = rng.normal(size=(4, longest, 6)).astype("float32")
        loss = model.train_on_batch(x, rng.integers(0, 3, 4))
    return loss
