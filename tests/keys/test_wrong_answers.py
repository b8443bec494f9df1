"""Wrong answers that are easy to miss must fail, and unusual right ones must pass."""

import pytest

from course.catalog import EXERCISES
from course.checking.judging import Judge
from tests.keys.unusual_answers import RIGHT, WRONG

ANSWERS = [
    pytest.param(answer, right, id=f"ch{EXERCISES[answer.__name__].chapter:02}-{label}")
    for answers, right in ((WRONG, False), (RIGHT, True))
    for label, answer in answers.items()
]


@pytest.mark.parametrize(("answer", "right"), ANSWERS)
def test_it_gets_the_mark_that_it_deserves(answer, right):
    verdict = Judge(EXERCISES[answer.__name__]).judge(answer)
    assert verdict.passed == right, verdict.message
