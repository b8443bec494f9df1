"""The shape doctor's report, with a picture of the path of the axes up to each conflict."""

from collections.abc import Sequence

from course.display.cards import card, paragraphs
from course.display.drawing import Box, Picture, text_width
from course.display.palette import tone_of
from course.display.shown import Shown
from course.language import _
from course.shape_doctor.axes import label
from course.shape_doctor.report import PathAxis, PathStep, ShapeFinding

ROW, HEIGHT, GAP = 46, 24, 12


def _label(axis: PathAxis) -> str:
    return f"{label(axis.name)} {axis.size}".strip()


def _caption(step: PathStep) -> str:
    caption = _("line {line}: {operation}", line=step.lineno, operation=step.operation)
    return caption if step.lineno else step.operation


def axis_path(path: Sequence[PathStep]) -> Picture:
    """One row for each operation. A line joins each axis to where it was in the row above."""
    shapes = (f"{step.operation} ({', '.join(map(_label, step.axes))})" for step in path)
    picture = Picture(_("The path of the axes: {path}", path=" → ".join(shapes)))
    left = max(text_width(_caption(step), 12, mono=True) for step in path) + 16
    texts = [_label(axis) for step in path for axis in step.axes]
    width = max((text_width(text, 12) + 20 for text in texts), default=0)
    above: list[Box] = []
    for row, step in enumerate(path):
        y = row * ROW
        picture.text(0, y + 16, _caption(step), size=12, mono=True)
        boxes = [Box(left + i * (width + GAP), y, width, HEIGHT) for i in range(len(step.axes))]
        for axis, box in zip(step.axes, boxes):
            tone = tone_of(axis.name)
            for source in (above[i] for i in axis.sources):
                ends = [(source.centre_x, source.bottom), (box.centre_x, box.y)]
                picture.line(ends, tone, width=3 if axis.at_fault else 1)
            picture.rect(box, tone, strength=0.15, outline=2.5 if axis.at_fault else 0.5)
            picture.text(box.centre_x, y + 16, _label(axis), size=12, anchor="middle")
        if not boxes:
            picture.text(left, y + 16, _("one number"), "muted", size=12)
        above = boxes
    if any(axis.at_fault for step in path for axis in step.axes):
        note = _("Each axis is named as the code uses it. Thick lines follow the problem.")
        picture.text(0, len(path) * ROW, note, "muted", size=12)
    return picture


class Diagnosis(Shown):
    """A card for each finding or note."""

    def __init__(self, findings: Sequence[ShapeFinding], text: str) -> None:
        self.findings, self.text = findings, text

    def __str__(self) -> str:
        return self.text

    def html(self) -> str:
        return "".join(map(_card, self.findings)) or card(self.text, "", "good")


def _card(finding: ShapeFinding) -> str:
    code = f"    {finding.line}\n\n" if finding.line else ""
    picture = axis_path(finding.path).svg() if finding.path and not finding.is_note else ""
    body = paragraphs(code + finding.message) + picture + paragraphs(finding.advice)
    return card(finding.title, body, "muted" if finding.is_note else "bad")
