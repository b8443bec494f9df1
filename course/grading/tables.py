"""CSV files as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from course.errors import CourseError
from course.grading import limits
from course.language import _

# What a spreadsheet would rewrite: 007, 1E5, 3-4 or a long number, but not 12345.
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$)[\d.][\d .,:/%eE+-]*")


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line, and at least as long as the header


def heading(text: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _cell(text: str) -> str:
    """Without the marks that keep a spreadsheet from reading it as a number."""
    return re.sub(r"""^="(.*)"$|^'(?=[\d.=+@-])""", r"\1", " ".join(text.split()))


def read(
    path: Path, is_header: Callable[[list[str]], bool], encoding: str = "utf-8"
) -> Sheet | None:
    """The table from its header on, whatever stands above it. None if there is no such header."""
    if not path.is_file():
        raise CourseError(_("There is no file {path}.", path=path))
    if path.stat().st_size > limits.LIST_BYTES:
        raise CourseError(
            _("{path} is larger than {mb} MB.", path=path, mb=limits.LIST_BYTES // limits.MB)
        )
    text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    for delimiter in ",;\t|，":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, list(map(_cell, row))) for row in reader]
        except csv.Error:
            continue
        for index, (line, header) in enumerate(rows[:50]):  # noqa: B007
            if is_header(list(map(heading, header))):
                body = [(n, row) for n, row in rows[index + 1 :] if any(row) and row != header]
                return Sheet(
                    header, [(n, row + [""] * (len(header) - len(row))) for n, row in body]
                )
    return None


def no_formula(text: str) -> str:
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip()[:1] in tuple("=+-@") else text


def as_text(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).lstrip()
    return f"'{text}" if _NUMBER_OR_DATE.fullmatch(plain) else no_formula(text)


def for_a_spreadsheet(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    table = io.StringIO()
    table.write("\N{BYTE ORDER MARK}")  # or Excel would not read the names as UTF-8
    csv.writer(table).writerow(map(no_formula, header))
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [as_text(value) if isinstance(value, str) else value for value in row] for row in rows
    )
    return table.getvalue()
