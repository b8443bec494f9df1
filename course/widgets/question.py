"""The form in which a learner commits to a prediction."""

from collections.abc import Callable
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import anywidget
import traitlets

from course.checking.prediction import ChoicePrediction, Prediction, ShapePrediction
from course.display.cards import Card
from course.errors import CourseError
from course.language import _


def wording(prediction: Prediction) -> str:
    """The question, with its choices or the letters that an answer may use."""
    question = _(prediction.question)
    if isinstance(prediction, ChoicePrediction):
        choices = zip(ascii_lowercase, prediction.choices)
        return question + "\n\n" + "\n".join(f"({a}) {_(text)}" for a, text in choices)
    if not (given := getattr(prediction, "sizes", None)):
        return question
    sizes = ", ".join(f"{letter}={size}" for letter, size in given.items())
    return question + "\n\n" + _("Here {sizes}. Answer in letters or numbers.", sizes=sizes)


class Question(anywidget.AnyWidget):
    """Takes one answer. Text that cannot be read is sent back, and does not count."""

    _esm = Path(__file__).with_name("question.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("question.css").read_text(encoding="utf-8")
    form = traitlets.Dict().tag(sync=True)
    reply = traitlets.Dict().tag(sync=True)

    def __init__(self, prediction: Prediction, commit: Callable[[str], Card]) -> None:
        self.commit, self.tries = commit, 0
        self.asked = Card(_("Predict"), wording(prediction), "batch")
        choices = prediction.choices if isinstance(prediction, ChoicePrediction) else {}
        heading = Card(_("Predict"), _(prediction.question), "batch") if choices else self.asked
        is_shape = isinstance(prediction, ShapePrediction)
        labels = {
            "box": _("Shape") if is_shape else _("Number"),
            "example": "(..., ...)" if is_shape else _("a number or a formula"),
            "commit": _("Commit"),
            "waiting": _("Waiting for Python. If no cell is running, run this cell again."),
        }
        form = {"prediction": prediction.id, "heading": heading.html(), "labels": labels}
        super().__init__(form={**form, "choices": [(choice, _(choice)) for choice in choices]})
        self.on_msg(lambda widget, message, buffers: self.answer(message["text"]))

    def answer(self, text: str) -> None:
        if self.reply.get("marked"):
            return
        try:
            self.mark(text, self.commit(text))
        except CourseError as error:
            # The count makes this a change, even when the advice is the same as before.
            self.tries += 1
            self.reply = {"html": Card(_("Try again"), str(error)).html(), "tries": self.tries}

    def mark(self, text: str, result: Card) -> None:
        self.reply = {"html": result.html(), "text": text, "marked": True}

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The form, and for a page with no kernel the question alone."""
        views, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        advice = _("Run this cell to answer, or decide on your answer before you read on.")
        still = Card(self.asked.title, f"{self.asked.text}\n\n{advice}", "batch")
        return {**views, "text/plain": str(self.asked), "text/html": still.html()}, metadata
