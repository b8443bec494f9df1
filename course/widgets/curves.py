"""Chapter 14: read a recorded learning curve, name its cause, and see the fix."""

import csv
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

from course.display.chart import Chart, legend
from course.display.drawing import Box, Cell, Picture
from course.language import _, later
from course.widgets.explorer import Explorer, buttons, menu, switch

RECORDING = Path(__file__).with_suffix(".csv")  # written by benchmarks/record_curves.py
TOP, WIDTH, HEIGHT, LAST_STEP = 56, 350, 180, 240


class Fault(NamedTuple):
    cause: str
    sign: str
    fixed_run: str
    fix: str


FAULTS = {
    "five-days": Fault(
        later("overfitting"),
        later("The training error keeps falling, while the validation error rises."),
        "five-days-dropout",
        "Forecaster(dropout=0.5)",
    ),
    "rate-low": Fault(
        later("learning rate too low"),
        later("Both errors fall smoothly but slowly, and they are still falling at the end."),
        "healthy",
        "Adam(model.parameters(), lr=0.01)",
    ),
    "wrong-label": Fault(
        later("one huge gradient"),
        later("A good run suddenly becomes worse, and then recovers slowly."),
        "wrong-label-clipped",
        "clip_grad_norm_(model.parameters(), 1.0)",
    ),
    "broadcast": Fault(
        later("a bug in the loss"),
        later("Both errors stay flat from the start. The model learns nothing."),
        "healthy",
        "(model(x) - y[:, 0]) ** 2",
    ),
    "rate-high": Fault(
        later("learning rate too high"),
        later(
            "Both errors rise far above their first values. Later they are uneven, and stay high."
        ),
        "healthy",
        "Adam(model.parameters(), lr=0.01)",
    ),
}
CURVES = {
    "train": ("batch", later("training"), later("Step {step}: training error {error} bikes.")),
    "valid": ("time", later("validation"), later("Step {step}: validation error {error} bikes.")),
}


@cache
def recorded(run: str, part: str) -> dict[int, float]:
    """A run's error in bikes, by step, on the "train" or the "valid" part."""
    rows = csv.DictReader(RECORDING.read_text(encoding="utf-8").splitlines())
    return {int(row["step"]): float(row[part]) for row in rows if row["run"] == run}


def _draw_run(picture: Picture, left: float, run: str, title: str, highest: int) -> None:
    picture.text(left, TOP - 14, title, bold=True)
    marks, levels = range(0, LAST_STEP + 1, 60), range(0, highest + 1, 50)
    box = Box(left, TOP, WIDTH, HEIGHT)
    chart = Chart(picture, box, LAST_STEP, marks, levels, _("optimiser steps"))
    for part, (tone, _name, note) in CURVES.items():
        errors = recorded(run, part)
        chart.line(errors.items(), tone, dashed=part == "valid")
        for step, value in errors.items():
            x, y = chart.place(step, value)
            words = _(note, step=step, error=round(value))
            picture.cell(Box(x - 3.5, y - 3.5, 7, 7), Cell("", tone, 0.6, f"s{step}", (), words))


def draw_curves(run: str, guess: str, fixed: bool) -> Picture:
    fault = FAULTS[run]
    train, valid = (round(recorded(run, part)[LAST_STEP]) for part in CURVES)
    picture = Picture(
        _(
            "A run that ends with a training error of {train} bikes and a validation error of "
            "{valid} bikes.",
            train=train,
            valid=valid,
        )
    )
    lines = [(_(name), tone, part == "valid") for part, (tone, name, _note) in CURVES.items()]
    legend(picture, 56, 12, lines)
    picture.text(10, TOP + HEIGHT / 2, _("error, bikes"), upright=True)
    highest = 50 * math.ceil(max(max(recorded(run, part).values()) for part in CURVES) / 50)
    _draw_run(picture, 56, run, _("The recorded run"), highest)
    below = TOP + HEIGHT + 62
    if not guess:
        picture.text(0, below, _("What is wrong with this run? Choose a cause above."))
    elif guess == run:
        picture.text(0, below, _("Right."), "good", bold=True)
    else:
        picture.text(0, below, _("No. That cause gives different curves:"), "bad", bold=True)
    if guess:
        picture.text(0, below + 20, _(FAULTS[guess].sign))
    if fixed:
        _draw_run(picture, 480, fault.fixed_run, _("With the fix"), highest)
        picture.code(480, below + 30, fault.fix)
    return picture


def curve_explorer() -> Explorer:
    """Five recorded runs of the bike forecaster, each with one thing wrong."""
    causes = [(_(FAULTS[run].cause), run) for run in sorted(FAULTS)]
    return Explorer(
        draw_curves,
        run=buttons(_("run"), list(zip("ABCDE", FAULTS))),
        guess=menu(_("cause"), [(_("not chosen yet"), ""), *causes]),
        fixed=switch(_("show the fix")),
    )
