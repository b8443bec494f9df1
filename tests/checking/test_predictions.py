import random

import pytest

from course.catalog import PREDICTIONS
from course.errors import CourseError

GATES = PREDICTIONS["04-gates"]  # (B, 4H), with B=3, F=2 and H=5


@pytest.mark.parametrize(
    "typed",
    [
        "(B, 4H)",
        "[b, 4*h]",
        "B x 4H",
        "B×4H",
        "b by 4h",
        "B 4H",
        "torch.Size([3, 20])",
        "3,20",
        "3x20",
        "（Ｂ，４Ｈ）",
        "【B、4H】",
        " (B, H*4,) ",
        "(B, 4 x H)",
        "(B, 2H + 2H)",
        "(B=3, 4H=20)",
        "(batch_size, 4 * hidden_size)",
        "`(B, 4·H)`.",
    ],
)
def test_a_shape_is_read_as_people_type_it(typed):
    assert GATES.judge(typed).passed


@pytest.mark.parametrize("typed", ["(4H, B)", "(B, H)", "(B, 4, H)", "B", "(B, 4H, 1)", "(3, 21)"])
def test_a_wrong_shape_fails(typed):
    assert not GATES.judge(typed).passed


def test_a_formula_that_is_right_only_by_coincidence_fails():
    assert not GATES.judge("(B, 2*F*H)").passed


def test_feedback_is_per_axis_and_names_the_slip():
    reply = GATES.judge("(B, H)")
    assert [right for right, _ in reply.axes] == [True, False]
    assert "You put H." in reply.axes[1][1]
    assert "That is one gate" in reply.why


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("", "Type your answer"),
        ("(B, 4Q)", "There is no Q"),
        ("(B, 4H", "could not be read"),
        ("(B, 9**9**9)", "could not be read"),
        ("(B, H/0)", "could not be read"),
        ("B," * 200, "too long"),
    ],
)
def test_unreadable_text_gets_advice(typed, advice):
    with pytest.raises(CourseError, match=advice):
        GATES.judge(typed)


def test_typed_code_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CourseError):
        GATES.judge("open('made', 'w')")
    assert not (tmp_path / "made").exists()


def test_any_text_gets_a_reply_or_advice():
    rng, outcomes = random.Random(0), set()
    for _ in range(2000):
        typed = "".join(rng.choices("BH4x*/-+(), .0\0\n（'None", k=rng.randint(1, 9)))
        try:
            outcomes.add(GATES.judge(typed).passed)
        except CourseError:
            outcomes.add("advice")
    assert {False, "advice"} <= outcomes


@pytest.mark.parametrize("typed", ["4864", "4,864", "4 864", "4*32*(4+32+2)"])
def test_a_number_may_be_grouped_or_a_formula(typed):
    assert PREDICTIONS["04-count"].judge(typed).passed


def test_a_choice_is_picked_by_its_text_its_letter_or_its_own_words():
    flat = PREDICTIONS["07-flat"]
    assert all(flat.judge(typed).passed for typed in (flat.answer, "B", "one sequence"))
    assert not flat.judge("raises").passed
    with pytest.raises(CourseError, match="Pick one of these"):
        flat.judge("it runs")
