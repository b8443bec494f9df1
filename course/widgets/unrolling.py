"""Chapter 05: a stack of real cells in a time loop, stopped at any one call."""

from functools import cache
from itertools import product

import torch
from torch import Tensor, nn

from course.display.drawing import Box, Cell, Picture
from course.language import _
from course.widgets.explorer import Explorer, buttons, slider

B, T, F, H, L = 3, 7, 2, 5, 3
TOP = 162  # where the panels begin, below the code
RIGHT = 452  # where the tensors' panel begins


@cache
def unrolled() -> tuple[Tensor, nn.ModuleList, Tensor]:
    """x (B, T, F), the cells, and every state as (L, T + 1, 2, B, H), starting with the zeros."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(5)
        x = (2 * torch.randn(B, T, F)).round(decimals=1)
        cells = nn.ModuleList(nn.LSTMCell(H if layer else F, H) for layer in range(L))
        states = torch.zeros(L, T + 1, 2, B, H)
        for t, layer in product(range(T), range(L)):
            below = states[layer - 1, t + 1, 0] if layer else x[:, t]
            states[layer, t + 1] = torch.stack(cells[layer](below, tuple(states[layer, t])))
    return x, cells, states


def _source(t: int, layer: int, batch_first: bool) -> str:
    if layer:
        return f"states[{layer - 1}][0]"
    return f"x[:, {t}]" if batch_first else f"x[{t}]"


def _call_in_words(t: int, layer: int, batch_first: bool) -> str:
    if layer:
        reads = _("At step {t}, cells[{k}] reads the new h of the layer below.", t=t, k=layer)
    else:
        reads = _("At step {t}, cells[0] reads {step}.", t=t, step=_source(t, 0, batch_first))
    state = _("Its state comes from step {t}.", t=t - 1) if t else _("Its state is zeros.")
    return f"{reads} {state}"


def _draw_calls(picture: Picture, now: tuple[int, int], batch_first: bool) -> None:
    """One box for each call of a cell: time runs to the right, and the layers upwards."""

    def box(t: int, layer: int) -> Box:
        return Box(64 + 50 * t, TOP + 40 * (L - layer), 32, 22)

    picture.text(0, TOP - 26, _("The {n} calls, in the order that they run", n=T * L), bold=True)
    for layer in range(-1, L + 1):
        name = {-1: "x", L: "outputs"}.get(layer, _("layer {k}", k=layer))
        tone = {-1: "feature", L: "hidden"}.get(layer, "layer")
        picture.text(56, box(0, layer).centre_y + 4, name, tone, size=12, anchor="end")
    for t in range(T):
        step = [f"x:{b}:{t}:{k}" for b in range(B) for k in range(F)]
        note = _(
            "{step} is (B, F): step {t} of every sample.", step=_source(t, 0, batch_first), t=t
        )
        picture.cell(box(t, -1), Cell(f"t={t}", "time", 0.2, f"call:{t}:-1", step, note))
        done = (t, L - 1) <= now
        links = [f"call:{t}:{L - 1}", *(f"out:{b}:{t}" for b in range(B))]
        note = _("outputs[{t}] is (B, H): the h of the top layer after step {t}.", t=t)
        picture.cell(box(t, L), Cell("h" * done, "hidden", 0.25 * done, f"top:{t}", links, note))
        for layer in range(L):
            spot, current = box(t, layer), (t, layer) == now
            picture.cell(
                spot,
                Cell(
                    str(t * L + layer + 1),
                    "layer",
                    0.5 if current else 0.2 * ((t, layer) < now),
                    f"call:{t}:{layer}",
                    [f"call:{t}:{layer - 1}"] + [f"call:{t - 1}:{layer}"] * (t > 0),
                    _call_in_words(t, layer, batch_first),
                    current,
                ),
            )
            if t:
                ends = [(spot.x - 17, spot.centre_y), (spot.x - 2, spot.centre_y)]
                picture.line(ends, "time", width=3 if current else 1, arrow=True)
        for layer in range(L + 1):
            spot = box(t, layer)
            ends = [(spot.centre_x, spot.bottom + 17), (spot.centre_x, spot.bottom + 2)]
            picture.line(ends, "layer", width=3 if (t, layer) == now else 1, arrow=True)


def _draw_tensors(picture: Picture, now: tuple[int, int], batch_first: bool) -> None:
    """x and the stacked outputs as they are laid out: axis 0 down, and axis 1 across."""
    x = unrolled()[0].tolist()
    axes = [("B", B), ("T", T)] if batch_first else [("T", T), ("B", B)]
    (down, rows), (across, columns) = axes
    out_left, out_top = (RIGHT, TOP + 122) if batch_first else (RIGHT + 226, TOP + 6)
    for name, last, left, top in (
        ("x", ("F", F), RIGHT, TOP + 6),
        ("out", ("H", H), out_left, out_top),
    ):
        picture.shape(left, top - 32, name, [*axes, last])
        picture.axis_down(left - 4, top, top + 22 * rows, down)
        picture.axis_across(left, left + 60 * columns - 4, top - 4, across)
    for row, column in product(range(rows), range(columns)):
        b, t = (row, column) if batch_first else (column, row)
        facts = {"place": f"{row}, {column}", "b": b, "t": t}
        for k, value in enumerate(x[b][t]):
            note = _("x[{place}, {k}] is feature {k} of sample {b} at step {t}.", k=k, **facts)
            active = t == now[0]
            picture.cell(
                Box(RIGHT + 60 * column + 28 * k, TOP + 6 + 22 * row, 28, 22),
                Cell(
                    f"{value:z.1f}",
                    "feature",
                    0.4 if active else 0.08,
                    f"x:{b}:{t}:{k}",
                    [f"call:{t}:-1"],
                    note,
                    active,
                ),
            )
        done = (t, L - 1) <= now
        picture.cell(
            Box(out_left + 60 * column, out_top + 22 * row, 56, 22),
            Cell(
                _("{H} units", H=H) * done,
                "hidden",
                0.25 * done,
                f"out:{b}:{t}",
                [f"top:{t}", *(f"h:{L - 1}:{t + 1}:{b}:{unit}" for unit in range(H))],
                _("out[{place}] is the top layer's h for sample {b} after step {t}.", **facts),
                (t, L - 1) == now,
            ),
        )


def _draw_call(picture: Picture, top: float, t: int, layer: int) -> None:
    """The numbers that go into one call, and those that come out."""
    x, _cells, states = unrolled()
    below = (f"h:{layer - 1}:{t + 1}:{{}}:{{}}", "H") if layer else (f"x:{{}}:{t}:{{}}", "F")
    panels = [("below", states[layer - 1, t + 1, 0] if layer else x[:, t], *below)]
    for when, labels in ((t, [_("old h"), _("old c")]), (t + 1, [_("new h"), _("new c")])):
        for name, label, values in zip("hc", labels, states[layer, when]):
            panels.append((label, values, f"{name}:{layer}:{when}:{{}}:{{}}", "H"))

    def sources(b: int, unit: int) -> list[str]:
        rows = [key.format(b, k) for _name, v, key, _axis in panels[:2] for k in range(v.shape[1])]
        return [*rows, panels[2][2].format(b, unit)]

    for (name, values, key, letter), left in zip(panels, (0, 170, 340, 540, 710)):
        new = left > 507  # to the right of the arrow
        picture.shape(left, top - 8, name, [("B", B), (letter, values.shape[1])])
        for b, row in enumerate(values.tolist()):
            for k, value in enumerate(row):
                origin = _("It depends only on sample {b}.", b=b) if new else ""
                picture.cell(
                    Box(left + 32 * k, top + 22 * b, 32, 22),
                    Cell(
                        f"{value:z.2f}",
                        "feature" if letter == "F" else "hidden",
                        0.05 + 0.3 * min(abs(value), 1),
                        key.format(b, k),
                        sources(b, k) if new else (),
                        f"{name}[{b}, {k}] = {value:z.2f}. {origin}".strip(),
                    ),
                )
    picture.line([(507, top + 33), (533, top + 33)], "layer", width=3, arrow=True)


def draw_loop(t: int, layer: int, batch_first: bool) -> Picture:
    call = _call_in_words(t, layer, batch_first)
    picture = Picture(_("A stack of {L} cells, unrolled over {T} steps.", L=L, T=T) + " " + call)
    lines = [
        (f"below = {_source(t, layer, batch_first)}", f"(B, {'H' if layer else 'F'})"),
        (f"states[{layer}] = cells[{layer}](below, states[{layer}])", _("h and c, each (B, H)")),
        (f"outputs.append(states[{L - 1}][0])", _("after the top layer of each step")),
        (f"out = torch.stack(outputs, dim={int(batch_first)})", _("after the last step")),
    ]
    picture.code(0, 0, "\n".join(f"{code:42}# {remark}" for code, remark in lines))
    picture.text(
        0, 104, _("A cell passes h and c to its own next step. Only h goes up to the next layer.")
    )
    _draw_calls(picture, (t, layer), batch_first)
    _draw_tensors(picture, (t, layer), batch_first)
    picture.text(0, TOP + 218, call, bold=True)
    _draw_call(picture, TOP + 250, t, layer)
    return picture


def loop_explorer() -> Explorer:
    """Scrub through the unrolled loop by step and by layer, in either layout."""
    return Explorer(
        draw_loop,
        t=slider(_("step t"), 0, T - 1, 3),
        layer=slider(_("layer"), 0, L - 1, 0),
        batch_first=buttons(_("layout"), [(_("batch-first"), True), (_("time-first"), False)]),
    )
