"""A reader of Chinese meets no English sentence in a hint, a reply or a picture."""

import re
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from course import language
from course.catalog import CHAPTERS
from course.checking import ChoicePrediction, feedback
from course.checking.cases import plan_cases
from course.checking.marks import Mark, Problem
from course.language import _
from course.widgets import chains, explorers, lstm_cell
from course.widgets.explorer import positions
from course.widgets.forecasts import forecast_plot
from course.widgets.journey import journey
from course.widgets.npu_steps import call_steps
from course.widgets.question import wording
from course.widgets.tensor import draw_tensor
from tests.widgets.test_every_explorer import assert_labels_fit

CODE = re.compile(r"(?s:```.*?```)|`[^`\n]+`|(?m:^    .*)")
SENTENCE = re.compile(r"(?<![\w.])[A-Za-z][a-z]+,?(?: [a-z]+,?)+ [a-z]{2,}(?![\w(\[])", re.ASCII)
# The broadcasting picture quotes PyTorch.
QUOTED = re.compile(r"The size of tensor a .* dimension \d+")
DIAGRAMS = {
    "journey": journey,
    "loop": chains.loop_diagram,
    "loop-backward": partial(chains.loop_diagram, backward=True),
    "decoding": chains.decoding_diagram,
    "layers": partial(chains.layers_diagram, 2),
    "directions": chains.directions_diagram,
    "encoder": chains.encoder_diagram,
    **{
        f"cell-{part}": partial(lstm_cell.cell_diagram, part)
        for part in ("forget", "input", "output", "all")
    },
    "call": call_steps,
    "forecasts": partial(forecast_plot, np.arange(30.0), np.arange(30.0) + 1, "rentals"),
    "tensor": partial(draw_tensor, np.zeros((2, 2, 9, 30, 30))),
    "empty-tensor": partial(draw_tensor, np.zeros((0, 3))),
}
every_chapter = pytest.mark.parametrize(
    "chapter", CHAPTERS.values(), ids=lambda chapter: f"ch{chapter.number:02}"
)


@pytest.fixture(autouse=True)
def chinese():
    with language.speaking("zh"):
        yield


def english(texts):
    return sorted({text for text in texts if SENTENCE.search(CODE.sub("·", text))})


def assert_reads_well(picture, setting=None):
    quoted = "".join(QUOTED.findall(picture.description))
    drawn = ElementTree.fromstring(picture.svg()).findall(".//{*}text")
    code = [each.text or "" for each in drawn if "mono" in each.get("class", "")]
    lines = ["".join(each.itertext()) for each in drawn if "mono" not in each.get("class", "")]
    texts = [QUOTED.sub("", picture.description), *(cell.note for cell in picture.cells)]
    texts += [line for line in lines if line not in quoted]
    texts += [line.partition("# ")[2] for line in code]
    assert english(texts) == [], setting
    assert_labels_fit(picture, setting)


def test_english_is_noticed_but_code_is_not():
    left = ["请注意：it has axes。", "Swap the axes.", "这是 `x`。Use a view"]
    assert english(left) == sorted(left)
    assert english(["用 `for step in x` 循环", "抛出：\n\n    size must match here"]) == []


@every_chapter
def test_hints_and_rules(chapter):
    texts = [text for each in chapter.exercises for text in (*each.hints, *each.rules.values())]
    assert english(map(_, texts)) == []


@every_chapter
def test_the_feedback_on_each_mistake(chapter):
    texts = []
    for exercise in chapter.exercises:
        cases = plan_cases(exercise.sizes, 0)
        # Running the mistakes is slow, and adds only the sentences that the next test reads.
        marks = [Mark("failed", Problem("no-return"), each.name, 0) for each in exercise.mistakes]
        texts += [feedback.describe(mark, exercise, cases) for mark in marks]
    assert english(texts) == []


def test_the_feedback_that_all_exercises_share():
    tables = (feedback._PROBLEMS, feedback._TYPES, feedback._EDGES)
    assert english(_(text) for table in tables for text in table.values()) == []


@every_chapter
def test_questions_and_replies(chapter):
    texts = []
    for prediction in chapter.predictions:
        if isinstance(prediction, ChoicePrediction):
            answers = [_(choice) for choice in prediction.choices]
            texts += answers
        else:
            answers = [prediction.answer, *prediction.slips, "977"]
        texts.append(wording(prediction))
        for reply in map(prediction.judge, answers):
            texts += [reply.why, *(remark for passed, remark in reply.axes)]
    assert english(texts) == []


@pytest.mark.parametrize("name", DIAGRAMS)
def test_the_picture_of_a_diagram(name):
    assert_reads_well(DIAGRAMS[name]())


@pytest.mark.parametrize("name", explorers())
def test_the_pictures_and_controls_of_an_explorer(name):
    explorer = explorers()[name]()
    opening = {key: control.value for key, control in explorer.controls.items()}
    assert english([explorer.canvas.invitation]) == []
    for key, control in explorer.controls.items():
        options = getattr(control, "options", ())
        labels = [str(each[0] if isinstance(each, tuple) else each) for each in options]
        assert english([control.description, *labels]) == []
        for value in positions(control):
            assert_reads_well(explorer.draw(**opening | {key: value}), (key, value))
