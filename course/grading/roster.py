"""Decide whose each hand-in is. Nobody is merged, split or guessed without the instructor told."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from course.grading import naming
from course.grading.class_list import ClassList, Person
from course.grading.files import Entry
from course.grading.layout import HandIn, Layout
from course.grading.notebooks import read_work
from course.grading.sheets import Sheets
from course.language import _

Attendance = Literal["graded", "absent", "unreadable", "ambiguous", "unmatched"]


@dataclass
class Learner:
    name: str
    entries: list[Entry] = field(default_factory=list)
    person: Person | None = None
    status: Attendance = "graded"


@dataclass
class Roster:
    learners: list[Learner]
    problems: list[str]


def find_learners(
    paths: Sequence[Path],
    sheets: Sheets,
    class_list: ClassList | None = None,
    zip_encoding: str = "utf-8",
) -> Roster:
    layout = Layout(sheets, class_list)
    hand_ins = [each for path in paths for each in layout.hand_ins(path, zip_encoding)]
    problems = layout.problems
    if garbled := [each.entry.name for each in hand_ins if each.entry.garbled and not each.id]:
        message = _(
            "Some names are garbled, such as {name}: the zip does not say how they are encoded. "
            "For a zip from Chinese Windows, grade the zip with --zip-encoding gbk.",
            name=garbled[0],
        )
        problems.append(message)
    if class_list:
        return Roster(_by_list(hand_ins, class_list, sheets, problems), problems)
    learners = _by_name(hand_ins, problems)
    for group in naming.look_alikes(_plain_names(hand_ins, learners)):
        message = _(
            "These have a row each, but are possibly one person: {names}. If so, put their files "
            "in one folder.",
            names=", ".join(group),
        )
        problems.append(message)
    return Roster(learners, problems)


def _plain_names(hand_ins: list[HandIn], learners: list[Learner]) -> list[str]:
    """The names worth comparing: two different ids are two people."""
    labelled = {each.id for each in hand_ins}
    return [learner.name for learner in learners if learner.name not in labelled]


def _files(entries: Sequence[Entry]) -> str:
    return ", ".join(entry.name for entry in entries)


def _by_name(hand_ins: list[HandIn], problems: list[str]) -> list[Learner]:
    groups: dict[tuple[str, str, int], list[HandIn]] = {}
    copies: Counter[tuple[str, str, str]] = Counter()
    for each in sorted(hand_ins, key=lambda each: len(each.entry.name)):
        sure = each.id or each.platform
        name, group = each.id or each.name, "" if sure else each.group
        # A second copy of one sheet under one name may be a namesake's.
        copy = copies[name, group, each.sheet] if each.sheet and not sure else 0
        copies[name, group, each.sheet] += 1
        groups.setdefault((name, group, copy), []).append(each)
    wanted = {key: _shown_name(members[0]) for key, members in groups.items()}
    rows, taken = Counter(wanted.values()), Counter[str]()
    learners = []
    for (name, group, copy), members in groups.items():
        shown, entries = wanted[name, group, copy], [each.entry for each in members]
        if rows[shown] > 1:
            shown = name + f" ({group})" * bool(group) + f" ({copy})" * bool(copy)
        if copy:
            message = _(
                "{files} answers a sheet that {name} has handed in already. They are possibly two "
                "people, and have a row each. If they are one, put the files in one folder.",
                files=_files(entries),
                name=name,
            )
            problems.append(message)
        problems += _doubts(shown, members)
        taken[shown] += 1
        learners.append(Learner(shown + f" ({taken[shown]})" * (taken[shown] > 1), entries))
    return sorted(learners, key=lambda learner: naming.in_filing_order(learner.name))


def _shown_name(hand_in: HandIn) -> str:
    if hand_in.id or (hand_in.platform and hand_in.platform.platform == "blackboard"):
        return hand_in.id or (hand_in.platform.id if hand_in.platform else "")
    # A bare exercises.zip must not pass for a learner called "exercises".
    bare = hand_in.name.startswith(("exercises", "workspace"))
    return hand_in.entry.name if bare and not naming.personal_words(hand_in.name) else hand_in.name


def _doubts(name: str, members: list[HandIn]) -> list[str]:
    first, files = members[0], _files([each.entry for each in members])
    nameless = (
        first.name == first.entry.stem and first.sheet or not naming.personal_words(first.name)
    )
    if nameless and not first.id:
        message = _(
            "Its name does not say whose it is. Rename it for its learner, and grade again."
        )
        return [f"{files}: {message}"]
    if len(members) > 1 and not first.platform and not all(each.sheet for each in members):
        return [_("{files} were all graded as the work of {name}.", files=files, name=name)]
    return []


def _candidates(
    each: HandIn, class_list: ClassList, sheets: Sheets, problems: list[str]
) -> set[Person]:
    label = each.platform.person or each.platform.learner if each.platform else each.name
    named, whole = class_list.match(label, each.platform.id if each.platform else "")
    if each.id:
        claimed = class_list.with_id(each.id)
        named = named if each.platform else class_list.match(each.entry.stem)[0]
        if each.platform and named:
            return claimed & named or claimed | named  # the platform knows who logged in
        if claimed and named and not claimed & named:
            message = _(
                "It was graded by the id inside it, {id}, but is named for another.", id=each.id
            )
            problems.append(f"{each.entry.name}: {message}")
        return claimed or named
    if len(named) == 1 and not whole:
        message = _("It was matched to {name} by a part of its name.", name=next(iter(named)).name)
        problems.append(f"{each.entry.name}: {message}")
    if len(named) != 1 and sheets.pack.papers:
        # An exam paper says whose it is, but a copy says so too: the file's name comes first.
        ids = [str(nb.about.get("learner", "")) for nb in read_work([each.entry], sheets).notebooks]
        written_for = set().union(*map(class_list.with_id, ids))
        return named & written_for or named or written_for
    return named


def _by_list(
    hand_ins: list[HandIn], class_list: ClassList, sheets: Sheets, problems: list[str]
) -> list[Learner]:
    learners = {person: Learner(person.name, [], person, "absent") for person in class_list.people}
    matched: dict[Person, list[HandIn]] = {}
    strays = []
    for each in hand_ins:
        people = _candidates(each, class_list, sheets, problems)
        if len(people) == 1:
            matched.setdefault(next(iter(people)), []).append(each)
            continue
        strays.append(each)
        for person in people:
            learners[person].status = "ambiguous"
        names = ", ".join(sorted(f"{person.name} ({person.id})" for person in people))
        message = (
            _("It matches more than one person: {names}. Rename it with the right id.", names=names)
            if people
            else _("It matches nobody on the class list. Rename it with its learner's id.")
        )
        problems.append(f"{each.entry.name}: {message}")
    for person, members in matched.items():
        learners[person].entries = entries = [each.entry for each in members]
        learners[person].status = "graded"
        sheets_named = {each.sheet for each in members if each.sheet}
        if len(members) > max(1, len(sheets_named)) and not all(each.platform for each in members):
            problems.append(
                _(
                    "{files} were all graded as the work of {name}.",
                    files=_files(entries),
                    name=person.name,
                )
            )
    unmatched = [
        Learner(each.name, each.entries, None, "unmatched") for each in _by_name(strays, [])
    ]
    return [*learners.values(), *unmatched]
