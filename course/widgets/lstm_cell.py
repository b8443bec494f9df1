"""Chapter 04: the paths through an LSTM cell, with one gate's path lit at a time."""

from course.display.drawing import Box, Picture
from course.errors import CourseError
from course.language import _, later

# Each part's lines of the step, and what they do.
_PARTS = {
    "forget": ("kept = f * c", later("The forget gate f decides how much of the old c is kept.")),
    "input": (
        "c_new = kept + i * g",
        later("The input gate i decides how much of the candidate g is added."),
    ),
    "output": (
        "h_new = o * torch.tanh(c_new)",
        later("The output gate o decides how much of the new c is shown in h."),
    ),
    "all": (
        "c_new = f * c + i * g\nh_new = o * torch.tanh(c_new)",
        later("One step of an LSTM: x, h and c go in, and a new h and a new c come out."),
    ),
}
C_ROW, GATE_ROW, H_ROW, X_ROW = 100, 256, 304, 330

# (part, name, activation, x of its box)
_GATES = [
    ("forget", "f", "sigmoid", 170),
    ("input", "i", "sigmoid", 290),
    ("input", "g", "tanh", 410),
    ("output", "o", "sigmoid", 530),
]
_OPERATIONS = [
    ("forget", "×", 170, C_ROW),
    ("input", "×", 410, 170),
    ("input", "+", 410, C_ROW),
    ("output", "tanh", 630, 145),
    ("output", "×", 630, 195),
]
_ARROWS = [
    ("forget", [(72, C_ROW), (154, C_ROW)]),
    ("forget", [(170, 242), (170, 116)]),
    ("forget", [(184, C_ROW), (394, C_ROW)]),
    ("input", [(290, 242), (290, 170), (394, 170)]),
    ("input", [(410, 242), (410, 186)]),
    ("input", [(410, 156), (410, 116)]),
    ("input", [(424, C_ROW), (712, C_ROW)]),
    ("output", [(630, C_ROW), (630, 129)]),
    ("output", [(630, 159), (630, 179)]),
    ("output", [(530, 242), (530, 195), (614, 195)]),
    ("output", [(644, 195), (712, 195)]),
]


def cell_diagram(lit: str = "all") -> Picture:
    """The cell with the shape on each arrow. `lit` is "forget", "input", "output" or "all"."""
    if lit not in _PARTS:
        raise CourseError(_("Choose one of {choices}.", choices=", ".join(map(repr, _PARTS))))
    code, lesson = _PARTS[lit]
    picture = Picture(_(lesson))
    picture.text(0, 10, _(lesson), bold=True)
    picture.code(100, 22, code)
    picture.rect(Box(100, 76, 584, 268), dashed=True, outline=1)

    def on(part: str) -> bool:
        return lit in (part, "all")

    def arrow(part: str, points: list[tuple[int, int]], tone: str = "hidden") -> None:
        picture.line(
            points, tone if on(part) else "muted", width=2.5 if on(part) else 0.7, arrow=True
        )

    def node(part: str, text: str, x: float, y: float) -> None:
        width = 28 if len(text) == 1 else 72
        box = Box(x - width / 2, y - 14, width, 28)
        tone, ink = ("hidden", "ink") if on(part) else ("muted", "muted")
        picture.rect(box, tone, strength=0.2 * on(part), outline=2 if on(part) else 0.7)
        picture.text(x, y + 5, text, ink, size=14, anchor="middle", bold=on(part))

    for part, points in _ARROWS:
        arrow(part, points)
    for operation in _OPERATIONS:
        node(*operation)
    for part, name, activation, x in _GATES:
        node(part, activation, x, GATE_ROW)
        tone = "hidden" if on(part) else "muted"
        picture.text(x + 8, GATE_ROW - 26, f"{name} (B, H)", tone, mono=True, bold=on(part))
        arrow(part, [(72, H_ROW), (x - 14, H_ROW), (x - 14, GATE_ROW + 16)])
        arrow(part, [(72, X_ROW), (x + 14, X_ROW), (x + 14, GATE_ROW + 16)], "feature")
    for label, x, y, tone in [
        ("c (B, H)", 0, C_ROW, "hidden"),
        ("h (B, H)", 0, H_ROW, "hidden"),
        ("x (B, F)", 0, X_ROW, "feature"),
        ("c_new (B, H)", 720, C_ROW, "hidden"),
        ("h_new (B, H)", 720, 195, "hidden"),
    ]:
        picture.text(x, y + 4, label, tone, mono=True, bold=True)
    return picture
