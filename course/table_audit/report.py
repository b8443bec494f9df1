"""`audit`: check a pandas table before cutting it into windows."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from course.errors import CourseError
from course.language import _
from course.table_audit.engine import AuditReport, examine


def audit(
    frame: pd.DataFrame, time: Hashable | list[Hashable] = None, entity: Hashable = None
) -> AuditReport:
    """Show what would go wrong in windowing `frame`, where, and the pandas code that fixes it.

    `time` is a column, or a list such as ["date", "hour"]; leave it out for a datetime index.
    `entity` names the id column of a table that holds several series. The table is not changed.
    Run the fixes from the top, then audit again: fixing one fault can reveal another.
    """
    report = examine(frame, time, entity)
    report.show()
    return report


def read_table(path: Any, **options: Any) -> pd.DataFrame:
    """`pd.read_csv`, with errors that say which argument to add."""
    try:
        return pd.read_csv(path, **options)
    except FileNotFoundError:
        message = _("There is no file {path}. Put it beside this notebook.", path=repr(str(path)))
    except UnicodeError:
        message = _(
            'This file needs another encoding: add `encoding="gb18030"` for Chinese Excel (GBK), '
            '`encoding="cp1252"` for Western Excel, or `encoding="utf-16"` for "Unicode text". '
            "If it is an .xlsx or .xls file, save it as CSV first."
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        message = _(
            "The file is empty, or its lines have different numbers of fields ({error}). Add "
            '`skiprows=` with the number of lines above the header, or a separator: `sep=";"`.',
            error=str(error).strip(),
        )
    raise CourseError(message)
