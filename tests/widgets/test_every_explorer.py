"""Every widget, across the range of every control."""

import random
from itertools import combinations
from xml.etree import ElementTree

import ipywidgets
import pytest

from course.display.drawing import MARGIN, MAX_WIDTH
from course.widgets import explorers
from course.widgets.explorer import positions

every_explorer = pytest.mark.parametrize("name", explorers())


def overlap(a, b):
    across = min(a.right, b.right) - max(a.x, b.x)
    return across > 3 and min(a.bottom, b.bottom) - max(a.y, b.y) > 3


def assert_labels_fit(picture, setting):
    assert picture.width <= MAX_WIDTH, setting
    labels = [(text, box) for text, box in picture.labels if text.strip()]
    assert [text for text, box in labels if min(box.x, box.y) < -MARGIN] == [], setting
    assert [(a, b) for (a, p), (b, q) in combinations(labels, 2) if overlap(p, q)] == [], setting


def assert_well_drawn(explorer):
    picture, setting = explorer.picture, {k: c.value for k, c in explorer.controls.items()}
    # ipywidgets swallows an error in a callback, which would leave the last picture in place.
    assert explorer.canvas.svg == explorer.draw(**setting).svg(), setting
    assert (
        ElementTree.fromstring(explorer.canvas.svg).get("aria-label") == picture.description != ""
    )
    assert_labels_fit(picture, setting)


@every_explorer
def test_each_control_redraws_the_picture_across_its_range(name):
    explorer = explorers()[name]()
    rng, effective = random.Random(0), set()
    # From the opening state, and then from random ones: a control may matter only in some.
    for _ in range(3):
        for key, control in explorer.controls.items():
            start, pictures = control.value, set()
            for value in positions(control):
                control.value = value
                assert_well_drawn(explorer)
                pictures.add(explorer.canvas.svg)
            control.value = start
            effective |= {key} if len(pictures) > 1 else set()
        for control in explorer.controls.values():
            control.value = rng.choice(positions(control))
    assert effective == set(explorer.controls)


@every_explorer
def test_the_extremes_are_well_drawn_together(name):
    explorer, rng = explorers()[name](), random.Random(1)
    for _ in range(30):
        for control in explorer.controls.values():
            values = positions(control)
            ends = [values[0], values[-1]] if isinstance(control, ipywidgets.IntSlider) else values
            control.value = rng.choice(ends)
        assert_well_drawn(explorer)


@every_explorer
def test_it_has_labels_a_still_picture_and_cells_to_point_at(name):
    explorer = explorers()[name]()
    assert all(control.description for control in explorer.controls.values())
    assert explorer._repr_mimebundle_()["image/svg+xml"] == explorer.picture.svg()
    assert any(cell.note for cell in explorer.picture.cells)
