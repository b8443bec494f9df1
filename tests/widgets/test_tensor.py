from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

from course import show
from course.display.cards import Card
from course.display.drawing import MAX_WIDTH
from course.errors import CourseError


def numbers(picture):
    return [cell.text for cell in picture.cells]


@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 3, 4), (2, 3, 2, 4)])
def test_a_small_tensor_shows_every_number_in_order(shape):
    x = torch.arange(int(np.prod(shape))).reshape(shape)
    assert numbers(show(x)) == [str(n) for n in range(x.numel())]


@pytest.mark.parametrize("shape", [(10**7,), (3000, 3000), (200, 200, 200), (9,) * 4, (9,) * 7])
def test_a_big_tensor_is_elided_and_fits(shape):
    picture = show(torch.full((), -1234.5).expand(shape))
    assert 0 < len(picture.cells) < 500 and picture.width <= MAX_WIDTH


def test_the_ends_of_a_long_axis_are_kept():
    shown = numbers(show(torch.arange(1000)))
    assert (shown[0], shown[-1]) == ("0", "999")


@pytest.mark.parametrize(
    "x",
    [
        np.ones((2, 3)),
        [[1, 2, 3], [4, 5, 6]],
        pd.DataFrame(np.ones((2, 3))),
        torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True),
        torch.ones(2, 3, dtype=torch.bool),
        torch.full((2, 3), torch.nan),
    ],
)
def test_any_block_of_numbers_is_drawn_and_printed_with_its_axes(x, capsys):
    assert len(show(x, "batch time").cells) == 6
    assert "(batch=2, time=3)" in capsys.readouterr().out


def test_an_empty_tensor_says_so():
    assert "holds no numbers" in show(torch.ones(0, 3)).svg()


@pytest.mark.parametrize(
    ("x", "names", "advice"),
    [
        (torch.ones(2, 3), "batch time feature", "one name for each axis"),
        ((torch.ones(2), torch.ones(2)), None, "Unpack it"),
        ([[1], [2, 3]], None, "rectangular block"),
        ("text", None, "rectangular block"),
    ],
)
def test_bad_arguments_get_advice(x, names, advice):
    with pytest.raises(CourseError, match=advice):
        show(x, names)


def test_a_learners_text_stays_text():
    markup = '<script>"&</script>'
    root = ElementTree.fromstring(show(torch.ones(2), [markup], markup).svg())
    assert markup in "".join(root.itertext())
    assert "<script>" not in Card(markup, f"{markup} `{markup}`\n\n    {markup}").html()


@pytest.mark.parametrize("names", ["批次 时间", "批次, 时间", "批次，时间", "批次、时间"])
def test_names_are_read_however_they_are_separated(names):
    assert str(show(torch.zeros(2, 3), names)).startswith("(批次=2, 时间=3)")
