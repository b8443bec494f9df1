from itertools import product

import pytest
import torch

from course.display.drawing import number
from course.widgets.bike_block import mornings
from course.widgets.broadcasting import LEFT, RIGHT, draw_broadcast


@pytest.mark.parametrize("T", [2, 3, 4])
def test_the_code_shown_gives_the_error_or_the_numbers_drawn(T):
    x = mornings()[:2, :T, :3]
    for left, right in product(LEFT, RIGHT):
        picture = draw_broadcast(left, right, T)
        labels = [label for label, _ in picture.labels]
        a, b = (eval(line.split(" = ", 1)[1], {"x": x}) for line in labels[:2])
        if "no size fits" in labels:
            with pytest.raises(RuntimeError) as error:
                a - b
            assert str(error.value) in picture.description
        else:
            blocks = *torch.broadcast_tensors(a, b), a - b
            expected = [number(value) for block in blocks for value in block.flatten().tolist()]
            assert [cell.text for cell in picture.cells] == expected, (left, right)
        assert sum(cell.marked for cell in picture.cells) == a.numel() + b.numel()


@pytest.mark.parametrize(
    ("left", "right", "T", "verdict"),
    [
        ("B T F", "B F", 4, "It raises RuntimeError."),
        ("B T F", "B F", 2, "It runs, and pairs the wrong axes."),
        ("B T F", "B 1 F", 2, "It runs."),
        ("B 1", "B", 4, "It runs, and makes a table of pairs."),
    ],
)
def test_the_verdict_tells_a_sound_pairing_from_a_lucky_one(left, right, T, verdict):
    assert verdict in draw_broadcast(left, right, T).description


def test_a_result_links_to_the_stored_element_behind_a_stretched_one():
    cells = {cell.key: cell for cell in draw_broadcast("B T F", "B 1 F", 4).cells}
    assert set(cells["y:1:3:2"].links) == {"a:1:3:2", "b:1:3:2", "b:1:0:2"}
    assert cells["b:1:0:2"].marked and not cells["b:1:3:2"].marked
