"""Chapter 04: one LSTM step, an operation at a time, with every number traced to its sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from course.display.drawing import Box, Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, buttons, slider

GATES = {
    "i": later("input gate: sigmoid"),
    "f": later("forget gate: sigmoid"),
    "g": later("candidate: tanh"),
    "o": later("output gate: sigmoid"),
}
CELL = (33, 22)
LEFT = 24

Sources = Callable[[int, int], tuple[Sequence[str], str]]


def step_values(B: int, F: int, H: int) -> dict[str, np.ndarray]:
    """Every array of one step, on random inputs rounded so that the sums can be checked by hand."""
    rng = np.random.default_rng(4)
    shapes = {
        "x": (B, F),
        "h": (B, H),
        "c": (B, H),
        "w_ih.T": (F, 4 * H),
        "w_hh.T": (H, 4 * H),
        "bias": (1, 4 * H),
    }
    v = {name: rng.uniform(-0.9, 0.9, shape).round(1) + 0.0 for name, shape in shapes.items()}
    v["from_x"], v["from_h"] = v["x"] @ v["w_ih.T"], v["h"] @ v["w_hh.T"]
    v["z"] = v["from_x"] + v["from_h"] + v["bias"]
    for gate, block in zip(GATES, np.split(v["z"], 4, axis=1)):
        v[gate] = np.tanh(block) if gate == "g" else 1 / (1 + np.exp(-block))
    v["kept"], v["added"] = v["f"] * v["c"], v["i"] * v["g"]
    v["c_new"] = v["kept"] + v["added"]
    v["tanh(c_new)"] = np.tanh(v["c_new"])
    v["h_new"] = v["o"] * v["tanh(c_new)"]
    return v


@dataclass
class _Step:
    """Draws the arrays of one step on a picture, each element linked to what it came from."""

    picture: Picture
    values: dict[str, np.ndarray]
    H: int

    def matrix(
        self, x: float, y: float, name: str, axes: str, sources: Sources | None = None
    ) -> Box:
        """The array `name`, with its shape above it. `axes` are its letters; a bias has one."""
        array, letters = self.values[name], axes.split()
        packed = letters[-1] == "4H"

        def cell(row: int, column: int) -> Cell:
            links, working = sources(row, column) if sources else ((), "")
            value = array[row, column]
            place = f"{row}, {column}" if len(letters) == 2 else f"{column}"
            note = f"{name}[{place}] = {working and working + ' = '}{value:.2f}"
            tone = "feature" if name == "x" else "muted" if "w_" in name[:2] else "hidden"
            strength = 0.05 + 0.25 * min(abs(value), 1)
            return Cell(f"{value:z.2f}", tone, strength, f"{name}:{row}:{column}", links, note)

        sized = list(zip(letters, array.shape[-len(letters) :]))
        self.picture.shape(x, y - (26 if packed else 10), name, sized)
        rows = letters[0] if len(letters) == 2 else ""
        box = self.picture.grid(x, y, array.shape, cell, size=CELL, limit=(5, 20), rows=rows)
        for index, gate in enumerate(GATES if packed else ()):
            block = Box(x + index * box.width / 4, y, box.width / 4, box.height)
            self.picture.rect(block, "ink")
            self.picture.text(block.centre_x, y - 7, gate, "hidden", anchor="middle", bold=True)
        return box

    def sign(self, x: float, beside: Box, symbol: str) -> None:
        self.picture.text(x, beside.centre_y + 6, symbol, size=18, anchor="middle")

    def combined(self, symbol: str, *names: str) -> Sources:
        """The sources of an element that is made from the same place in each named array."""

        def sources(row: int, column: int) -> tuple[list[str], str]:
            rows = [0 if name == "bias" else row for name in names]
            terms = [_term(self.values[name][r, column]) for name, r in zip(names, rows)]
            keys = [f"{name}:{r}:{column}" for name, r in zip(names, rows)]
            return keys, f" {symbol} ".join(terms)

        return sources

    def product(self, top: float, left: str, weight: str, result: str, inner: str) -> None:
        """The weight sits above the result and the input beside it, so their sizes line up."""
        a, w = self.values[left], self.values[weight]

        def sources(row: int, column: int) -> tuple[list[str], str]:
            pairs = range(a.shape[1])
            keys = [f"{left}:{row}:{k}" for k in pairs] + [f"{weight}:{k}:{column}" for k in pairs]
            return keys, " + ".join(f"{_term(a[row, k])} × {_term(w[k, column])}" for k in pairs)

        x = LEFT + 5 * CELL[0] + 30
        above = self.matrix(x, top + 30, weight, f"{inner} 4H")
        self.matrix(LEFT, above.bottom + 52, left, f"B {inner}")
        self.matrix(x, above.bottom + 52, result, "B 4H", sources)

    def add(self, top: float) -> None:
        y = top + 30
        for symbol, name in (("", "from_x"), ("+", "from_h"), ("+", "bias"), ("=", "z")):
            sources = self.combined("+", "from_x", "from_h", "bias") if name == "z" else None
            box = self.matrix(LEFT + 30, y, name, "4H" if name == "bias" else "B 4H", sources)
            self.sign(10, box, symbol)
            y = box.bottom + 48

    def split(self, top: float) -> None:
        z = self.matrix(LEFT + 70, top + 30, "z", "B 4H")
        for index, (gate, role) in enumerate(GATES.items()):
            activation = "tanh" if gate == "g" else "sigmoid"

            def sources(
                row: int, column: int, start: int = index * self.H, activation: str = activation
            ) -> tuple[list[str], str]:
                value = self.values["z"][row, start + column]
                working = f"{activation}(z[{row}, {start + column}]) = {activation}({value:.2f})"
                return [f"z:{row}:{start + column}"], working

            box = self.matrix(LEFT + index * 210, z.bottom + 78, gate, "B H", sources)
            origin = (z.x + (index + 0.5) * z.width / 4, z.bottom + 3)
            self.picture.line([origin, (box.x + 50, box.y - 28)], arrow=True)
            self.picture.text(box.x, box.bottom + 18, _(role), "muted", size=12)

    def equation(self, y: float, a: str, symbol: str, b: str, result: str) -> Box:
        pitch = 5 * CELL[0] + 90
        for index, name in enumerate((a, b, result)):
            sources = self.combined(symbol, a, b) if name == result else None
            box = self.matrix(LEFT + index * pitch, y, name, "B H", sources)
            if name != result:
                self.sign((box.right + box.x + pitch - 20) / 2, box, "=" if index else symbol)
        return box

    def remember(self, top: float) -> None:
        box = self.equation(top + 14, "f", "×", "c", "kept")
        box = self.equation(box.bottom + 38, "i", "×", "g", "added")
        self.equation(box.bottom + 38, "kept", "+", "added", "c_new")


def _term(value: float) -> str:
    return f"({value:.2f})" if value < 0 else f"{value:.2f}"


# Each stage's label, its code, what to notice in it, and how it is drawn.
_STAGES: dict[str, tuple[str, str, str, Callable[[_Step, float], object]]] = {
    "1 input": (
        later("1 input"),
        "from_x = x @ w_ih.T",
        later("Each result uses a row of x and a column of the weight. F disappears, and B stays."),
        lambda step, top: step.product(top, "x", "w_ih.T", "from_x", "F"),
    ),
    "2 state": (
        later("2 state"),
        "from_h = h @ w_hh.T",
        later("This is the same kind of product, for the old state. Here the inner size is H."),
        lambda step, top: step.product(top, "h", "w_hh.T", "from_h", "H"),
    ),
    "3 add": (
        later("3 add"),
        "z = from_x + from_h + bias   # bias = b_ih + b_hh",
        later("Both products have the same shape. The bias is added to every row."),
        _Step.add,
    ),
    "4 split": (
        later("4 split"),
        "i, f, g, o = z.chunk(4, dim=1)",
        later("Each gate takes a block of H columns, and applies its activation."),
        _Step.split,
    ),
    "5 new c": (
        later("5 new c"),
        "c_new = f * c + i * g",
        later("These operations work element by element. Each unit has its own memory."),
        _Step.remember,
    ),
    "6 new h": (
        later("6 new h"),
        "h_new = o * torch.tanh(c_new)",
        later("The new state has the shape of the old one, so the next step can read it."),
        lambda step, top: step.equation(top + 14, "o", "×", "tanh(c_new)", "h_new"),
    ),
}


def draw_gates(B: int, F: int, H: int, stage: str) -> Picture:
    code, lesson, draw = _STAGES[stage][1:]
    step = _("One LSTM step with B={B}, F={F} and H={H}: {code}.", B=B, F=F, H=H, code=code)
    picture = Picture(f"{step} {_(lesson)}")
    strip = picture.code(0, 0, code)
    picture.text(0, strip.bottom + 20, _(lesson))
    draw(_Step(picture, step_values(B, F, H), H), strip.bottom + 46)
    return picture


def gate_explorer() -> Explorer:
    """Step through the LSTM's equations with B, F and H free."""
    return Explorer(
        draw_gates,
        B=slider(_("batch B"), 1, 4, 3),
        F=slider(_("features F"), 1, 5, 2),
        H=slider(_("units H"), 1, 5, 5),
        stage=buttons(_("stage"), [(_(stage[0]), key) for key, stage in _STAGES.items()]),
    )
