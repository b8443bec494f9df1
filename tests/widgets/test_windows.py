import re
from itertools import product

import pytest
import torch

from course.errors import CourseError
from course.widgets.windows import draw_windows, window_explorer

SERIES = [100.0 + row for row in range(12)]


def drawn(picture, name):
    return [float(cell.text) for cell in picture.cells if cell.note.startswith(f"{name}[")]


@pytest.mark.parametrize(("steps", "stride", "horizon"), list(product((1, 4, 9), (1, 3), (1, 3))))
def test_the_filled_grids_are_what_unfold_gives(steps, stride, horizon):
    picture = draw_windows(SERIES, 99, steps, stride, horizon)
    samples = torch.tensor(SERIES).unfold(0, steps + horizon, stride)
    assert drawn(picture, "x") == samples[:, :steps].flatten().tolist()
    assert drawn(picture, "y") == samples[:, steps:].flatten().tolist()
    assert any("left out" in text for text, _ in picture.labels)


def test_the_grids_fill_as_the_window_slides():
    assert [len(drawn(draw_windows(SERIES, k, 4, 1, 1), "y")) for k in range(3)] == [1, 2, 3]


def test_every_copy_of_a_row_shares_its_key():
    copies = [cell for cell in draw_windows(SERIES, 7, 4, 1, 1).cells if cell.key == "row5"]
    assert [cell.text for cell in copies] == ["105", "5"] + ["105"] * (4 + 1)


def test_the_number_line_marks_each_start_and_the_last_possible_one():
    picture = window_explorer(stride=3, horizon=2).picture
    assert [cell.text for cell in picture.cells if "starts at" in cell.note] == list("0369")
    assert any(text.endswith("row 10") for text, _ in picture.labels)


def test_a_negative_value_is_drawn_below_zero():
    svg = draw_windows([2.0, -1.0], 0, 1, 1, 1).svg()
    bars = re.findall(r'y="([\d.]+)" width="30" height="([\d.]+)"', svg)
    (up_top, up_height), (down_top, down_height) = [tuple(map(float, bar)) for bar in bars]
    assert up_top + up_height == down_top and up_height == 2 * down_height


def test_a_horizon_that_leaves_no_sample_says_what_to_do():
    assert any("Shorten" in text for text, _ in draw_windows(SERIES, 0, 10, 1, 3).labels)


@pytest.mark.parametrize(
    ("series", "steps", "advice"),
    [
        (torch.arange(5), 9, "fewer steps"),
        (torch.arange(500), 4, r"series\[:20\]"),
        (torch.zeros(8, 2), 4, "one column"),
        (["a", "b"], 1, "one column"),
        (None, 0, "from 1 to"),
    ],
)
def test_bad_arguments_say_what_to_do(series, steps, advice):
    with pytest.raises(CourseError, match=advice):
        window_explorer(series, steps)
