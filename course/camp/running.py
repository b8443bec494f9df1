"""Grading and examining by a camp's file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from course import language
from course.camp.plan import Camp
from course.errors import CourseError
from course.grading.class_list import ClassList, NobodyListed
from course.grading.grading import Request
from course.grading.store import GRADEBOOK
from course.language import _
from course.packs import Pack


def for_camp(request: Request, path: Path, list_encoding: str) -> Request:
    """The request, limited to what the camp sets, with its class list and its gradebook."""
    if request.pack.papers:
        raise CourseError(
            _("An exam's pack has its own class list and questions. Leave --camp out.")
        )
    camp, class_list = Camp.read(path, request.pack), request.class_list
    if camp.class_list and not class_list:
        try:
            class_list = ClassList(camp.class_list, list_encoding)
        except NobodyListed as error:
            print(error, _("The learners are named from their files instead."))

    def gradebook(rows: Sequence[Any]) -> dict[str, str]:
        from course.camp import gradebook  # imports torch, which the workers must not wait for

        if request.chapters and not set(camp.chapters) <= set(request.chapters):
            print(_("There is no gradebook, since --chapter leaves out part of the camp."))
            return {}
        return {GRADEBOOK: gradebook.gradebook(rows, camp, class_list)}

    spoken = "" if os.environ.get("COURSE_LANG") else camp.language
    return replace(
        request,
        language=spoken,
        exercises=camp.exercises,
        class_list=class_list,
        more_tables=gradebook,
    )


def set_exam(path: Path, out: Path, pack: Pack, questions: int, list_encoding: str) -> str:
    from course.camp import exams

    camp = Camp.read(path, pack)
    if camp.class_list is None:
        raise CourseError(_("An exam needs a `class_list` in {path}.", path=path))
    class_list = ClassList(camp.class_list, list_encoding)
    with language.speaking(camp.language):
        exam = exams.write_exam(camp, class_list, out, pack, questions)
    return _(
        "Papers: {papers}. Questions on each: {questions}.\n"
        "Give each learner their own file from {folder}. Keep {pack} to yourself, and mark with:\n"
        "course grade SUBMISSIONS --pack {pack} --out DIR",
        papers=len(class_list.people),
        questions=len(exam.tasks),
        folder=out / "papers",
        pack=out / "pack",
    )
