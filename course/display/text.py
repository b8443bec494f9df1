"""Plain text that several kinds of result share."""

import re
from collections.abc import Iterable, Sequence


def as_tuple(items: Iterable[object]) -> str:
    """The items as Python writes a tuple, but without quotes: `(B, 4H)` or `(B,)`."""
    words = list(map(str, items))
    return f"({', '.join(words)}{',' * (len(words) == 1)})"


def split_names(names: str) -> list[str]:
    """Axis names, with spaces or with either language's commas between them."""
    return re.findall(r"[^\s,，、]+", names)


def in_columns(rows: Sequence[Sequence[str]], last_is_number: bool = False) -> list[str]:
    """A table's lines for a terminal, in which a Chinese character is two columns wide."""
    from rich.cells import cell_len, set_cell_size  # slow, and `check` and `show` never need it

    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    if last_is_number:
        rows = [[*row[:-1], " " * (widths[-1] - cell_len(row[-1])) + row[-1]] for row in rows]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]


def without_colours(message: str) -> str:
    """Keras colours its errors for a terminal."""
    return re.sub(r"\x1b\[[0-9;]*m", "", message)
