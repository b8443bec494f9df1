"""`audit`: check a pandas table before cutting it into windows."""

from collections.abc import Hashable
from dataclasses import dataclass
from textwrap import fill, indent

import pandas as pd

from course.display.cards import card, paragraphs
from course.display.shown import Shown
from course.table_audit.common import TableFinding, count
from course.table_audit.engine import examine

NEXT_STEP = "Run the fixes from the top, then audit again. Row numbers count from 0, as in iloc."


@dataclass(repr=False)
class AuditReport(Shown):
    """The findings, in the order in which to run their fixes."""

    findings: list[TableFinding]
    _summary: str

    @property
    def _title(self) -> str:
        total = count(len(self.findings), "finding") if self.findings else "no findings"
        return f"Table audit: {total}"

    def __repr__(self) -> str:
        return f"<{self._title}>"

    def __str__(self) -> str:
        blocks = [f"{self._title}\n{fill(self._summary, 88)}".rstrip()]
        for number, finding in enumerate(self.findings, 1):
            message = fill(finding.message, 88, break_on_hyphens=False)
            blocks.append(f"{number}. {finding.kind}\n{message}\n{indent(finding.fix, '    ')}")
        return "\n\n".join(blocks + [NEXT_STEP] * bool(self.findings))

    def html(self) -> str:
        body = paragraphs(self._summary)
        for number, finding in enumerate(self.findings, 1):
            text = f"{finding.message}\n\n{indent(finding.fix, '    ')}"
            body += f'<div style="margin-top:10px;font-weight:600">{number}. {finding.kind}</div>'
            body += paragraphs(text)
        if not self.findings:
            return card(self._title, body, "good")
        return card(self._title, body + paragraphs(NEXT_STEP), "bad")


def audit(
    frame: pd.DataFrame, time: Hashable | list[Hashable] = None, entity: Hashable = None
) -> AuditReport:
    """Show what would go wrong in windowing `frame`, where, and the pandas that mends it.

    `time` is a column, or a list such as ["date", "hour"]; leave it out for a datetime index.
    `entity` names the id column of a table that holds several series. The table is not changed.
    Run the fixes from the top, then audit again: mending one fault can uncover another.
    """
    report = AuditReport(*examine(frame, time, entity))
    report.show()
    return report
