"""Every known error is provoked for real, and older wordings are pasted as people report them."""

import io
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from course import explain
from course.cli import app
from course.errors import CourseError
from course.frameworks import keras, run_onnx
from course.shape_doctor import error_index
from course.shape_doctor.wording import data_file
from tests.material import ROOT

ERRORS = data_file("known_errors")["error"]
CAUSES = [(error, cause) for error in ERRORS for cause in error["cause"]]


def model(shape, *layers):
    inputs = outputs = keras.Input(shape)
    for layer in layers:
        outputs = layer(outputs)
    return keras.Model(inputs, outputs)


@pytest.fixture(scope="module")
def names():
    x, file = torch.randn(3, 7, 4), io.BytesIO()
    torch.onnx.export(nn.Linear(4, 5), (x,), file, input_names=["x"], dynamo=False)
    libraries = {"torch": torch, "nn": nn, "np": np, "pd": pd, "keras": keras}
    libraries |= vars(io) | vars(keras.layers) | vars(nn.utils.rnn) | vars(torch.utils.data)
    return libraries | {
        "x": x,
        "step": torch.randn(3, 4),
        "h": torch.randn(3, 5),
        "labels": torch.ones(3, dtype=torch.long),
        "cell": nn.LSTMCell(4, 5),
        "lstm": nn.LSTM(4, 5, batch_first=True),
        "model": model,
        "run_onnx": run_onnx,
        "exported": onnxruntime.InferenceSession(file.getvalue()),
    }


def raised_by(code, names):
    with pytest.raises(Exception) as raised:  # noqa: B017
        exec(code, dict(names))
    return raised.value


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("error", "cause"), CAUSES, ids=[cause["example"] for _, cause in CAUSES])
def test_each_example_raises_its_error_and_gets_its_cause(error, cause, names):
    raised = raised_by(cause["example"], names)
    found = explain(raised)
    assert (found.kind, found.fix) == (cause["kind"], cause["fix"])
    assert found.message.endswith(cause["cause"])
    assert (found.message != cause["cause"]) == ("reading" in error), "the sizes were not read"
    assert error["words"] in str(raised) or "Expected shape" in str(raised)


@pytest.mark.parametrize(
    ("code", "kind", "sizes"),
    [
        ("lstm(x.double())", "dtype-mismatch", "torch.float64 and torch.float32"),
        ("nn.Conv1d(7, 5, 1)(x.double())", "dtype-mismatch", "double and float"),
        ("nn.LayerNorm(4)(x.double())", "dtype-mismatch", ""),
        ("nn.BatchNorm1d(4)(step.double())", "dtype-mismatch", ""),
        ("nn.Conv1d(7, 5, 1)(x.long())", "dtype-mismatch", "whole numbers"),
        ("nn.TransformerEncoderLayer(4, 2)(x.double())", "dtype-mismatch", ""),
        ("labels.mean()", "dtype-mismatch", ""),
        ("nn.CrossEntropyLoss()(h, labels.float())", "dtype-mismatch", "class labels"),
        ("nn.CrossEntropyLoss()(h, labels.int())", "dtype-mismatch", "class labels"),
        ("nn.NLLLoss()(h, labels.float())", "dtype-mismatch", "class labels"),
        ("nn.BCELoss()(h[:, 0].sigmoid(), labels)", "dtype-mismatch", "whole numbers"),
        ("nn.BCEWithLogitsLoss()(h[:, 0], labels)", "dtype-mismatch", "whole numbers"),
        ("h.gather(1, h)", "dtype-mismatch", "indices"),
        ("h[labels.float()]", "dtype-mismatch", "indices"),
        ("nn.functional.one_hot(h)", "dtype-mismatch", "indices"),
        ("torch.bmm(x, x.mT.double())", "dtype-mismatch", ""),
        ("nn.Dropout()(lstm(x))", "tuple-vs-tensor", ""),
        ("nn.Conv1d(4, 5, 1)(lstm(x))", "tuple-vs-tensor", ""),
        ("nn.Sequential(lstm, lstm)(x)", "tuple-vs-tensor", ""),
        ("torch.stack([cell(step)])", "tuple-vs-tensor", ""),
        ("torch.mean(lstm(x), 1)", "tuple-vs-tensor", ""),
        ("x + lstm(x)", "tuple-vs-tensor", ""),
        ("lstm(x) + x", "tuple-vs-tensor", ""),
        ("lstm(x)[:, -1]", "tuple-vs-tensor", ""),
        ("nn.Linear(5, 1)(lstm(pack_sequence(list(x)))[0])", "tuple-vs-tensor", "packed"),
        ("nn.BatchNorm1d(4)(x)", "channel-axis-order", "4 channels on axis 1"),
        ("nn.Conv2d(4, 5, 3)(step)", "wrong-number-of-axes", "4 axes, and the input is (3, 4)"),
        ("nn.MaxPool1d(5)(x)", "window-too-short", "size 0"),
        ("nn.GRU(4, 5)(x, h[None])", "state-batch-size", "(1, 7, 5), and yours is (1, 3, 5)"),
        ("nn.BCELoss()(h[:, :1].sigmoid(), h[:, 0])", "target-shape-mismatch", "(3, 1)"),
        ("nn.Sequential(lstm, nn.Linear(5, 1))(x)", "tuple-vs-tensor", ""),
        ("np.ones(8)[:] = np.ones(7)", "sequence-length-mismatch", "(7,)"),
        ("np.ones(18).reshape(4, 4)", "reshape-size", "18 values"),
        ("model((7, 4), LSTM(5), Conv1D(2, 3))", "return-sequences-mismatch", "needs 3 axes"),
        ("model((5,), TimeDistributed(Dense(2)))", "return-sequences-mismatch", "gets 2"),
        ("model((1, 4), MaxPooling1D(4))", "window-too-short", "(None, 1, 4)"),
        ("keras.Sequential([Input((7, 4)), LSTM(5)])(x[0])", "missing-input-axis", "gets (7, 4)"),
    ],
)
def test_other_real_wordings(code, kind, sizes, names):
    raised = raised_by(code, names)
    found = explain(str(raised))
    assert found.kind == kind and sizes in found.message, raised


OLDER = {
    "return-sequences-mismatch": [
        "Input 0 is incompatible with layer lstm_1: expected ndim=3, found ndim=2",
        "Error when checking target: expected dense_4 to have 3 dimensions, but got array with "
        "shape (13, 1)",
        "Shapes (None, 3) and (None, 20, 3) are incompatible",
    ],
    "batch-axis-in-input-shape": [
        'Input 0 of layer "lstm" is incompatible with the layer: expected ndim=3, found ndim=4. '
        "Full shape received: [None, 90, 10, 1]",
    ],
    "missing-input-axis": [
        "Error when checking input: expected lstm_1_input to have 3 dimensions, but got array "
        "with shape (90, 10)",
    ],
    "sequence-length-mismatch": [
        "Error when checking input: expected lstm_input to have shape (10, 2) but got array with "
        "shape (12, 2)",
        "expected shape=(None, 60, 1), found shape=(None, 59, 1)",
    ],
    "feature-size-mismatch": ["size mismatch, m1: [4 x 30], m2: [20 x 1] at THTensorMath.cpp:41"],
    "target-shape-mismatch": [
        "Error when checking target: expected dense_2 to have shape (5,) but got array with "
        "shape (25,)",
        "`logits` and `labels` must have the same shape, received ((None, 2) vs (None, 1)).",
    ],
    "window-too-short": ["Negative dimension size caused by subtracting 3 from 2 for 'conv1d'"],
    "stateful-batch-size": [
        "Cannot feed value of shape (2, 5, 7) for Tensor u'lstm_1_input:0', which has shape "
        "'(5, 5, 7)'",
        "Specified a list with shape [4,3] from a tensor with shape [1,3]",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(k, text) for k in OLDER for text in OLDER[k]])
def test_older_wordings_are_read_with_their_sizes(kind, text):
    found = explain(text)
    assert found.kind == kind
    assert not any(found.message == cause["cause"] for _, cause in CAUSES)


def test_a_pasted_traceback_is_read_from_its_last_error():
    text = (
        "IndexError: too many indices for tensor of dimension 2\r\n\r\nDuring handling...\r\n"
        "\x1b[0;31mRuntimeError\x1b[0m: mat1 and mat2 shapes cannot be\r\n  multiplied "
        "(32x100 and 64x1)"
    )
    assert "has 100 values, but the weights are made for 64" in explain(text).message


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: error["words"])
def test_a_few_words_without_sizes_are_enough(error):
    assert explain(error["words"]).message == error["cause"][-1]["cause"]


def test_an_unknown_error_is_called_unknown(capsys):
    assert explain("division by zero {x}").kind is None
    assert "not in the course's list" in capsys.readouterr().out


@pytest.mark.parametrize("given", ["", None, 3])
def test_what_is_not_a_message_is_refused(given):
    with pytest.raises(CourseError, match="in quotes"):
        explain(given)


def test_the_command_takes_words_or_standard_input():
    text = "expected axis -1 of input shape to have value 3, but received input with shape (3, 4)"
    for result in (
        CliRunner().invoke(app, ["explain", *text.split()]),
        CliRunner().invoke(app, ["explain"], input=text),
    ):
        assert result.exit_code == 0 and "built for a size of 3" in result.output
    assert CliRunner().invoke(app, ["explain", "no such error"]).exit_code == 1
    assert isinstance(CliRunner().invoke(app, ["explain"]).exception, CourseError)


def test_explain_does_not_load_torch():
    code = (
        "import sys, course; course.explain('too many indices'); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT, capture_output=True)


def test_the_index_is_up_to_date_and_stands_alone():
    page = (ROOT / "docs" / "errors.md").read_text(encoding="utf-8")
    assert page == error_index.page(), (
        "run: python -m course.shape_doctor.error_index docs/errors.md"
    )
    assert "](" not in page


def test_translators_see_every_sentence():
    assert {cause["fix"] for _, cause in CAUSES} < set(error_index.messages())
