"""The form in which a learner commits to a prediction."""

from collections.abc import Callable
from string import ascii_lowercase

import ipywidgets

from course.checking.prediction import (
    ChoicePrediction,
    NumberPrediction,
    Prediction,
    ShapePrediction,
)
from course.display.cards import Card
from course.errors import CourseError
from course.widgets.explorer import Panel


def wording(prediction: Prediction) -> str:
    """The question, with its choices or the letters that an answer may use."""
    if isinstance(prediction, ChoicePrediction):
        choices = zip(ascii_lowercase, prediction.choices)
        return prediction.question + "\n\n" + "\n".join(f"({a}) {text}" for a, text in choices)
    if not isinstance(prediction, ShapePrediction | NumberPrediction) or not prediction.sizes:
        return prediction.question
    sizes = ", ".join(f"{letter}={size}" for letter, size in prediction.sizes.items())
    return f"{prediction.question}\n\nHere {sizes}. Answer in letters or numbers."


class Question(Panel):
    """Takes one answer. Text that cannot be read is sent back, and does not count."""

    def __init__(self, prediction: Prediction, commit: Callable[[str], Card]) -> None:
        self.commit = commit
        self.asked = Card("Predict", wording(prediction), "batch")
        self.feedback = ipywidgets.HTML()
        if isinstance(prediction, ChoicePrediction):
            heading = Card("Predict", prediction.question, "batch")
            self.inputs = [self._choice(choice) for choice in prediction.choices]
        else:
            heading = self.asked
            self.inputs = self._entry(
                "Shape" if isinstance(prediction, ShapePrediction) else "Number"
            )
        row = ipywidgets.Box(self.inputs, layout={"flex_flow": "row wrap", "max_width": "820px"})
        super().__init__([ipywidgets.HTML(heading.html()), row, self.feedback])
        self.add_class("course-question")

    def _choice(self, choice: str) -> ipywidgets.Button:
        button = ipywidgets.Button(description=choice, layout={"width": "auto"})

        def pick(_: object) -> None:
            button.button_style = "primary"
            self.answer(choice)

        button.on_click(pick)
        return button

    def _entry(self, label: str) -> list[ipywidgets.DOMWidget]:
        example = "(..., ...)" if label == "Shape" else "a number or a formula"
        box = ipywidgets.Text(
            description=label, placeholder=example, style={"description_width": "initial"}
        )
        button = ipywidgets.Button(description="Commit", button_style="primary")
        button.on_click(lambda _: self.answer(box.value))

        # Enter sends this message; `on_submit`, its public wrapper, is deprecated.
        def on_enter(_: object, message: dict[str, str], __: object) -> None:
            if message.get("event") == "submit":
                self.answer(box.value)

        box.on_msg(on_enter)
        return [box, button]

    def answer(self, text: str) -> None:
        try:
            reply = self.commit(text)
        except CourseError as error:
            self.feedback.value = Card("Try again", str(error)).html()
            return
        self.feedback.value = reply.html()
        for widget in self.inputs:
            widget.disabled = True

    def still(self) -> dict[str, str]:
        return {"text/plain": str(self.asked), "text/html": self.asked.html()}
