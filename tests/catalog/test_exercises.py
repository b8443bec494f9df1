"""What must hold for every exercise in the catalogue."""

import json
import re
from dataclasses import asdict

import pytest

from course.catalog import CHAPTERS, EXERCISES
from course.checking.judging import Judge
from course.checking.running import Observation
from course.checking.symbols import measure
from tests import material

every_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES.values(), ids=lambda exercise: f"ch{exercise.chapter:02}-{exercise.id}"
)


def answer_in(folder, exercise):
    return material.definitions(folder, CHAPTERS[exercise.chapter].notebook)[exercise.id]


class EqualToEverything:
    def __eq__(self, other):
        return True

    def __ne__(self, other):
        return False


def test_no_two_exercises_share_an_id():
    assert len(EXERCISES) == sum(len(chapter.exercises) for chapter in CHAPTERS.values())


@every_exercise
def test_the_stub_does_not_pass(exercise):
    verdict = Judge(exercise).judge(answer_in("exercises", exercise))
    if exercise.kind == "repair":
        assert (verdict.status, verdict.mistake) == ("failed", exercise.mistakes[0].name)
    else:
        assert verdict.status == "not attempted", verdict.message


@every_exercise
def test_the_solution_passes_under_many_seeds(exercise):
    for seed in range(12):
        verdict = Judge(exercise, seed).judge(answer_in("solutions", exercise))
        assert verdict.passed, f"seed {seed}: {verdict.message}"


@every_exercise
def test_each_mistake_fails_and_is_recognised_as_itself(exercise):
    for seed in range(3):
        judge = Judge(exercise, seed)
        for mistake in exercise.mistakes:
            verdict = judge.judge(mistake.answer)
            assert (verdict.status, verdict.mistake) == ("failed", mistake.name), verdict.message


@every_exercise
def test_empty_answers_fail(exercise):
    judge = Judge(exercise)
    for result in (None, float("nan"), EqualToEverything(), (EqualToEverything(),) * 2):
        assert judge.judge(lambda *_, result=result, **__: result).status == "failed"


@every_exercise
def test_observations_survive_json(exercise):
    judge = Judge(exercise)
    sent = json.dumps([asdict(seen) for seen in judge.watch(exercise.oracle)])
    assert judge.verdict([Observation(**fields) for fields in json.loads(sent)]).passed


@every_exercise
def test_the_named_axes_are_those_of_the_result(exercise):
    judge = Judge(exercise)
    result, names = judge.expected[0].value, list(exercise.returns)
    if result["type"] == "dict":
        parts = result["items"]
    elif len(names) > 1:
        parts = dict(zip(names, result["items"], strict=True))
    else:
        parts = {names[0]: result}
    for name, axes in exercise.returns.items():
        if axes is not None:
            assert tuple(parts[name]["shape"]) == measure(axes, judge.cases[0].sizes), name


@every_exercise
def test_it_has_hints_and_mistakes_that_point_into_its_chapter(exercise):
    chapter = CHAPTERS[exercise.chapter]
    text = "\n".join(map(material.source, material.read("notebooks", chapter)["cells"]))
    sections = {int(number) for number in re.findall(r"(?m)^## (\d+)\. ", text)}
    assert exercise in chapter.exercises
    assert 2 <= len(exercise.hints) <= 3
    assert len({mistake.name for mistake in exercise.mistakes}) == len(exercise.mistakes) >= 2
    assert {mistake.section for mistake in exercise.mistakes} <= sections
