"""Chapter 08: the memory that a loop over one LSTM cell needs for a batch."""

from dataclasses import dataclass

from course.display.drawing import Box, Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, buttons, stops

FLOAT32_BYTES = 4
BARS_LEFT, LONGEST_BAR, TOP, PITCH = 300, 440, 96, 30
# Each part's label, and what it is for.
PART_TEXTS = {
    "batch": (later("batch"), later("This is the input itself.")),
    "weights": (later("weights"), later("Every step uses the same weights.")),
    "state": (later("state"), later("Only the latest h and c are kept.")),
    "gradients": (later("gradients"), later("Each weight has one gradient.")),
    "Adam": (later("Adam"), later("Adam keeps two averages for each weight.")),
    "activations": (later("activations"), later("Every step keeps i, f, g, o, h, c and tanh(c).")),
}


@dataclass(frozen=True)
class MemoryShare:
    """One use of memory. Its formula counts numbers, and holds the letters that it grows with."""

    name: str
    formula: str
    numbers: int
    tone: str

    @property
    def bytes(self) -> int:
        return FLOAT32_BYTES * self.numbers


Part = MemoryShare  # its released name


def memory_parts(training: bool, B: int, T: int, F: int, H: int) -> list[MemoryShare]:
    """What is held from step to step. Results that live only within one step are left out."""
    weights, formula = 4 * H * (F + H + 2), "4H(F + H + 2)"
    always = [
        MemoryShare("batch", "B × T × F", B * T * F, "feature"),
        MemoryShare("weights", formula, weights, "layer"),
    ]
    if not training:
        return [*always, MemoryShare("state", "2 × B × H", 2 * B * H, "hidden")]
    return [
        *always,
        MemoryShare("gradients", formula, weights, "layer"),
        MemoryShare("Adam", f"2 × {formula}", 2 * weights, "layer"),
        MemoryShare("activations", "7 × B × T × H", 7 * B * T * H, "hidden"),
    ]


def _amount(size: float, base: int = 1000) -> str:
    units = [_("bytes"), "kB", "MB", "GB"] if base == 1000 else [_("bytes"), "KiB", "MiB", "GiB"]
    power = max(power for power in range(len(units)) if size >= base**power)
    return f"{size / base**power:,.{min(power, 1)}f} {units[power]}"


def _draw_part(picture: Picture, part: MemoryShare, total: int, y: float) -> None:
    label, purpose = map(_, PART_TEXTS[part.name])
    size = _("{numbers:,} numbers, or {bytes:,} bytes.", numbers=part.numbers, bytes=part.bytes)
    note = f"{size} {purpose}"
    picture.cell(Box(0, y, 96, 22), Cell(label, part.tone, 0.12, part.name, (), note))
    picture.text(108, y + 16, part.formula, "muted", mono=True)
    bar = Box(BARS_LEFT, y, max(2, round(LONGEST_BAR * part.bytes / total)), 22)
    picture.cell(bar, Cell("", part.tone, 0.6, part.name, (), note))
    picture.text(bar.right + 8, y + 16, _amount(part.bytes))


def draw_memory(training: bool, **sizes: int) -> Picture:
    parts = memory_parts(training, **sizes)
    total = sum(part.bytes for part in parts)
    amounts = {"decimal": _amount(total), "binary": _amount(total, 1024)}
    if training:
        headline = _("Training needs {decimal}, which is {binary}.", **amounts)
    else:
        headline = _("Forecasting needs {decimal}, which is {binary}.", **amounts)
    picture = Picture(headline)
    loop = "for step in x.unbind(1): h, c = cell(step, (h, c))"
    strip = picture.code(0, 0, loop if training else f"{loop}   # torch.no_grad()")
    picture.shape(0, strip.bottom + 22, "x", [(letter, sizes[letter]) for letter in "BTF"])
    picture.shape(BARS_LEFT, strip.bottom + 22, "h", [(letter, sizes[letter]) for letter in "BH"])
    picture.text(108, TOP - 10, _("numbers"), "muted", size=12)
    picture.text(BARS_LEFT, TOP - 10, _("at 4 bytes each"), "muted", size=12)
    for line, part in enumerate(parts):
        _draw_part(picture, part, total, TOP + line * PITCH)
    y = picture.text(0, TOP + len(parts) * PITCH + 18, headline, bold=True).bottom + 14
    for place, (letter, tone) in enumerate(zip("BTFH", ("batch", "time", "feature", "hidden"))):
        half = (sizes[letter] + 1) // 2
        smaller = sum(part.bytes for part in memory_parts(training, **sizes | {letter: half}))
        links = [part.name for part in parts if letter in part.formula]
        note = _(
            "With {axis}={half}, the total is {total}.",
            axis=letter,
            half=half,
            total=_amount(smaller),
        )
        text = _("halve {axis}: saves {share:.0%}", axis=letter, share=1 - smaller / total)
        picture.cell(Box(place * 170, y, 160, 26), Cell(text, tone, 0.15, letter, links, note))
    return picture


def memory_explorer() -> Explorer:
    """Size a batch's memory, in training and in forecasting."""
    return Explorer(
        draw_memory,
        B=stops(_("batch B"), [2**power for power in range(1, 12)], 256),
        T=stops(_("steps T"), [6, 12, 24, 48, 96, 168, 336, 672, 1344], 48),
        F=stops(_("features F"), [2, 6, 12, 24, 50, 100, 200], 6),
        H=stops(_("units H"), [2**power for power in range(3, 11)], 32),
        training=buttons(_("mode"), [(_("training"), True), (_("forecasting"), False)]),
    )
