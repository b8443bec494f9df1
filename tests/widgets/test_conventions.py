from itertools import product

import numpy as np
import pytest
import torch

from course.catalog import EXERCISES
from course.widgets.conventions import draw_conventions
from course.widgets.framework_layouts import FRAMEWORKS, NAMES, ORDERS, D, H, conversion, layout


def reorder(packed, order):
    blocks = packed.chunk(len(order))
    return torch.cat([blocks[k] for k in order])


def drawn(source, target, cell, tensor):
    """Each side's arrays, read back from the text and the notes of the picture's cells."""
    cells = iter(draw_conventions(source, target, cell, tensor).cells)
    sides = [{}, {}]
    for arrays, framework in zip(sides, (source, target)):
        for part in layout(framework, cell, tensor):
            array = arrays[part.name] = torch.zeros(part.ids.shape)
            for _, shown in zip(range(array.numel()), cells):
                place = shown.note.split("[")[1].split("]")[0]
                array[tuple(map(int, place.split(",")))] = int(shown.text)
    return sides


@pytest.mark.parametrize(("cell", "tensor"), list(product(ORDERS, NAMES)))
def test_the_code_shown_turns_one_drawn_side_into_the_other(cell, tensor):
    for source, target in product(FRAMEWORKS, repeat=2):
        before, after = drawn(source, target, cell, tensor)
        scope = {"torch": torch, "reorder": reorder, "D": D, "H": H, **before}
        exec(conversion(source, target, cell, tensor), scope)
        for name, array in after.items():
            assert torch.equal(scope[name], array), (source, target, name)


@pytest.mark.parametrize(
    ("source", "cell", "exercise"),
    [
        ("Keras", "LSTM", "lstm_from_keras"),
        ("Keras", "GRU", "gru_from_keras"),
        ("ONNX", "LSTM", "lstm_from_onnx"),
    ],
)
def test_its_weights_move_as_in_the_exercises(source, cell, exercise):
    sides = [drawn(source, "PyTorch", cell, tensor) for tensor in list(NAMES)[:3]]
    given, shown = ([array for pair in sides for array in pair[k].values()] for k in (0, 1))
    direction = [0] if source == "ONNX" else []
    for ours, right in zip(shown, EXERCISES[exercise].oracle(*given, *direction), strict=True):
        np.testing.assert_array_equal(ours, right)


def notes_by_key(*setting):
    notes = {}
    for cell in draw_conventions(*setting).cells:
        notes.setdefault(cell.key, []).append(cell.note)
    return list(notes.values())


def test_an_element_is_linked_to_its_new_place():
    assert [
        "PyTorch: w_ih[15, 1] = 32. It belongs to unit 0 of the output gate. It multiplies x[1].",
        "ONNX: W[0, 5, 1] = 32. It belongs to unit 0 of the output gate. It multiplies x[1].",
    ] in notes_by_key("PyTorch", "ONNX", "LSTM", "w_ih")


def test_the_one_bias_of_keras_is_linked_to_both_of_its_terms():
    assert [
        "PyTorch: b_ih[5] = 6. It belongs to unit 0 of the forget gate.",
        "PyTorch: b_hh[5] = 26. It belongs to unit 0 of the forget gate.",
        "Keras: bias[5] = 6 + 26. It belongs to unit 0 of the forget gate.",
    ] in notes_by_key("PyTorch", "Keras", "LSTM", "bias")


def test_the_blocks_are_lettered_in_each_frameworks_order():
    picture = draw_conventions("PyTorch", "ONNX", "GRU", "w_hh")
    assert "".join(text for text, _ in picture.labels if len(text) == 1) == "rznzrn"
