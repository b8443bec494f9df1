"""A pack's notebooks, read quickly: nbformat takes seconds to import."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from course.errors import CourseError
from course.language import _

Definition = ast.FunctionDef | ast.ClassDef

_SECTION = re.compile(r"(?m)^## (\d+)\. (.+)")
_STATEMENT = re.compile(r"(?m)^## (?:\d+\. )?(.+?)(?: \((core|stretch)\))? *$")


@dataclass(frozen=True)
class StoredCell:
    id: str
    is_code: bool
    source: str
    tags: Sequence[str]
    printed: str  # its stored outputs, as text


@dataclass(frozen=True)
class Section:
    number: int
    title: str


@dataclass(frozen=True)
class Statement:
    title: str
    level: str | None  # "core" or "stretch", if the heading says
    text: str


def read(path: Path) -> list[StoredCell]:
    try:
        return [
            StoredCell(
                cell.get("id", ""),
                cell["cell_type"] == "code",
                "".join(cell["source"]),
                cell["metadata"].get("tags", []),
                "\n".join(
                    "".join(out.get("text") or out.get("data", {}).get("text/plain", ""))
                    for out in cell.get("outputs", [])
                ),
            )
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except FileNotFoundError:
        message = _(
            "{path} is missing. Each chapter needs a notebook of that name in notebooks/ and in "
            "solutions/, and `course build` makes the one in exercises/.",
            path=path,
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        message = _("{path} is not a readable notebook: {error}", path=path, error=error)
    raise CourseError(message)


def title(chapter: Sequence[StoredCell]) -> str:
    """The first heading, without the chapter's number."""
    text = "\n".join(cell.source for cell in chapter if not cell.is_code)
    found = re.search(r"(?m)^# (?:\d+ *[·.:] *)?(.+)", text)
    return found[1].strip() if found else ""


def sections(chapter: Sequence[StoredCell]) -> dict[str, Section]:
    """By cell id, the numbered section that each cell begins or lies in."""
    found, current = {}, None
    for cell in chapter:
        if not cell.is_code and (heading := _SECTION.search(cell.source)):
            current = Section(int(heading[1]), heading[2].strip())
        if current:
            found[cell.id] = current
    return found


def statements(sheet: Sequence[StoredCell]) -> dict[str, Statement]:
    """By exercise, in order: the heading above its `check`, and the text between the two."""
    found: dict[str, Statement] = {}
    current = Statement("", None, "")
    for cell in sheet:
        if cell.is_code:
            found |= dict.fromkeys(
                re.findall(r"(?m)^(?:check|try_cases)\((\w+)[,)]", cell.source), current
            )
        elif heading := _STATEMENT.search(cell.source):
            current = Statement(heading[1], heading[2], cell.source)
        else:
            current = Statement(current.title, current.level, f"{current.text}\n\n{cell.source}")
    return found


def parse(cell: str, filename: str = "<cell>") -> list[ast.stmt]:
    """A cell's code. Magics that wrap Python give way to it; others become calls on the shell."""
    try:
        return ast.parse(cell, filename).body
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        cell = re.sub(r"\A(\s*)%%(time|capture|prun|doctor)\b.*", r"\1#", cell)
        cell = re.sub(r"(?m)^([ \t]*(?:[\w, ]+= *)?)%time +", r"\1", cell)
        # The transformer drops leading blank lines, which would shift the line numbers.
        blank_lines = "\n" * cell[: len(cell) - len(cell.lstrip())].count("\n")
        return ast.parse(blank_lines + TransformerManager().transform_cell(cell), filename).body
