"""Chapter 14: training loops, judged by what they do to a small model."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss
from torch.optim import SGD, Adam, Optimizer

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    axes,
    require,
)

from ._training import (
    SECONDS,
    Batch,
    FixedDropout,
    Forecaster,
    batches,
    scratch_folder,
    weights_of,
)

LOOP, RATE, BEST, DROPOUT = "c14-020", "c14-060", "c14-100", "c14-120"
CLIP, TREND, SAVE = "c14-140", "c14-180", "c14-200"

PREDICTIONS = [
    ChoicePrediction(
        "14-wrong-labels",
        "Each of the 16 windows now has the label of another window. Where does the loss end?",
        {
            "Near zero": "",
            "Near the variance of the labels": "That needs a model that cannot tell the windows "
            "apart. This one can.",
            "It grows without limit": "Each step still lowers the loss on these labels.",
        },
        "Near zero",
        "With 5,000 weights and 16 samples, the model can memorise any labels.",
        shows="The loss is below 0.01: True",
    ),
    ChoicePrediction(
        "14-kept",
        "We ran `kept = model.state_dict()`. Now we train for one epoch. What does `kept` hold "
        "afterwards?",
        {
            "The weights from before that epoch": "That would need a copy, and `state_dict` "
            "makes none.",
            "The weights from after that epoch": "",
        },
        "The weights from after that epoch",
        "The dictionary is new, but its tensors use the model's own memory.",
        shows="kept equals the new weights: True",
    ),
    ChoicePrediction(
        "14-dropout",
        "In training mode, which values come out of `dropout(ones)`?",
        {
            "0 and 1": "Then the average would be 0.5 in training and 1 in evaluation.",
            "0 and 2": "",
            "Only 0.5": "Dropout removes some numbers completely. It does not shrink them all.",
        },
        "0 and 2",
        "About half of the numbers become 0, and the others are doubled.",
        shows="[0.0, 2.0]",
    ),
    ChoicePrediction(
        "14-clip",
        "The gradient is [30, 40]. We clip its norm to 5. What is the gradient then?",
        {
            "[5, 5]": "That limits each number separately, as `clip_grad_value_` does. It changes "
            "the direction.",
            "[3, 4]": "",
            "[0, 0]": "Clipping makes a large gradient shorter. It does not remove it.",
        },
        "[3, 4]",
        "The norm of [3, 4] is 5, and its direction is the same as before.",
        shows="[3.0, 4.0]",
    ),
    ChoicePrediction(
        "14-trend",
        "The baseline repeats the sales of the same day last week. How does the LSTM's validation "
        "error compare with the baseline's?",
        {
            "Clearly smaller": "Compare the values of the validation days with those of the "
            "training days.",
            "About the same": "The baseline follows the trend, because it copies a recent value.",
            "More than twice as large": "",
        },
        "More than twice as large",
        "The LSTM is asked for values that are higher than those it was trained on.",
        shows="more than twice as large: True",
    ),
    NumberPrediction(
        "14-saved",
        "The model has a one-layer `nn.LSTM`, a dropout layer and an `nn.Linear`. We trained it on "
        "data scaled with `mean` and `std`. How many tensors are in its `state_dict`?",
        {},
        "6",
        "The LSTM has two weight matrices and two biases. The output layer has one of each.",
        {
            "8": "The model never saw `mean` and `std`. We scaled the data before it arrived.",
            "7": "Dropout has no weights.",
            "4": "The LSTM alone has four.",
        },
    ),
]


def _stopping(errors: Sequence[float], patience: int, flaw: str = "") -> tuple[int, int]:
    best, waited = 0, 0
    for epoch, error in enumerate(errors[1:], start=1):
        rival = errors[epoch - 1 if flaw == "previous" else best]
        if error < rival or (flaw == "tie" and error == rival):
            best, waited = epoch, waited if flaw == "no-reset" else 0
        elif (waited := waited + 1) == patience:
            return best + 1, epoch + 1
    return best + 1, len(errors)


def _error_list(draw: Draw) -> dict[str, Any]:
    curves: dict[int, list[float]] = {
        1: [9],
        7: [9, 7, 8, 8, 6, 8, 7],
        8: [9, 7, 7, 6, 6, 6, 2, 1],
        9: [9, 6, 8, 7, 6.5, 5, 4, 3, 2],
        10: [9, 8, 9, 7, 9, 6, 9, 9, 9, 1],
    }
    return {"errors": [float(error) for error in curves[draw.N]], "patience": draw.P}


STOPPING_EPOCHS = Exercise(
    id="stopping_epochs",
    kind="predict",
    sizes=axes(N=(7, 8, 9, 10), P=(3, 2, 3, 2), edges=[{"N": 1}, {"N": 9, "P": 1}]),
    inputs=_error_list,
    oracle=_stopping,
    returns={"kept": None, "last": None},
    without_torch=True,
    hints=[
        "Go through the errors in order. Remember the lowest so far, and its epoch.",
        "Stop when the current epoch minus the best epoch equals `patience`.",
    ],
    mistakes=[
        Mistake(
            "compared-with-previous",
            partial(_stopping, flaw="previous"),
            "You compared each error with the one before it. Compare it with the lowest so far.",
            BEST,
        ),
        Mistake(
            "tie-counts-as-better",
            partial(_stopping, flaw="tie"),
            "An equal error is not an improvement. Use `<`, not `<=`.",
            BEST,
        ),
        Mistake(
            "wait-never-reset",
            partial(_stopping, flaw="no-reset"),
            "Your count of bad epochs never goes back to 0. Each new lowest error starts it again.",
            BEST,
        ),
    ],
)


def _epoch(model: nn.Module, optimiser: Optimizer, data: Sequence[Batch], flaw: str = "") -> float:
    if flaw != "mode":
        model.train()
    losses = []
    for x, y in data:
        if flaw == "step-late":
            optimiser.step()
        if flaw != "no-zero":
            optimiser.zero_grad()
        loss = mse_loss(model(x), y)
        if flaw == "step-early":
            optimiser.step()
        loss.backward()
        if flaw not in ("step-early", "step-late"):
            optimiser.step()
        losses.append(loss.item())
    sizes = None if flaw == "batch-means" else [len(y) for _, y in data]
    return float(np.average(losses, weights=sizes))


def _loop_inputs(draw: Draw) -> dict[str, Any]:
    model = Forecaster(draw.F).eval()
    return {"model": model, "optimiser": SGD(model.parameters(), 0.2), "batches": batches(draw)}


def _weights_and(name: str, answer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    result = answer(*inputs.values())
    return {"trained_weights": weights_of(inputs["model"]), name: result}


NO_ZERO_GRAD = (
    "The gradients are never cleared, so each step also uses those of all earlier batches. Call "
    "`optimiser.zero_grad()` once for every batch."
)

TRAIN_ONE_EPOCH = Exercise(
    id="train_one_epoch",
    kind="write",
    core=True,
    sizes=axes("B T F"),
    inputs=_loop_inputs,
    observe=partial(_weights_and, "mean_loss"),
    may_change=["model"],
    oracle=_epoch,
    returns={"trained_weights": None, "mean_loss": None},
    python_numbers=True,
    seconds=SECONDS,
    hints=[
        "Set the mode first. Then, for each batch: clear the gradients, compute the loss, call "
        "`backward`, and take a step.",
        "A batch's loss is already a mean over its samples. Multiply it by `len(y)` to get their "
        "sum, and divide by the number of samples at the end.",
    ],
    mistakes=[
        Mistake("no-zero-grad", partial(_epoch, flaw="no-zero"), NO_ZERO_GRAD, LOOP),
        Mistake(
            "step-before-backward",
            partial(_epoch, flaw="step-early"),
            "The weights did not change. `optimiser.step()` needs gradients, so it must come "
            "after `backward()`, with no `zero_grad()` between them.",
            LOOP,
        ),
        Mistake(
            "step-one-batch-late",
            partial(_epoch, flaw="step-late"),
            "Each step comes before its batch's `backward()`, so it uses the gradient of the batch "
            "before. The last batch is never learned.",
            LOOP,
        ),
        Mistake(
            "trained-in-eval-mode",
            partial(_epoch, flaw="mode"),
            "The model was still in evaluation mode, so its dropout was off. Call `model.train()`.",
            DROPOUT,
        ),
        Mistake(
            "mean-of-batch-means",
            partial(_epoch, flaw="batch-means"),
            "The training is right. But you gave the short last batch as much weight in the mean "
            "as a full one.",
            LOOP,
        ),
    ],
)


def _error(model: nn.Module, data: Batch, flaw: str = "") -> float:
    model.train(flaw == "evaluated-training")
    with torch.no_grad():
        return l1_loss(model(data[0]), data[1]).item()


def _watched(
    model: nn.Module,
    optimiser: Optimizer,
    data: Sequence[Batch],
    valid: Batch,
    epochs: int,
    flaw: str = "",
) -> list[float]:
    errors = []
    for epoch in range(epochs):
        _epoch(model, optimiser, data, "mode" if epoch and flaw == "stays-eval" else flaw)
        errors.append(_error(model, valid, flaw))
    return errors


EVALUATED_IN_TRAINING_MODE = (
    "You measured an error in training mode, with dropout on. `torch.no_grad()` does not change "
    "the mode. Call `model.eval()` before you measure."
)
STAYS_IN_EVAL_MODE = (
    "After the first validation the model stays in evaluation mode, so later epochs train without "
    "dropout. Call `model.train()` at the start of every epoch."
)

TRAIN_AND_WATCH = Exercise(
    id="train_and_watch",
    kind="repair",
    core=True,
    sizes=axes("B T F", E=(2, 3)),
    inputs=lambda draw: {
        **_loop_inputs(draw),
        "valid": (draw.randn("5 T F"), draw.randn("5")),
        "epochs": draw.E,
    },
    observe=partial(_weights_and, "errors"),
    may_change=["model"],
    oracle=_watched,
    returns={"trained_weights": None, "errors": None},
    python_numbers=True,
    seconds=SECONDS,
    hints=[
        "Which mode is the model in when the validation error is measured?",
        "After you switch the mode for validation, which mode is the next epoch trained in?",
    ],
    mistakes=[
        Mistake(
            "evaluated-in-training-mode",
            partial(_watched, flaw="evaluated-training"),
            EVALUATED_IN_TRAINING_MODE,
            DROPOUT,
        ),
        Mistake(
            "stays-in-eval-mode", partial(_watched, flaw="stays-eval"), STAYS_IN_EVAL_MODE, DROPOUT
        ),
    ],
)


def _early_stopping(
    model: nn.Module,
    optimiser: Optimizer,
    data: Sequence[Batch],
    valid: Batch,
    test: Batch,
    epochs: int,
    patience: int,
    flaw: str = "",
) -> float:
    errors: list[float] = []
    states = []
    for epoch in range(epochs):
        _epoch(model, optimiser, data, "mode" if epoch and flaw == "stays-eval" else flaw)
        errors.append(_error(model, test if flaw == "test" else valid, flaw))
        states.append(
            model.state_dict() if flaw == "no-copy" else copy.deepcopy(model.state_dict())
        )
        kept, last = _stopping([*errors, np.inf], patience, flaw)
        if last == len(errors):
            break
    if flaw != "last":
        model.load_state_dict(states[kept - 1])
    return _error(model, test, flaw)


def _swinging_run(draw: Draw) -> dict[str, Any]:
    """A run whose forecasts swing around the labels, so that its errors fall and rise by design.

    The validation error has a new low in epochs 1, 2 and 5, and the test error in epochs 1 to 4.
    """
    level = draw.rng.uniform(-1, 1)
    head = nn.Linear(6, 1)
    nn.init.constant_(head.bias, level + 3)
    model = nn.Sequential(nn.Flatten(), FixedDropout(), head, nn.Flatten(0)).eval()

    def part(offset: float) -> Batch:
        return 0.05 * torch.randn(4, 3, 2), level + offset + 0.02 * torch.randn(4)

    rate = 0 if draw.values == "ties" else 0.08
    return {
        "model": model,
        "optimiser": SGD(model.parameters(), rate, momentum=0.95),
        "batches": [part(0), part(0)],
        "valid": part(-1.1),
        "test": part(-2.6),
        "epochs": draw.E,
        "patience": draw.P,
    }


def _observe_early_stopping(answer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    model, steps, loaded_itself = inputs["model"], [], []

    def note_load(module: nn.Module, state: Mapping[str, Tensor], *details: Any) -> None:
        own = {parameter.data_ptr() for parameter in module.parameters()}
        loaded_itself.append(any(tensor.data_ptr() in own for tensor in state.values()))

    model.register_load_state_dict_pre_hook(note_load)
    inputs["optimiser"].register_step_post_hook(lambda *details: steps.append(1))
    seen = _weights_and("test_error", answer, inputs)
    require(loaded_itself[-1:] != [True], "loaded-itself")
    return {"epochs_trained": len(steps) / len(inputs["batches"]), **seen}


FIT_BEST = Exercise(
    id="fit_best",
    kind="write",
    core=True,
    sizes=axes(
        E=(12, 11, 10, 9), P=(3, 2, 4, 3), edges=[{"E": 1}, {"E": 7, "P": 9}], values="ties"
    ),
    inputs=_swinging_run,
    observe=_observe_early_stopping,
    may_change=["model"],
    oracle=_early_stopping,
    returns={"epochs_trained": None, "trained_weights": None, "test_error": None},
    python_numbers=True,
    seconds=SECONDS,
    rules={"loaded-itself": "The weights that you loaded were the model's current weights."},
    hints=[
        "Start from `train_and_watch`. Add three variables: the lowest error, its epoch, and the "
        "weights of that epoch.",
        "Keep the weights with `copy.deepcopy(model.state_dict())`. Load them after the loop, so "
        "that it also happens when the epochs run out.",
        "`test` appears once in a right answer: in the last line.",
    ],
    mistakes=[
        Mistake(
            "last-weights-kept",
            partial(_early_stopping, flaw="last"),
            "The model ends with the weights of the last epoch, not of the best one. Copy the best "
            "weights, and load them into `model` at the end. `best = model` makes no copy.",
            BEST,
        ),
        Mistake(
            "state-dict-not-copied",
            partial(_early_stopping, flaw="no-copy"),
            "A `state_dict` shares its memory with the model, so it changed as training went on. "
            "`dict(...)` and `.copy()` do not copy its tensors. Use `copy.deepcopy`.",
            BEST,
        ),
        Mistake(
            "stopped-on-test-set",
            partial(_early_stopping, flaw="test"),
            "You chose the best epoch by the test error, so that error is no longer a fair score. "
            "Choose by the validation error.",
            BEST,
        ),
        Mistake(
            "wait-never-reset",
            partial(_early_stopping, flaw="no-reset"),
            "Your count of bad epochs never goes back to 0. Each new lowest error starts it again.",
            BEST,
        ),
        Mistake(
            "evaluated-in-training-mode",
            partial(_early_stopping, flaw="evaluated-training"),
            EVALUATED_IN_TRAINING_MODE,
            DROPOUT,
        ),
        Mistake(
            "stays-in-eval-mode",
            partial(_early_stopping, flaw="stays-eval"),
            STAYS_IN_EVAL_MODE,
            DROPOUT,
        ),
        Mistake("no-zero-grad", partial(_early_stopping, flaw="no-zero"), NO_ZERO_GRAD, LOOP),
    ],
)


def _clipped(
    model: nn.Module, optimiser: Optimizer, data: Sequence[Batch], max_norm: float, flaw: str = ""
) -> int:
    count = 0
    for x, y in data:
        optimiser.zero_grad()
        mse_loss(model(x), y).backward()
        norm = nn.utils.get_total_norm([p.grad for p in model.parameters() if p.grad is not None])
        count += int(norm > max_norm)
        if flaw == "values":
            nn.utils.clip_grad_value_(model.parameters(), max_norm)
        elif flaw == "separately":
            for parameter in model.parameters():
                nn.utils.clip_grad_norm_(parameter, max_norm)
        elif flaw != "late":
            nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        optimiser.step()
    return count


def _one_wrong_label(draw: Draw) -> dict[str, Any]:
    inputs = _loop_inputs(draw)
    inputs["model"].train()
    inputs["batches"][1][1][0] = 300
    return {**inputs, "max_norm": float(draw.M)}


CLIPPED_EPOCH = Exercise(
    id="clipped_epoch",
    harmless={"if norm >= max_norm:": "At the limit itself, the gradient is multiplied by 1."},
    kind="repair",
    sizes=axes("B T F", M=(2, 3, 1)),
    inputs=_one_wrong_label,
    observe=partial(_weights_and, "clipped_batches"),
    may_change=["model"],
    oracle=_clipped,
    returns={"trained_weights": None, "clipped_batches": None},
    python_numbers=True,
    tolerance=1e-3,
    seconds=SECONDS,
    hints=[
        "Which line reads the gradients? Which line changes them?",
        "Clipping belongs between the line that makes the gradients and the line that uses them.",
    ],
    mistakes=[
        Mistake(
            "clipped-after-step",
            partial(_clipped, flaw="late"),
            "The step used the gradient before it was clipped. The order must be `backward`, clip, "
            "`step`.",
            CLIP,
        ),
        Mistake(
            "values-clipped",
            partial(_clipped, flaw="values"),
            "You limited each number separately, which changes the gradient's direction. Limit "
            "its norm.",
            CLIP,
        ),
        Mistake(
            "parameters-clipped-separately",
            partial(_clipped, flaw="separately"),
            "You clipped each parameter separately. The limit is on one norm, of all the "
            "gradients together.",
            CLIP,
        ),
    ],
)


def _tried_rates(
    model: nn.Module, x: Tensor, y: Tensor, rates: Sequence[float], steps: int, flaw: str = ""
) -> list[float]:
    losses, trial = [], copy.deepcopy(model)
    for rate in rates:
        if flaw != "one-copy":
            trial = copy.deepcopy(model)
        optimiser = SGD((model if flaw == "original" else trial).parameters(), rate)
        _epoch(trial, optimiser, [(x, y)] * (steps - (flaw == "early")))
        losses.append(mse_loss(trial(x), y).item())
    return losses


def _rate_inputs(draw: Draw) -> dict[str, Any]:
    width = draw.T * draw.F
    model = nn.Sequential(nn.Flatten(), nn.Linear(width, 1), nn.Flatten(0))
    x, y = draw.randn("B T F"), draw.randn("B")
    rates = [round(rate / width, 4) for rate in (0.1, 0.01, 0.2)]
    return {"model": model, "x": x, "y": y, "rates": rates, "steps": draw.S}


TRY_RATES = Exercise(
    id="try_rates",
    kind="write",
    sizes=axes("B T F", S=(2, 3, 1)),
    inputs=_rate_inputs,
    oracle=_tried_rates,
    returns={"losses": None},
    python_numbers=True,
    seconds=SECONDS,
    hints=[
        "`copy.deepcopy(model)` gives a separate model with the same weights.",
        "Each rate needs its own copy, and its own optimiser for that copy's parameters.",
        "The loss inside the loop is from before the step. Compute it once more after the loop.",
    ],
    mistakes=[
        Mistake(
            "runs-share-a-model",
            partial(_tried_rates, flaw="one-copy"),
            "Each rate continued from the weights that the rate before it left. Make a new copy "
            "for each rate.",
            RATE,
        ),
        Mistake(
            "optimiser-of-the-original",
            partial(_tried_rates, flaw="original"),
            "The copy never changed. An optimiser changes only the parameters that it was given, "
            "so give it those of the copy.",
            RATE,
        ),
        Mistake(
            "loss-before-last-step",
            partial(_tried_rates, flaw="early"),
            "You returned the loss from before the last step. Compute it again after that step.",
            RATE,
        ),
    ],
)

CHANGES_TO_VALUES = Exercise(
    id="changes_to_values",
    kind="write",
    sizes=axes("B K", values="negative ties"),
    inputs=lambda draw: {
        "last": draw.randn("B"),
        "scaled_changes": draw.randn("B K"),
        "mean": round(draw.rng.uniform(0.5, 2), 2),
        "std": round(draw.rng.uniform(2, 4), 2),
    },
    oracle=lambda last, changes, mean, std: last[:, None] + (changes * std + mean).cumsum(1),
    returns={"values": "B K"},
    tolerance=1e-3,
    hints=[
        "Undo the two operations in reverse order: first the scaling, then the differencing.",
        "Step k needs the sum of changes 0 to k. `cumsum(dim)` gives all these sums at once.",
    ],
    mistakes=[
        Mistake(
            "changes-not-summed",
            lambda last, changes, mean, std: last[:, None] + changes * std + mean,
            "You added each change to `last` alone. Each change starts from the step before it.",
            TREND,
        ),
        Mistake(
            "summed-before-unscaling",
            lambda last, changes, mean, std: last[:, None] + changes.cumsum(1) * std + mean,
            "You added `mean` once, after summing. It belongs to every change, so the trend is "
            "lost. Undo the scaling first.",
            TREND,
        ),
    ],
)


def _save(model: nn.Module, rows: np.ndarray, path: Path, flaw: str = "") -> None:
    scaler: dict[str, Any] = {"mean": rows.mean(axis=0), "std": rows.std(axis=0)}
    if flaw != "numpy":
        scaler = {name: torch.tensor(values).float() for name, values in scaler.items()}
    torch.save({"weights": model.state_dict(), **({} if flaw == "no-scaler" else scaler)}, path)


def _observe_saving(answer: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    with scratch_folder() as folder:
        answer(inputs["model"], inputs["rows"], path := folder / "model.pt")
        require(path.exists(), "no-file")
        try:
            saved = torch.load(path)
        except UnpicklingError:
            saved = None
    require(saved is not None, "refused")
    require(isinstance(saved, dict) and "weights" in saved, "no-weights")
    require({"mean", "std"} <= saved.keys(), "no-scaler")
    return {name: saved[name] for name in ("weights", "mean", "std")}


SAVE_FORECASTER = Exercise(
    id="save_forecaster",
    kind="repair",
    core=True,
    sizes=axes("F", N=range(11, 20)),
    inputs=lambda draw: {
        "model": Forecaster(draw.F),
        "rows": 5 + 3 * draw.randn("N F").double().numpy(),
    },
    observe=_observe_saving,
    oracle=_save,
    returns={"weights": None, "mean": "F", "std": "F"},
    rules={
        "no-file": "Your function wrote no file at `path`.",
        "refused": "`torch.load` refused your file.",
        "no-weights": 'Your file must hold a dictionary with the key `"weights"`.',
        "no-scaler": 'The loading program needs `"mean"` and `"std"`, and your file lacks them.',
    },
    hints=[
        "Which keys does the loading program read? Which of them are in the file?",
        "`torch.load` refuses NumPy arrays. Convert each one with "
        "`torch.tensor(array, dtype=torch.float32)`.",
    ],
    mistakes=[
        Mistake(
            "scaler-left-out",
            partial(_save, flaw="no-scaler"),
            "The scaler is not part of the `state_dict`. Save it beside the weights.",
            SAVE,
        ),
        Mistake(
            "not-only-tensors",
            partial(_save, flaw="numpy"),
            "The file holds an object that is not safe to load, such as a NumPy array or a whole "
            "model. Save tensors, and the model's `state_dict`.",
            SAVE,
        ),
    ],
)


def _resumed(model: nn.Module, data: Sequence[Batch], path: Path, flaw: str = "") -> None:
    optimiser = Adam(model.parameters(), 0.05)
    if path.exists():
        saved = torch.load(path)
        if flaw != "no-weights":
            model.load_state_dict(saved["weights"])
        if flaw != "no-optimiser":
            optimiser.load_state_dict(saved["optimiser"])
    _epoch(model, optimiser, data)
    torch.save({"weights": model.state_dict(), "optimiser": optimiser.state_dict()}, path)


def _observe_resuming(answer: Any, inputs: Mapping[str, Any]) -> Tensor:
    """Three calls, each with an untrained model, and with another run's call between them."""
    data = inputs["batches"]
    with scratch_folder() as folder:
        for part in (data[:2], data[2:3], data[3:]):
            answer(model := copy.deepcopy(inputs["model"]), part, folder / "run.pt")
            answer(copy.deepcopy(inputs["model"]), data[:1], folder / "other.pt")
    return weights_of(model)


RESUME_TRAINING = Exercise(
    id="resume_training",
    kind="write",
    sizes=axes(B=(2, 3), T=(4, 5), F=(3, 2), cases=2),
    inputs=lambda draw: {"model": Forecaster(draw.F), "batches": batches(draw)},
    observe=_observe_resuming,
    oracle=_resumed,
    returns={"trained_weights": None},
    tolerance=2e-3,
    seconds=SECONDS,
    hints=[
        "The weights are not all that changes during training. What does Adam remember?",
        "An optimiser has `state_dict()` and `load_state_dict(...)`, just as a model does.",
        "Make the optimiser. If `path.exists()`, load both states. Train. Save both states.",
    ],
    mistakes=[
        Mistake(
            "optimiser-state-left-out",
            partial(_resumed, flaw="no-optimiser"),
            "The weights continue, but Adam starts again with empty averages. Save and load "
            "`optimiser.state_dict()` too.",
            SAVE,
        ),
        Mistake(
            "weights-not-loaded",
            partial(_resumed, flaw="no-weights"),
            "Adam's averages continue, but the weights start again. The optimiser's state does "
            "not hold the weights.",
            SAVE,
        ),
    ],
)

EXERCISES = [
    STOPPING_EPOCHS,
    TRAIN_ONE_EPOCH,
    TRAIN_AND_WATCH,
    FIT_BEST,
    CLIPPED_EPOCH,
    TRY_RATES,
    CHANGES_TO_VALUES,
    SAVE_FORECASTER,
    RESUME_TRAINING,
]
