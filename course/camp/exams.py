"""`course exam`: a paper for each learner, and the pack that marks them."""

import json
import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

import torch

from course import language
from course.camp.plan import Camp
from course.camp.tasks import EXAM_CHAPTER, Exam, ExamTask, Variant, drawn
from course.checking.cases import plan_cases
from course.checking.running import seeded_inputs
from course.errors import CourseError
from course.grading import tables
from course.grading.class_list import ClassList
from course.grading.outputs import file_stems
from course.language import _
from course.packs import Pack, keys, manifest
from course.packs.pack import EXAM_TASKS, KEYS, PAPERS
from course.workspace.settings import write_whole

FORMAT = 1
WORKED_CASES = 2
_NAME = f"{EXAM_CHAPTER:02}_exam"
_KEY = '''"""This exam's exercises, for each learner. exam.json holds the secret seed."""

import json
from pathlib import Path

from course.camp.tasks import Exam

from ._tasks import TASKS

DRAW = json.loads(Path(__file__).with_name("exam.json").read_bytes())
EXAM = Exam(DRAW["seed"], [task for task in TASKS if task.id in DRAW["tasks"]])
paper = EXAM.paper
EXERCISES = paper("")
'''


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))})"
    if not isinstance(value, torch.Tensor):
        return repr(value)
    rounded = value.double().round(decimals=4) + 0.0 if value.is_floating_point() else value
    return f"torch.tensor({rounded.tolist()})"


def _worked_cases(question: Variant) -> str:
    """The smallest cases, on numbers that are short enough to follow by hand."""
    exercise, lines = question.exercise(), []
    planned = (case for seed in (1, 2) for case in plan_cases(exercise.sizes, seed)[:1])
    for case in list(planned)[:WORKED_CASES]:
        with seeded_inputs(exercise.public, case) as (inputs, draw):
            given = [
                (2 * x).round() if torch.is_tensor(x) and x.is_floating_point() else x
                for x in inputs.values()
            ]
        lines += [
            f"    ([{', '.join(map(_literal, given))}],",
            f"     {_literal(exercise.oracle(*given))}),",
        ]
    return "\n".join([f"try_cases({question.task.id}, [", *lines, "])"])


def _notebook(cells: Sequence[tuple[str, str]], **about: object) -> bytes:
    code: dict[str, object] = {"execution_count": None, "outputs": []}
    notebook = {
        "cells": [
            {"cell_type": kind, "id": f"e-{k:03}", "metadata": {}, "source": source}
            | (code if kind == "code" else {})
            for k, (kind, source) in enumerate(cells)
        ],
        "metadata": {
            "course": {
                "role": "exercise",
                "chapter": EXAM_CHAPTER,
                "language": language.current(),
                **about,
            },
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def _cells(exam: Exam, title: str, learner: str, solved: bool) -> list[tuple[str, str]]:
    introduction = _(
        "This paper is for the learner with the id `{id}`. Other papers have other settings, so "
        "their answers do not fit yours. Each question is worth one mark.\n\nWrite each function, "
        "and run the cell below it to try it on worked cases: each is a list of arguments, and "
        "the right result. The marking uses other sizes and values. Leave the inputs unchanged, "
        "and keep the functions' names. Save this notebook, and hand it in.",
        id=learner.replace("`", "'"),
    )
    cells = [
        ("markdown", f"# {title}\n\n{introduction}"),
        ("code", "import torch\n\nfrom course import try_cases"),
    ]
    for number, question in enumerate(exam.questions(learner), 1):
        body = (
            question.solution if solved else "raise NotImplementedError  # " + _("your code here")
        )
        cells += [
            ("markdown", f"## {number}. {_(question.task.title)}\n\n{question.statement}"),
            ("code", f"{question.task.signature}\n{indent(body, '    ')}"),
            ("code", _worked_cases(question)),
        ]
    return cells


def _spread(
    tasks: Sequence[ExamTask], chapters: Collection[int], count: int, seed: str
) -> list[str]:
    """Tasks from the chapters taught: one from each in turn, until there are enough."""
    taught = sorted((t for t in tasks if t.chapter in chapters), key=lambda t: drawn(seed, t.id))
    if not taught:
        known = ", ".join(f"{number:02}" for number in sorted({task.chapter for task in tasks}))
        raise CourseError(
            _("The camp sets none of the chapters that have exam tasks: {known}.", known=known)
        )
    turn = {t.id: sum(u.chapter == t.chapter for u in taught[:k]) for k, t in enumerate(taught)}
    return sorted(turn, key=turn.__getitem__)[:count]


def _start_pack(folder: Path, title: str, camp: Camp, source: Pack, questions: int) -> None:
    """Draw the tasks. They are copied, so that no update of the course changes this exam."""
    if not (path := source.folder / EXAM_TASKS).is_file():
        raise CourseError(_("There is no file {path}.", path=path))
    tasks, seed = keys.listed(keys.run(path), path, "TASKS", ExamTask), secrets.token_hex()
    draw = {"format": FORMAT, "seed": seed, "tasks": _spread(tasks, camp.chapters, questions, seed)}
    write_whole(folder / KEYS / "_tasks.py", path.read_bytes())
    write_whole(folder / KEYS / f"ch{_NAME}.py", _KEY.encode())
    settings = f"format = {manifest.FORMAT}\ntitle = {json.dumps(title, ensure_ascii=False)}\n"
    write_whole(folder / manifest.FILE_NAME, settings.encode())
    write_whole(folder / KEYS / "exam.json", json.dumps(draw).encode())


def write_exam(camp: Camp, class_list: ClassList, out: Path, source: Pack, questions: int) -> Exam:
    """Run again on the same folder, it keeps the draw and adds the papers of new learners."""
    if nameless := [person.name for person in class_list.people if not person.id]:
        raise CourseError(
            _("An exam needs an id for everyone, and {name} has none.", name=nameless[0])
        )
    folder, title = out / "pack", _("{camp}: exam", camp=" ".join(camp.name.split()))
    if not (folder / KEYS / "exam.json").is_file():
        if (out / "papers").exists() or any(folder.glob("*/*.ipynb")):
            raise CourseError(_("{path} holds other files. Name a new folder for --out.", path=out))
        _start_pack(folder, title, camp, source, questions)
    exam: Exam = keys.run((folder / KEYS / f"ch{_NAME}.py").resolve()).EXAM
    for name, solved in (("notebooks", False), ("exercises", False), ("solutions", True)):
        cells = _cells(exam, title, "", solved)
        write_whole(folder / name / f"{_NAME}.ipynb", _notebook(cells))
    people = class_list.people
    for person, stem in zip(people, file_stems([person.id for person in people])):
        for place, solved in ((out / "papers", False), (folder / "solutions/papers", True)):
            # One that exists may already hold answers.
            if not (path := place / f"{stem}.ipynb").exists():
                place.mkdir(exist_ok=True)
                path.write_bytes(
                    _notebook(_cells(exam, title, person.id, solved), learner=person.id)
                )
    listed = tables.for_a_spreadsheet(["id", "name"], [[p.id, p.name] for p in people])
    write_whole(folder / PAPERS, listed.encode())
    return exam
