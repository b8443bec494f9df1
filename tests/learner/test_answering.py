import subprocess
import sys

import pytest
from torch import nn

from course import check, hint, predict, raises, show_progress, strict_checks
from course.catalog import CHAPTERS, EXERCISES, PREDICTIONS
from course.errors import CourseError
from course.learner import answering
from course.learner.overview import Overview
from course.workspace import progress


def named(id, function):
    def answer(*given):
        return function(*given)

    answer.__name__ = id
    return answer


RIGHT = named("latest_rentals", lambda x: x[:, -1, 0])
WRONG = named("latest_rentals", EXERCISES["latest_rentals"].mistakes[0].answer)


def test_importing_the_course_loads_nothing_heavy():
    script = "import course, sys; print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_check_returns_prints_and_records(workspace, capsys):
    wrong, right = check(WRONG), check(RIGHT)
    assert (wrong.passed, wrong.mistake) == (False, EXERCISES["latest_rentals"].mistakes[0].name)
    assert (right.passed, right.mistake) == (True, None)
    assert wrong.message in capsys.readouterr().out
    saved = progress.read(workspace)["exercises"]["latest_rentals"]
    assert (saved["passed"], saved["attempts"]) == (True, 2)
    show_progress()
    assert f"1 of {len(EXERCISES)} exercises passed" in capsys.readouterr().out


def test_an_untouched_stub_is_not_an_attempt(workspace):
    def latest_rentals(x):
        raise NotImplementedError

    assert check(latest_rentals).status == "not attempted"
    assert progress.read(workspace)["exercises"] == {}


def test_strict_checks_raise_and_record_nothing(workspace):
    strict_checks()
    assert check(RIGHT).passed
    with pytest.raises(AssertionError, match="is not right yet"):
        check(WRONG)
    assert list(workspace.iterdir()) == []


def test_outside_a_workspace_checks_work_and_record_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("COURSE_WORKSPACE")
    monkeypatch.chdir(tmp_path)
    assert check(RIGHT).passed
    assert check(RIGHT).passed and list(tmp_path.rglob("*.json")) == []
    assert capsys.readouterr().out.count("is not in a workspace") == 1


def test_a_workspace_that_has_gone_is_reported_and_not_made_again(workspace, capsys):
    workspace.rmdir()
    assert check(RIGHT).passed
    assert "does not exist" in capsys.readouterr().out and not workspace.exists()


def test_hints_outlast_the_kernel_until_a_reset(workspace, tmp_path):
    hint("lstm_step")
    answering._hints_given.clear()
    assert "Hint 2 of" in str(hint("lstm_step"))
    progress.forget(workspace, ["lstm_step"], tmp_path)
    assert progress.read(workspace)["hints"] == {}


@pytest.mark.parametrize(("id", "first"), [("04-gates", "(B, H)"), ("07-flat", "a")])
def test_asking_again_shows_the_first_answer_and_its_mark(capsys, id, first):
    marked = predict(id, first)
    predict(id, PREDICTIONS[id].answer)
    capsys.readouterr()
    predict(id)
    shown = capsys.readouterr().out
    assert "You answered:" in shown and str(marked) in shown


def test_next_is_the_chapter_until_that_has_been_read(workspace):
    check(RIGHT)
    assert Overview(workspace).next_step[1] == f"notebooks/{CHAPTERS[1].notebook}"
    for prediction in CHAPTERS[1].predictions:
        predict(prediction.id, prediction.answer)
    assert Overview(workspace).next_step[1] == f"exercises/{CHAPTERS[1].notebook}"


def test_a_damaged_progress_file_gets_one_message_and_blocks_no_check(workspace, capsys):
    (workspace / progress.FILE_NAME).write_text("{half")
    assert check(RIGHT).passed and check(RIGHT).passed
    assert capsys.readouterr().out.count("is damaged") == 1
    assert (workspace / progress.FILE_NAME).read_text() == "{half"


def test_an_answer_that_raises_gets_the_doctors_explanation():
    def latest_rentals(x):
        signals = x[:, :, 0]
        return nn.Conv1d(1, 1, kernel_size=1)(signals)

    explanation = check(latest_rentals).message.partition("The shape doctor")[2]
    assert "no channel axis" in explanation and "unsqueeze(1)" in explanation


def test_the_doctor_is_silent_about_an_error_that_has_nothing_to_do_with_shapes():
    message = check(named("latest_rentals", lambda x: 1 / 0)).message
    assert "ZeroDivisionError" in message and "doctor" not in message


def test_hints_come_one_at_a_time():
    hints = EXERCISES["lstm_step"].hints
    shown = [str(hint("lstm_step")) for _ in range(4)]
    assert [sum(each in text for each in hints) for text in shown] == [1, 2, 3, 3]


def test_a_prediction_keeps_its_first_result(workspace):
    assert not predict("04-gates", "(B, H)").passed
    assert predict("04-gates", (3, 20)).passed
    assert progress.read(workspace)["predictions"]["04-gates"] == {"passed": False, "attempts": 2}


def test_outside_jupyter_a_prediction_says_how_to_answer(capsys):
    predict("04-gates")
    assert 'predict("04-gates", "...")' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: check("lstm_step"), "no quotes"),
        (lambda: check(named("lstm_stp", print)), "Did you mean 'lstm_step'"),
        (lambda: hint("make_window"), "Did you mean 'make_windows'"),
        (lambda: predict("04-gate"), "Did you mean '04-gates'"),
    ],
)
def test_bad_arguments_get_advice(call, advice):
    with pytest.raises(CourseError, match=advice):
        call()


def test_raises_shows_the_expected_error_and_accepts_no_other(capsys):
    with raises(ZeroDivisionError, "by zero"):
        divmod(1, 0)
    assert "It raises ZeroDivisionError" in capsys.readouterr().out
    with pytest.raises(AssertionError, match="but it ran"), raises(ZeroDivisionError):
        divmod(1, 1)
    with pytest.raises(AssertionError, match="Expected 'other'"), raises(ValueError, "other"):
        int("x")
    with pytest.raises(ValueError), raises(ZeroDivisionError):
        int("x")
