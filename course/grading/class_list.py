"""The class list: a spreadsheet of ids and names, or a Canvas or Moodle gradebook export."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course.errors import CourseError
from course.grading import naming, tables
from course.language import _
from course.packs.settings import at_line

# Headings, best first. A learner's id is the first of these that is filled in.
_IDS = (
    *("id", "studentid", "learnerid", "idnumber", "studentnumber", "学号", "工号", "编号"),
    *("sisuserid", "sisloginid", "username", "用户名", "emailaddress", "email", "电子邮件地址"),
)
_NAMES = ("name", "student", "learner", "fullname", "studentname", "姓名")
_GIVEN, _FAMILY = ("firstname", "givenname", "名"), ("lastname", "surname", "familyname", "姓")
_MOODLE_IDS = ("idnumber", "学号", "emailaddress", "电子邮件地址", "username")
_NOT_LEARNERS = re.compile(r"Points Possible.*|Student, Test|Test Student")  # Canvas adds these
_MOODLE_MOST = 100  # Moodle's default for the highest grade


class NobodyListed(CourseError):
    """The list has a header and nothing else."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    row: Sequence[str] = field(compare=False)


def _id_key(text: str) -> str:
    # A spreadsheet drops an id's leading zeros.
    return "".join(naming.words(text)).lstrip("0") or text


def _has_ids_and_names(headings: list[str]) -> bool:
    has = lambda known: any(each in headings for each in known)  # noqa: E731
    return has(_IDS) and (has(_NAMES) or (has(_GIVEN) and has(_FAMILY)))


class ClassList:
    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        try:
            sheet = tables.read(path, _has_ids_and_names, encoding)
        except UnicodeError:
            message = _(
                "{path} is not {encoding} text. Save it as “CSV UTF-8”, or name its encoding: "
                "--list-encoding gbk for Chinese Excel, cp1252 for Western Excel, or utf-16.",
                path=path,
                encoding=encoding,
            )
            raise CourseError(message) from None
        if sheet is None:
            message = _("{path} needs a header row with the columns `id` and `name`.", path=path)
            raise CourseError(message)
        self.path, self.header = path, sheet.header
        self._headings = list(map(tables.heading, sheet.header))
        self.people: list[Person] = []
        self._by_id: dict[str, set[Person]] = {}
        self._by_name: dict[str, set[Person]] = {}
        lines: dict[str, int] = {}
        for line, row in sheet.rows:
            if not (person := self._add(line, row)):
                continue
            if (first := lines.setdefault(person.id.casefold() or person.name, line)) != line:
                message = _("{who} is on line {n} too.", who=person.id or person.name, n=first)
                raise CourseError(at_line(path, line, message))
        if not self.people:
            raise NobodyListed(_("{path} lists nobody.", path=path))

    def _columns(self, known: Iterable[str]) -> list[int]:
        return [self._headings.index(each) for each in known if each in self._headings]

    def _add(self, line: int, row: list[str]) -> Person | None:
        filled = lambda known: [row[k] for k in self._columns(known) if row[k]]  # noqa: E731
        name = (filled(_NAMES) or [" ".join(filled(_GIVEN)[:1] + filled(_FAMILY)[:1])])[0]
        ids = [re.sub(r"^(\d+)\.0+$", r"\1", id) for id in filled(_IDS)]
        if _NOT_LEARNERS.fullmatch(name) or not (name or ids):
            return None
        problem = ""
        if any(row[len(self.header) :]):
            problem = _("It has more cells than the header. Put a name with a comma in quotes.")
        elif not name:
            problem = _("{id} has no name. Add it, or delete the row.", id=ids[0])
        for id in ids:
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d{1,3}([,.' ]\d{3})+([.,]\d+)?", id, re.I):
                problem = _(
                    "A spreadsheet has turned this id into the number {id}. Format the column "
                    "as text, and enter or export the ids again.",
                    id=id,
                )
        if problem:
            raise CourseError(at_line(self.path, line, problem))
        self.people.append(person := Person(ids[0] if ids else "", name, row))
        for id in {*ids, *(id.partition("@")[0] for id in ids)}:
            self._by_id.setdefault(_id_key(id), set()).add(person)
        parts = naming.words(name)
        for turn in range(len(parts)):  # the family name may come first or last
            self._by_name.setdefault("".join(parts[turn:] + parts[:turn]), set()).add(person)
        return person

    def with_id(self, id: str) -> set[Person]:
        found = self._by_id.get(_id_key(id), set()) if id else set()
        return {person for person in found if person.id.casefold() == id.casefold()} or found

    def match(self, label: str, id: str = "") -> tuple[set[Person], bool]:
        """Who a file's name may mean, by id and then by name, and whether nothing is left over."""
        parts = naming.words(re.sub(r"[(（]\d+[)）]", "", label))[:40]
        spans = [(a, b) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)]
        text = {span: "".join(parts[slice(*span)]) for span in spans}
        personal = "".join(naming.personal_words(label))
        named = [span for span in spans if text[span] in self._by_name]
        longest = [
            s for s in named if not any(o != s and o[0] <= s[0] < s[1] <= o[1] for o in named)
        ]
        by_name = set().union(*(self._by_name[text[span]] for span in longest))
        by_name = by_name or self._by_name.get(personal, set())
        by_id = set(self.with_id(id) or self.with_id(label))
        for candidate in () if by_id else {*text.values(), personal}:
            found = self.with_id(candidate)
            # A short number in a name is more often a day or a group than an id.
            by_id |= found if len(candidate) > 2 or candidate == personal else found & by_name
        if by_id:
            return by_id & by_name or by_id | by_name, True
        return by_name, re.sub(r"\d", "", personal) in self._by_name or personal in self._by_name

    @property
    def other_columns(self) -> list[int]:
        own = self._columns(_IDS)[:1] + self._columns(_NAMES)[:1]
        return [k for k, title in enumerate(self.header) if title and k not in own]

    def for_import(self, title: str, most: int, marks: Mapping[Person, int]) -> dict[str, str]:
        """By file name, what the platform that exported this list takes back. Ids stay as given."""
        rows: list[list[object]]
        if self._headings[0] in ("student", "lastname") and "section" in self._headings:
            name, columns = "canvas.csv", list(range(self._headings.index("section") + 1))
            rows = [["Points Possible", *[""] * (len(columns) - 1), most]]
            scale = 1.0
        elif self._columns(_GIVEN) and (ids := self._columns(_MOODLE_IDS)):
            # Moodle finds each learner by one column, so it must have no gaps.
            name, rows = "moodle.csv", []
            columns = [k for k in ids if all(person.row[k] for person in marks)] or ids
            scale = min(1, _MOODLE_MOST / most)
            title += f" /{min(most, _MOODLE_MOST)}"
        else:
            return {}
        for person, mark in marks.items():
            cells = [tables.no_formula(person.row[k]) for k in columns]
            rows.append([*cells, f"{round(mark * scale, 2):g}"])
        table = io.StringIO()
        csv.writer(table).writerows([[*(self.header[k] for k in columns), title], *rows])
        return {name: table.getvalue()}
