"""Carry a learner's work from an old notebook into a new release of it. Cells are plain JSON."""

import ast
import hashlib
import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from course.language import _

Cell = dict[str, Any]


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:10]


def text(cell: Cell) -> str:
    return "".join(cell["source"]).strip()


def _digest(cell: Cell) -> str:
    return digest(text(cell).encode(errors="replace"))


def fingerprint(cells: Sequence[Cell]) -> dict[str, str]:
    """What each cell says. Running a notebook changes none of it, but may add an empty cell."""
    return {cell.get("id", str(k)): _digest(cell) for k, cell in enumerate(cells) if text(cell)}


def own_cells(cells: Sequence[Cell], *releases: Mapping[str, str]) -> list[Cell]:
    """The cells that a learner wrote or changed: those that none of these releases gave them."""
    given: Counter[str] = Counter()
    for release in releases:
        given |= Counter(release.values())
    own = []
    for cell in filter(text, cells):
        given[_digest(cell)] -= 1
        if given[_digest(cell)] < 0:
            own.append(cell)
    return own


def _defined(cell: Cell) -> set[str]:
    """The names that a code cell's top-level statements bind."""
    try:
        statements = ast.parse(text(cell)).body if cell["cell_type"] == "code" else []
    except (SyntaxError, ValueError):  # an unfinished answer is an answer too
        return set(re.findall(r"(?m)^(?:def|class) +(\w+)", text(cell)))
    names = set()
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                names |= {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
            case ast.Assign(targets):
                names |= {n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name)}
    return names


def answered(cell: Cell) -> set[str]:
    """The exercises that a cell both defines and checks."""
    return _defined(cell) & set(re.findall(r"\bcheck\((\w+)\)", text(cell)))


def with_their_needs(own: Sequence[Cell], old: Sequence[Cell], new: Sequence[Cell]) -> list[Cell]:
    """A sheet's own cells, and the old imports and helpers that they use and the new one lacks."""
    provided = {name for cell in [*new, *own] for name in _defined(cell)}
    kept: list[Cell] = []
    for cell in reversed(old):
        code = " ".join(text(each) for each in kept if each["cell_type"] == "code")
        if cell in own or _defined(cell) & (set(re.findall(r"\w+", code)) - provided):
            kept.insert(0, cell)
    return kept


def merged(
    old: Sequence[Cell], own: Collection[Cell], new: Sequence[Cell], base: Mapping[str, str]
) -> list[Cell]:
    """The new cells, with each of `own` in place of its counterpart, or else after it."""
    cells = list(new)
    places = {cell.get("id"): index for index, cell in enumerate(new) if "id" in cell}
    stubs = {name: index for index, cell in enumerate(new) for name in answered(cell)}
    after: dict[int, list[Cell]] = defaultdict(list)
    anchor = 0
    for cell in old:
        # An answer follows its exercise, whatever has become of the cell's id.
        index = next((stubs[name] for name in sorted(answered(cell)) if name in stubs), None)
        index = places.get(cell.get("id")) if index is None else index
        anchor = anchor if index is None else index
        if cell not in own:
            continue
        if index is not None and cells[index] is new[index]:
            ours = new[index]
            theirs_wins = index in stubs.values() or _digest(ours) == base.get(cell.get("id", ""))
            if theirs_wins and ours["cell_type"] == cell["cell_type"]:
                metadata = cell["metadata"] | ours["metadata"]
                cells[index] = {**cell, "id": ours.get("id", _new_id()), "metadata": metadata}
                continue
            note = _("*The cell above is new. Your earlier version of it is below.*")
            after[anchor].append({"cell_type": "markdown", "metadata": {}, "source": note})
        after[anchor].append(cell)
    for anchor in sorted(after, reverse=True):
        cells[anchor + 1 : anchor + 1] = [{**cell, "id": _new_id()} for cell in after[anchor]]
    return cells


def _new_id() -> str:
    return uuid.uuid4().hex[:8]
