"""Chapter 11: which inputs a forecaster really reads, and the forecast that comes of it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from course import data
from course.display.chart import Chart, legend, round_counts, round_levels
from course.display.drawing import Box, Cell, Picture
from course.errors import CourseError
from course.language import _, plural
from course.widgets.explorer import Explorer, menu, slider

Model = Callable[[Tensor], Tensor]

SAMPLES = 5
PLOTTED = 72
CELL = (38, 24)
LEFT = 40


@dataclass(frozen=True)
class Behaviour:
    seen: list[set[tuple[int, int]]]  # for each of the first forecasts, its (sample, step) inputs
    forecast: list[float]
    error: float


def _one_each(model: Model, x: Tensor) -> Tensor:
    forecast = model(x)
    if not isinstance(forecast, Tensor) or forecast.numel() != len(x):
        raise CourseError(_("Each model must return a tensor with one number for each sample."))
    return forecast.flatten()


def measure(model: Model, x: Tensor, y: Tensor, unscale: Model) -> Behaviour:
    """Follow the gradient of each of the first few forecasts, then score them all."""
    if isinstance(model, nn.Module):
        model = deepcopy(model).eval()
    with torch.enable_grad():
        probe = x[:SAMPLES].detach().clone().requires_grad_()
        first = _one_each(model, probe)
        if not first.requires_grad:
            raise CourseError(_("The explorer follows gradients, so a model must not detach them."))
        slopes = [
            torch.autograd.grad(each, probe, retain_graph=True, materialize_grads=True)[0]
            for each in first
        ]
    seen = [{(b, t) for b, t in slope.any(dim=2).nonzero().tolist()} for slope in slopes]
    with torch.no_grad():
        forecast = unscale(_one_each(model, x))
    error = (forecast - unscale(y)).abs().mean().item()
    return Behaviour(seen, forecast[:PLOTTED].tolist(), error)


def _verdict(seen: set[tuple[int, int]], sample: int, steps: int) -> str:
    samples = [step[0] for step in seen]
    own, others = samples.count(sample), len(set(samples) - {sample})
    text = _("forecast[{k}] reads {own} of its own {steps} steps.", k=sample, own=own, steps=steps)
    return text + " " + plural("It reads {n} other sample.", "It reads {n} other samples.", others)


def _draw_reading(picture: Picture, behaviour: Behaviour, steps: int, sample: int) -> Box:
    def step(b: int, t: int) -> Cell:
        readers = [k for k, seen in enumerate(behaviour.seen) if (b, t) in seen]
        read = sample in readers
        text, tone = (_("other"), "bad") if read and b != sample else (_("own") * read, "feature")
        links = [f"y:{k}" for k in readers]
        note = _("These forecasts read x[{b}, {t}]: {readers}.", b=b, t=t, readers=readers)
        return Cell(text, tone, 0.06 + 0.3 * read, f"x:{b}:{t}", links, note, read)

    def forecast(b: int, column: int) -> Cell:
        seen = behaviour.seen[b]
        links, note = [f"x:{k}:{t}" for k, t in sorted(seen)], _verdict(seen, b, steps)
        return Cell(
            f"[{b}]", "batch", 0.1 + 0.25 * (b == sample), f"y:{b}", links, note, b == sample
        )

    picture.shape(LEFT, 82, "x", [("B", SAMPLES), ("T", steps)])
    box = picture.grid(
        LEFT, 110, (SAMPLES, steps), step, size=CELL, limit=(SAMPLES, 14), rows="B", columns="T"
    )
    left = max(box.right + 70, 220)
    picture.line([(box.right + 12, box.centre_y), (left - 32, box.centre_y)], arrow=True)
    picture.shape(left - 20, 82, "forecast", [("B", SAMPLES)])
    picture.grid(left, 110, (SAMPLES, 1), forecast, size=CELL, rows="B")
    return box


def _draw_forecast(
    picture: Picture, top: float, actual: list[float], forecast: list[float]
) -> None:
    levels = round_levels(actual + forecast)
    box, last = Box(LEFT + 20, top, 720, 130), len(actual) - 1
    chart = Chart(picture, box, last, round_counts(last), levels, _("sample"))
    chart.line(enumerate(actual), "muted", dashed=True)
    chart.line(enumerate(forecast), "batch", width=2.2)
    lines = [(_("actual"), "muted", True), (_("forecast"), "batch", False)]
    legend(picture, box.right - 220, box.bottom + 36, lines)


def draw_bug(
    behaviours: Mapping[str, Behaviour], actual: list[float], steps: int, name: str, sample: int
) -> Picture:
    behaviour = behaviours[name]
    verdict = _verdict(behaviour.seen[sample], sample, steps)
    score = _("The mean absolute error is {error}.", error=format(behaviour.error, ".1f"))
    picture = Picture(f"{name}: {verdict} {score}")
    picture.code(0, 0, f"forecast = models[{name!r}](x)")
    picture.text(0, 52, verdict, bold=True)
    box = _draw_reading(picture, behaviour, steps, sample)
    picture.text(0, box.bottom + 32, score, bold=True)
    _draw_forecast(picture, box.bottom + 50, actual, behaviour.forecast)
    return picture


def _averages_of_three_hours() -> tuple[dict[str, Model], Tensor, Tensor]:
    """A forecaster that needs no training, with and without its bugs."""
    rentals = torch.tensor(data.bikes_every_hour()["rentals"].to_numpy("float32"))
    windows = rentals[4000:4200].unfold(0, 8, 1)
    models: dict[str, Model] = {
        "correct": lambda x: x[:, -3:, 0].mean(1),
        "reshaped": lambda x: x.reshape(7, -1)[-3:].mean(0),
        "first_steps": lambda x: x[:, :3, 0].mean(1),
    }
    return models, windows[:, :-1, None], windows[:, -1]


def bug_explorer(
    models: Mapping[str, Model] | None = None,
    x: Tensor | None = None,
    y: Tensor | None = None,
    unscale: Model = lambda values: values,
) -> Explorer:
    """Compare named forecasters on windows `x`, (B, T, F), whose labels are `y`, (B,).

    `unscale` turns forecasts and labels back into their real units.
    """
    if models is None and x is None and y is None:
        models, x, y = _averages_of_three_hours()
    if not isinstance(models, Mapping) or not models:
        raise CourseError(_("Name each model, as in bug_explorer(dict(mine=model), x, y)."))
    if (
        not (isinstance(x, Tensor) and isinstance(y, Tensor))
        or x.ndim != 3
        or y.shape != x.shape[:1]
    ):
        raise CourseError(_("Pass the windows as a tensor (B, T, F), and their labels as (B,)."))
    if len(x) < SAMPLES:
        raise CourseError(_("Pass at least {count} windows.", count=SAMPLES))
    behaviours = {name: measure(model, x, y, unscale) for name, model in models.items()}
    return Explorer(
        partial(draw_bug, behaviours, unscale(y)[:PLOTTED].tolist(), x.shape[1]),
        name=menu(_("model"), list(models)),
        sample=slider(_("follow sample"), 0, SAMPLES - 1, 2),
    )
