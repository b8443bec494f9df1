"""The course's own answers are correct, so the doctor must have nothing to say about them."""

import pytest

from course.catalog import CHAPTERS, EXERCISES
from course.checking.judging import Judge
from course.checking.running import observe
from course.shape_doctor.watcher import watch
from tests import material


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=lambda exercise: exercise.id)
def test_a_solution_gets_no_finding(exercise):
    answer = material.definitions("solutions", CHAPTERS[exercise.chapter].notebook)[exercise.id]
    judge = Judge(exercise)
    for case, expected in zip(judge.cases, judge.expected, strict=True):
        with watch() as report:
            seen = observe(exercise, answer, case)
        assert seen.error == expected.error
        assert not report.findings, f"{case}\n{report}"
