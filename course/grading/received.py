"""Check that what a child sent has the form of observations, before any of it is compared."""

import math
from typing import Any

from course.checking.plain import DEEPEST, values_of
from course.checking.running import Observation

_TEXTS = ("error", "error_kind", "error_text", "error_line", "printed")


def _is_plain(node: Any, depth: int = 0) -> bool:
    match node:
        case {"type": "tensor" | "array", "shape": list(shape), "dtype": str(), "values": values}:
            if len(shape) > 64 or not all(type(size) is int for size in shape):
                return False
            # Too few values would be broadcast.
            return values is None or (
                isinstance(values, str) and values_of(node).size == math.prod(shape)
            )
        case {"type": "sequence", "items": list(items)} if depth < DEEPEST:
            return all(_is_plain(item, depth + 1) for item in items)
        case {"type": "dict", "items": dict(named)} if depth < DEEPEST:
            return all(_is_plain(item, depth + 1) for item in named.values())
        case {"type": "number", "value": int() | float()} | {"type": "text", "value": str()}:
            return len(node) == 2
        case {"type": "other", "name": str()}:
            return len(node) == 2
    return node == {"type": "none"}


def observations(sent: object, cases: int) -> list[Observation]:
    """Raises ValueError or TypeError unless there is one well-formed observation for each case."""
    if not isinstance(sent, list) or len(sent) != cases:
        raise ValueError("one observation is needed for each case")
    seen = [Observation(**fields) for fields in sent]
    for one in seen:
        texts = [*one.changed, *(getattr(one, name) for name in _TEXTS)]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("text was expected")
        if not (isinstance(one.facts, dict) and isinstance(one.gradients, dict)):
            raise ValueError("names were expected")
        slopes = all(_is_plain(each) and "shape" in each for each in one.gradients.values())
        facts = all(type(each) in (int, float, str) for each in one.facts.values())
        if not (facts and slopes and (one.error or _is_plain(one.value))):
            raise ValueError("plain data was expected")
    return seen
