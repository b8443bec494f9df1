"""A card with one box or a row of choices, and a reply below it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from course.display.cards import Card
from course.errors import CourseError
from course.language import _


class Form(anywidget.AnyWidget):
    """`respond` turns the text into HTML, or raises a CourseError. form.js reads the options."""

    _esm = Path(__file__).with_name("form.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("form.css").read_text(encoding="utf-8")
    form = traitlets.Dict().tag(sync=True)
    reply = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        heading: Card,
        labels: Mapping[str, str],
        respond: Callable[[str], str],
        **options: Any,
    ) -> None:
        self.heading, self.respond, self.tries = heading, respond, 0
        waiting = _("Waiting for Python. If no cell is running, run this cell again.")
        labels = {"waiting": waiting, **labels}
        super().__init__(form={"heading": heading.html(), "labels": labels, **options})
        self.on_msg(lambda widget, message, buffers: self.answer(message["text"]))

    def answer(self, text: str) -> None:
        # The count makes each reply a change, even when its words are the same as before.
        self.tries += 1
        try:
            self.accept(text, self.respond(text))
        except CourseError as error:
            self.reply = {"html": Card(_("Try again"), str(error)).html(), "tries": self.tries}

    def accept(self, text: str, html: str) -> None:
        self.reply = {"html": html, "tries": self.tries}

    def still(self) -> dict[str, str]:
        """What a page with no kernel shows."""
        return self.heading.views()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        views, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return {**views, **self.still()}, metadata
