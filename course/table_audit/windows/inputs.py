"""The caller's table and samples, as NumPy arrays."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from course.errors import CourseError, suggestion
from course.language import _


@dataclass(frozen=True)
class Table:
    """The numeric columns, and for each row its series and its number in the caller's table."""

    values: np.ndarray  # (columns, rows)
    names: list[Hashable]
    series: np.ndarray
    ids: list[Hashable]
    rows: np.ndarray
    in_order: bool = True  # false if it has dates, and they repeat or run backwards

    @cached_property
    def filled(self) -> np.ndarray:
        """The values with each hole filled from the row before, as people most often do."""
        if not np.isnan(self.values).any():
            return self.values
        return np.ascontiguousarray(pd.DataFrame(self.values.T).ffill().to_numpy().T)

    def grouped(self) -> "Table":
        """The same table with the rows of each series together."""
        if (np.diff(self.series) >= 0).all():
            return self
        order = np.argsort(self.series, kind="stable")
        return Table(self.values[:, order], self.names, self.series[order], self.ids, order)

    def column(self, name: Any) -> int:
        return self.names.index(_name_among(self.names, name))


def _name_among(names: list[Hashable], name: Any) -> Hashable:
    if isinstance(name, Hashable) and name in names:
        return name
    if isinstance(name, int | np.integer) and -len(names) <= name < len(names):
        return names[name]
    message = _("The table has no usable column {name}.", name=repr(name))
    raise CourseError(message + suggestion(name, names))


def _array(data: Any) -> np.ndarray:
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        # NumPy has no bfloat16.
        data = data.float() if str(data.dtype) == "torch.bfloat16" else data
    return np.asarray(data)


def as_table(table: Any, entity: Hashable) -> Table:
    if not isinstance(table, pd.DataFrame | pd.Series):
        table = _array(table)
        if table.ndim not in (1, 2):
            raise CourseError(
                _(
                    "`table` must be the raw series, of shape (rows, columns). "
                    "Yours has shape {shape}.",
                    shape=table.shape,
                )
            )
    frame = pd.DataFrame(table).infer_objects()
    series, ids = np.zeros(len(frame), int), []
    if entity is not None:
        if entity in frame.index.names:
            keys = frame.index.get_level_values(entity)
        else:
            keys = frame[_name_among(list(frame.columns), entity)]
        series, distinct = pd.factorize(keys, use_na_sentinel=False)
        ids = distinct.tolist()
    numbers = frame.select_dtypes(["number", "bool"], exclude="timedelta")
    if numbers.empty:
        raise CourseError(_("`table` holds no numbers. Run `audit(table)` to see why."))
    values = np.array(numbers.to_numpy(float, na_value=np.nan).T, order="C")
    values[np.isinf(values)] = np.nan
    clocks = [
        pd.Index(c) for c in [frame.index, *dict(frame.items()).values()] if c.dtype.kind == "M"
    ]
    in_order = not clocks or any(c.is_monotonic_increasing and c.is_unique for c in clocks)
    return Table(values, list(numbers.columns), series, ids, np.arange(len(frame)), in_order)


def read_samples(samples: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """`(x, y)` without a copy, from a pair or a TensorDataset."""
    samples = getattr(samples, "tensors", samples)
    if not isinstance(samples, tuple | list) or len(samples) != 2:
        raise CourseError(_("`{name}` must be a pair (x, y): windows and labels.", name=name))
    try:
        x, y = (a if a.dtype.kind in "fiu" else a.astype(float) for a in map(_array, samples))
    except (TypeError, ValueError) as error:
        raise CourseError(
            _("`{name}` must hold only numbers, in windows of one length.", name=name)
        ) from error
    if x.ndim not in (2, 3) or not x.size or not y.ndim or not y.size:
        raise CourseError(
            _(
                "In `{name}`, x has shape {x} and y has shape {y}. x must be (samples, steps, "
                "features), y must hold a label for each sample, and neither may be empty.",
                name=name,
                x=x.shape,
                y=y.shape,
            )
        )
    if len(y) != len(x) and x.shape[1] not in y.shape[:2]:
        raise CourseError(
            _(
                "`{name}` has {windows} windows but {labels} labels. Each window needs one label.",
                name=name,
                windows=len(x),
                labels=len(y),
            )
        )
    return x, y
