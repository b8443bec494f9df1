"""A stateful LSTM keeps a state for each of four samples, but prediction passes it a single
sample.
"""

import numpy as np

from course.frameworks import keras

KIND = "stateful-batch-size"
SILENT = False


def broken():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)

    def build(batch):
        inputs = keras.Input(batch_shape=(batch, 6, 3))
        return keras.Model(
            inputs, keras.layers.Dense(1)(keras.layers.LSTM(8, stateful=True)(inputs))
        )

    x = rng.normal(size=(4, 6, 3)).astype("float32")
    model = build(4)
    model.predict(x, verbose=0)
    return model.predict(x[:1], verbose=0)


def fixed():
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)

    def build(batch):
        inputs = keras.Input(batch_shape=(batch, 6, 3))
        return keras.Model(
            inputs, keras.layers.Dense(1)(keras.layers.LSTM(8, stateful=True)(inputs))
        )

    x = rng.normal(size=(4, 6, 3)).astype("float32")
    model = build(4)
    model.predict(x, verbose=0)
    single = build(1)
    single.set_weights(model.get_weights())
    return single.predict(x[:1], verbose=0)
