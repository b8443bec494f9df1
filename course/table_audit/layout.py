"""Faults in how the file was cut into rows and columns, seen from the table that came out."""

import csv
import re
from collections import Counter
from typing import Any

import pandas as pd

from course.table_audit.common import TableFinding, count, is_text, names, plain, quote, rows
from course.table_audit.date_formats import looks_like_date

TOP = 200  # rows searched for the header
KEEP = "  # keep your other arguments, such as encoding="
SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas", r"\s+": "spaces"}
VALUE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d\s.,:/+\-TZeE%$€£)]*")

Grid = list[list[str]]


def misread(frame: pd.DataFrame, keys: list[Any]) -> TableFinding | None:
    """The fault, if any, that makes every other check meaningless."""
    # Given more fields than names, read_csv silently turns the first fields into an index.
    spilled = not any(name is not None for name in frame.index.names) and (
        frame.index.dtype.kind in "Of" and not isinstance(frame.index, pd.PeriodIndex)
    )
    top = frame.head(TOP)
    cells = top.to_numpy(dtype=object).tolist()
    header = [re.sub(r"^Unnamed: \d+$", "", str(name)) for name in frame.columns]
    if spilled:
        labels = top.index.to_frame().to_numpy(dtype=object).tolist()
        cells = [label + row for label, row in zip(labels, cells)]
    grid = [header] + [
        ["" if pd.isna(cell) is True else str(cell) for cell in row] for row in cells
    ]
    return (
        _wrong_separator(grid, spilled)
        or _stacked_header(grid)
        or _late_header(grid, keys, spilled)
        or _shifted(frame, spilled)
        or _no_header(grid, keys)
    )


def _is_value(cell: str) -> bool:
    return bool(VALUE.fullmatch(cell.strip())) or looks_like_date(cell)


def _value_columns(body: Grid) -> list[int]:
    """Positions that hold mostly numbers or dates in the later half of the rows."""
    body = [row for row in body if any(row)]
    body = body[len(body) // 2 :][:20]
    tally = Counter(at for row in body for at, cell in enumerate(row) if _is_value(cell))
    return [at for at, seen in tally.items() if 2 * seen >= len(body)]


def _is_words(row: list[str], positions: list[int]) -> bool:
    """Whether a row has words, and no values, where the other rows have values."""
    cells = [row[at] for at in positions if at < len(row) and row[at].strip()]
    return bool(cells) and not any(map(_is_value, cells))


def _split(line: str, separator: str) -> list[str]:
    if separator == r"\s+":
        return line.split()
    return next(csv.reader([re.sub(r"[\r\n\0]", " ", line[:100_000])], delimiter=separator), [])


def _wrong_separator(grid: Grid, spilled: bool) -> TableFinding | None:
    lines = [",".join(row).rstrip(",") for row in grid]
    width = len(grid[0])
    for separator, word in SEPARATORS.items():
        if separator in (",", r"\s+") and (width > 1 or spilled or looks_like_date(lines[-1])):
            continue
        split = [_split(line, separator) for line in lines]
        later = Counter(map(len, split[len(split) // 2 :]))
        fields, agreeing = max(later.items(), key=lambda item: (item[1], item[0]))
        if fields < 2 or 2 * agreeing < later.total():
            continue
        values = _value_columns([row for row in split if len(row) == fields])
        full = [at for at, row in enumerate(split) if len(row) >= max(2, fields - 1)]
        worded = [at for at in full if _is_words(split[at], values)]
        start = max(worded, key=lambda at: len(set(split[at]) - {""}), default=0)
        if start not in full or (separator == r"\s+" and len(split[start]) != fields):
            continue
        if not worded and width > 1 and fields <= width:
            continue
        if width > fields and 2 * len(_value_columns(grid[1:])) >= width:
            continue  # a sound table, in which one text column happens to hold the character
        arguments = f"sep={separator!r}" + (f", header={start}" if start else "")
        if separator != ",":
            arguments += _number_arguments(split[start], split[start + 1 :])
        return TableFinding(
            "wrong-separator",
            f"The fields are separated by {word}, so each row landed in "
            f"{count(width, 'column')} instead of {fields}: {quote(lines[start])}. "
            "There are no features to window yet. Read the file again.",
            f"frame = pd.read_csv(path, {arguments}){KEEP}",
        )
    return None


def _number_arguments(header: list[str], body: Grid) -> str:
    """Arguments for decimal commas, where the cells prove that commas are decimal."""
    cells = [cell.strip() for row in body for cell in row]
    commas = [cell for cell in cells if re.fullmatch(r"-?[\d. \xa0\u202f]*\d,\d+", cell)]
    if all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        return ""
    if not any(re.fullmatch(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?", cell) for cell in cells):
        return ", decimal=','"
    # thousands='.' would also turn 31.01.2024 into a number.
    dotted = {
        name: "str"
        for row in body
        for name, cell in zip(header, row)
        if re.fullmatch(r"\d+(\.\d+)+", cell) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell)
    }
    return ", decimal=',', thousands='.'" + (f", dtype={dotted!r}" if dotted else "")


def _stacked_header(grid: Grid) -> TableFinding | None:
    """pandas saves several levels of names as several rows, then the index's name alone."""
    values = _value_columns(grid[1:])
    if 0 not in values or len(values) < 2 or not all(grid[0][1:]) or len(grid[0]) != len(grid[1]):
        return None
    last = next((at for at, row in enumerate(grid[:5]) if at and not any(row[1:])), 0)
    if last < 2 or not grid[last][0] or not all(_is_words(r, values) for r in grid[: last + 1]):
        return None
    return TableFinding(
        "header-not-first",
        f"The header takes up {last + 1} lines, and the first column's name, "
        f"{quote(grid[last][0])}, is on the last of them. The extra lines would be windowed as "
        "data, and they turn every column into text.",
        f"frame = frame.iloc[{last}:].rename(columns={{frame.columns[0]: {grid[last][0]!r}}})",
    )


def _late_header(grid: Grid, keys: list[Any], spilled: bool) -> TableFinding | None:
    wanted = set(map(plain, keys))
    holding = (at for at, row in enumerate(grid) if wanted <= set(map(plain, row)))
    start = next(holding, None) if wanted else None
    if start is None:
        values = _value_columns(grid[1:])
        worded = [at for at, row in enumerate(grid) if at and _is_words(row, values)]
        # pandas renames a repeated heading 'Sales' to 'Sales.1'.
        distinct = [{re.sub(r"\.\d+$", "", cell) for cell in row} - {""} for row in grid]
        start = max([0, *worded], key=lambda at: len(distinct[at]))
    if not start:
        return None
    return TableFinding(
        "header-not-first",
        f"A title or a blank row was read as the header. The real names, "
        f"{names(filter(None, grid[start]))}, are in row {start - 1}, so they would be windowed "
        f"as data and they turn every column into text. The fix parses the table again without "
        f"opening the file; adding header={start} to your read_csv call does the same.",
        "from io import StringIO\n"
        f"frame = pd.read_csv(StringIO(frame.to_csv(index={spilled})), header={start})",
    )


def _shifted(frame: pd.DataFrame, spilled: bool) -> TableFinding | None:
    if not spilled or frame.empty or frame.index.nlevels > 1 or frame.iloc[:, -1].notna().any():
        return None
    return TableFinding(
        "wrong-separator",
        "The rows end with a separator that the header lacks. pandas made an index of the first "
        "field, so every name now stands over its neighbour's values.",
        "frame = frame.reset_index().iloc[:, :-1].set_axis(frame.columns, axis=1)",
    )


def _no_header(grid: Grid, keys: list[Any]) -> TableFinding | None:
    header = grid[0]
    if len(grid) < 2 or len(header) != len(grid[1]):
        return None
    dated = [at for at, pair in enumerate(zip(*grid[:2])) if all(map(looks_like_date, pair))]
    numeric = all(re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", name) for name in header)
    if not dated and not (numeric and any("." in name for name in header)):
        return None
    labels = [f"column_{at}" for at in range(len(header))]
    if dated and keys and keys[0] not in header:
        labels[dated[0]] = keys[0]
    return TableFinding(
        "header-not-first",
        f"The file has no header: its first row, {names(header)}, became the column names and "
        "would be missing from the windows. Read it again with names of your choosing.",
        f"frame = pd.read_csv(path, names={labels!r}){KEEP} and sep=",
    )


def unit_rows(frame: pd.DataFrame) -> tuple[int, list[TableFinding]]:
    """How many rows under the header hold units or other words, and the finding for them."""
    top = frame.head(40)
    grid = [["" if pd.isna(c) is True else str(c) for c in row] for row in top.to_numpy(object)]
    values = _value_columns(grid)
    found = 0
    while found < min(3, len(grid) - 1) and _is_words(grid[found], values):
        found += 1
    spoiled = [name for at, name in enumerate(frame) if at in values and is_text(top[name])]
    if not found or len(values) < 2:
        return 0, []
    message = (
        f"There are words under the header, in {rows(range(found))}: "
        f"{names(filter(None, grid[0]))}. They look like units. They would be windowed as a "
        "time step, and they make pandas read the numbers below them as text."
    )
    fix = f"frame = frame.iloc[{found}:].copy()"
    return found, [TableFinding("numbers-as-text", message, fix, columns=tuple(spoiled))]


def distinct_names(frame: pd.DataFrame) -> tuple[list[Any], list[TableFinding]]:
    """Names that tell the columns apart, and a finding if the table's own do not."""
    labels: list[Any] = []
    for name in frame.columns.tolist():
        label, copy = name, 0
        while label in labels or (copy and label in frame.columns):
            copy += 1
            label = f"{name}.{copy}"
        labels.append(label)
    repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
    if not repeated:
        return labels, []
    message = (
        f"Several columns share a name: {names(repeated)}. Selecting such a name gives all of "
        "them, so the feature axis would be longer than your list of features."
    )
    fix = f"frame = frame.set_axis({labels!r}, axis=1)"
    return labels, [TableFinding("duplicate-columns", message, fix, columns=tuple(repeated))]
