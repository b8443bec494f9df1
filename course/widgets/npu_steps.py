"""Chapter 12: the ten steps of an NPU call, and where each one acts."""

from course.display.drawing import Box, Picture
from course.language import _, later

HOST, MEMORY, STREAM = 130, 420, 640  # the left edge of each column of results
WIDTH, ROW = 210, 27
# Each stage's name, the column in which it acts, and what it leaves there.
STEPS = {
    "start": (later("start"), STREAM, later("an empty queue")),
    "allocate": (later("allocate"), MEMORY, later("an empty buffer per tensor")),
    "copy_in": (later("copy in"), MEMORY, later("the bytes of the inputs")),
    "describe": (later("describe"), HOST, later("a shape for each buffer")),
    "phase_1": (later("phase 1"), HOST, later("a plan, and a workspace size")),
    "reserve": (later("workspace"), MEMORY, later("an empty workspace")),
    "phase_2": (later("phase 2"), STREAM, later("one task")),
    "wait": (later("wait"), STREAM, later("an empty queue")),
    "copy_out": (later("copy out"), MEMORY, later("the bytes of the outputs")),
    "release": (later("release"), MEMORY, later("no buffers")),
}


def call_steps(first: int = 1, last: int = len(STEPS)) -> Picture:
    """All ten steps, with those from `first` to `last` marked."""
    picture = Picture(_("The ten steps of a call, between the host and the device."))
    for left, right, title in (
        (0, HOST + WIDTH + 10, _("Host")),
        (MEMORY - 6, MEMORY + WIDTH + 4, _("Device: memory")),
        (STREAM - 4, STREAM + WIDTH + 6, _("Device: stream")),
    ):
        picture.rect(Box(left, 0, right - left, 34 + ROW * len(STEPS)), strength=0.05, outline=1)
        picture.text(left + 8, 19, title, bold=True)
    for number, (stage, (name, column, result)) in enumerate(STEPS.items(), 1):
        y, marked = 16 + ROW * number, first <= number <= last
        ink, tone = ("ink", "batch") if marked else ("muted", "muted")
        picture.text(8, y + 4, f"{number} {_(name)}", ink, bold=marked)
        box = picture.rect(Box(column, y - 11, WIDTH, 22), tone, strength=0.2 * marked, outline=0)
        picture.text(box.centre_x, y + 4, _(result), ink, size=12, anchor="middle")
        if column != HOST:
            ends = [(HOST, y), (column - 2, y)]
            picture.line(ends[::-1] if stage in ("wait", "copy_out") else ends, tone, arrow=True)
    return picture
