"""Chapter 15: point at a step of a forecast, and see what it was made from."""

from course.display.drawing import Box, Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, menu, slider

LEFT, PITCH, WIDTH, HEIGHT = 100, 62, 44, 26
INPUT, STATE, FORECAST = 190, 125, 60  # the top of each row

# Each method's name, its code, and what is said of forecast {k}.
METHODS = {
    "direct": (
        later("direct"),
        "forecast = head(output[:, -1])",
        later("Forecast {k} comes from the last state, through row {k} of the output layer."),
    ),
    "recursive": (
        later("recursive"),
        "value = head(output);  output, state = lstm(cat([value, clock]), state)",
        later("Forecast {k} is made from the window and from every forecast before it."),
    ),
    "forced": (
        later("recursive, with teacher forcing"),
        "forecast = head(lstm(cat([x, true_rows]))[0])",
        later("Forecast {k} is made from the window and from every true value before it."),
    ),
    "decoder": (
        later("encoder-decoder"),
        "forecast = head(decoder(clock, state)[0])",
        later("Forecast {k} is made from the encoder's last state and the clock up to step {k}."),
    ),
    "attention": (
        later("encoder-decoder with attention"),
        "forecast = head(cat([queries, weights @ encoded]))",
        later("Forecast {k} reads its decoder state, and every encoder output directly."),
    ),
}


def sources(method: str, steps: int, k: int) -> list[str]:
    """The keys of the cells that forecast k is made from, apart from the window."""
    earlier, so_far = range(k), range(k + 1)
    read = [f"h{t}" for t in (range(steps) if method == "attention" else [steps - 1])]
    if method == "direct":
        return read
    if method in ("decoder", "attention"):
        return read + [f"{row}{j}" for j in so_far for row in ("in", "state")]
    fed_back = [f"f{j}" for j in earlier] if method == "recursive" else []
    return read + fed_back + [f"{row}{j}" for j in earlier for row in ("in", "state")]


def _box(column: int, top: float) -> Box:
    return Box(LEFT + column * PITCH, top, WIDTH, HEIGHT)


def _draw_step(picture: Picture, column: int, given: Cell, state: Cell) -> None:
    """One input, the state that it makes, and the arrows into that state."""
    below, box = picture.cell(_box(column, INPUT), given), picture.cell(_box(column, STATE), state)
    picture.line([(box.centre_x, below.y), (box.centre_x, box.bottom)], arrow=True)
    if column:
        before = _box(column - 1, STATE)
        picture.line([(before.right, box.centre_y), (box.x, box.centre_y)], arrow=True)


def draw_forecast_steps(method: str, steps: int, horizon: int) -> Picture:
    _name, code, note = METHODS[method]
    picture = Picture(_(note, k=horizon - 1))
    picture.code(0, 0, code)
    for top, row in ((FORECAST, _("forecasts")), (STATE, _("states")), (INPUT, _("inputs"))):
        picture.text(0, top + 17, row, "muted")
    for t in range(steps):
        given = Cell(f"x{t}", "feature", 0.2, f"x{t}", (), _("Row {t} of the window.", t=t))
        words = _("The state after reading rows 0 to {t}.", t=t)
        read = [f"x{row}" for row in range(t + 1)]
        _draw_step(picture, t, given, Cell(f"h{t}", "hidden", 0.2, f"h{t}", read, words))
    decodes = method in ("decoder", "attention")
    for k in range(horizon):
        links = [*(f"x{t}" for t in range(steps)), *sources(method, steps, k)]
        cell = Cell(f"f{k}", "time", 0.3, f"f{k}", links, _(note, k=k))
        box = picture.cell(_box(steps + k, FORECAST), cell)
        origin = _box(steps - 1 if method == "direct" else steps + k - (not decodes), STATE)
        picture.line([(origin.centre_x, STATE), (box.centre_x, box.bottom)], "time", arrow=True)
        if decodes:
            words = _("The clock at step {k}.", k=k)
            given = Cell(f"clock{k}", "feature", 0.2, f"in{k}", (), words)
        elif method == "direct" or k == horizon - 1:
            continue
        elif method == "forced":
            words = _("The true value at step {k}. Only training has it.", k=k)
            given = Cell(f"y{k}", "good", 0.2, f"in{k}", (), words, marked=True)
        else:
            words = _("Forecast {k}, used as an input, together with its error.", k=k)
            given = Cell(f"f{k}", "time", 0.3, f"in{k}", [f"f{k}"], words)
        state = Cell(f"d{k}" if decodes else f"h{steps + k}", "hidden", 0.2, f"state{k}")
        _draw_step(picture, steps + k, given, state)
    if method == "attention":
        picture.text(LEFT, FORECAST - 10, _("Every forecast has the dashed links of f0."), "hidden")
        for t in range(steps):
            ends = (_box(t, STATE).centre_x, STATE), (_box(steps, 0).x, FORECAST + HEIGHT / 2)
            picture.line(ends, "hidden", width=1, dashed=True)
    picture.axis_across(LEFT, _box(steps - 1, 0).right, INPUT + 58, f"T={steps}")
    picture.axis_across(
        _box(steps, 0).x, _box(steps + horizon - 1, 0).right, INPUT + 58, f"K={horizon}"
    )
    return picture


def forecast_explorer() -> Explorer:
    """A window, and the steps after it, under each way of forecasting them."""
    return Explorer(
        draw_forecast_steps,
        method=menu(
            _("method"), [(_(about[0]), key) for key, about in METHODS.items()], "recursive"
        ),
        steps=slider(_("steps T"), 2, 6, 5),
        horizon=slider(_("horizon K"), 2, 6, 4),
    )
