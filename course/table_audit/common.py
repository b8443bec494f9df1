"""The audit's finding, and the small tools that its checks share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from course.display.finding import Finding
from course.language import _

# Columns that our fixes add. They describe the rows, and are not features.
FILLED, RUN = "was_filled", "unbroken_run"


@dataclass(frozen=True)
class TableFinding(Finding):
    """A finding that also lists the columns it is about. Its fix is runnable pandas."""

    columns: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Derived:
    """Values worked out from the table, beside the pandas expression that gives them."""

    values: pd.Series
    code: str

    def replace(self, pattern: str, new: str) -> "Derived":
        quoted = repr(pattern) if "'" in pattern or not pattern.isprintable() else f"r'{pattern}'"
        return Derived(
            self.values.str.replace(pattern, new, regex=True),
            f"{self.code}.str.replace({quoted}, {new!r}, regex=True)",
        )


def column(frame: pd.DataFrame, name: Any) -> Derived:
    return Derived(frame[name], f"frame[{name!r}]")


def as_text(source: Derived) -> Derived:
    if pd.api.types.infer_dtype(source.values) == "string":
        return source
    text = source.values.astype(str).where(source.values.notna())
    return Derived(text, f"{source.code}.astype(str)")


def is_text(values: pd.Series) -> bool:
    return values.dtype.kind == "O" and not isinstance(values.dtype, pd.PeriodDtype)


def is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iufb"


def floats(values: pd.Series) -> np.ndarray:
    return values.to_numpy(dtype=float, na_value=np.nan)


def sample(values: pd.Series, size: int = 400) -> pd.Series:
    """Filled cells from all over a column, the same ones at every call."""
    if len(values) <= size:
        return values.dropna()
    # Random rather than strided, because a stride can fall in step with the calendar.
    picked = values.iloc[np.sort(np.random.default_rng(0).choice(len(values), size, replace=False))]
    return picked.dropna() if picked.notna().any() else values.dropna().head(size)


def plain(name: Any) -> str:
    """A column name without the differences that people overlook."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


def quote(value: Any) -> str:
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else f"{text[:55]}...{text[-1]}"


def listing(items: Iterable[str], limit: int = 6) -> str:
    words = list(items)
    if (more := len(words) - limit) > 0:
        return _("{items} and {n:,} more", items=", ".join(words[:limit]), n=more)
    if len(words) > 1:
        return _("{items} and {last}", items=", ".join(words[:-1]), last=words[-1])
    return "".join(words)


def names(columns: Iterable[Any]) -> str:
    return listing(map(quote, columns))


def rows(positions: Any) -> str:
    """Row positions in words, such as 'rows 3, 4, 9 and 20 more'."""
    if len(positions) == 1:
        return _("row {row}", row=positions[0])
    if (more := len(positions) - 3) > 0:
        return _("rows {rows} and {n:,} more", rows=", ".join(map(str, positions[:3])), n=more)
    return _("rows {rows}", rows=listing(map(str, positions)))


def places(found: dict[Any, pd.Index]) -> str:
    return listing(f"{quote(name)} ({rows(at)})" for name, at in found.items())


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
