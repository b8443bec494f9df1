from itertools import product

import pytest
import torch

from course import data
from course.widgets.line_fit import draw_line, line_explorer


def loss_in_torch(w, b):
    months = data.bikes_every_hour().resample("MS").mean()
    x, y = (torch.tensor(months[name].to_numpy()) for name in ("temp", "rentals"))
    return torch.nn.functional.mse_loss(w * x + b, y / 100).item()


def loss_shown(w, b):
    return float(draw_line(w, b).labels[-1][0].removeprefix("loss = "))


@pytest.mark.parametrize(("w", "b"), [(1, 0), (0, -1), (4, 1), (2.6, 0.2)])
def test_the_loss_shown_is_the_mean_squared_error(w, b):
    assert loss_shown(w, b) == pytest.approx(loss_in_torch(w, b), abs=5e-4)


def test_the_sliders_reach_the_loss_that_the_chapter_promises():
    settings = product(*(control.options for control in line_explorer().controls.values()))
    assert round(min(loss_shown(w, b) for w, b in settings), 2) == 0.03
