"""Chapter 13: the way from a table to a saved model."""

from course.display.drawing import Box, Picture, text_width
from course.language import _

HEIGHT, PITCH, ARROW = 30, 38, 26


def journey() -> Picture:
    """The chapter's stages from left to right, with the three conversions side by side."""
    stages = [
        ("row", [_("table")]),
        ("time", [_("windows")]),
        ("hidden", [_("PyTorch model")]),
        ("layer", ["Keras", "ONNX Runtime", _("NPU simulator")]),
        ("good", [_("same forecast")]),
        ("row", [_("saved files")]),
    ]
    picture = Picture(
        _(
            "A table is cut into windows, which train a PyTorch model. Keras, ONNX Runtime and "
            "the NPU simulator each give the same forecast. Then the model is saved."
        )
    )
    left, before = 0.0, list[Box]()
    for tone, labels in stages:
        width, top = max(map(text_width, labels)) + 20, (3 - len(labels)) / 2 * PITCH
        boxes = [Box(left, top + k * PITCH, width, HEIGHT) for k in range(len(labels))]
        for box, label in zip(boxes, labels):
            picture.rect(box, tone, strength=0.12)
            picture.text(box.centre_x, box.centre_y + 4, label, anchor="middle")
            for source in before:
                ends = [(source.right + 2, source.centre_y), (box.x - 3, box.centre_y)]
                picture.line(ends, arrow=len(before) == 1 or source is before[1])
        left, before = left + width + ARROW, boxes
    return picture
