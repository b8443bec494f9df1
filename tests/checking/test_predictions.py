import random

import pytest

from course.checking import ChoicePrediction, NumberPrediction, ShapePrediction
from course.errors import CourseError


def shape(axes, slips=(), **sizes):
    return ShapePrediction("id", "?", sizes, [(a, "why") for a in axes.split()], "So.", dict(slips))


def number(answer, **sizes):
    return NumberPrediction("id", "?", sizes, answer, "So.")


GATES = shape("B 4H", {"B H": "That is one gate."}, B=3, F=2, H=5)
IMAGES = shape("B 1 H W", B=1797, H=8, W=8)
COUNT = number("4H(F+H+2)", B=64, F=4, H=32)
BYTES = number("4*B*T*F", B=256, T=48, F=4)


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
        "（批次，4H）",
        "（批量大小，4乘隐藏层大小）",
        "B*4H",
        "3 * 20",
        "B=3 4H=20",
        "gates.shape = (3, 20)",
        "(batch: 3, gates: 20)",
        "(3 samples, 20.0)",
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
    assert COUNT.judge(typed).passed


def test_a_choice_is_picked_by_its_text_its_letter_or_its_own_words():
    flat = ChoicePrediction(
        "id",
        "?",
        {"It raises": "No.", "It runs as one sequence": "", "It runs well": "No."},
        "It runs as one sequence",
        "So.",
    )
    assert all(flat.judge(typed).passed for typed in (flat.answer, "B", "(b)", "one sequence"))
    assert not flat.judge("raises").passed
    with pytest.raises(CourseError, match="Pick one of these"):
        flat.judge("it runs")


@pytest.mark.parametrize(
    ("prediction", "right", "wrong", "asked"),
    [
        (
            COUNT,
            ["4HF+4H²+8H", "4HF+4H^2+8H", "4*H*F + 4*H**2 + 8*H", "4864个参数", "4H(F+H+2)=4864"],
            ["4HF+4H2+8H", "4H(F+H+1) parameters"],
            ["4H(F+H+2)=4863", "4.864", "4,86", "5 thousand", "H^H^H", "48万"],
        ),
        (
            number("288"),
            ["T=288", "T = 2*24*6 = 288", "288.0", "288 steps", "288 time steps", "2 times 144"],
            ["T=28", "-288"],
            ["288.5", "288 or 144"],
        ),
        (BYTES, ["196608 bytes", "196,608字节"], ["49152 bytes"], ["196608 B", "192 kilobytes"]),
        (
            IMAGES,
            ["(batch, 1, height, width)", "(1,797, 1, 8, 8)", "1,797,1,8,8", "1,797 x 1 x 8 x 8"],
            ["(B=5, 1, H=3, W=99)", "(1, 797, 1, 8, 8)", "(1,796, 1, 8, 8)"],
            ["B*H*W"],
        ),
        (shape("B F", B=3, F=2), ["3*2", "(B*F)"], ["2*3", "(3*2,)", "6"], ["3*2*1"]),
        (shape("B*F", B=3, F=2), ["(3*2,)", "6"], ["3,2"], ["3*2"]),
        (shape("B H", B=3, H=200), ["(3,200)", "3,200, "], ["3200"], []),
        (shape("1 T", B=365, T=24), ["(B=1, T=24)"], ["(B=365, T=24)"], ["(1, 2T=24)"]),
    ],
)
def test_a_way_of_writing_is_marked_or_asked_about(prediction, right, wrong, asked):
    assert [typed for typed in right + wrong if prediction.judge(typed).passed] == right
    for typed in asked:
        with pytest.raises(CourseError):
            prediction.judge(typed)


def test_however_a_shape_is_written_only_its_sizes_decide_the_mark():
    rng = random.Random(0)
    names = {
        "B": ["batch", "批次"],
        "T": ["time steps", "时间步"],
        "H": ["hidden_size", "隐藏层大小"],
    }
    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    for _ in range(500):
        sizes = dict(zip(names, rng.sample([2, 3, 7, 24, 128, 365, 1797, 8645], 3)))
        axes = [(rng.choice([1, 1, 4]), letter) for letter in rng.sample(list(names), 3)]
        prediction = shape(" ".join(f"{k}{letter}" for k, letter in axes), **sizes)
        wrong_at = rng.choice([None, None, 0, 1, 2])
        parts = []
        for index, (k, letter) in enumerate(axes):
            k += index == wrong_at
            n, word = k * sizes[letter], rng.choice(names[letter])
            ways = [n, f"{n:,}", f"{n}.0", f"{k}{letter}", f"{k}*{word}", f"{letter}={n}"]
            parts.append(str(rng.choice([*ways, f"{k}{letter} = {n}", f"{k}{letter}^1"])))
        body = rng.choice([", ", " x ", " × ", "; "]).join(parts)
        typed = rng.choice(["{}", "({})", "[{}]", "torch.Size([{}])"]).format(body)
        typed = rng.choice([typed, typed.lower(), typed.translate(wide)])
        assert prediction.judge(typed).passed == (wrong_at is None), typed
