from math import inf, nan

import pytest

from course.display.chart import Chart, round_levels
from course.display.drawing import MARGIN, Box, Picture


@pytest.mark.parametrize(("low", "high"), [(-40, 40), (0.01, 0.02), (7, 7), (0, 0), (2e4, 3e7)])
def test_the_values_fall_inside_the_chart_with_the_highest_on_top(low, high):
    box = Box(60, 10, 400, 100)
    chart = Chart(Picture(""), box, 9, [0, 9], round_levels([low, high]), "step")
    (left, lowest), (right, highest) = chart.place(0, low), chart.place(9, high)
    assert (left, right) == (box.x, box.right)
    assert box.y <= highest <= lowest <= box.bottom


@pytest.mark.parametrize(
    ("values", "pieces"),
    [([1, 2, nan, 3, 4], 2), ([1, 2, -inf], 1), ([nan, inf], 0), ([-8e11, 3e12], 1)],
)
def test_a_model_that_has_diverged_can_still_be_drawn(values, pieces):
    picture = Picture("")
    chart = Chart(picture, Box(60, 10, 400, 100), 4, [0], round_levels(values), "step")
    chart.line(enumerate(values), "time")
    assert picture.svg().count('class="time"') == pieces
    assert min(box.x for text, box in picture.labels) >= -MARGIN
