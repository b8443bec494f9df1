"""What the shape doctor costs: a training step of chapter 08's model, and a long loop's memory."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from statistics import median

import torch
from torch import nn

from course.diagnosis.doctor import watch

ROUNDS, STEPS = 15, 20


def training_step() -> Callable[[], None]:
    torch.manual_seed(0)
    lstm, head = nn.LSTM(4, 32, batch_first=True), nn.Linear(32, 1)
    optimiser = torch.optim.Adam([*lstm.parameters(), *head.parameters()])
    criterion = nn.MSELoss()
    x, y = torch.randn(64, 24, 4), torch.randn(64, 1)

    def step() -> None:
        optimiser.zero_grad()
        out, _ = lstm(x)
        criterion(head(out[:, -1]), y).backward()
        optimiser.step()

    return step


def milliseconds(step: Callable[[], None]) -> float:
    start = time.process_time()
    for _ in range(STEPS):
        step()
    return 1000 * (time.process_time() - start) / STEPS


def kilobytes_held(step: Callable[[], None], steps: int) -> float:
    tracemalloc.start()
    with watch():
        for _ in range(steps):
            step()
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / 1000


def main() -> None:
    torch.set_num_threads(1)
    step = training_step()

    def step_in_own_block() -> None:
        with watch():
            step()

    milliseconds(step_in_own_block)
    # The two take turns, so that a busy machine slows both alike.
    rounds = [(milliseconds(step), milliseconds(step_in_own_block)) for _ in range(ROUNDS)]
    plain, watched = map(median, zip(*rounds))
    print(f"One training step, plain:            {plain:.2f} ms of CPU time")
    print(f"One training step, under the doctor: {watched:.2f} ms, {watched / plain:.2f} times")
    for steps in (100, 1000):
        print(f"Python memory held after {steps} steps: {kilobytes_held(step, steps):.0f} kB")


if __name__ == "__main__":
    main()
