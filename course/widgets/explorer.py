"""An interactive picture: labelled controls above a drawing that follows them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from course.display.drawing import Picture
from course.errors import CourseError
from course.language import _

_NATURAL_LABEL = {"description_width": "initial"}


def slider(label: str, low: int, high: int, value: int, step: int = 1) -> Any:
    if not low <= value <= high:
        message = _("Choose {label} from {low} to {high}, not {value}.")
        raise CourseError(message.format(label=label, low=low, high=high, value=value))
    return ipywidgets.IntSlider(
        value, low, high, step, description=label, style=_NATURAL_LABEL, layout={"width": "280px"}
    )


def stops(label: str, options: Sequence[float], value: float) -> Any:
    """A slider that stops only at these values."""
    look = {"style": _NATURAL_LABEL, "layout": {"width": "280px"}}
    return ipywidgets.SelectionSlider(options=options, value=value, description=label, **look)


def buttons(label: str, options: Sequence[Any], value: Any = None) -> Any:
    """A row of buttons, for a few short options. An option may be a (label, value) pair."""
    style = {**_NATURAL_LABEL, "button_width": "auto"}
    chosen = {} if value is None else {"value": value}
    return ipywidgets.ToggleButtons(options=options, description=label, style=style, **chosen)


def menu(label: str, options: Sequence[Any], value: Any = None) -> Any:
    """A drop-down list, for many or long options. An option may be a (label, value) pair."""
    chosen = {} if value is None else {"value": value}
    return ipywidgets.Dropdown(
        options=options, description=label, style=_NATURAL_LABEL, layout={"width": "auto"}, **chosen
    )


def switch(label: str, value: bool = False) -> Any:
    return ipywidgets.Checkbox(value, description=label, indent=False, layout={"width": "auto"})


class Canvas(anywidget.AnyWidget):
    """Shows the SVG, and lights linked cells in the browser with no call to the kernel."""

    _esm = Path(__file__).with_name("canvas.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("canvas.css").read_text(encoding="utf-8")
    svg = traitlets.Unicode().tag(sync=True)
    invitation = traitlets.Unicode().tag(sync=True)


class Panel(ipywidgets.VBox):
    """A box of widgets that also offers a still form of itself, for pages with no kernel."""

    def still(self) -> dict[str, str]:
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**super()._repr_mimebundle_(**options), **self.still()}

    def __repr__(self) -> str:
        return self.still()["text/plain"]


class Explorer(Panel):
    """Calls `draw` with each control's value, by name, whenever one of them moves."""

    def __init__(self, draw: Callable[..., Picture], **controls: Any) -> None:
        self.draw, self.controls, self.canvas = draw, controls, Canvas()
        self.canvas.invitation = _("Point at a cell, or click the picture and use the arrow keys.")
        self.redraw()
        bar = ipywidgets.Box(list(controls.values()))
        bar.add_class("course-controls")
        super().__init__([bar, self.canvas])
        for control in controls.values():
            control.observe(lambda change: self.redraw(), "value")

    def redraw(self) -> None:
        self.picture = self.draw(**{name: c.value for name, c in self.controls.items()})
        self.canvas.svg = self.picture.svg()

    def still(self) -> dict[str, str]:
        return {"text/plain": self.picture.description, "image/svg+xml": self.canvas.svg}


def positions(control: Any, most: int = 12) -> list[Any]:
    """Values across a control's whole range, for tests and benchmarks to move it through."""
    if isinstance(control, ipywidgets.Checkbox):
        return [False, True]
    if isinstance(control, ipywidgets.IntSlider):
        values = range(control.min, control.max + 1, control.step)
        return sorted({values[round(k * (len(values) - 1) / (most - 1))] for k in range(most)})
    return [option[1] if isinstance(option, tuple) else option for option in control.options]
