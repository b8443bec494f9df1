"""Chapter 06: which inputs each result of an nn.LSTM has seen, measured on the layer itself."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import torch
from torch import Tensor, nn

from course.display.drawing import Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, menu, slider, switch

B, T, F, H = 3, 7, 2, 5
MOST_LAYERS = 3
CELL = (44, 24)
LEFT, RIGHT = 24, 420
DIRECTIONS = (later("forward"), later("backward"))
STATE_ROWS = (later("layer {k}, forward"), later("layer {k}, backward"))

# A run of H numbers: ("output", axis 0, axis 1, direction) or ("h_n", axis 0, axis 1).
Place = tuple[str, int, int, int] | tuple[str, int, int]


@dataclass(frozen=True)
class Reach:
    seen: dict[Place, list[tuple[int, int]]]  # the (sample, step) of each input that moves it
    twins: dict[Place, Place]  # places that hold the same numbers


def _results(lstm: nn.LSTM, x: Tensor) -> tuple[list[Place], Tensor]:
    """Every place in `output` and `h_n`, and their numbers, a row each."""
    output, (h_n, _c_n) = lstm(x)
    places: list[Place] = [
        ("output", b, t, d) for b, t, d in product(range(B), range(T), range(output.shape[2] // H))
    ]
    places += [("h_n", row, k) for row, k in product(*map(range, h_n.shape[:2]))]
    return places, torch.cat([output.reshape(-1, H), h_n.reshape(-1, H)])


@cache
def measure_reach(layers: int, bidirectional: bool, batch_first: bool) -> Reach:
    """Nudge each step of each sample of a (B, T, F) input in turn, and note what moves."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(6)
        # In float64 the faintest real influence is still far above rounding error.
        lstm = nn.LSTM(F, H, layers, batch_first=batch_first, bidirectional=bidirectional).double()
        x = torch.randn(B, T, F, dtype=torch.float64)
        places, before = _results(lstm, x)
        seen: dict[Place, list[tuple[int, int]]] = {place: [] for place in places}
        for b, t in product(range(B), range(T)):
            nudged = x.clone()
            nudged[b, t] += 1
            moved = (_results(lstm, nudged)[1] - before).abs().amax(1) > 1e-12
            for index in moved.nonzero().flatten().tolist():
                seen[places[index]].append((b, t))
    equal = (before[:, None] == before).all(2).nonzero().tolist()
    return Reach(seen, {places[i]: places[j] for i, j in equal if i != j})


def _key(place: Place) -> str:
    return ":".join(map(str, place))


def _code(place: Place, bidirectional: bool) -> str:
    half = (", :H", ", H:")[place[3]] if len(place) == 4 and bidirectional else ""
    return f"{place[0]}[{place[1]}, {place[2]}{half}]"


def _in_words(result: str, inputs: list[tuple[int, int]]) -> str:
    (b, first), (last_b, last) = min(inputs), max(inputs)
    facts = {"result": result, "b": b, "t": first}
    if b != last_b:
        return _("{result} has seen step {t} of samples {b} to {last}.", last=last_b, **facts)
    if first != last:
        return _("{result} has seen steps {t} to {last} of sample {b}.", last=last, **facts)
    return _("{result} has seen step {t} of sample {b}.", **facts)


def draw_reach(layers: int, bidirectional: bool, batch_first: bool, follow: str) -> Picture:
    reach, D = measure_reach(layers, bidirectional, batch_first), 1 + bidirectional
    choices: dict[str, Place] = {
        "middle": ("output", 1, 3, 0),
        "last": ("output", 1, T - 1, D - 1),
        "first": ("output", 1, 0, D - 1),
        "state": ("h_n", layers * D - 1, 1),
    }
    followed = choices[follow]

    def sentence(place: Place) -> str:
        return _in_words(_code(place, bidirectional), reach.seen[place])

    def result(place: Place) -> Cell:
        inputs, note = reach.seen[place], sentence(place)
        links = [f"x:{b}:{t}" for b, t in inputs]
        if twin := reach.twins.get(place):
            links.append(_key(twin))
            note += " " + _(
                "It holds the same numbers as {other}.", other=_code(twin, bidirectional)
            )
        tone = "bad" if len({b for b, _t in inputs}) > 1 else "hidden"
        strength = 0.04 + 0.05 * len(inputs)
        return Cell(str(len(inputs)), tone, strength, _key(place), links, note, place == followed)

    def step(b: int, t: int) -> Cell:
        readers = [_key(place) for place, inputs in reach.seen.items() if (b, t) in inputs]
        note = _("x[{b}, {t}] is step {t} of sample {b}. The lit results depend on it.", b=b, t=t)
        seen = (b, t) in reach.seen[followed]
        return Cell(
            _("seen") * seen, "feature", 0.06 + 0.3 * seen, f"x:{b}:{t}", readers, note, seen
        )

    options = f", num_layers={layers}" + ", bidirectional=True" * bidirectional
    build = f"lstm = nn.LSTM(F, H{options}{', batch_first=True' * batch_first})"
    picture = Picture(
        _("{build} reads an x of shape (B, T, F).", build=build) + " " + sentence(followed)
    )
    picture.code(0, 0, f"{build}\noutput, (h_n, c_n) = lstm(x)")
    picture.text(0, 68, sentence(followed), bold=True)

    picture.shape(LEFT, 98, "x", [("B", B), ("T", T), ("F", F)])
    box = picture.grid(LEFT, 126, (B, T), step, size=CELL, rows="B", columns="T")
    for d in range(D):
        name = f"output[..., {(':H', 'H:')[d]}]" if bidirectional else "output"
        picture.shape(LEFT, box.bottom + 28, name, [("B", B), ("T", T), ("H", H)])

        def output(b: int, t: int, d: int = d) -> Cell:
            return result(("output", b, t, d))

        box = picture.grid(LEFT, box.bottom + 56, (B, T), output, size=CELL, rows="B", columns="T")
        picture.text(box.right + 16, box.centre_y, _(DIRECTIONS[d]), "direction", upright=True)

    letter, size = ("B", B) if batch_first else ("T", T)
    picture.shape(RIGHT, 98, "h_n", [("L*D", layers * D), (letter, size), ("H", H)])
    box = picture.grid(
        RIGHT,
        126,
        (layers * D, size),
        lambda row, k: result(("h_n", row, k)),
        size=CELL,
        rows="L*D",
        columns=letter,
    )
    for row in range(layers * D):
        label = _(STATE_ROWS[row % D], k=row // D)
        picture.text(box.right + 8, box.y + CELL[1] * row + 16, label, "layer", size=12)
    legend = [
        _("Each box of output and h_n stands for H numbers."),
        _("It shows how many boxes of x it has seen."),
    ]
    for index, line in enumerate(legend):
        picture.text(RIGHT, box.bottom + 34 + 19 * index, line, "muted")
    if not batch_first:
        warning = [
            _("The layer reads axis 0 as time."),
            _("So the samples affect each other."),
        ]
        for index, line in enumerate(warning):
            picture.text(RIGHT, box.bottom + 84 + 19 * index, line, "bad", bold=True)
    return picture


def reach_explorer() -> Explorer:
    """Point at an output or a final state of a real nn.LSTM, and see which inputs it has seen."""
    # Measured in advance, so that no control has to wait for the layer.
    for setting in product(range(1, MOST_LAYERS + 1), (False, True), (False, True)):
        measure_reach(*setting)
    places = [
        (_("output, last step"), "last"),
        (_("output, middle step"), "middle"),
        (_("output, first step"), "first"),
        (_("h_n, last row"), "state"),
    ]
    return Explorer(
        draw_reach,
        layers=slider(_("layers L"), 1, MOST_LAYERS, 1),
        bidirectional=switch("bidirectional", True),
        batch_first=switch("batch_first", True),
        follow=menu(_("follow"), places),
    )
