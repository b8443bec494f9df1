import re
from itertools import product

import pytest
import torch

from course.widgets.splits import ROWS, draw_split


def drawn(picture, part):
    """The numbers of the samples that the picture puts in one part."""
    found = (re.search(rf"sample (\d+) \({part}", c.note) for c in picture.cells)
    return sorted({int(match[1]) for match in found if match})


def marked_rows(picture):
    return {int(cell.key.removeprefix("row")) for cell in picture.cells if cell.marked}


@pytest.mark.parametrize(
    ("shuffled", "cut", "steps", "horizon", "gap"),
    list(product((False, True), (2, 9), (2, 5), (1, 3), (0, 3))),
)
def test_the_marked_labels_are_those_in_real_training_windows(shuffled, cut, steps, horizon, gap):
    picture = draw_split(shuffled, cut, steps, horizon, gap)
    samples = torch.arange(ROWS).unfold(0, steps + horizon, 1)
    train, test = samples[drawn(picture, "train")], samples[drawn(picture, "test")]
    assert (len(train), len(test)) == (cut, len(samples) - cut - gap)
    labels = test[:, steps:]
    assert len(test) and marked_rows(picture) == set(labels[torch.isin(labels, train)].tolist())


@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_a_split_by_time_needs_a_gap_of_one_less_than_the_horizon(horizon):
    safe = [gap for gap in range(4) if not marked_rows(draw_split(False, 8, 4, horizon, gap))]
    assert safe == list(range(horizon - 1, 4))


def test_a_gap_does_not_rescue_a_shuffled_split():
    assert all(marked_rows(draw_split(True, 9, 4, 1, gap)) for gap in range(4))
