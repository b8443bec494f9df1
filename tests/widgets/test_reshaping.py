import re
from itertools import permutations

import numpy as np
import pytest

from course.display.drawing import number
from course.widgets.bike_block import mornings
from course.widgets.reshaping import draw_reshape, reshape_explorer

every_order = pytest.mark.parametrize("order", list(permutations(range(3))))


def tensors(order):
    x = mornings()[:2, :4, :3].contiguous()
    return {"x": x, "r": x.reshape(x.permute(order).shape), "p": x.permute(order)}


@every_order
def test_the_blocks_and_the_memory_hold_the_numbers_that_torch_gives(order):
    x, r, p = tensors(order).values()
    expected = [number(value) for block in (x, r, p, x) for value in block.flatten().tolist()]
    assert [cell.text for cell in draw_reshape(order, 0, "time").cells] == expected


@every_order
def test_each_address_is_where_torch_keeps_that_element(order):
    named = tensors(order)
    for follow in range(24):
        text = "\n".join(label for label, _ in draw_reshape(order, follow, "time").labels)
        addresses = re.findall(r"(?m)^(\w)\[(.+)\] is at position .+ = (\d+)$", text)
        assert [name for name, _, _ in addresses] == ["x", "r", "p"]
        for name, index, position in addresses:
            element = named[name][tuple(map(int, index.split(",")))]
            assert element.storage_offset() == int(position) == follow


@pytest.mark.parametrize(
    ("order", "heading"),
    [
        ((0, 1, 2), "r (B=2, T=4, F=3)"),
        ((0, 2, 1), "r (B=2, 3, 4)"),
        ((1, 0, 2), "r (4, 2, F=3)"),
        ((2, 1, 0), "r (3, 4, 2)"),
    ],
)
def test_a_reshaped_axis_has_a_letter_only_if_it_kept_its_meaning(order, heading):
    assert heading in [label for label, _ in draw_reshape(order, 0, "time").labels]


def test_strides_stay_hidden_until_they_are_switched_on():
    explorer = reshape_explorer()
    assert not re.search("strides|ontiguous|×", explorer.picture.svg())
    explorer.controls["strides"].value = True
    assert "strides (12, 3, 1)" in explorer.picture.svg()


def test_only_the_first_and_last_positions_agree_for_every_order():
    named = map(tensors, permutations(range(3)))
    agree = [
        {each["r"][at].storage_offset() for at in np.ndindex(each["r"].shape)
         if each["r"][at].storage_offset() == each["p"][at].storage_offset()}
        for each in named
    ]  # fmt: skip
    assert set.intersection(*agree) == {0, 23}
