"""gradebook.csv: each assignment, the weighted total and the pass, in per cent."""

import math
from collections.abc import Sequence
from fractions import Fraction

from course.camp.plan import Camp
from course.grading import tables
from course.grading.class_list import ClassList
from course.grading.summary import Row


def _per_cent(share: Fraction) -> float:
    """Rounded down, so that nobody fails with a total that reads as the pass mark."""
    tenths = math.floor(1000 * share)
    return tenths / 10 if tenths % 10 else tenths // 10


def _marks(row: Row, camp: Camp) -> list[object]:
    shares = [
        Fraction(
            sum(row.statuses.get(id) == "passed" for id in each.exercises), len(each.exercises)
        )
        for each in camp.assignments
    ]
    weights = [Fraction(str(each.weight)) for each in camp.assignments]
    total = Fraction(sum(share * weight for share, weight in zip(shares, weights)), sum(weights))
    passes = total >= Fraction(str(camp.pass_mark))
    return [*map(_per_cent, [*shares, total]), "yes" if passes else "no"]


def gradebook(rows: Sequence[Row], camp: Camp, class_list: ClassList | None) -> str:
    others = class_list.other_columns if class_list else []
    marks = [*(each.name for each in camp.assignments), "total", "pass"]
    own = ["learner", "id", "status", *marks]
    titles = [class_list.header[k] for k in others if class_list]
    header = [*own[:3], *(title + "_" * (title in own) for title in titles), *marks]
    lines = [
        [
            row.name,
            row.person.id if row.person else "",
            row.status,
            *(row.person.row[k] if row.person else "" for k in others),
            *(_marks(row, camp) if row.has_marks else [""] * len(marks)),
        ]
        for row in rows
    ]
    return tables.for_a_spreadsheet(header, lines)
