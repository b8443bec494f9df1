"""Compare two plain results by type, rank, shape, dtype and then values. Nothing broadcasts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from course.checking.cases import Case
from course.checking.exercise import Exercise
from course.checking.marks import Problem
from course.checking.plain import Plain, values_of
from course.checking.symbols import written
from course.display.text import as_tuple


def sized_shape(axes: str | None, shape: Sequence[int]) -> str:
    """A shape as feedback writes it: (B=3, H=5)."""
    names = axes.split() if axes else [""] * len(shape)
    return written([f"{a}={n}" if a and not a.isdigit() else str(n) for a, n in zip(names, shape)])


def _kind(node: Plain) -> list[object]:
    """The node's type, and its length or class name where that tells more."""
    if node["type"] == "sequence":
        return ["sequence", len(node["items"])]
    if node["type"] == "number" and isinstance(node["value"], bool):
        return ["truth", ""]
    return [node["type"], node.get("name", "")]


def _literal(node: Plain) -> str | None:
    """A small result of plain Python values as Python writes it; None for any other."""
    if node["type"] in ("number", "text", "none"):
        value = node.get("value")
        return f"{value:.6g}" if isinstance(value, float) else repr(value)[:200]
    if node["type"] != "sequence" or len(node["items"]) > 12:
        return None
    items = [_literal(item) for item in node["items"]]
    return None if None in items else as_tuple(items)


def _problem(
    kind: str, name: str, mine: object = "", right: object = "", **more: object
) -> Problem:
    return Problem(kind, {"name": name, "mine": mine, "right": right, **more})


@dataclass(frozen=True)
class Comparison:
    """Finds the first way in which one result of an exercise differs from another, on one case."""

    exercise: Exercise
    case: Case

    def difference(self, mine: Plain, right: Plain) -> Problem | None:
        names = list(self.exercise.returns)
        if mine["type"] == "none" != right["type"]:
            return Problem("no-return")
        if len(names) > 1 and right["type"] == "sequence":
            if mine["type"] != "sequence" or len(mine["items"]) != len(right["items"]):
                return Problem("results", {"mine": _kind(mine), "names": ", ".join(names)})
            return self._first(zip(names, mine["items"], right["items"]))
        return self._node(names[0] if len(names) == 1 else "result", mine, right)

    def gradient(self, mine: Mapping[str, Plain], right: Mapping[str, Plain]) -> Problem | None:
        for name, slope in right.items():
            if mine.get(name) == slope:
                continue
            arrived = values_of(mine[name]) if name in mine else np.empty(0)
            if values_of(slope).any() and not arrived.any():
                return _problem("no-gradient", name)
            if arrived.size and self._node("", mine[name], slope):
                return _problem("gradient", name)
        return None

    def _first(self, triples: Iterable[tuple[str, Plain, Plain]]) -> Problem | None:
        return next(filter(None, (self._node(*triple) for triple in triples)), None)

    def _node(self, name: str, mine: Plain, right: Plain) -> Problem | None:
        stands_for_number = mine.get("shape") == [] and not self.exercise.python_numbers
        if right["type"] == "number" and stands_for_number and mine["values"]:
            mine = {"type": "number", "value": values_of(mine).item()}
        if _kind(mine) == _kind(right) or mine["type"] == right["type"] == "sequence":
            problem = self._contents(name, mine, right)
        else:
            problem = _problem("type", name, _kind(mine), _kind(right))
        if problem and _literal(mine) and _literal(right):
            return _problem("literal", name, _literal(mine), _literal(right))
        return problem

    def _contents(self, name: str, mine: Plain, right: Plain) -> Problem | None:
        differs = _problem("other", name)
        match right["type"]:
            case "tensor" | "array":
                return self._layout(name, mine, right) or self._values(name, mine, right)
            case "sequence" if len(mine["items"]) != len(right["items"]):
                return _problem("length", name, len(mine["items"]), len(right["items"]))
            case "sequence":
                names = [f"{name}[{index}]" for index in range(len(right["items"]))]
                return self._first(zip(names, mine["items"], right["items"]))
            case "dict" if set(mine["items"]) != set(right["items"]):
                keys = str(list(mine["items"])[:20])[:400], str(list(right["items"]))
                return _problem("keys", name, *keys)
            case "dict":
                items = [mine["items"][key] for key in right["items"]]
                return self._first(zip(right["items"], items, right["items"].values()))
            case "number" if isinstance(right["value"], float):
                return None if self._close(mine["value"], right["value"]).all() else differs
        return None if mine == right else differs

    def _close(self, mine: object, right: object) -> np.ndarray:
        a, b = np.asarray(mine, dtype=float), np.asarray(right, dtype=float)
        tolerance = self.exercise.tolerance
        # Among large numbers, a small one carries the rounding of those that cancelled in it.
        scale = np.abs(b[np.isfinite(b)]).max(initial=1) if self.case.values else 1
        return np.isclose(a, b, rtol=tolerance, atol=tolerance * scale, equal_nan=True)

    def _axes(self, name: str, right: Plain) -> str | None:
        axes = self.exercise.returns.get(name)
        # This case, or a known mistake, may give a result of another rank.
        return axes if axes is not None and len(axes.split()) == len(right["shape"]) else None

    def _layout(self, name: str, mine: Plain, right: Plain) -> Problem | None:
        if mine["shape"] != right["shape"]:
            axes = self._axes(name, right)
            got = sized_shape(self._guess_axes(mine["shape"], axes, right["shape"]), mine["shape"])
            return _problem("shape", name, got, sized_shape(axes, right["shape"]))
        if mine["dtype"] != right["dtype"]:
            return _problem("dtype", name, mine["dtype"][:40], right["dtype"])
        return None

    def _values(self, name: str, mine: Plain, right: Plain) -> Problem | None:
        if mine["values"] is None or right["values"] is None:
            return _problem("too-large", name)
        if mine["values"] == right["values"]:
            return None
        exact = "float" not in right["dtype"]
        agree = (np.equal if exact else self._close)(values_of(mine), values_of(right))
        if agree.all():
            return None
        first = int(np.argmin(agree))
        found, due = values_of(mine)[first].item(), values_of(right)[first].item()
        return _problem(
            "values" if right["shape"] else "value",
            name,
            f"{found:.5g}",
            f"{due:.5g}",
            shape=sized_shape(self._axes(name, right), right["shape"]),
            wrong=int((~agree).sum()),
            size=agree.size,
            place=", ".join(str(int(i)) for i in np.unravel_index(first, right["shape"])),
            nan=math.isnan(found),
        )

    def _guess_axes(self, shape: list[int], axes: str | None, right_shape: list[int]) -> str:
        """Name each of a wrong shape's axes where only one known size fits; "0" where not."""
        known = {**self.case.sizes, **dict(zip(axes.split() if axes else [], right_shape))}
        fits = [[axis for axis, n in known.items() if n == size != 1] for size in shape]
        return " ".join(names[0] if len(names) == 1 else "0" for names in fits)
