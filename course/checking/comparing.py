"""Compare two plain results by type, rank, shape, dtype and then values. Nothing broadcasts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from course.checking.plain import Plain
from course.checking.running import sized_shape

_KINDS = {
    "tensor": "a tensor",
    "array": "a NumPy array",
    "text": "a string",
    "none": "None",
    "dict": "a dict",
}


def _kind(node: Plain) -> str:
    if node["type"] == "sequence":
        return f"a tuple or list of {len(node['items'])}"
    if node["type"] == "number":
        return "True or False" if isinstance(node["value"], bool) else "a Python number"
    return _KINDS.get(node["type"]) or f"an object of type {node['name']}"


def _literal(node: Plain) -> str | None:
    """A small result of plain Python values as Python writes it; None for any other."""
    if node["type"] in ("number", "text", "none"):
        value = node.get("value")
        return f"{value:.6g}" if isinstance(value, float) else repr(value)[:200]
    if node["type"] != "sequence" or len(node["items"]) > 12:
        return None
    items = [_literal(item) for item in node["items"]]
    if None in items:
        return None
    return f"({', '.join(map(str, items))}{',' if len(items) == 1 else ''})"


@dataclass(frozen=True)
class Comparison:
    """The setting in which results are compared: their names, the case's sizes, the tolerance."""

    returns: Mapping[str, str | None]
    sizes: Mapping[str, int]
    tolerance: float

    def difference(self, mine: Plain, right: Plain) -> str:
        """A sentence on the first way in which `mine` differs from `right`, or "" if none."""
        names = list(self.returns)
        if mine["type"] == "none" != right["type"]:
            return "Your answer returned None. Is a `return` missing?"
        if len(names) > 1 and right["type"] == "sequence":
            if mine["type"] != "sequence" or len(mine["items"]) != len(right["items"]):
                return f"You returned {_kind(mine)}, and should return `({', '.join(names)})`."
            return self._first(zip(names, mine["items"], right["items"]))
        return self._node(names[0] if len(names) == 1 else "result", mine, right)

    def _first(self, triples: "zip[tuple[str, Plain, Plain]]") -> str:
        return next(filter(None, (self._node(*triple) for triple in triples)), "")

    def _node(self, name: str, mine: Plain, right: Plain) -> str:
        if right["type"] == "number" and mine.get("shape") == [] and mine["values"]:
            mine = {"type": "number", "value": mine["values"][0]}
        if _kind(mine) == _kind(right) or mine["type"] == right["type"] == "sequence":
            problem = self._contents(name, mine, right)
        else:
            problem = f"Your `{name}` is {_kind(mine)}, and it should be {_kind(right)}."
        if problem and _literal(mine) and _literal(right):
            return f"Your `{name}` is `{_literal(mine)}`, and it should be `{_literal(right)}`."
        return problem

    def _contents(self, name: str, mine: Plain, right: Plain) -> str:
        differs = f"Your `{name}` is not the right one."
        match right["type"]:
            case "tensor" | "array":
                return self._block(name, mine, right)
            case "sequence" if len(mine["items"]) != len(right["items"]):
                counts = len(mine["items"]), len(right["items"])
                return f"Your `{name}` has {counts[0]} items, and it should have {counts[1]}."
            case "sequence":
                names = [f"{name}[{index}]" for index in range(len(right["items"]))]
                return self._first(zip(names, mine["items"], right["items"]))
            case "dict" if set(mine["items"]) != set(right["items"]):
                keys = list(mine["items"])[:20], list(right["items"])
                return f"Your `{name}` has the keys `{keys[0]}`, and it should have `{keys[1]}`."
            case "dict":
                items = [mine["items"][key] for key in right["items"]]
                return self._first(zip(right["items"], items, right["items"].values()))
            case "number" if isinstance(right["value"], float):
                return "" if self._close(mine["value"], right["value"]).all() else differs
        return "" if mine == right else differs

    def _close(self, mine: object, right: object) -> np.ndarray:
        a, b = np.asarray(mine, dtype=float), np.asarray(right, dtype=float)
        return np.isclose(a, b, rtol=self.tolerance, atol=self.tolerance, equal_nan=True)

    def _block(self, name: str, mine: Plain, right: Plain) -> str:
        axes = self.returns.get(name)
        if axes is not None and len(axes.split()) != len(right["shape"]):
            axes = None  # this case, or a known mistake, gives a result of another rank
        wanted = sized_shape(axes, right["shape"])
        if mine["shape"] != right["shape"]:
            got = sized_shape(self._guess_axes(mine["shape"], axes, right["shape"]), mine["shape"])
            return f"Your `{name}` is {got}, and it should be {wanted}."
        if mine["dtype"] != right["dtype"]:
            return f"Your `{name}` has dtype {mine['dtype']}, and it should be {right['dtype']}."
        if mine["values"] is None or right["values"] is None:
            return f"Your `{name}` is too large to compare."
        exact = "float" not in right["dtype"]
        agree = (np.equal if exact else self._close)(mine["values"], right["values"])
        if agree.all():
            return ""
        first = int(np.argmin(agree))
        place = ", ".join(str(int(i)) for i in np.unravel_index(first, right["shape"]))
        found, due = mine["values"][first], right["values"][first]
        warning = " NaN spreads to all that is computed from it." if math.isnan(found) else ""
        if not right["shape"]:
            return f"Your `{name}` is {found:.5g}, and it should be {due:.5g}.{warning}"
        return (
            f"Your `{name}` has the right shape, {wanted}, but {int((~agree).sum())} of its "
            f"{agree.size} values differ. `{name}[{place}]` is {found:.5g}, and it should be "
            f"{due:.5g}.{warning}"
        )

    def _guess_axes(self, shape: list[int], axes: str | None, right_shape: list[int]) -> str:
        """Name each of a wrong shape's axes where only one known size fits; "0" where not."""
        known = {**self.sizes, **dict(zip(axes.split() if axes else [], right_shape))}
        fits = [[axis for axis, n in known.items() if n == size != 1] for size in shape]
        return " ".join(names[0] if len(names) == 1 else "0" for names in fits)
