"""Any result as plain JSON data, so that no method of a learner's object takes part in judging."""

import math
import sys
from base64 import b64decode, b64encode
from functools import cache
from typing import Any

import numpy as np
import torch

MOST_ELEMENTS = 200_000
MOST_ITEMS = 2_000
DEEPEST = 6

Plain = dict[str, Any]
_VIEWABLE = (torch.float32, torch.float64, torch.int64)  # as NumPy arrays, with no copy


@cache
def _name_of(dtype: torch.dtype | np.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _stored_as(dtype: str) -> type:
    return np.float64 if "float" in dtype else np.bool if dtype == "bool" else np.int64


def _block(kind: str, value: Any) -> Plain:
    """The values travel as bytes, since writing them as decimals costs more than most answers."""
    shape, values = list(value.shape), None
    dtype = _name_of(value.dtype)
    if math.prod(shape) <= MOST_ELEMENTS and "complex" not in dtype:
        if kind == "tensor":
            value = torch.Tensor.numpy(value.float() if dtype == "bfloat16" else value, force=True)
        values = b64encode(value.astype(_stored_as(dtype)).tobytes()).decode()
    return {"type": kind, "shape": shape, "dtype": dtype, "values": values}


def values_of(block: Plain) -> np.ndarray:
    """A tensor's or array's values on one axis. Empty if there were too many to keep."""
    return np.frombuffer(b64decode(block["values"] or ""), _stored_as(block["dtype"]))


def to_plain(value: Any, depth: int = 0) -> Plain:
    """A tree of {"type": ...} nodes: tensor, array, number, text, none, sequence, dict, other."""
    if isinstance(value, torch.Tensor) and not (value.is_meta or value.is_nested):
        if type(value) is not torch.Tensor or value.layout != torch.strided:
            value = torch.Tensor.detach(value).as_subclass(torch.Tensor).to_dense()
        return _block("tensor", value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return _block("array", np.asarray(value))
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return {"type": "none"}
    for kind in (bool, int, float):
        if isinstance(value, kind) and not (kind is int and int.bit_length(int(value)) > 512):
            return {"type": "number", "value": kind(value)}
    if isinstance(value, str):
        return {"type": "text", "value": str.__str__(value)[:MOST_ELEMENTS]}
    if depth < DEEPEST and isinstance(value, list | tuple | range) and len(value) <= MOST_ITEMS:
        return {"type": "sequence", "items": [to_plain(item, depth + 1) for item in value]}
    if depth < DEEPEST and isinstance(value, dict) and len(value) <= MOST_ITEMS:
        items = {str(key): to_plain(item, depth + 1) for key, item in value.items()}
        return {"type": "dict", "items": items}
    return {"type": "other", "name": type(value).__name__}


def _settings(layer: torch.nn.Module) -> list[Any]:
    """What one of torch's own layers was set to do. Its mode is not part of that."""
    own = type(layer).__module__.startswith("torch.")
    return [
        (name, value)
        for name, value in (vars(layer).items() if own else ())
        if isinstance(value, int | float | str | tuple) and name != "training" and name[0] != "_"
    ]


def fingerprint(value: Any, depth: int = 0) -> Any:
    """A value that changes when an input's contents or settings do."""
    if isinstance(value, torch.Tensor) and value.dtype in _VIEWABLE and not value.is_sparse:
        value = value.numpy(force=True) if value.is_cpu else value.shape
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, torch.nn.Module):
        frozen = [weight.requires_grad for weight in value.parameters()]
        return fingerprint(value.state_dict()), frozen, list(map(_settings, value.modules()))
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        return value.to_csv()
    if depth < DEEPEST and isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(key, fingerprint(item, depth + 1)) for key, item in items]
    return repr(to_plain(value))
