from itertools import combinations

import pytest
import torch
from torch import nn

from course.display.drawing import MAX_WIDTH
from course.errors import CourseError
from course.widgets.layers import layer_explorer
from tests.widgets.test_every_explorer import overlap


def words(explorer):
    return " ".join(text for text, _ in explorer.picture.labels)


def test_the_slider_changes_the_batch_axis_and_nothing_else():
    explorer = layer_explorer()
    before = [cell.text for cell in explorer.picture.cells]
    explorer.controls["B"].value = 8
    assert [cell.text for cell in explorer.picture.cells] == [
        text.replace("B=3", "B=8") for text in before
    ]
    assert "(B=8, 96)" in repr(explorer)


def test_what_one_layer_gives_lights_up_where_the_next_takes_it():
    flat = [cell for cell in layer_explorer().picture.cells if cell.text == "96"]
    assert len(flat) == 2
    assert flat[0].key == flat[1].key


def test_the_chosen_row_shows_its_weights():
    explorer = layer_explorer()
    explorer.controls["row"].value = 5
    assert "weight (10, 96), bias (10,)" in words(explorer)


def test_a_failure_is_drawn_and_more_rows_open_when_it_goes_away():
    explorer = layer_explorer(nn.Sequential(nn.BatchNorm1d(2), nn.ReLU()), torch.zeros(1, 2))
    assert "It fails in 0 BatchNorm1d. ValueError: Expected more than 1 value" in words(explorer)
    explorer.controls["B"].value = 2
    assert "fails" not in words(explorer)
    assert explorer.controls["row"].max == 2


def test_every_row_of_a_long_model_can_be_reached_and_fits():
    model = nn.Transformer(8, 2, 1, 1, 16, batch_first=True)
    explorer = layer_explorer(model, torch.zeros(3, 7, 8), torch.zeros(3, 4, 8))
    assert "decoder.norm" not in words(explorer)
    for row in range(explorer.controls["row"].max + 1):
        explorer.controls["row"].value = row
        picture = explorer.picture
        assert picture.width <= MAX_WIDTH and picture.height <= 520
        assert not [(a, b) for (a, p), (b, q) in combinations(picture.labels, 2) if overlap(p, q)]
    assert "decoder.norm" in words(explorer)


def test_an_unbatched_input_has_no_batch_slider():
    explorer = layer_explorer(nn.LSTM(2, 5), torch.zeros(7, 2), names="time feature")
    assert list(explorer.controls) == ["row"]


def test_an_input_without_a_model_is_refused():
    with pytest.raises(CourseError, match="model first"):
        layer_explorer(None, torch.zeros(3, 2))


def test_no_row_number_is_shown_that_could_disagree_with_a_layers_name():
    explorer = layer_explorer()
    assert not explorer.controls["row"].readout
    assert words(explorer).startswith("Conv2d(1, 6")
