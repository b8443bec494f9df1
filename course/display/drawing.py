"""A small SVG canvas: text, lines and grids of cells, in the course's colours.

Coordinates are pixels from the top left. A picture grows to hold what is drawn on it; keep it
within MAX_WIDTH so that a laptop shows it at full size.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any
from unicodedata import east_asian_width

from course.display.palette import TONES, tone_of
from course.display.shown import Shown
from course.display.text import as_tuple

MAX_WIDTH = 880
MARGIN = 10

_DARK = "".join(f"--{tone}:{dark};" for tone, (_, dark) in TONES.items())
_STYLE = (
    ".ts{font-family:system-ui,'Segoe UI',Helvetica,Arial,sans-serif;max-width:100%;height:auto;"
    + "".join(f"--{tone}:{light};" for tone, (light, _) in TONES.items())
    + "color:var(--ink);background:var(--paper);fill:currentColor}"
    f"[data-jp-theme-light=false] .ts{{{_DARK}}}"
    # A stored picture is an image, which sees nothing of the page but its colour scheme.
    f"@media(prefers-color-scheme:dark){{.ts:root{{{_DARK}}}}}"
    + "".join(f".ts .{tone}{{color:var(--{tone});fill:var(--{tone})}}" for tone in TONES)
    + ".ts text{white-space:pre}.ts .mono{font-family:Menlo,Consolas,'DejaVu Sans Mono',monospace}"
    ".ts .c rect{stroke:currentColor;stroke-opacity:.5}"
    ".ts .c text{fill:var(--ink);font-size:11px;text-anchor:middle}"
    ".ts .c.marked rect{stroke-opacity:1;stroke-width:2}"
)


def number(value: float) -> str:
    """A value in about six characters, to fit a cell."""
    if isinstance(value, bool) or not math.isfinite(value):
        return str(value)
    if abs(value) >= 1e6:
        return f"{value:.1e}".replace("e+0", "e").replace("e+", "e")
    if value == int(value) or abs(value) >= 99.95:
        return str(round(value))
    return f"{value:.1f}" if abs(value) >= 9.995 else f"{value:z.2f}"


def text_width(text: str, size: float = 13, mono: bool = False, bold: bool = False) -> float:
    """A generous guess at a line's width: fonts differ between machines."""
    narrow = 0.605 if mono else 0.62 if bold else 0.56
    return size * sum(1 if east_asian_width(each) in "WF" else narrow for each in text)


def visible(size: int, limit: int) -> list[int | None]:
    """The indices to draw along an axis: all of them, or both ends with None for the gap."""
    if size <= limit:
        return list(range(size))
    tail = (limit - 1) // 2
    return [*range(limit - 1 - tail), None, *range(size - tail, size)]


@dataclass(frozen=True, slots=True)
class Cell:
    """One element. Pointing at it shows `note`, and lights the cells whose key is its own or
    one of its `links`. Keys hold no spaces."""

    text: str = ""
    tone: str = "muted"
    strength: float = 0.12  # how opaque the fill is; text stays legible up to about 0.5
    key: str = ""
    links: Sequence[str] = ()
    note: str = ""
    marked: bool = False  # a heavy outline, so that colour is never the only sign


@dataclass(frozen=True)
class Box:
    """Where something was drawn."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre_x(self) -> float:
        return self.x + self.width / 2

    @property
    def centre_y(self) -> float:
        return self.y + self.height / 2


@dataclass(repr=False)
class Picture(Shown):
    """A drawing, and a description of it for screen readers and plain text."""

    description: str
    width: float = 0
    height: float = 0
    cells: list[Cell] = field(default_factory=list)
    labels: list[tuple[str, Box]] = field(default_factory=list)
    _parts: list[str] = field(default_factory=list)

    def _add(self, markup: str, right: float, bottom: float) -> None:
        self._parts.append(markup)
        self.width, self.height = max(self.width, right), max(self.height, bottom)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        tone: str = "ink",
        *,
        size: float = 13,
        anchor: str = "start",
        mono: bool = False,
        bold: bool = False,
        upright: bool = False,
    ) -> Box:
        """One line with its baseline at y. `upright` turns it to read upwards, centred on y."""
        length = text_width(text, size, mono, bold)
        extra = ' font-weight="600"' if bold else ""
        if upright:
            anchor = "middle"
            extra += f' transform="rotate(-90 {x:g} {y:g})"'
            box = Box(x - 0.8 * size, y - length / 2, size, length)
        else:
            left = x - length * {"start": 0, "middle": 0.5, "end": 1}[anchor]
            box = Box(left, y - 0.8 * size, length, size)
        if anchor != "start":
            extra += f' text-anchor="{anchor}"'
        classes = f"{tone} mono" if mono else tone
        self._add(
            f'<text x="{x:g}" y="{y:g}" font-size="{size:g}" class="{classes}"{extra}>'
            f"{escape(text)}</text>",
            box.right,
            box.bottom,
        )
        self.labels.append((text, box))
        return box

    def shape(self, x: float, y: float, name: str, axes: Sequence[tuple[str, int]]) -> Box:
        """`name (B=3, F=4)` with each axis in its colour. Pass axes as (letter, size)."""
        words = [f"{axis}={size}" if axis else str(size) for axis, size in axes]
        spans = [
            f'<tspan class="{tone_of(axis)}">{escape(word)}</tspan>'
            for (axis, _), word in zip(axes, words)
        ]
        plain = f"{name} {as_tuple(words)}".lstrip()
        box = Box(x, y - 10, text_width(plain, 13, mono=True), 13)
        lead = f'<tspan font-weight="600">{escape(name)}</tspan> ' if name else ""
        self._add(
            f'<text x="{x:g}" y="{y:g}" font-size="13" class="mono">{lead}{as_tuple(spans)}</text>',
            box.right,
            box.bottom,
        )
        self.labels.append((plain, box))
        return box

    def code(self, x: float, y: float, source: str) -> Box:
        """The code that the picture stands for, on a tinted strip whose top is at y."""
        lines = source.split("\n")
        width = max(text_width(line, 13, mono=True) for line in lines) + 20
        box = self.rect(Box(x, y, width, 18 * len(lines) + 10), strength=0.12, outline=0)
        for index, line in enumerate(lines):
            self.text(x + 10, y + 18 * (index + 1), line, mono=True)
        return box

    def rect(
        self,
        box: Box,
        tone: str = "muted",
        *,
        strength: float = 0,
        outline: float = 1.5,
        dashed: bool = False,
    ) -> Box:
        dashes = ' stroke-dasharray="4 3"' if dashed else ""
        self._add(
            f'<rect x="{box.x:g}" y="{box.y:g}" width="{box.width:g}" height="{box.height:g}" '
            f'rx="3" class="{tone}" fill-opacity="{strength:g}" stroke="currentColor" '
            f'stroke-width="{outline:g}" pointer-events="none"{dashes}/>',
            box.right,
            box.bottom,
        )
        return box

    def line(
        self,
        points: Iterable[tuple[float, float]],
        tone: str = "muted",
        *,
        width: float = 1.5,
        dashed: bool = False,
        arrow: bool = False,
    ) -> None:
        """A line through the points, with an arrowhead on the last one if asked."""
        path = list(points)
        dashes = ' stroke-dasharray="4 3"' if dashed else ""
        self._add(
            f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in path)}" class="{tone}" '
            f'style="fill:none" stroke="currentColor" stroke-width="{width:g}" '
            f'stroke-linejoin="round" pointer-events="none"{dashes}/>',
            max(x for x, _ in path),
            max(y for _, y in path),
        )
        if arrow:
            (x0, y0), (x1, y1) = path[-2:]
            angle = math.atan2(y1 - y0, x1 - x0)
            left, right = (
                (x1 - 7 * math.cos(angle + turn), y1 - 7 * math.sin(angle + turn))
                for turn in (0.5, -0.5)
            )
            self.line([left, (x1, y1), right], tone, width=width)

    def cell(self, box: Box, cell: Cell) -> Box:
        data = "".join(
            f' data-{name}="{escape(value)}"'
            for name, value in (
                ("key", cell.key),
                ("links", " ".join(cell.links)),
                ("note", cell.note),
            )
            if value
        )
        label = cell.text and (
            f'<text x="{box.centre_x:g}" y="{box.centre_y + 4:g}">{escape(cell.text)}</text>'
        )
        self._add(
            f'<g class="c {cell.tone}{" marked" if cell.marked else ""}"{data}>'
            f'<rect x="{box.x:g}" y="{box.y:g}" width="{box.width:g}" height="{box.height:g}" '
            f'fill-opacity="{cell.strength:.2g}"/>{label}</g>',
            box.right,
            box.bottom,
        )
        self.cells.append(cell)
        return box

    def grid(
        self,
        x: float,
        y: float,
        shape: tuple[int, int],
        cell: Callable[[int, int], Cell],
        *,
        size: tuple[float, float] = (38, 22),
        limit: tuple[int, int] = (12, 12),
        rows: str = "",
        columns: str = "",
    ) -> Box:
        """A matrix of `cell(row, column)`, with its middle elided past `limit` rows or columns.

        `size` is a cell's width and height. `rows` and `columns` name the axes, which are marked
        in the 22 pixels to the left of the returned box and above it.
        """
        down, across = visible(shape[0], limit[0]), visible(shape[1], limit[1])
        width, height = size
        for top, row in enumerate(down):
            for left, column in enumerate(across):
                spot = Box(x + left * width, y + top * height, width, height)
                if row is not None and column is not None:
                    self.cell(spot, cell(row, column))
                elif row is not None or column is not None:
                    dots = "⋮" if row is None else "⋯"
                    self.text(spot.centre_x, spot.centre_y + 4, dots, "muted", anchor="middle")
        box = Box(x, y, len(across) * width, len(down) * height)
        if rows:
            self.axis_down(x - 4, y, box.bottom, rows)
        if columns:
            self.axis_across(x, box.right, y - 4, columns)
        return box

    def axis_across(self, left: float, right: float, y: float, name: str) -> None:
        """Mark a horizontal axis: a bar in its colour, with its name above."""
        self.line([(left, y), (right, y)], tone_of(name), width=3)
        self.text((left + right) / 2, y - 6, name, tone_of(name), size=12, anchor="middle")

    def axis_down(self, x: float, top: float, bottom: float, name: str) -> None:
        """Mark a vertical axis: a bar in its colour, with its name to the left."""
        self.line([(x, top), (x, bottom)], tone_of(name), width=3)
        middle = (top + bottom) / 2
        if len(name) <= 2:
            self.text(x - 5, middle + 4, name, tone_of(name), size=12, anchor="end")
        else:
            self.text(x - 7, middle, name, tone_of(name), size=12, upright=True)

    def svg(self) -> str:
        width, height = (math.ceil(side) + 2 * MARGIN for side in (self.width, self.height))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="ts" width="{width}" '
            f'height="{height}" viewBox="{-MARGIN} {-MARGIN} {width} {height}" role="img" '
            f'aria-label="{escape(self.description)}"><style>{_STYLE}</style>'
            f"{''.join(self._parts)}</svg>"
        )

    def html(self) -> str:
        return self.svg()

    def views(self) -> dict[str, Any]:
        # As HTML the picture follows the theme; as an image it is what a stored chapter keeps.
        svg = self.svg()
        return {"text/plain": self.description, "text/html": svg, "image/svg+xml": svg}

    def __str__(self) -> str:
        return self.description

    __repr__ = __str__
