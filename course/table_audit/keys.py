"""Finding the columns, or index levels, that `time` and `entity` mean."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import pandas as pd

from course.errors import CourseError, suggestion
from course.language import _
from course.table_audit.common import TableFinding, is_text, listing, plain, quote, sample
from course.table_audit.date_formats import looks_like_date
from course.table_audit.times import IN_ORDER


@dataclass(frozen=True)
class Keys:
    """The key columns. Those that live in the index are audited as columns all the same."""

    time: list[Any]
    entity: Any
    levels: list[Any]  # the index's names, if it holds a key

    def for_index(self, finding: TableFinding, frame: pd.DataFrame) -> TableFinding:
        """The finding with a fix that takes the keys out of the index and puts them back."""
        if not self.levels:
            return finding
        naming = f".rename_axis({self.levels!r})" * (self.levels != list(frame.index.names))
        lines = [
            f"frame = frame{naming}.reset_index()",
            finding.fix,
            f"frame = frame.set_index({self.levels!r})",
        ]
        return replace(finding, fix="\n".join(lines))


def as_list(time: Any) -> list[Any]:
    if time is None:
        return []
    return list(time) if pd.api.types.is_list_like(time) else [time]


def find_keys(frame: pd.DataFrame, time: Any, entity: Any) -> Keys:
    columns, levels = frame.columns.tolist(), []
    for name in frame.index.names:
        label = "time" if name is None else name
        while label in columns or label in levels:
            label = f"{label}_index"
        levels.append(label)
    known = columns + [name for name in frame.index.names if name is not None]
    found = list(dict.fromkeys(_match(name, known, "time") for name in as_list(time)))
    if not found:
        indexed = [n for at, n in enumerate(levels) if _dated(frame.index.get_level_values(at))]
        found = indexed[:1] or [name for name in columns if _dated(frame[name])][:1]
        found = found or _date_parts(frame)
    if entity is not None:
        entity = _match(entity, known, "entity")
        if entity in found:
            raise CourseError(_("{name} cannot be both time and entity.", name=repr(entity)))
    in_index = any(key not in columns for key in [*found, entity] if key is not None)
    return Keys(found, entity, levels if in_index else [])


def _match(name: Any, known: list[Any], argument: str) -> Any:
    if pd.api.types.is_list_like(name):
        raise CourseError(
            _(
                "Give {argument} as a column's name, such as {argument}={name}. To use several id "
                "columns, first join them into one.",
                argument=argument,
                name=quote(known[0]),
            )
        )
    matches = [k for k in known if k == name] or [k for k in known if plain(k) == plain(name)]
    if len(set(matches)) != 1:
        message = _(
            "{argument}={name} is not a column of this table. Choose from {columns}.",
            argument=argument,
            name=quote(name),
            columns=listing(map(quote, known), 20),
        )
        raise CourseError(message + suggestion(name, known))
    return matches[0]


def _date_parts(frame: pd.DataFrame) -> list[Any]:
    """Columns of numbers called year, month and so on, as far down as they go."""
    named = {plain(name): name for name in frame if frame[name].dtype.kind in "iu"}
    parts = [named[part] for part in takewhile(named.__contains__, IN_ORDER)]
    return parts if len(parts) > 1 else []


def _dated(values: pd.Series | pd.Index) -> bool:
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return True
    if not is_text(values):
        return False
    cells = sample(pd.Series(values[:200]), 20)
    return 2 * sum(looks_like_date(str(cell)) for cell in cells) > len(cells)
