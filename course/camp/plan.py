"""camp.toml: what a camp sets, how it is weighed, and who attends."""

import math
from dataclasses import dataclass
from pathlib import Path

from course import language
from course.errors import CourseError, suggestion
from course.language import _
from course.packs import Pack, cells
from course.packs.settings import TomlTable

FILE_NAME = "camp.toml"
FORMAT = 1
PLANS = "camps"  # the folder of a pack that holds its ready-made plans


@dataclass(frozen=True)
class Assignment:
    name: str
    chapters: list[int]
    exercises: list[str]
    weight: float


@dataclass(frozen=True)
class Camp:
    name: str
    language: str
    class_list: Path | None  # not opened here, since a learner's machine does not have it
    solutions: bool
    pass_mark: float
    assignments: list[Assignment]

    @property
    def chapters(self) -> list[int]:
        return sorted({number for each in self.assignments for number in each.chapters})

    @property
    def exercises(self) -> list[str]:
        return list(dict.fromkeys(id for each in self.assignments for id in each.exercises))

    @classmethod
    def read(cls, path: Path, pack: Pack) -> "Camp":
        path = path / FILE_NAME if path.is_dir() else path
        table = TomlTable.read(path)
        if table.get("format", int, FORMAT) > FORMAT:
            raise table.fault("format", _("This camp needs a newer release. Update the course."))
        table.allow(
            "format", "name", "language", "class_list", "solutions", "pass_mark", "assignment"
        )
        if (spoken := language.code(table.get("language", str, "en"))) is None:
            raise table.fault("language", _('`language` must be "en" or "zh".'))
        if not 0 <= (pass_mark := table.get("pass_mark", float, 0.6)) <= 1:
            raise table.fault("pass_mark", _("`pass_mark` is a share from 0 to 1, such as 0.6."))
        statements = {n: cells.statements(pack.cells("exercises", n)) for n in pack.notebooks}
        assignments: list[Assignment] = []
        for each in table.tables("assignment"):
            assignments.append(assignment := _assignment(each, statements))
            if assignment.name in (other.name for other in assignments[:-1]):
                raise each.fault(
                    "name", _("Two assignments are called {name}.", name=assignment.name)
                )
        if not any(each.weight for each in assignments):
            raise table.fault(
                "assignment", _("A camp needs an [[assignment]] with a weight above 0.")
            )
        listed = table.get("class_list", str, "").strip()
        return cls(
            table.get("name", str, path.resolve().parent.name),
            spoken,
            path.parent / listed if listed else None,
            table.get("solutions", bool, False),
            pass_mark,
            assignments,
        )


def _assignment(table: TomlTable, statements: dict[int, dict[str, cells.Statement]]) -> Assignment:
    table.allow("name", "chapters", "exercises", "weight")
    chapter_of = {id: number for number, sheet in statements.items() for id in sheet}
    wanted = table.values.get("exercises", "all")
    chapters = table.numbers("chapters", [] if isinstance(wanted, list) else ...)
    for number in set(chapters) - statements.keys():
        raise table.fault("chapters", _("There is no chapter {number}.", number=number))
    if isinstance(wanted, list):
        ids = list(dict.fromkeys(str(id).strip() for id in wanted))
    elif (level := str(wanted).strip().lower()) in ("core", "all"):
        sheets = (statements[number].items() for number in dict.fromkeys(chapters))
        ids = [id for sheet in sheets for id, each in sheet if level in ("all", each.level)]
    else:
        message = _('`exercises` must be "core", "all" or a list of ids.')
        raise table.fault("exercises", message + suggestion(level, ["core", "all"]))
    for id in ids:
        if id not in chapter_of:
            message = _("There is no exercise called {name}.", name=id)
            raise table.fault("exercises", message + suggestion(id, chapter_of))
        if chapters and chapter_of[id] not in chapters:
            message = _(
                "`{id}` is in chapter {number}. Add that to `chapters`.",
                id=id,
                number=chapter_of[id],
            )
            raise table.fault("exercises", message)
    if not ids:
        raise table.fault("exercises", _("This assignment sets no exercise."))
    if not 0 <= (weight := table.get("weight", float, 1)) < math.inf:
        raise table.fault("weight", _("`weight` must be 0 or more."))
    return Assignment(
        table.get("name", str), chapters or [chapter_of[id] for id in ids], ids, weight
    )


def new_camp(folder: Path, plan: str, pack: Pack) -> Path:
    """Write one of the pack's plans as camp.toml, with an empty class list beside it."""
    plans = {path.stem: path for path in sorted((pack.folder / PLANS).glob("*.toml"))}
    if plan not in plans:
        raise CourseError(
            _("There is no plan {plan}. Choose from: {known}.", plan=plan, known=", ".join(plans))
        )
    if (path := folder / FILE_NAME).exists():
        raise CourseError(_("{path} exists already. Edit it, or name another folder.", path=path))
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(plans[plan].read_bytes())
    class_list = Camp.read(path, pack).class_list
    if class_list and not class_list.exists():
        class_list.write_text("id,name\n", encoding="utf-8-sig")
    return path
