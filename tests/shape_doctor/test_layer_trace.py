import copy
import random
import threading

import numpy as np
import pytest
import torch
from rich.cells import cell_len
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence

from course import language
from course.errors import CourseError
from course.frameworks import keras
from course.shape_doctor.layer_trace import LayerTracer

BTF = "batch time feature"


class Model(nn.Module):
    """A model made of the given layers, whose forward is `run(self, *inputs)`."""

    def __init__(self, run, **layers):
        super().__init__()
        self.run = run
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, *inputs):
        return self.run(self, *inputs)


def trace(model, *inputs, names=None, batch=None):
    return LayerTracer(model, *inputs, names=names).trace(batch)


def texts(shapes):
    return [str(shape) for shape in shapes]


def titles(result):
    return [step.title for step in result.steps[1:]]


def test_nested_layers_come_in_the_order_of_their_calls_at_any_batch_size():
    features = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.MaxPool2d(2))
    model = nn.Sequential(features, nn.Flatten(), nn.Linear(54, 10))
    result = trace(model, torch.zeros(3, 1, 8, 8), batch=6)
    assert [(s.name, s.depth, *texts(s.gives), s.parameters) for s in result.steps] == [
        ("", 0, "(B=6, 10)", 610),
        ("0", 1, "(B=6, C=6, 3, 3)", 60),
        ("0.0", 2, "(B=6, C=6, 6, 6)", 60),
        ("0.1", 2, "(B=6, C=6, 6, 6)", 0),
        ("0.2", 2, "(B=6, C=6, 3, 3)", 0),
        ("1", 1, "(B=6, 54)", 0),
        ("2", 1, "(B=6, 10)", 550),
    ]


def test_the_table_is_plain_text():
    lstm = nn.LSTM(2, 5, num_layers=2, bidirectional=True)
    result = trace(lstm, torch.zeros(7, 3, 2), names="time batch feature", batch=4)
    assert str(result).splitlines() == [
        "layer  takes            gives                   parameters",
        "LSTM   (T=7, B=4, F=2)  [0] (T=7, B=4, D*H=10)       1,040",
        "                        [1][0] (4, B=4, H=5)",
        "                        [1][1] (4, B=4, H=5)",
    ]


def test_the_table_lines_up_in_chinese():
    with language.speaking("zh"):
        heading, row = str(trace(nn.Linear(2, 5), torch.zeros(3, 2))).splitlines()[:2]
    assert not heading.isascii() and cell_len(heading) == cell_len(row)


def test_a_forgotten_batch_first_shows_as_time_in_the_state_even_when_sizes_coincide():
    result = trace(nn.LSTM(2, 5), torch.zeros(3, 3, 2), names=BTF)
    assert texts(result.steps[0].gives)[1] == "[1][0] (1, T=3, H=5)"


def test_merged_axes_are_named():
    result = trace(nn.Flatten(0, 1), torch.zeros(3, 7, 2), names=BTF)
    assert texts(result.steps[0].gives) == ["(B*T=21, 2)"]


@pytest.mark.parametrize("layers", [1, 3])
def test_a_state_follows_the_batch(layers):
    state = (torch.zeros(layers, 3, 5),) * 2
    lstm = nn.LSTM(2, 5, layers, batch_first=True)
    result = trace(lstm, torch.zeros(3, 7, 2), state, batch=8)
    assert not result.error
    assert result.steps[0].takes[2].sizes == (layers, 8, 5)


def test_a_packed_input_is_packed_again_at_the_new_size():
    packed = pack_sequence([torch.zeros(n, 2) for n in (4, 7, 2)], enforce_sorted=False)
    gives = texts(trace(nn.LSTM(2, 5), packed, batch=6).steps[0].gives)
    assert gives[:2] == ["[0] (steps=26, H=5) packed", "[1][0] (1, B=6, H=5)"]


@pytest.mark.parametrize("kind", [list, torch.tensor])
@pytest.mark.parametrize("batch", [1, 3, 8])
def test_sorted_lengths_stay_sorted_and_a_dict_is_opened(kind, batch):
    def run(self, x, lengths):
        out, (h, _) = self.lstm(pack_padded_sequence(x, lengths, batch_first=True))
        return {"out": pad_packed_sequence(out, batch_first=True)[0], "last": h[-1]}

    model = Model(run, lstm=nn.LSTM(2, 5))
    result = trace(model, torch.zeros(3, 7, 2), kind([7, 4, 2]), batch=batch)
    assert texts(result.steps[0].gives) == [
        f"['out'] (B={batch}, 7, 5)",
        f"['last'] (B={batch}, 5)",
    ]


def decode(self, ids):
    state = None
    for t in range(ids.shape[1]):
        state = self.cell(self.embed(ids[:, t]), state)
    return self.head(state[0])


def test_a_loop_is_folded_apart_from_a_turn_that_differs():
    model = Model(decode, embed=nn.Embedding(9, 4), cell=nn.LSTMCell(4, 5), head=nn.Linear(5, 9))
    result = trace(model, torch.zeros(3, 200, dtype=torch.long))
    assert titles(result) == [
        "embed Embedding (turn 1 of 200)",
        "cell LSTMCell (turn 1 of 200)",
        "embed Embedding (turns 2-200 of 200)",
        "cell LSTMCell (turns 2-200 of 200)",
        "head Linear",
    ]
    assert texts(result.steps[1].takes) == ["(B=3,) int64"]


def halve(times):
    def run(self, x):
        for _ in range(times):
            x = self.pool(x)
        return x

    return Model(run, pool=nn.MaxPool2d(2))


def test_a_loop_whose_shapes_keep_changing_shows_its_ends_and_the_call_that_fails():
    x = torch.zeros(3, 1, 16, 16)
    ends = ["pool MaxPool2d (turn 1 of 4)", "pool MaxPool2d (turn 4 of 4)"]
    assert titles(trace(halve(4), x)) == ends
    assert titles(trace(halve(9), x)) == [*ends, "pool MaxPool2d (call 5)"]


def test_a_shared_layer_keeps_its_places():
    relu = nn.ReLU()
    model = nn.Sequential(nn.Linear(2, 4), relu, nn.Linear(4, 5), relu)
    assert titles(trace(model, torch.zeros(3, 2))) == ["0 Linear", "1 ReLU", "2 Linear", "1 ReLU"]


def test_it_stops_at_the_failing_layer_with_the_real_error():
    model, x = nn.Sequential(nn.Flatten(), nn.Linear(9, 4), nn.ReLU()), torch.zeros(3, 7, 2)
    with pytest.raises(RuntimeError) as real:
        model(x)
    result = trace(model, x)
    assert result.error == f"RuntimeError: {real.value}"
    assert result.failure is result.steps[-1]
    assert (result.failure.title, texts(result.failure.takes)) == ("1 Linear", ["(B=3, 14)"])
    assert str(real.value) in str(result)


def test_a_failing_line_is_shown_with_the_tensors_that_it_names():
    def run(self, x):
        out, _ = self.lstm(x)
        return out + x

    result = trace(Model(run, lstm=nn.LSTM(2, 5, batch_first=True)), torch.zeros(3, 7, 2))
    assert result.verdict == "It fails at: return out + x"
    assert texts(result.failure.takes) == ["out (B=3, 7, H=5)", "x (B=3, 7, 2)"]


def test_a_tuple_handed_to_the_next_layer_is_blamed_on_that_layer():
    result = trace(nn.Sequential(nn.LSTM(2, 5), nn.Linear(5, 1)), torch.zeros(3, 7, 2))
    assert result.failure.title == "1 Linear"
    assert result.error.startswith("TypeError")


def test_an_error_that_the_model_catches_is_no_failure():
    def run(self, x):
        try:
            return self.wide(x)
        except RuntimeError:
            return self.narrow(x)

    result = trace(Model(run, wide=nn.Linear(9, 1), narrow=nn.Linear(2, 1)), torch.zeros(3, 2))
    assert (result.error, result.failure) == ("", None)
    assert [step.depth for step in result.steps] == [0, 1, 1]


def test_the_models_own_mode_decides_whether_one_sample_is_enough():
    norm = nn.BatchNorm1d(2)
    assert "more than 1 value" in trace(norm, torch.randn(3, 2), batch=1).error
    assert not trace(norm.eval(), torch.randn(3, 2), batch=1).error


def test_an_unbatched_input_has_no_batch_size():
    tracer = LayerTracer(nn.LSTM(2, 5), torch.zeros(7, 2), names="time feature")
    assert tracer.batch is None
    assert texts(tracer.trace().steps[0].gives)[0] == "[0] (T=7, H=5)"
    with pytest.raises(CourseError, match="batch axis"):
        tracer.trace(4)


@pytest.mark.parametrize("width", [2, 9], ids=["runs", "fails"])
def test_nothing_is_changed(width):
    def run(self, x):
        random.random(), np.random.rand()
        self.kept = self.layers(x.relu_())
        return self.head(self.kept)

    layers = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Dropout())
    model, x = Model(run, layers=layers, head=nn.Linear(width, 1)), torch.randn(3, 2)
    kept = model.kept = layers(x)
    kept.sum().backward()
    model.head.eval()

    def everything():
        gradients = [p.grad for p in layers.parameters()]
        tensors = [x, torch.get_rng_state(), *model.state_dict().values(), *gradients]
        modules = [(m.training, list(vars(m)), len(m._forward_hooks)) for m in model.modules()]
        generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
        return copy.deepcopy(([t.tolist() for t in tensors], modules, generators))

    before = everything()
    assert bool(trace(model, x, batch=5).error) == (width == 9)
    assert everything() == before
    assert model.kept is kept


def test_a_lazy_layer_stays_lazy():
    layer = nn.LazyLinear(4)
    assert trace(layer, torch.zeros(3, 2)).steps[0].parameters == 12
    assert layer.has_uninitialized_params()


X = torch.zeros(3, 2)


@pytest.mark.parametrize(
    ("arguments", "names", "advice"),
    [
        ((nn.ReLU, X), None, "Build the model"),
        ((X, nn.ReLU()), None, "model first"),
        ((nn.ReLU(),), None, "as a tensor"),
        ((nn.ReLU(), X.numpy()), None, "torch.tensor"),
        ((nn.ReLU(), X[:0]), None, "empty"),
        ((nn.ReLU(), X), BTF, "one name for each axis"),
        ((nn.ReLU(), X), "batch B", "twice"),
        ((nn.ReLU(), X), ["batch", "feature"], "in one string"),
        ((nn.ReLU(), X), 3, "as a string"),
        ((Model(None, lock=threading.Lock()), X), None, "cannot be copied"),
    ],
)
def test_bad_arguments_get_advice(arguments, names, advice):
    with pytest.raises(CourseError, match=advice):
        LayerTracer(*arguments, names=names)


def test_a_time_first_input_is_labelled_as_the_layers_read_it():
    def run(self, ids):
        return self.head(self.gru(self.embed(ids))[0][-1])

    model = Model(run, embed=nn.Embedding(9, 4), gru=nn.GRU(4, 5), head=nn.Linear(5, 2))
    result = trace(model, torch.zeros(7, 3, dtype=torch.long), batch=6)
    assert texts(result.steps[0].takes) == ["(T=7, B=6) int64"]
    assert texts(result.steps[2].gives) == ["[0] (T=7, B=6, H=5)", "[1] (1, B=6, H=5)"]
    assert texts(result.steps[0].gives) == ["(B=6, 2)"]


def test_a_time_first_transformer_keeps_both_of_its_lengths():
    model = nn.Transformer(8, 2, 1, 1, 16)
    result = trace(model, torch.zeros(7, 3, 8), torch.zeros(4, 3, 8), batch=5)
    assert texts(result.steps[0].takes) == ["[0] (T=7, B=5, 8)", "[1] (4, B=5, 8)"]


@pytest.mark.parametrize("declared", [True, False], ids=["built", "not built"])
def test_a_keras_model_takes_an_array(declared):
    layers = [keras.layers.LSTM(5, name="lstm"), keras.layers.Dense(1, name="head")]
    model = keras.Sequential([keras.Input((7, 2))] * declared + layers)
    result = trace(model, np.zeros((3, 7, 2)), batch=4)
    assert [(s.title, *texts(s.gives), s.parameters) for s in result.steps] == [
        ("Sequential", "(B=4, 1)", 166),
        ("lstm LSTM", "(B=4, H=5)", 160),
        ("head Dense", "(B=4, 1)", 6),
    ]
    assert result.steps[1].weights == {
        "kernel": (2, 20),
        "recurrent_kernel": (5, 20),
        "bias": (20,),
    }
    assert model.built == declared


def test_a_keras_model_shows_the_layer_that_refuses_its_input():
    model = keras.Sequential([keras.Input((7, 2)), keras.layers.Dense(4, name="first")])
    result = trace(model, np.zeros((3, 7, 5)))
    assert result.failure.title == "first Dense"
    assert "to have value 2" in result.error and "\x1b" not in result.error


def test_a_stateful_keras_layer_keeps_its_state():
    lstm, call = keras.layers.LSTM(5, stateful=True), keras.Layer.__call__
    assert not trace(keras.Sequential([keras.Input((7, 2), 3), lstm]), np.ones((3, 7, 2))).error
    assert not any(state.value.any() for state in lstm.states)
    assert keras.Layer.__call__ is call
