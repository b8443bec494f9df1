"""Any right way of writing a loop passes, and a wrong one is named however it is written."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from course import packs
from course.checking.judging import Judge

EXERCISES = {e.id: e for n in (14, 15, 16) for e in packs.built_in().chapter(n).exercises}
mse = nn.MSELoss()


def cleared_last(model, optimiser, x, y):
    (loss := ((model(x) - y) ** 2).mean()).backward()
    optimiser.step()
    model.zero_grad(set_to_none=False)
    return loss.item()


def with_closure(model, optimiser, x, y):
    def closure():
        optimiser.zero_grad()
        (loss := mse(model(x), y)).backward()
        return loss

    return optimiser.step(closure).item()


def gradients_assigned(model, optimiser, x, y):
    loss, parameters = mse(model(x), y), list(model.parameters())
    for parameter, gradient in zip(parameters, torch.autograd.grad(loss, parameters)):
        parameter.grad = gradient
    optimiser.step()
    return loss.item()


def accumulated_in_halves(model, optimiser, x, y):
    optimiser.zero_grad()
    total = 0.0
    for inputs, labels in zip(x.chunk(2), y.chunk(2)):
        (loss := (model(inputs) - labels).square().sum() / len(y)).backward()
        total += loss.item()
    optimiser.step()
    return total


def without_the_optimiser(model, optimiser, x, y):
    torch.rand(3), model(x)  # neither a random number nor a spare forward pass matters
    (loss := mse(model(x), y)).backward()
    for parameter in model.parameters():
        parameter.data -= optimiser.param_groups[0]["lr"] * parameter.grad
        parameter.grad = None
    return loss.item()


STEPS = [cleared_last, with_closure, gradients_assigned, accumulated_in_halves]


def epoch(step, model, optimiser, batches):
    model.train()
    losses = [step(model, optimiser, x, y) for x, y in batches]
    return np.average(losses, weights=[len(y) for _, y in batches])


@torch.inference_mode()
def error(model, x, y):
    return float(nn.L1Loss()(model.eval()(x), y))


def fit_best(keep, restore, model, optimiser, batches, valid, test, epochs, patience):
    errors, kept = [], []
    while len(errors) < epochs and (not errors or len(errors) - np.argmin(errors) <= patience):
        epoch(with_closure, model, optimiser, batches)
        errors.append(error(model, *valid))
        error(model, *test)  # looked at, but never used to choose
        kept.append(keep(model))
    restore(model, kept[np.argmin(errors)])
    return error(model, *test)


def load(model, state):
    model.load_state_dict(state)


def cloned(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def clipped_by_hand(model, optimiser, batches, max_norm):
    norms = []
    for x, y in batches:
        mse(model(x), y).backward()
        norms.append(torch.cat([p.grad.flatten() for p in model.parameters()]).norm().item())
        for parameter in model.parameters():
            parameter.grad *= min(1, max_norm / norms[-1])
        optimiser.step()
        optimiser.zero_grad()
    return sum(norm > max_norm for norm in norms)


def streams(cut, model, optimiser, values, steps, epochs):
    for _ in range(epochs):
        state = None
        for start in range(0, values.shape[1] - 1, steps):
            piece = values[:, start : start + steps + 1]
            output, state = model(piece[:, :-1], state and cut(*state))
            mse(output, piece[:, 1:]).backward()
            optimiser.step()
            optimiser.zero_grad()


def window_read_again(model, optimiser, batches):
    for x, y in batches:
        for _ in range(y.shape[1]):
            x = torch.cat([x, model(x)[0][:, -1:]], dim=1)
        optimiser.zero_grad()
        mse(x[:, -y.shape[1] :], y).backward()
        optimiser.step()


def fit_with_loader(step, model, train, valid):
    optimiser = torch.optim.RMSprop(model.parameters(), 0.01)
    for _ in range(3):
        epoch(step, model, optimiser, list(DataLoader(TensorDataset(*train), 64, shuffle=True)))
    return model


def fit_with_lbfgs(model, train, valid):
    with_closure(
        model, torch.optim.LBFGS(model.parameters(), line_search_fn="strong_wolfe"), *train
    )


def project_in_numpy(table, path):
    """No PyTorch at all: the mean change over six hours, for each hour of the day."""
    change = table.groupby("airport")["temp"].shift(-6) - table["temp"]
    path.write_text(" ".join(map(str, change.groupby(table["time"].dt.hour).mean())))
    return lambda file, recent: (
        recent["temp"].iloc[-1] + np.loadtxt(file)[recent["time"].iloc[-1].hour]
    )


RIGHT = [
    *(("train_one_epoch", partial(epoch, step)) for step in [*STEPS, without_the_optimiser]),
    ("fit_best", partial(fit_best, cloned, load)),
    ("fit_best", partial(fit_best, copy.deepcopy, lambda m, best: load(m, best.state_dict()))),
    (
        "fit_best",
        partial(
            fit_best,
            lambda model: nn.utils.parameters_to_vector(model.parameters()),
            lambda model, best: nn.utils.vector_to_parameters(best, model.parameters()),
        ),
    ),
    ("clipped_epoch", clipped_by_hand),
    ("train_streams", partial(streams, lambda h, c: (h.data, c.data))),
    ("train_streams", partial(streams, lambda *state: [torch.tensor(s.tolist()) for s in state])),
    ("train_free_running", window_read_again),
    *(("project_fit", partial(fit_with_loader, step)) for step in STEPS),
    ("project_fit", fit_with_lbfgs),
    ("train_project", project_in_numpy),
]
WRONG = [
    ("fit_best", partial(fit_best, lambda m: dict(m.state_dict()), load), "state-dict-not-copied"),
    ("fit_best", partial(fit_best, lambda m: m, lambda m, best: None), "last-weights-kept"),
    ("train_streams", partial(streams, lambda h, c: (h.detach(), c)), "state-never-detached"),
    ("train_streams", partial(streams, lambda h, c: None), "state-not-carried"),
]


@pytest.mark.parametrize(("id", "answer"), RIGHT)
def test_an_unusual_right_loop_passes(id, answer):
    verdict = Judge(EXERCISES[id]).judge(answer)
    assert verdict.passed, verdict.message


@pytest.mark.parametrize(("id", "answer", "mistake"), WRONG)
def test_a_mistake_in_another_form_is_still_named(id, answer, mistake):
    verdict = Judge(EXERCISES[id]).judge(answer)
    assert (verdict.status, verdict.mistake) == ("failed", mistake), verdict.message


def test_the_project_trains_on_no_withheld_row_and_forecasts_in_time_order():
    trained_until, asked = [], []

    def spy(table, path):
        trained_until.append(table["time"].max())
        forecast = project_in_numpy(table, path)
        return lambda file, recent: asked.append(recent["time"]) or forecast(file, recent)

    assert Judge(EXERCISES["train_project"]).judge(spy).passed
    labels = [times.max() + np.timedelta64(6, "h") for times in asked]
    first_asked = list(dict.fromkeys(labels))
    assert len(first_asked) > 90 and first_asked == sorted(first_asked)
    assert max(trained_until) < min(labels) and {len(times) for times in asked} == {24}
