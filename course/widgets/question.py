"""The form in which a learner commits to a prediction."""

from collections.abc import Callable
from string import ascii_lowercase

from course.checking.prediction import ChoicePrediction, Prediction, ShapePrediction
from course.display.cards import Card
from course.language import _
from course.widgets.form import Form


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


class Question(Form):
    """Takes one answer. Text that cannot be read is sent back, and does not count."""

    def __init__(self, prediction: Prediction, commit: Callable[[str], Card]) -> None:
        self.asked = Card(_("Predict"), wording(prediction), "batch")
        choices = prediction.choices if isinstance(prediction, ChoicePrediction) else {}
        is_shape = isinstance(prediction, ShapePrediction)
        super().__init__(
            Card(_("Predict"), _(prediction.question), "batch") if choices else self.asked,
            {
                "box": _("Shape") if is_shape else _("Number"),
                "example": "(..., ...)" if is_shape else _("a number or a formula"),
                "commit": _("Commit"),
            },
            lambda text: commit(text).html(),
            prediction=prediction.id,
            choices=[(choice, _(choice)) for choice in choices],
        )

    def accept(self, text: str, html: str) -> None:
        self.reply = {"html": html, "text": text, "marked": True}

    def still(self) -> dict[str, str]:
        advice = _("Run this cell to answer, or decide on your answer before you read on.")
        still = Card(self.asked.title, f"{self.asked.text}\n\n{advice}", "batch")
        return {"text/plain": str(self.asked), "text/html": still.html()}
