"""Chapter 08: split overlapping examples, and see which test labels training has seen."""

import random
from dataclasses import dataclass
from functools import cached_property

from course.display.drawing import Box, Cell, Picture
from course.widgets.explorer import Explorer, buttons, slider

ROWS = 20
LEFT, TOP, PITCH, LINE_HEIGHT = 96, 96, 36, 18
TONE_OF_PART = {"train": "batch", "test": "time", "gap": "muted"}


@dataclass(frozen=True)
class _Split:
    """Example k reads `steps` rows from row k, and its labels are the next `horizon` rows."""

    shuffled: bool
    cut: int
    steps: int
    horizon: int
    gap: int

    @cached_property
    def parts(self) -> list[str]:
        """The part to which each example goes."""
        order = list(range(ROWS - self.steps - self.horizon + 1))
        if self.shuffled:
            random.Random(3).shuffle(order)
        places = map(order.index, range(len(order)))
        return [
            "train" if place < self.cut else "gap" if place < self.cut + self.gap else "test"
            for place in places
        ]

    def members(self, part: str) -> list[int]:
        return [k for k, its_part in enumerate(self.parts) if its_part == part]

    def rows(self, k: int) -> range:
        return range(k, k + self.steps + self.horizon)

    @cached_property
    def test_labels(self) -> set[int]:
        return {row for k in self.members("test") for row in self.rows(k)[self.steps :]}

    @cached_property
    def leaked(self) -> set[int]:
        return self.test_labels & {row for k in self.members("train") for row in self.rows(k)}

    def cell(self, k: int, row: int) -> Cell:
        part, is_label = self.parts[k], row >= k + self.steps
        role = "a label" if is_label else "an input"
        note = f"Row {row} is {role} of example {k}, which is in the {part} part."
        tone, text = TONE_OF_PART[part], "y" if is_label else ""
        if row in self.leaked and part == "test" and is_label:
            holders = [str(other) for other in self.members("train") if row in self.rows(other)]
            note += f" Training has already seen it, in example {' and '.join(holders)}."
            tone, text = "bad", "y !"
        strength = 0.04 if part == "gap" else 0.4 if is_label else 0.14
        return Cell(text, tone, strength, f"row{row}", (), note, marked=tone == "bad")


def _draw_verdict(picture: Picture, split: _Split, y: float) -> None:
    total = len(split.test_labels)
    if split.leaked:
        verdict = f"Leak: training has seen {len(split.leaked)} of the {total} test label rows."
    else:
        verdict = "No leak: training has seen none of the test labels."
    picture.text(0, y, verdict, "bad" if split.leaked else "good", bold=True)


def draw_split(shuffled: bool, cut: int, steps: int, horizon: int, gap: int) -> Picture:
    split = _Split(shuffled, cut, steps, horizon, gap)
    count = len(split.parts)
    picture = Picture(
        f"{count} examples, split {'at random' if shuffled else 'by time'}. Training has seen "
        f"{len(split.leaked)} of the {len(split.test_labels)} rows that are test labels."
    )
    order = f"order = torch.{'randperm' if shuffled else 'arange'}({count})"
    picture.code(0, 0, f"{order};  train, test = order[:{cut}], order[{cut + gap}:]")
    _draw_verdict(picture, split, 50)
    picture.axis_across(LEFT, LEFT + ROWS * PITCH, TOP - 20, "row")
    for row in range(ROWS):
        tone = "bad" if row in split.leaked else "row"
        picture.text(LEFT + (row + 0.5) * PITCH, TOP - 5, str(row), tone, size=11, anchor="middle")
    picture.axis_down(20, TOP, TOP + count * LINE_HEIGHT, "sample")
    for k, part in enumerate(split.parts):
        y = TOP + k * LINE_HEIGHT
        picture.text(44, y + 13, str(k), "muted", size=11, anchor="end")
        picture.text(52, y + 13, part, TONE_OF_PART[part], size=12)
        for row in split.rows(k):
            picture.cell(Box(LEFT + row * PITCH, y + 1, PITCH, LINE_HEIGHT - 2), split.cell(k, row))
    return picture


def split_explorer() -> Explorer:
    """Twenty rows cut into examples, which are split by time or at random."""
    # The ranges leave at least one test example: 13 examples, less 9 and a gap of 3.
    return Explorer(
        draw_split,
        shuffled=buttons("order", [("by time", False), ("shuffled", True)]),
        cut=slider("split", 2, 9, 9),
        steps=slider("steps T", 2, 5, 4),
        horizon=slider("horizon K", 1, 3, 1),
        gap=slider("gap", 0, 3, 0),
    )
