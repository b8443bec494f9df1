"""grades.csv, the feedback pages and the class report, as text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from statistics import median

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from course.checking import Chapter
from course.display import cards
from course.display.palette import TONES
from course.grading import summary
from course.grading.marking import Mark
from course.grading.store import FEEDBACK
from course.grading.summary import Row

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)
# What a spreadsheet would rewrite: 007, 1E5, 3-4 or a long number, but not 12345.
_NUMBER_OR_DATE = re.compile(r"(?![1-9]\d{0,10}$)[\d.][\d .,:/%eE+-]*")

_pages = Environment(
    loader=PackageLoader("course.grading"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# Both escape their text, and are what the learner's own `check` shows it with.
_pages.filters["prose"] = lambda text: Markup(cards.prose(text))
_pages.filters["paragraphs"] = lambda text: Markup(cards.paragraphs(text))
_pages.filters["words"] = lambda name: name.replace("-", " ")
_pages.globals["tones"] = TONES


def page_names(learners: Collection[str]) -> dict[str, str]:
    """A file for each learner that is legal, and distinct, on every system."""
    spellings = Counter(name.casefold() for name in learners)
    pages = {}
    for name in learners:
        stem = re.sub(r'[<>:"/\\|?*]', "_", name)[:50].strip(" .")
        if _WINDOWS_DEVICE.match(stem):
            stem = f"_{stem}"
        if stem != name or spellings[name.casefold()] > 1:
            stem += f"-{sha256(name.encode()).hexdigest()[:8]}"
        pages[name] = f"{FEEDBACK}/{stem}.html"
    return pages


def _as_text(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).lstrip()
    is_formula = plain.startswith(("=", "+", "-", "@"))
    return f"'{name}" if is_formula or _NUMBER_OR_DATE.fullmatch(plain) else name


def grades(rows: Sequence[Row], exercises: Sequence[str]) -> str:
    table = io.StringIO()
    table.write("\N{BYTE ORDER MARK}")  # or Excel would not read the names as UTF-8
    csv.writer(table).writerow(["learner", *exercises, "total"])
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [
            _as_text(row.name),
            *(int(row.statuses.get(id) == "passed") for id in exercises),
            row.total,
        ]
        for row in rows
    )
    return table.getvalue()


def feedback(
    row: Row,
    chapters: Sequence[Chapter],
    marks: Mapping[str, Mark],
    graded: Mapping[str, Sequence[str]],
    skipped: int,
) -> Iterator[str]:
    """`graded` has the errors in the cells of each notebook that was run."""
    found, begun = _holding(marks, chapters), _holding(row.statuses, chapters)
    return _pages.get_template("feedback.html").generate(
        row=row,
        chapters=chapters,
        begun=begun,
        untouched=[chapter for chapter in found if chapter not in begun],
        absent=[chapter for chapter in chapters if chapter not in found],
        marks=marks,
        graded=graded,
        skipped=skipped,
    )


def _holding(ids: Collection[str], chapters: Sequence[Chapter]) -> list[Chapter]:
    return [c for c in chapters if any(exercise.id in ids for exercise in c.exercises)]


def report(
    rows: Sequence[Row], chapters: Sequence[Chapter], problems: Sequence[str], sandboxed: bool
) -> Iterator[str]:
    ranked, tally = summary.misconceptions(rows), summary.tally(rows)
    begun = _holding({id for id, _ in tally}, chapters)
    return _pages.get_template("report.html").generate(
        rows=rows,
        chapters=begun,
        untouched=[chapter for chapter in chapters if chapter not in begun],
        median=median(row.total for row in rows),
        misconceptions=ranked,
        sections=summary.sections(ranked),
        tally=tally,
        problems=problems,
        sandboxed=sandboxed,
    )
