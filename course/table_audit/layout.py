"""Faults in how the file was cut into rows and columns, seen from the table that came out."""

import csv
import re
from collections import Counter
from typing import Any

import pandas as pd

from course.language import _
from course.table_audit.common import TableFinding, is_text, names, plain, quote, rows
from course.table_audit.date_formats import looks_like_date

TOP = 200  # rows searched for the header
SEPARATORS = [";", "\t", "|", ",", r"\s+"]
# An encoding that was used by mistake, the right one, and what the right one then gives.
MISREADINGS = [
    ("cp1252", "utf-8", r"[^\0-\x7f]"),
    ("latin-1", "utf-8", r"[^\0-\x7f]"),
    ("latin-1", "gb18030", r"[一-鿿]{2}"),
    ("gb18030", "utf-8", r"[一-鿿]{2}"),
]
VALUE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d\s.,:/+\-TZeE%$€£)]*")

Grid = list[list[str]]


def read_again(arguments: str) -> str:
    reminder = _("keep your other arguments, such as encoding= and sep=")
    return f"frame = pd.read_csv(path{', ' * bool(arguments)}{arguments})  # {reminder}"


def _cells(rows: Any) -> Grid:
    return [["" if pd.isna(cell) is True else str(cell) for cell in row] for row in rows]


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
    grid = [header, *_cells(cells)]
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
    for separator in SEPARATORS:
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
        message = _(
            "The file was read with the wrong separator: it needs sep={separator}. Its header, "
            "{header}, has {fields} fields, but the table has {width}. Read the file again.",
            separator=repr(separator),
            header=quote(lines[start]),
            fields=fields,
            width=width,
        )
        return TableFinding("wrong-separator", message, read_again(arguments))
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
        _(
            "The header has {n} lines, and the first column's name, {name}, is on the last of "
            "them. The extra lines were read as data, and they turn every column into text.",
            n=last + 1,
            name=quote(grid[last][0]),
        ),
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
        _(
            "A title or a blank row was read as the header. The real names, {names}, are in row "
            "{row}, and they turn every column into text. Run the fix, or add header={header} to "
            "your read_csv call.",
            names=names(filter(None, grid[start])),
            row=start - 1,
            header=start,
        ),
        "from io import StringIO\n"
        f"frame = pd.read_csv(StringIO(frame.to_csv(index={spilled})), header={start})",
    )


def _shifted(frame: pd.DataFrame, spilled: bool) -> TableFinding | None:
    if not spilled or frame.empty or frame.index.nlevels > 1 or frame.iloc[:, -1].notna().any():
        return None
    return TableFinding(
        "wrong-separator",
        _(
            "The rows end with a separator, but the header does not. pandas made an index of the "
            "first field, so each name is now above the values of the next column."
        ),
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
    message = _(
        "The file has no header, so its first row, {row}, became the column names. Read it again, "
        "with names that you choose.",
        row=names(header),
    )
    return TableFinding("header-not-first", message, read_again(f"names={labels!r}"))


def unit_rows(frame: pd.DataFrame) -> tuple[int, list[TableFinding]]:
    """How many rows under the header hold units or other words, and the finding for them."""
    top = frame.head(40)
    grid = _cells(top.to_numpy(object))
    values = _value_columns(grid)
    found = 0
    while found < min(3, len(grid) - 1) and _is_words(grid[found], values):
        found += 1
    spoiled = [name for at, name in enumerate(frame) if at in values and is_text(top[name])]
    if not found or len(values) < 2:
        return 0, []
    message = _(
        "There are words under the header, in {rows}: {words}. They look like units. They make "
        "pandas read the numbers below them as text.",
        rows=rows(range(found)),
        words=names(filter(None, grid[0])),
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
    message = _(
        "Several columns share a name: {names}. Selecting that name gives all of them, so you "
        "would get more features than you listed.",
        names=names(repeated),
    )
    fix = f"frame = frame.set_axis({labels!r}, axis=1)"
    return labels, [TableFinding("duplicate-columns", message, fix, columns=tuple(repeated))]


def garbled_names(frame: pd.DataFrame) -> list[TableFinding]:
    """Column names that were decoded with the wrong encoding."""
    written = [name for name in frame.columns if isinstance(name, str) and not name.isascii()]
    if lost := [name for name in written if "\ufffd" in name]:
        message = _(
            "Some characters of {names} were lost, because of a wrong encoding. If the file itself "
            "is correct, read it with another `encoding=`. The fix only renames the columns.",
            names=names(lost),
        )
        renamed = {name: f"column_{list(frame).index(name)}" for name in lost}
        return [_renaming(message, renamed)]
    for wrong, right, expected in MISREADINGS:
        try:
            renamed = {name: name.encode(wrong).decode(right) for name in written}
        except UnicodeError:
            continue
        # Two accented letters side by side, as in Größe, also make one Chinese character.
        dense = right == "utf-8" or any(re.search(r"[^\0-\x7f]{4}", name) for name in written)
        if dense and any(re.search(expected, name) for name in renamed.values()):
            renamed = {old: new.lstrip("\ufeff") for old, new in renamed.items()}
            message = _(
                "The names {names} were read with the wrong encoding. They should be {meant}. Read "
                "the file again with encoding={encoding}, which corrects its other text too. The "
                "fix corrects only the names.",
                names=names(written),
                meant=names(renamed.values()),
                encoding=repr(right),
            )
            return [_renaming(message, renamed)]
    return []


def _renaming(message: str, renamed: dict[str, str]) -> TableFinding:
    fix = f"frame = frame.rename(columns={renamed!r})"
    return TableFinding("garbled-names", message, fix, columns=tuple(renamed))
