from itertools import product

import pytest
import torch

from course import data
from course.display.drawing import number
from course.widgets.bike_block import meaning, mornings
from course.widgets.slicing import draw_slice, slice_explorer


def test_the_block_is_the_piece_of_the_table_that_its_labels_name():
    table = data.bikes_every_hour()
    days = torch.tensor(table[data.BIKE_FEATURES].to_numpy("float32")).reshape(365, 24, 4)
    assert torch.equal(mornings(), days[160:163, 6:13])
    assert meaning((1, 2, 0)) == f"rentals on {table.index[161 * 24 + 8]:%A at %H:%M}"


@pytest.mark.parametrize("new_axis", ["no", "first", "last"])
def test_the_code_shown_gives_the_shape_and_numbers_drawn(new_axis):
    controls, x = slice_explorer().controls, mornings()
    for typed in product(*(controls[name].options for name in ("day", "hour", "feature"))):
        picture = draw_slice(*typed, new_axis)
        y = eval(picture.labels[0][0].removeprefix("y = "), {"x": x})
        source, result = picture.cells[: x.numel()], picture.cells[x.numel() :]
        assert picture.description.endswith(f"is {tuple(y.shape)}."), typed
        assert [cell.text for cell in result] == list(map(number, y.flatten().tolist())), typed
        assert {cell.key for cell in source if cell.marked} == {cell.key for cell in result}


def test_a_note_names_one_element_in_both_tensors():
    notes = {cell.key: cell.note for cell in draw_slice("1:", "2", ":2", "first").cells}
    assert notes["2:2:0"] == "x[2, 2, 0] = y[0, 1, 0] = 92: rentals on Sunday at 08:00"
    assert mornings()[None, 1:, 2, :2][0, 1, 0] == mornings()[2, 2, 0] == 92
