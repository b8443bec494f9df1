"""Chapter 08: split overlapping samples, and see which test labels training has seen."""

import random
from dataclasses import dataclass
from functools import cached_property

from course.display.drawing import Box, Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, buttons, slider

ROWS = 20
LEFT, TOP, PITCH, LINE_HEIGHT = 112, 96, 36, 18
TONE_OF_PART = {"train": "batch", "test": "time", "gap": "muted"}
NAME_OF_PART = {"train": later("training"), "test": later("test"), "gap": later("skipped")}


@dataclass(frozen=True)
class _Split:
    """Sample k reads `steps` rows from row k, and its labels are the next `horizon` rows."""

    shuffled: bool
    cut: int
    steps: int
    horizon: int
    gap: int

    @cached_property
    def parts(self) -> list[str]:
        """The part to which each sample goes."""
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
        facts = {"row": row, "k": k, "part": _(NAME_OF_PART[part])}
        if is_label:
            note = _("Row {row} is a label of sample {k} ({part}).", **facts)
        else:
            note = _("Row {row} is an input of sample {k} ({part}).", **facts)
        tone, text = TONE_OF_PART[part], "y" if is_label else ""
        if row in self.leaked and part == "test" and is_label:
            holders = [other for other in self.members("train") if row in self.rows(other)]
            note += " " + _("These training samples contain it: {samples}.", samples=holders)
            tone, text = "bad", "y !"
        strength = 0.04 if part == "gap" else 0.4 if is_label else 0.14
        return Cell(text, tone, strength, f"row{row}", (), note, marked=tone == "bad")


def _verdict(split: _Split) -> str:
    if not split.leaked:
        return _("No leakage: training has seen none of the test labels.")
    return _(
        "Leakage: training has seen {seen} of the {total} rows that are test labels.",
        seen=len(split.leaked),
        total=len(split.test_labels),
    )


def draw_split(shuffled: bool, cut: int, steps: int, horizon: int, gap: int) -> Picture:
    split = _Split(shuffled, cut, steps, horizon, gap)
    count = len(split.parts)
    picture = Picture(_verdict(split))
    order = f"order = torch.{'randperm' if shuffled else 'arange'}({count})"
    picture.code(0, 0, f"{order};  train, test = order[:{cut}], order[{cut + gap}:]")
    picture.text(0, 50, picture.description, "bad" if split.leaked else "good", bold=True)
    picture.axis_across(LEFT, LEFT + ROWS * PITCH, TOP - 20, _("row"))
    for row in range(ROWS):
        tone = "bad" if row in split.leaked else "row"
        picture.text(LEFT + (row + 0.5) * PITCH, TOP - 5, str(row), tone, size=11, anchor="middle")
    picture.axis_down(20, TOP, TOP + count * LINE_HEIGHT, _("sample"))
    for k, part in enumerate(split.parts):
        y = TOP + k * LINE_HEIGHT
        picture.text(44, y + 13, str(k), "muted", size=11, anchor="end")
        picture.text(52, y + 13, _(NAME_OF_PART[part]), TONE_OF_PART[part], size=12)
        for row in split.rows(k):
            picture.cell(Box(LEFT + row * PITCH, y + 1, PITCH, LINE_HEIGHT - 2), split.cell(k, row))
    return picture


def split_explorer() -> Explorer:
    """Twenty rows cut into samples, which are split by time or at random."""
    # The ranges leave at least one test sample: 13 samples, less 9 for training and 3 skipped.
    return Explorer(
        draw_split,
        shuffled=buttons(_("order"), [(_("by time"), False), (_("shuffled"), True)]),
        cut=slider(_("training samples"), 2, 9, 9),
        steps=slider(_("steps T"), 2, 5, 4),
        horizon=slider(_("horizon K"), 1, 3, 1),
        gap=slider(_("skipped samples"), 0, 3, 0),
    )
