import pytest
import torch
from torch import nn

from course.errors import CourseError
from course.widgets.bugs import bug_explorer

X, Y = torch.arange(6 * 7 * 2.0).reshape(6, 7, 2) / 100, torch.zeros(6)


def read_by(model, sample=2):
    explorer = bug_explorer({"mine": model}, X, Y)
    explorer.controls["sample"].value = sample
    return {cell.key: cell.text for cell in explorer.picture.cells if cell.text in ("own", "other")}


def test_a_sound_layer_reads_every_step_of_its_own_sample():
    lstm = nn.LSTM(2, 1, batch_first=True)
    assert read_by(lambda x: lstm(x)[0][:, -1]) == {f"x:2:{t}": "own" for t in range(7)}
    assert all(parameter.grad is None for parameter in lstm.parameters())


def test_the_wrong_layout_reads_the_last_step_of_the_samples_before():
    lstm = nn.LSTM(2, 1)
    expected = {"x:0:6": "other", "x:1:6": "other", "x:2:6": "own"}
    assert read_by(lambda x: lstm(x)[0][:, -1]) == expected


def test_the_error_is_in_real_units_and_a_column_does_not_broadcast():
    y = X[:, -1, 0] + 0.5
    explorer = bug_explorer({"column": lambda x: x[:, -1, :1]}, X, y, lambda v: 10 * v + 3)
    assert "error is 5.0." in explorer.picture.description


def test_a_model_is_evaluated_without_dropout_and_keeps_its_mode():
    model = nn.Sequential(nn.Dropout(1.0), nn.Flatten(), nn.Linear(14, 1))
    assert len(read_by(model)) == 7
    assert model.training


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ((nn.Linear(2, 1), X, Y), "Name each model"),
        (({"m": lambda x: x[:, 0, 0]}, X, Y[:, None]), r"labels as \(B,\)"),
        (({"m": lambda x: x[:, 0, 0]}, X[:2], Y[:2]), "at least 5"),
        (({"m": lambda x: x}, X, Y), "one number for each sample"),
        (({"m": lambda x: x[:, 0, 0].detach()}, X, Y), "must not detach"),
    ],
)
def test_bad_arguments_get_advice(arguments, advice):
    with pytest.raises(CourseError, match=advice):
        bug_explorer(*arguments)
