"""What must hold for every exercise of this course: the build's checks, and our stricter rules."""

import json
import pickle
from dataclasses import asdict
from functools import cache

import pytest

from course import packs
from course.catalog import CHAPTERS, EXERCISES
from course.checking.judging import Judge
from course.checking.running import Observation, observe
from course.packs import cells, public, verifying
from tests import material

PACK = packs.built_in()
every_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES.values(), ids=lambda exercise: f"ch{exercise.chapter:02}-{exercise.id}"
)


def solution_of(exercise):
    return material.definitions("solutions", CHAPTERS[exercise.chapter].notebook)[exercise.id]


@cache
def judge_of(id):
    return Judge(EXERCISES[id])


class EqualToEverything:
    def __eq__(self, other):
        return True

    def __ne__(self, other):
        return False


@pytest.mark.parametrize("number", CHAPTERS, ids=lambda number: f"ch{number:02}")
def test_stubs_fail_and_each_mistake_is_recognised_as_itself(number):
    assert list(verifying.exercise_faults(PACK, number, seeds=3)) == []


@every_exercise
def test_the_solution_passes_under_many_seeds(exercise):
    # benchmarks/training.py gives the exercises that declare themselves slow their many seeds.
    for seed in range(3, 4 if exercise.seconds else 12):
        verdict = Judge(exercise, seed).judge(solution_of(exercise))
        assert verdict.passed, f"seed {seed}: {verdict.message}"


@every_exercise
def test_empty_answers_fail(exercise):
    judge = judge_of(exercise.id)
    for result in (None, float("nan"), EqualToEverything(), (EqualToEverything(),) * 2):
        verdict = judge.judge(lambda *_, result=result, **__: result)
        assert verdict.status == "failed" and verdict.message


@every_exercise
def test_the_public_half_alone_can_watch_an_answer(exercise):
    half, judge = pickle.loads(public.packed(PACK, exercise)), judge_of(exercise.id)
    sent = json.dumps([asdict(observe(half, solution_of(exercise), case)) for case in judge.cases])
    assert judge.verdict([Observation(**fields) for fields in json.loads(sent)]).passed


@every_exercise
def test_it_has_a_level_a_worked_case_hints_and_mistakes(exercise):
    statement = cells.statements(PACK.cells("exercises", exercise.chapter))[exercise.id]
    assert statement.level == ("core" if exercise.core else "stretch")
    assert exercise.id in "".join(verifying.WORKED_CASE.findall(statement.text))
    assert 2 <= len(exercise.hints) <= 3
    assert len({mistake.name for mistake in exercise.mistakes}) == len(exercise.mistakes) >= 2
