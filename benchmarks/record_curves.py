"""Record the runs that chapter 14's explorer shows, with that chapter's own model and data.

python benchmarks/record_curves.py
"""

import ast
from collections.abc import Iterator
from typing import Any

import pandas as pd
import torch

from course import packs
from course.widgets.curves import RECORDING

STEPS, EVERY = 240, 12
SETUP_CELLS = ("c14-001", "c14-021", "c14-023")


def chapter_names() -> dict[str, Any]:
    names: dict[str, Any] = {}
    for cell in packs.built_in().cells("notebooks", 14):
        if cell.id in SETUP_CELLS:
            exec(compile(ast.parse(cell.source), cell.id, "exec"), names)
    return names


def run(
    chapter: dict[str, Any],
    *,
    lr: float = 0.01,
    rows: slice = slice(6000),
    dropout: float = 0,
    broadcast: bool = False,
    wrong_label: bool = False,
    max_norm: float = torch.inf,
) -> Iterator[tuple[int, float, float]]:
    """The step, and the training and validation errors in bikes, at even intervals."""
    torch.manual_seed(0)
    model, (x, y) = (
        chapter["Forecaster"](dropout=dropout),
        chapter["samples"](chapter["scaled"][rows]),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=lr)
    some = torch.randperm(len(x))[:400]
    for step in range(STEPS + 1):
        if step % EVERY == 0:
            errors = (
                chapter["error"](model, *part) for part in ((x[some], y[some]), chapter["valid"])
            )
            train, valid = (round(error * chapter["BIKES"], 1) for error in errors)
            yield step, train, valid
        batch = torch.randperm(len(x))[:128]
        labels = y[batch, None] if broadcast else y[batch]
        if wrong_label and step == STEPS // 2:
            labels[0] = (99_999 - chapter["mean"][0]) / chapter["BIKES"]
        optimiser.zero_grad()
        ((model.train()(x[batch]) - labels) ** 2).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimiser.step()


def main() -> None:
    chapter, five_days = chapter_names(), slice(5880, 6000)
    runs = {
        "healthy": run(chapter),
        "rate-low": run(chapter, lr=0.0001),
        "rate-high": run(chapter, lr=1.0),
        "broadcast": run(chapter, broadcast=True),
        "five-days": run(chapter, rows=five_days),
        "five-days-dropout": run(chapter, rows=five_days, dropout=0.5),
        "wrong-label": run(chapter, wrong_label=True),
        "wrong-label-clipped": run(chapter, wrong_label=True, max_norm=1.0),
    }
    rows = [(name, *point) for name, points in runs.items() for point in points]
    pd.DataFrame(rows, columns=["run", "step", "train", "valid"]).to_csv(RECORDING, index=False)


if __name__ == "__main__":
    main()
