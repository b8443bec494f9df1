"""What the shipped notebooks give every learner: imports, starting code and section titles."""

import ast
import json
import re
from dataclasses import dataclass
from functools import cache
from hashlib import sha256

from course import workspace
from course.catalog import CHAPTERS

Definition = ast.FunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Sheet:
    imports: list[str]
    definitions: dict[str, str]  # the digest of each function or class, by name


def digest(definition: ast.stmt) -> str:
    """The same for two definitions that differ only in comments and layout."""
    return sha256(ast.dump(definition).encode()).hexdigest()


def _sources(folder: str, chapter: int, cell_type: str) -> list[str]:
    path = workspace.material() / folder / CHAPTERS[chapter].notebook
    cells = json.loads(path.read_bytes())["cells"] if path.is_file() else []
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == cell_type]


@cache
def sheet(chapter: int) -> Sheet:
    code = _sources("exercises", chapter, "code")
    statements = [statement for cell in code for statement in statements_of(cell)]
    return Sheet(
        [ast.unparse(s) for s in statements if isinstance(s, ast.Import | ast.ImportFrom)],
        {s.name: digest(s) for s in statements if isinstance(s, Definition)},
    )


@cache
def chapter_code(chapter: int) -> list[str]:
    return _sources("notebooks", chapter, "code")


@cache
def section_titles(chapter: int) -> dict[int, str]:
    text = "\n".join(_sources("notebooks", chapter, "markdown"))
    return {int(number): title for number, title in re.findall(r"(?m)^## (\d+)\. (.+)", text)}


def statements_of(cell: str, filename: str = "<cell>") -> list[ast.stmt]:
    """A cell's statements. Magics that wrap Python give way to it; others become idle calls."""
    try:
        return ast.parse(cell, filename).body
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        cell = re.sub(r"\A(\s*)%%(time|capture|prun|doctor)\b.*", r"\1#", cell)
        cell = re.sub(r"(?m)^([ \t]*(?:[\w, ]+= *)?)%time +", r"\1", cell)
        # The transformer drops leading blank lines, which would shift the line numbers.
        blank_lines = "\n" * cell[: len(cell) - len(cell.lstrip())].count("\n")
        return ast.parse(blank_lines + TransformerManager().transform_cell(cell), filename).body
