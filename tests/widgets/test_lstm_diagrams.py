"""The still diagrams of chapters 04 to 06."""

from itertools import combinations

import pytest

from course.display.drawing import MAX_WIDTH
from course.errors import CourseError
from course.widgets import chains
from course.widgets.lstm_cell import cell_diagram
from tests.widgets.test_every_explorer import overlap

DIAGRAMS = [
    *(cell_diagram(part) for part in ("forget", "input", "output", "all")),
    chains.loop_diagram(),
    chains.loop_diagram(backward=True),
    chains.decoding_diagram(),
    chains.layers_diagram(4),
    chains.directions_diagram(),
    chains.encoder_diagram(),
]


@pytest.mark.parametrize("picture", DIAGRAMS, ids=range(len(DIAGRAMS)))
def test_it_fits_the_page_and_no_labels_overlap(picture):
    assert picture.width <= MAX_WIDTH
    assert [(a, b) for (a, p), (b, q) in combinations(picture.labels, 2) if overlap(p, q)] == []


@pytest.mark.parametrize(
    ("part", "gates"), [("forget", "f"), ("input", "ig"), ("output", "o"), ("all", "ifgo")]
)
def test_only_the_chosen_gates_are_lit(part, gates):
    svg = cell_diagram(part).svg()
    assert {gate for gate in "ifgo" if f'font-weight="600">{gate} (B, H)' in svg} == set(gates)


def test_an_unknown_part_is_refused_with_the_choices():
    with pytest.raises(CourseError, match="'forget'"):
        cell_diagram("f")


def test_a_stack_has_one_final_state_for_each_layer():
    states = [cell.text for cell in chains.layers_diagram(3).cells if "h_n" in cell.text]
    assert states == ["h_n[0]", "h_n[1]", "h_n[2]"]
