"""Chapter 06: the gates of an LSTM at every step of the recall task."""

from functools import partial

import torch
from torch import Tensor, nn

from course.display.drawing import Box, Cell, Picture
from course.errors import CourseError
from course.language import _, later
from course.widgets.explorer import Explorer, slider

MOST_STEPS, MOST_SAMPLES, SYMBOLS = 50, 8, "01234567"
LEFT, TOP, COLUMN, ROW = 120, 96, 15, 64
_ROWS = {
    "i": later("input gate i"),
    "g": later("candidate g"),
    "f": later("forget gate f"),
    "c": later("cell state c"),
}


@torch.no_grad()
def record_gates(lstm: nn.LSTM, x: Tensor) -> dict[str, Tensor]:
    """i, f, g and c at every step, each (B, T, H). The layer returns none of them."""
    state, steps = None, []
    h = x.new_zeros(len(x), lstm.hidden_size)
    w_ih, w_hh, *biases = lstm.parameters()
    for x_t in x.unbind(1):
        z = (x_t @ w_ih.T + h @ w_hh.T + sum(biases)).chunk(4, dim=1)
        state = lstm(x_t.unsqueeze(int(lstm.batch_first)), state)[1]
        h = state[0][0]
        steps.append(torch.stack([z[0].sigmoid(), z[1].sigmoid(), z[2].tanh(), state[1][0]]))
    return dict(zip("ifgc", torch.stack(steps, dim=2)))


def set_by_hand() -> tuple[nn.LSTM, Tensor]:
    """A layer that solves the task with no training, and sequences for it to read."""
    V = len(SYMBOLS)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(6)
        lstm = nn.LSTM(V + 1, 3, batch_first=True)
        for parameter in lstm.parameters():
            parameter.zero_()
        # The mark opens the input gates, and each unit stores one binary digit of the symbol.
        digits = torch.arange(V) >> torch.arange(3)[:, None] & 1
        lstm.get_parameter("bias_ih_l0")[:6] = torch.tensor([-6.0, 6.0]).repeat_interleave(3)
        lstm.get_parameter("weight_ih_l0")[:3, V] = 12
        lstm.get_parameter("weight_ih_l0")[6:9, :V] = 4 * digits - 2
        symbols = torch.eye(V)[torch.randint(V, (MOST_SAMPLES, MOST_STEPS))]
        marks = torch.eye(MOST_STEPS)[torch.randint(4, (MOST_SAMPLES,))]
    return lstm, torch.cat([symbols, marks[:, :, None]], dim=2)


def draw_recall(gates: dict[str, Tensor], x: Tensor, sample: int, unit: int) -> Picture:
    values = {name: gates[name][sample, :, unit].tolist() for name in _ROWS}
    symbols = [SYMBOLS[k] for k in x[sample, :, :-1].argmax(dim=1).tolist()]
    mark, memory = int(x[sample, :, -1].argmax()), values["c"]
    summary = _(
        "Unit {unit} has c = {first} after the marked step, and c = {last} after the last step.",
        unit=unit,
        first=format(memory[mark], "z.2f"),
        last=format(memory[-1], "z.2f"),
    )
    picture = Picture(summary)
    picture.text(0, 10, summary, bold=True)
    picture.code(0, 22, "c_new = f * c + i * g")
    picture.text(0, TOP - 11, _("symbol"))
    picture.text(LEFT + COLUMN * mark, TOP - 30, _("▼ marked"), "time", size=12)
    for t, symbol in enumerate(symbols):
        numbers = {name: f"{row[t]:z.2f}" for name, row in values.items()}
        note = _(
            "Step {t} reads symbol {symbol}. It keeps f × c = {f} × {old} and adds "
            "i × g = {i} × {g}. The new c is {c}.",
            t=t,
            symbol=symbol,
            old=format(memory[t - 1] if t else 0, "z.2f"),
            **numbers,
        )
        left, key, marked = LEFT + COLUMN * t, f"step:{t}", t == mark
        letter = Cell(symbol, "time", 0.4 if marked else 0.06, key, (), note, marked)
        picture.cell(Box(left, TOP - 26, COLUMN, 22), letter)
        column = Box(left, TOP, COLUMN, ROW * len(_ROWS))
        picture.cell(column, Cell("", "time" if marked else "paper", 0.12, key, (), note))
        if t % 10 == 0:
            picture.text(column.centre_x, column.bottom + 16, str(t), "time", anchor="middle")
    picture.text(0, TOP + ROW * len(_ROWS) + 16, _("step"), "time")
    for index, (name, row) in enumerate(values.items()):
        high = max(1, *map(abs, row))
        low, top = -high * (name in "gc"), TOP + ROW * index + 8
        scale = (ROW - 16) / (high - low)
        zero = top + high * scale
        picture.text(0, top + 28, _(_ROWS[name]), size=12)
        for value, level in ((high, top), (low, top + ROW - 16)):
            picture.text(LEFT - 4, level + 4, f"{value:z.1f}", "muted", size=10, anchor="end")
        picture.line([(LEFT, zero), (LEFT + COLUMN * len(row), zero)], width=0.7)
        for t, value in enumerate(row):
            y, height = zero - max(value, 0) * scale, abs(value) * scale
            bar = Box(LEFT + COLUMN * t + 3, round(y, 1), COLUMN - 6, round(height, 1))
            picture.rect(bar, "hidden" if name == "c" else "muted", strength=0.9, outline=0)
    return picture


def recall_explorer(lstm: nn.LSTM | None = None, x: Tensor | None = None) -> Explorer:
    """Point at a step of the recall task, and see what one unit of `lstm` keeps and adds.

    `x` is (B, T, 9): a one-hot symbol, then the mark. The default layer has weights set by hand.
    """
    if lstm is None and x is None:
        lstm, x = set_by_hand()
    F = len(SYMBOLS) + 1
    if not isinstance(lstm, nn.LSTM) or lstm.num_layers > 1 or lstm.bidirectional or lstm.proj_size:
        raise CourseError(_("Pass an nn.LSTM with one layer, one direction and no projection."))
    if not isinstance(x, Tensor) or x.ndim != 3 or not x.numel() or x.shape[2] != F:
        raise CourseError(_("Pass x as a tensor of shape (B, T, {F}).", F=F))
    if lstm.input_size != F:
        raise CourseError(_("The layer must read {F} features.", F=F))
    if x.shape[1] > MOST_STEPS:
        raise CourseError(_("The picture has room for {most} steps.", most=MOST_STEPS))
    x = x[:MOST_SAMPLES].to(next(lstm.parameters()))
    gates = record_gates(lstm, x)
    # Open on the unit whose input gate follows the mark best, and where it stores the most.
    mark = x[:, :, -1:]
    unit = int((gates["i"] * (mark - mark.mean())).sum(dim=(0, 1)).argmax())
    sample = int((gates["i"] * gates["g"] * mark)[:, :, unit].sum(dim=1).abs().argmax())
    return Explorer(
        partial(draw_recall, gates, x),
        sample=slider(_("sample"), 0, len(x) - 1, sample),
        unit=slider(_("unit"), 0, lstm.hidden_size - 1, unit),
    )
