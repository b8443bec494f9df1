"""The real Keras and ONNX Runtime, and chapter 10's oracles held to them."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from course.catalog import EXERCISES
from course.checking.cases import plan_cases
from course.checking.running import seeded_inputs
from course.errors import CourseError
from course.frameworks import keras, run_onnx

B, T, F, H = 3, 7, 2, 5
layers = keras.layers
both_directions = pytest.mark.parametrize("D", [1, 2])


@pytest.fixture
def x():
    torch.manual_seed(10)
    return torch.randn(B, T, F)


def oracle(name, *inputs):
    return EXERCISES[name].oracle(*inputs)


def assert_agree(a, b):
    a, b = (torch.as_tensor(value).detach() for value in (a, b))
    torch.testing.assert_close(a, b, atol=1e-5, rtol=0)


def randomise(layer, x):
    """Keras starts most biases at zero, which would hide a misplaced one."""
    layer.build(x.shape)
    weights = [torch.randn(array.shape) / 2 for array in layer.get_weights()]
    layer.set_weights(weights)
    return weights


def recurrent(kind, D, **options):
    return layers.Bidirectional(kind(H, **options)) if D == 2 else kind(H, **options)


def loaded(module, parameters):
    module.load_state_dict(dict(zip(module.state_dict(), parameters, strict=True)))
    return module


def batch_first(Y):
    return torch.from_numpy(Y).permute(2, 0, 1, 3).flatten(2)


def test_the_backend_is_torch_even_if_the_environment_names_another():
    code = "from course.frameworks import keras; print(keras.backend.backend())"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "KERAS_BACKEND": "jax"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.stdout.split() == ["torch"], done.stderr


@both_directions
@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_weights_from_keras_give_its_output_in_torch(x, kind, D):
    layer = recurrent(getattr(layers, kind), D, return_sequences=True)
    weights = randomise(layer, x)
    name = f"{kind.lower()}_from_keras"
    parameters = [p for d in range(D) for p in oracle(name, *weights[3 * d : 3 * d + 3])]
    module = loaded(getattr(nn, kind)(F, H, batch_first=True, bidirectional=D == 2), parameters)
    assert_agree(module(x)[0], layer(x))


@both_directions
def test_weights_from_keras_give_its_output_in_onnx_runtime(x, D):
    layer = recurrent(layers.LSTM, D, return_sequences=True)
    Y, _, _ = run_onnx("LSTM", x.transpose(0, 1), *oracle("keras_to_onnx", randomise(layer, x)))
    assert_agree(batch_first(Y), layer(x))


@both_directions
def test_the_summary_from_onnx_is_what_keras_returns(x, D):
    layer = recurrent(layers.LSTM, D)
    Y, _, _ = run_onnx("LSTM", x.transpose(0, 1), *oracle("keras_to_onnx", randomise(layer, x)))
    assert_agree(oracle("summary_from_onnx", torch.from_numpy(Y)), layer(x))


@both_directions
def test_weights_from_onnx_give_its_output_and_states_in_torch(x, D):
    weights = torch.randn(D, 4 * H, F), torch.randn(D, 4 * H, H), torch.randn(D, 8 * H)
    parameters = [p for d in range(D) for p in oracle("lstm_from_onnx", *weights, d)]
    output, states = loaded(nn.LSTM(F, H, batch_first=True, bidirectional=D == 2), parameters)(x)
    Y, *finals = run_onnx("LSTM", x.transpose(0, 1), *weights)
    assert_agree(batch_first(Y), output)
    assert_agree(np.stack(finals), torch.stack(states))


@both_directions
def test_onnx_runtime_runs_either_version_of_the_gru(x, D):
    for after in (True, False):
        layer = recurrent(layers.GRU, D, return_sequences=True, reset_after=after)
        weights = randomise(layer, x)
        W, R = (torch.stack([w.T for w in weights[k::3]]) for k in (0, 1))
        bias = torch.stack([b.flatten() if after else torch.cat([b, 0 * b]) for b in weights[2::3]])
        options = {"linear_before_reset": 1} if after else {}
        Y, _ = run_onnx("GRU", x.transpose(0, 1), W, R, bias, **options)
        assert_agree(batch_first(Y), layer(x))


def test_the_converted_conv_net_gives_the_output_of_keras(x):
    C, K, N = 6, 4, 8
    model = keras.Sequential([layers.Conv1D(C, K), layers.Flatten(), layers.Dense(N)])
    kernel, conv_bias, dense, dense_bias = randomise(model, x)
    conv_weight, linear_weight = oracle("conv_net_from_keras", kernel, dense)
    module = nn.Sequential(nn.Conv1d(F, C, K), nn.Flatten(), nn.Linear(C * (T - K + 1), N))
    loaded(module, [conv_weight, conv_bias, linear_weight, dense_bias])
    assert_agree(module(x.transpose(1, 2)), model(x))


def cases(name):
    for case in plan_cases(EXERCISES[name].sizes, seed=0):
        with seeded_inputs(EXERCISES[name], case) as (inputs, _):
            drawn = list(inputs.values())
        yield drawn


def test_the_predicted_shapes_are_those_that_keras_builds():
    for shape, stack in cases("keras_output_shape"):
        lstms = [(layers.LSTM(units, return_sequences=every), D) for units, every, D in stack]
        chain = [layers.Bidirectional(lstm) if D == 2 else lstm for lstm, D in lstms]
        try:
            built = keras.Sequential([keras.Input(shape), *chain]).output_shape
        except ValueError:
            built = "error"
        assert oracle("keras_output_shape", shape, stack) == built


def test_scaling_leaves_the_mask_that_keras_finds():
    mask = layers.Masking().compute_mask
    for x, mean, std in cases("scale_for_masking"):
        scaled = oracle("scale_for_masking", x, mean, std)
        assert torch.equal(mask(scaled), mask(x))
        assert_agree(scaled[mask(x)], ((x - mean) / std)[mask(x)])


def test_it_takes_float64_arrays_and_tensors_that_need_gradients(x):
    weights = [torch.randn(1, *shape) for shape in ((4 * H, F), (4 * H, H), (8 * H,))]
    tracked = [weight.clone().requires_grad_() for weight in weights]
    assert_agree(
        run_onnx("LSTM", x.double().numpy(), *tracked)[0], run_onnx("LSTM", x, *weights)[0]
    )


def test_a_missing_direction_axis_or_another_operator_is_explained(x):
    weights = torch.zeros(4 * H, F), torch.zeros(4 * H, H), torch.zeros(8 * H)
    with pytest.raises(CourseError, match=r"W as \(D, 4H, F\), and yours is \(20, 2\)"):
        run_onnx("LSTM", x, *weights)
    with pytest.raises(CourseError, match="not 'RNN'"):
        run_onnx("RNN", x, *weights)
