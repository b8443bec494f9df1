"""What a pack's sheets give every learner: the exercises' names, imports and starting code."""

import ast
from collections.abc import Iterable
from hashlib import sha256

from course.packs import Pack, cells


def digest(definition: ast.stmt) -> str:
    """The same for two definitions that differ only in comments and layout."""
    return sha256(ast.dump(definition).encode()).hexdigest()


class Sheets:
    """Read without the keys, and so without waiting for torch."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.chapter_of: dict[str, int] = {}  # by exercise, in the course's order
        self._imports: dict[int, list[str]] = {}
        self._given: dict[tuple[str, str], set[int]] = {}
        for number in pack.notebooks:
            sheet = pack.cells("exercises", number)
            self.chapter_of |= dict.fromkeys(cells.statements(sheet), number)
            code = [node for cell in sheet if cell.is_code for node in cells.parse(cell.source)]
            imports = (node for node in code if isinstance(node, ast.Import | ast.ImportFrom))
            self._imports[number] = list(map(ast.unparse, imports))
            for node in code:
                if isinstance(node, cells.Definition):
                    self._given.setdefault((node.name, digest(node)), set()).add(number)

    def imports_for(self, exercises: Iterable[str]) -> list[str]:
        chapters = sorted({self.chapter_of[id] for id in exercises})
        return list(dict.fromkeys(line for number in chapters for line in self._imports[number]))

    def giving(self, name: str, its_digest: str) -> set[int]:
        """The chapters whose sheet comes with this very definition."""
        return self._given.get((name, its_digest), set())
