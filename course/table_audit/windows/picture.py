"""One window and its label, drawn on the series."""

import numpy as np

from course.display.drawing import Box, Picture
from course.language import _
from course.table_audit.windows.split import Split

LEFT, WIDTH, TOP, HEIGHT = 70, 660, 26, 100


def window_picture(split: Split, sample: int | None = None) -> Picture | None:
    """This sample, or else the first. None if its window and label were not found."""
    for labels in split.labels:
        wanted = labels.agree & (sample is None or labels.group.samples == sample)
        if wanted.any():
            break
    else:
        return None
    table = split.found.table
    index, column = wanted.argmax(), labels.scales[0].column
    start = labels.group.starts[index]
    end = start + split.found.span
    marked = end + labels.offsets
    margin = 3 + split.found.span // 4
    first, last = min(start, marked[0]) - margin, max(end, marked[-1]) + margin
    rows = np.arange(max(first, 0), min(last + 1, len(table.rows)))
    rows = rows[np.isfinite(table.values[column, rows])]
    if len(rows) < 2:
        return None
    values = table.values[column, rows]
    pitch = WIDTH / (rows[-1] - rows[0] + 1)
    across = LEFT + (rows - rows[0] + 0.5) * pitch
    down = TOP + HEIGHT - 8 - (values - values.min()) / (np.ptp(values) or 1) * (HEIGHT - 16)

    caption = _(
        "Sample {sample} of {name}, on column {column}",
        sample=labels.group.samples[index],
        name=split.name,
        column=repr(table.names[column]),
    )
    picture = Picture(caption)
    picture.text(LEFT, 12, caption, "muted", size=12)
    window = Box(LEFT + (start - rows[0]) * pitch, TOP, (end - start + 1) * pitch, HEIGHT)
    picture.rect(window, "time", strength=0.12)
    picture.line(zip(across, down), "muted")
    for x, y, row in zip(across, down, rows):
        if row in marked:
            picture.rect(Box(x - 4, y - 4, 8, 8), "batch", strength=1)
        elif len(rows) < 80:
            picture.rect(Box(x - 1.5, y - 1.5, 3, 3), "muted", strength=1)
    for index in {values.argmin(), values.argmax()}:
        text = np.format_float_positional(values[index], 5, fractional=False, trim="-")
        picture.text(LEFT - 6, down[index] + 4, text, "muted", size=11, anchor="end")
    text = _("Window: rows {first} to {last}", first=table.rows[start], last=table.rows[end])
    box = picture.text(LEFT, window.bottom + 18, text, "time")
    at = table.rows[np.clip(marked, 0, len(table.rows) - 1)]
    text = _("Label: row {row}", row=at[0])
    if len(at) > 1:
        text = _("Label: rows {first} to {last}", first=at[0], last=at[-1])
    key = picture.rect(Box(box.right + 24, box.y + 2, 8, 8), "batch", strength=1)
    picture.text(key.right + 6, window.bottom + 18, text, "batch")
    return picture
