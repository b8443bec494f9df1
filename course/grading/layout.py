"""Find the hand-ins: which folders, zips and notebooks are one learner's, and which a class's."""

import json
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from course import workspace
from course.errors import CourseError
from course.grading import limits, naming
from course.grading.class_list import ClassList
from course.grading.files import Entry, on_disk
from course.grading.notebooks import OTHER_ARCHIVES, read_work
from course.grading.sheets import Sheets
from course.language import _

LABEL = "hand-in.json"  # in a zip that `course submit` made
LABEL_FORMAT = 1
_DEEPEST_CLASS = 3


@dataclass(frozen=True)
class HandIn:
    entry: Entry
    name: str  # the learner's, as far as the file tells
    group: str = ""  # the class folder that it lies in, where there are several
    sheet: str = ""  # the sheet's name that was taken off
    id: str = ""  # from `course submit`, and so surer than any file name
    platform: naming.PlatformName | None = None


@dataclass(frozen=True)
class Crowd:
    people: frozenset[Hashable]
    certain: bool


def _gradable(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.is_container or entry.is_notebook]


def _inside(entry: Entry, whole_class: bool = False) -> list[Entry]:
    with suppress(CourseError):  # reported with that learner's work
        return entry.entries(whole_class) if entry.is_container else []
    return []


def _submitted_id(entries: list[Entry], depth: int = 2) -> str:
    """The id in the label of `course submit`, here or in the one folder or zip that is here."""
    for label in (entry for entry in entries if entry.name == LABEL):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            id = json.loads(label.read(limits.MB))["id"]
            return re.sub(r"[\s\x00-\x1f]+", " ", id).strip()[:100]
    only = _gradable(entries)
    return _submitted_id(_inside(only[0]), depth - 1) if len(only) == 1 and depth else ""


class Layout:
    def __init__(self, sheets: Sheets, class_list: ClassList | None = None) -> None:
        self.sheets, self.class_list = sheets, class_list
        self.problems: list[str] = []
        stems = "|".join(re.escape(Path(name).stem) for name in sheets.pack.notebooks.values())
        self._sheet_name = re.compile(rf"({stems})(?:(?:{naming.COPY})(?!\d))?")

    def hand_ins(self, path: Path, zip_encoding: str = "utf-8") -> list[HandIn]:
        if not path.exists():
            raise CourseError(_("There is no folder or file called {path}.", path=path))
        root = on_disk(path.resolve(), zip_encoding)
        if not (root.is_container or root.is_notebook):
            raise CourseError(_("{path} is not a folder, a .zip or a notebook.", path=path))
        try:
            entries = [root] if root.is_notebook else root.entries(whole_class=True)
        except CourseError as error:
            raise CourseError(_("{path} was refused. {error}", path=path, error=error)) from None
        wrapped = root.is_zip and [e.name for e in entries] == [workspace.DEFAULT.name]
        if root.is_container and (wrapped or self._is_one_learners(entries)):
            whole = replace(root, opener=None, lister=lambda: entries)
            return [replace(self._named(root, entries), entry=whole)]
        found = self._side_by_side(self._unwrapped(entries))
        if not found:
            raise CourseError(_("{path} holds no folder, .zip or notebook to grade.", path=path))
        return found

    def _named(self, entry: Entry, inside: list[Entry]) -> HandIn:
        id = _submitted_id(inside)
        if platform := naming.platform_name(entry.stem):
            return HandIn(entry, platform.learner, id=id, platform=platform)
        sheet = self._sheet_name.search(entry.stem)
        rest = self._sheet_name.sub("", entry.stem).strip(" _-.") if sheet else ""
        return HandIn(entry, id or rest or entry.stem, sheet=sheet[1] if sheet else "", id=id)

    def _side_by_side(self, entries: list[Entry], group: str = "", depth: int = 0) -> list[HandIn]:
        found: list[HandIn] = []
        crowds: dict[HandIn, Crowd] = {}
        for entry in entries:
            inside = _inside(entry, whole_class=not depth)
            hand_in = replace(self._named(entry, inside), group=group)
            is_work = entry.suffix in (".py", *OTHER_ARCHIVES) or hand_in.platform
            if not (is_work or _gradable([entry])):
                message = _("It is not a folder, a .zip or a notebook, so it was left out.")
                self.problems.append(f"{entry.name}: {message}")
                continue
            found.append(hand_in)
            may_be_a_class = depth < _DEEPEST_CLASS and not self._known_as(hand_in)
            if may_be_a_class and (crowd := self._crowd(self._unwrapped(inside))):
                crowds[hand_in] = crowd
        # One learner's versions can look like a class, but classes outnumber what lies beside them.
        several = len(set(crowds.values())) > 1
        outnumber = sum(len(crowd.people) for crowd in crowds.values()) > len(found) - len(crowds)
        for hand_in, crowd in crowds.items():
            if crowd.certain or (outnumber and (several or len(crowd.people) > 2 * len(crowds))):
                inside = self._unwrapped(hand_in.entry.entries(whole_class=True))
                found.remove(hand_in)
                found += self._side_by_side(inside, hand_in.entry.stem, depth + 1)
                message = _("It was read as a class, with a learner for each thing in it.")
            else:
                message = _(
                    "It was read as one learner's, but may hold several people's work. If so, "
                    "move each person's files out beside the other learners'."
                )
            self.problems.append(f"{hand_in.entry.name}: {message}")
        return self._without_false_canvas(found)

    def _known_as(self, hand_in: HandIn) -> Hashable:
        """Who it is for certain, by the class list, a submitted id or a platform's naming."""
        listed = self.class_list.match(hand_in.name)[0] if self.class_list else ()
        return frozenset(listed) or (hand_in.name if hand_in.id or hand_in.platform else None)

    def _crowd(self, entries: list[Entry]) -> Crowd | None:
        """Whose work these seem to be, if they seem to be several people's."""
        if len(_gradable(entries)) < 2 or self._is_one_learners(entries):
            return None
        named = [self._named(entry, _inside(entry)) for entry in _gradable(entries)]
        if len(known := frozenset(filter(None, map(self._known_as, named)))) > 1:
            return Crowd(known, certain=True)
        rivals = self._rivals({each.entry: self._sheet_name.sub("", each.name) for each in named})
        return Crowd(frozenset(rivals), certain=False) if rivals else None

    def _rivals(self, labels: dict[Entry, str]) -> set[str]:
        """The different people that the labels name, if they answer the same exercises."""
        personal = {entry: text for entry, text in labels.items() if naming.names_a_person(text)}
        who = {"".join(naming.personal_words(text)) for text in personal.values()}
        return who if len(who) > 1 and self._overlap(personal) else set()

    def _overlap(self, entries: Iterable[Entry]) -> bool:
        """Learners answer the same exercises as each other. One learner's notebooks do not."""
        answered: set[str] = set()
        for entry in entries:
            notebooks = read_work([entry], self.sheets).notebooks
            ids = {id for each in notebooks for id in each.words & self.sheets.chapter_of.keys()}
            if ids and len(ids & answered) > len(ids) / 2:
                return True
            answered |= ids
        return False

    def _without_false_canvas(self, found: list[HandIn]) -> list[HandIn]:
        """cs_101_9001_Ana and cs_101_9002_Ben look like two files of one learner on Canvas."""
        tails: dict[tuple[str, str], dict[Entry, str]] = {}
        for each in found:
            if each.platform and each.platform.platform == "canvas":
                tail = self._sheet_name.sub("", each.platform.tail)
                tails.setdefault((each.platform.person, each.name), {})[each.entry] = tail
        false = {person for (person, name), labels in tails.items() if self._rivals(labels)}
        for person in sorted(false):
            message = _(
                "The files that begin with {start}_ have a row each. If they come from Canvas "
                "and some are one learner's, put those in one folder.",
                start=person,
            )
            self.problems.append(message)
        return [
            replace(
                each,
                name=each.id or self._sheet_name.sub("", each.entry.stem).strip(" _-."),
                platform=None,
            )
            if each.platform and each.platform.person in false
            else each
            for each in found
        ]

    def _has_course_name(self, entry: Entry) -> bool:
        return entry.name in workspace.FOLDERS or bool(self._sheet_name.fullmatch(entry.stem))

    def _is_one_learners(self, entries: list[Entry]) -> bool:
        """Whether these are a workspace's contents, or files that still have the course's names."""
        names, gradable = {entry.name for entry in entries}, _gradable(entries)
        if LABEL in names or (
            "exercises" in names and names & {workspace.MARKER, "notebooks", "solutions"}
        ):
            return True
        return bool(gradable) and all(map(self._has_course_name, gradable))

    def _unwrapped(self, entries: list[Entry]) -> list[Entry]:
        """The class inside a lone folder or zip. If that is one learner's, the entries as given."""
        inner = entries
        for _level in range(limits.DEEPEST_FOLDER):
            gradable = _gradable(inner)
            if len(gradable) != 1 or not gradable[0].is_container:
                break
            if self._known_as(self._named(gradable[0], [])):
                return inner
            # Only a zip that lies in the folder named is worth the larger limits.
            inner = _inside(gradable[0], whole_class=inner is entries)
        if inner is entries or self._is_one_learners(inner):
            return entries
        # A file that still has the course's name is no evidence: a class may hold one too.
        others = [entry for entry in _gradable(inner) if not self._has_course_name(entry)]
        return inner if self._crowd(inner) or self._overlap(others) else entries
