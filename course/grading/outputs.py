"""grades.csv, the feedback pages and the class report, as text."""

import base64
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from statistics import median

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from course.checking import Chapter
from course.display import cards
from course.display.palette import TONES
from course.grading import summary, tables
from course.grading.roster import Learner
from course.grading.store import FEEDBACK
from course.grading.summary import Row
from course.language import _, current

MAP_COLUMNS = 30  # as many as fit across a printed page
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)
_SCRIPT = (Path(__file__).parent / "templates/report.js").read_text(encoding="utf-8")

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
_pages.filters["nn"] = lambda chapter: f"{chapter.number:02}"
_pages.globals.update(tones=TONES, _=_, language=current, script_digest="")


def file_stems(names: Sequence[str]) -> list[str]:
    """For each name, a file's that is legal, and distinct, on every system."""
    spellings, seen, stems = Counter(name.casefold() for name in names), Counter[str](), []
    for name in names:
        stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[:50].strip(" .")
        if _WINDOWS_DEVICE.match(stem):
            stem = f"_{stem}"
        if stem != name or spellings[name.casefold()] > 1:
            stem += f"-{sha256((name + '+' * seen[name]).encode()).hexdigest()[:8]}"
        seen[name] += 1
        stems.append(stem)
    return stems


def page_names(learners: Sequence[Learner]) -> list[str]:
    namesakes = Counter(learner.name for learner in learners)
    names = [
        f"{each.name} {each.person.id}" if each.person and namesakes[each.name] > 1 else each.name
        for each in learners
    ]
    return [f"{FEEDBACK}/{stem}.html" for stem in file_stems(names)]


def grades(rows: Sequence[Row], exercises: Sequence[str], listed: bool = False) -> str:
    """With a class list, a learner without marks has empty cells, which are not zeros."""

    def line(row: Row) -> list[object]:
        marks = [*(int(row.statuses.get(id) == "passed") for id in exercises), row.total]
        if not listed:
            return [row.name, *marks]
        id = row.person.id if row.person else ""
        return [row.name, id, row.status, *(marks if row.has_marks else [""] * len(marks))]

    header = ["learner", *["id", "status"] * listed, *exercises, "total"]
    return tables.for_a_spreadsheet(header, map(line, rows))


def feedback(
    row: Row,
    chapters: Sequence[Chapter],
    notes: Mapping[str, tuple[str, str]],
    graded: Mapping[str, Sequence[str]],
    skipped: int,
) -> Iterator[str]:
    """`notes` has each answer's status and message, and `graded` each notebook's cell errors."""
    found, begun = _holding(notes, chapters), _holding(row.statuses, chapters)
    return _pages.get_template("feedback.html").generate(
        row=row,
        set_count=sum(len(chapter.exercises) for chapter in chapters),
        begun=begun,
        untouched=[chapter for chapter in found if chapter not in begun],
        absent=[chapter for chapter in chapters if chapter not in found],
        notes=notes,
        graded=graded,
        skipped=skipped,
    )


def _holding(ids: Collection[str], chapters: Sequence[Chapter]) -> list[Chapter]:
    return [c for c in chapters if any(exercise.id in ids for exercise in c.exercises)]


def _maps(chapters: Sequence[Chapter]) -> list[list[Chapter]]:
    """The chapters in groups that are narrow enough to be read and printed whole."""
    groups: list[list[Chapter]] = []
    for chapter in chapters:
        if not groups or sum(len(c.exercises) for c in [*groups[-1], chapter]) > MAP_COLUMNS:
            groups.append([])
        groups[-1].append(chapter)
    return groups


def report(
    everyone: Sequence[Row], chapters: Sequence[Chapter], problems: Sequence[str], sandboxed: bool
) -> Iterator[str]:
    rows = [row for row in everyone if row.page]
    (again, misconceptions), tally = summary.topics(rows, chapters), summary.tally(rows)
    begun = _holding({id for id, status in tally}, chapters)
    return _pages.get_template("report.html").generate(
        rows=rows,
        missing=[row for row in everyone if not row.page],
        chapters=begun,
        maps=_maps(begun),
        untouched=[chapter for chapter in chapters if chapter not in begun],
        median=median([row.total for row in rows] or [0]),
        again=again,
        misconceptions=misconceptions,
        behind=summary.needing_help([row for row in rows if row.has_marks]),
        tally=tally,
        problems=problems,
        sandboxed=sandboxed,
        script=Markup(_SCRIPT),
        script_digest=base64.b64encode(sha256(_SCRIPT.encode()).digest()).decode(),
    )
