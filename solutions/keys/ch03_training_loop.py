"""Chapter 03: batches, layers, losses and gradients, and the shapes at which they meet."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.data import DataLoader, TensorDataset

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    NumberPrediction,
    ShapePrediction,
    axes,
    require,
)

Batches = list[tuple[Tensor, Tensor]]

PREDICTIONS = [
    ShapePrediction(
        "03-last-batch",
        "The loader deals 1,409 images, each (8, 8), in batches of 32. What is the shape of the "
        "images in its last batch?",
        {"N": 1409, "B": 32},
        {"1": "the one image left over", "8": "its height", "8 ": "its width"},
        "44 full batches use up 1,408 images, and the loader hands over what remains.",
        {
            "B 8 8": "The loader neither fills the last batch up nor, unless asked, drops it.",
            "8 8": "A batch of one is still a batch, and keeps its axis.",
        },
    ),
    ShapePrediction(
        "03-weight",
        "`nn.Linear(F, H)` turns F=64 numbers into H=20. What is the shape of its `weight`?",
        {"B": 32, "F": 64, "H": 20},
        {"H": "one row for each output", "F": "one column for each input"},
        "The constructor takes (in, out), but the weight is stored as (out, in).",
        {
            "F H": "That is the order of the constructor's arguments.",
            "B H": "That is the output. A weight has no batch axis, as all samples share it.",
        },
    ),
    ChoicePrediction(
        "03-squeeze",
        "We compute `loss_fn(model(x).squeeze(), y)` for every batch of the loader. What happens?",
        {
            "Every batch works": "The last batch has one sample, so its logits are (1, 1).",
            "The first batch raises": "(32, 1) squeezes to (32,), which matches its labels.",
            "The last batch raises": "",
        },
        "The last batch raises",
        "A bare `squeeze()` drops every axis of size one, and that includes a batch of one.",
    ),
    NumberPrediction(
        "03-twice",
        "`w.grad` is 12. We leave `w` alone, compute the same loss afresh and call `backward()` "
        "again. What is `w.grad` now?",
        {},
        "24",
        "`backward()` adds to whatever `.grad` already holds.",
        {"12": "That is the true gradient, but it does not replace the old one."},
    ),
    ChoicePrediction(
        "03-eval",
        "After `model.eval()`, does calling the model still record a graph for `backward()`?",
        {
            "Yes": "",
            "No": "`eval()` only sets a flag, which layers such as Dropout read.",
        },
        "Yes",
        "The mode and the recording are separate switches. `torch.no_grad()` stops the recording.",
    ),
    ShapePrediction(
        "03-conv",
        "`nn.Conv2d(1, 12, kernel_size=3)` slides C=12 patterns over a batch that is (5, 1, 8, 8). "
        "What shape does it give?",
        {"B": 5, "C": 12},
        {
            "B": "each image is treated alone",
            "C": "one map for each pattern",
            "6": "3 rows fit into 8 in 8 - 3 + 1 places",
            "6 ": "and so do 3 columns",
        },
        "The patterns replace the channel axis, and each side loses a border.",
        {
            "B C 8 8": "A pattern cannot hang over the edge, unless you ask for padding.",
            "B C 5 5": "Count the places: the pattern's top row can lie on rows 0 to 5.",
            "B 6 6 C": "PyTorch keeps the channels on axis 1.",
        },
    ),
    ShapePrediction(
        "03-back-index",
        "`maps` is (B, C, 6, 6). What is the shape of `maps[:, 2:3, 0].mean(dim=-1)`?",
        {"B": 5, "C": 12},
        {"B": "`:` keeps every image", "1": "the slice keeps the channel axis, with one channel"},
        "A slice keeps its axis. The index drops the height, and the mean drops the width.",
        {
            "B": "`2:3` is a slice, so its axis stays even with one item on it.",
            "B 1 6": "That is the shape before the mean, which removes the last axis.",
        },
    ),
    ShapePrediction(
        "03-back-compare",
        "`logits` is (N, C) and `test_y` is (N,). What is the shape of "
        "`logits.argmax(dim=1, keepdim=True) == test_y`?",
        {"N": 388, "C": 10},
        {"N": "one row for each guess", "N ": "one column for each label"},
        "Shapes are lined up from the right, so (N, 1) meets (1, N) and both are stretched.",
        {
            "N": "That is what we want, and what we get without `keepdim`.",
            "N 1": "The labels line up with the last axis, and stretch it.",
        },
    ),
    ChoicePrediction(
        "03-back-reshape",
        "`series` is (B, T, F). We feed the Conv1d `series.reshape(B, F, T)` in place of "
        "`series.transpose(1, 2)`. What do we get?",
        {
            "An error": "The shape is just what the layer asks for, so it has nothing to refuse.",
            "Other numbers": "",
            "The same numbers": "`reshape` keeps the reading order, so it cannot swap two axes.",
        },
        "Other numbers",
        "Each channel is now filled with a mixture of the two features.",
    ),
]


def _linear_in_torch(shape: tuple[int, ...], H: int) -> Any:
    layer = nn.Linear(shape[-1], H)
    return tuple(layer.weight.shape), tuple(layer(torch.zeros(shape)).shape)


LINEAR_SHAPES = Exercise(
    id="linear_shapes",
    kind="predict",
    sizes=axes("B T F H", R=(3, 2, 4, 1)),
    inputs=lambda draw: {"shape": (2, draw.B, draw.T, draw.F)[-draw.R :], "H": draw.H},
    oracle=_linear_in_torch,
    returns={"weight_shape": None, "output_shape": None},
    hints=[
        "Which single axis of its input does a linear layer read? The others pass through.",
        "`shape[:-1]` is every axis but the last. The weight has a row for each output.",
    ],
    mistakes=[
        Mistake(
            "weight-read-as-in-out",
            lambda shape, H: ((shape[-1], H), (*shape[:-1], H)),
            "You gave the weight in the constructor's order. It is stored as (out, in).",
            section="c03-010",
        ),
        Mistake(
            "middle-axes-dropped",
            lambda shape, H: ((H, shape[-1]), (shape[0], H)),
            "You kept axis 0 alone. The layer replaces the last axis and keeps all the others, "
            "however many there are.",
            section="c03-010",
        ),
    ],
)


def _batches_in_torch(shape: tuple[int, ...], B: int) -> Any:
    batches = list(DataLoader(TensorDataset(torch.zeros(shape)), batch_size=B))
    return len(batches), tuple(batches[-1][0].shape)


LOADER_SHAPES = Exercise(
    id="loader_shapes",
    kind="predict",
    sizes=axes(
        "T F",
        N=(11, 13, 17, 19),
        B=(4, 5, 6, 7),
        R=(3, 2, 1),
        edges=[{"N": 12, "B": 4}, {"N": 3, "B": 8}],
    ),
    inputs=lambda draw: {"shape": (draw.N, draw.T, draw.F)[: draw.R], "B": draw.B},
    oracle=_batches_in_torch,
    returns={"count": None, "last_shape": None},
    hints=[
        "Work it out by hand for 10 samples in fours, and then for 12.",
        "The count is N / B rounded up. The last batch holds whatever all the others leave.",
    ],
    mistakes=[
        Mistake(
            "short-batch-dropped",
            lambda shape, B: (shape[0] // B, (B, *shape[1:])),
            "You counted the full batches only. The samples left over make one more.",
            section="c03-002",
        ),
        Mistake(
            "empty-last-batch",
            lambda shape, B: (shape[0] // B + 1, (shape[0] % B, *shape[1:])),
            "When B divides N nothing is left over, and there is no extra batch.",
            section="c03-002",
        ),
        Mistake(
            "remainder-of-zero",
            lambda shape, B: (-(-shape[0] // B), (shape[0] % B, *shape[1:])),
            "When B divides N the remainder is 0, but the last batch is a full one.",
            section="c03-002",
        ),
    ],
)


class _Rows:
    def __init__(
        self,
        table: Tensor,
        side: int,
        image: Callable[[Tensor], Tensor] = lambda square: square[None] / 16,
        label: Callable[[Tensor], Tensor] = lambda row: row[0],
    ) -> None:
        self.items = [(image(row[1:].reshape(side, side)), label(row)) for row in table]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        return self.items[index]


def _one_batch(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    dataset, count = answer(*inputs.values()), len(inputs["table"])
    require(len(dataset) == count, f"`len` should be the number of rows, which is {count} here.")
    return next(iter(DataLoader(dataset, batch_size=count)))


DIGIT_ROWS = Exercise(
    id="DigitRows",
    kind="write",
    sizes=axes("N S"),
    inputs=lambda draw: {"table": draw.integers("N 1+S*S", 1, 17), "side": draw.S},
    oracle=_Rows,
    observe=_one_batch,
    returns={"batch of images": "N 1 S S", "batch of labels": "N"},
    hints=[
        "`__getitem__` deals with one row. The loader adds the batch axis, and no other.",
        "Item 0 of the row is the label. Reshape the rest to (1, side, side), and divide.",
    ],
    mistakes=[
        Mistake(
            "no-channel-axis",
            partial(_Rows, image=lambda square: square / 16),
            "Your image has no channel axis. The loader adds only the batch axis.",
            section="c03-043",
        ),
        Mistake(
            "batch-axis-in-a-sample",
            partial(_Rows, image=lambda square: square[None, None] / 16),
            "You gave the sample a batch axis, and the loader has added another.",
            section="c03-002",
        ),
        Mistake(
            "label-sliced",
            partial(_Rows, label=lambda row: row[:1]),
            "Your label is (1,), so a batch of them is (B, 1). Index it, to drop the axis.",
            section="c03-002",
        ),
        Mistake(
            "pixels-left-as-integers",
            partial(_Rows, image=lambda square: square[None]),
            "The pixels are still integers. Dividing by 16 scales them and makes them floats.",
            section="c03-002",
        ),
    ],
)


def _flat_in_torch(height: int, width: int, C: int, kernel: int, padding: int) -> int:
    maps = nn.Conv2d(1, C, kernel, padding=padding)(torch.zeros(1, 1, height, width))
    return int(nn.MaxPool2d(2)(maps).numel())


def _flat_with(side: Callable[[int, int, int], int], channels: bool = True) -> Callable[..., int]:
    return lambda height, width, C, kernel, padding: (
        (C if channels else 1) * side(height, kernel, padding) * side(width, kernel, padding)
    )


FLAT_FEATURES = Exercise(
    id="flat_features",
    kind="predict",
    sizes=axes("C", R=(8, 9, 12, 15), W=(10, 13, 7, 16), K=(3, 5, 2, 4), P=(1, 2, 0)),
    inputs=lambda draw: dict(
        zip(("height", "width", "C", "kernel", "padding"), (draw.R, draw.W, draw.C, draw.K, draw.P))
    ),
    oracle=_flat_in_torch,
    returns={"features": None},
    hints=[
        "Follow the height through each layer, then the width. Flattening multiplies what is left.",
        "Padding is added at both ends. A kernel of k fits into n in n - k + 1 places, and "
        "pooling drops an odd row at the end.",
    ],
    mistakes=[
        Mistake(
            "channels-not-counted",
            _flat_with(lambda n, k, p: (n + 2 * p - k + 1) // 2, channels=False),
            "That is the size of one map. Flattening lays all C of them end to end.",
            section="c03-043",
        ),
        Mistake(
            "padding-on-one-side",
            _flat_with(lambda n, k, p: (n + p - k + 1) // 2),
            "You added the padding once. It goes on both ends of each axis.",
            section="c03-043",
        ),
        Mistake(
            "one-place-short",
            _flat_with(lambda n, k, p: (n + 2 * p - k) // 2),
            "You are one place short. A kernel as large as the image still fits once.",
            section="c03-043",
        ),
        Mistake(
            "size-assumed-kept",
            _flat_with(lambda n, k, p: n // 2),
            "A convolution keeps the size only when its padding makes up for its kernel.",
            section="c03-043",
        ),
        Mistake(
            "pooled-as-one-area",
            lambda height, width, C, k, p: (
                C * (height + 2 * p - k + 1) * (width + 2 * p - k + 1) // 4
            ),
            "You divided the whole area by 4. Pooling drops an odd row or column, so halve each "
            "side and round it down before you multiply.",
            section="c03-043",
        ),
    ],
)


def _descend(w: Tensor, x: Tensor, y: Tensor, steps: int, carried: float = 0) -> Tensor:
    gradient = torch.zeros_like(w)
    for _ in range(steps):
        w = w.detach().requires_grad_()
        gradient = carried * gradient + torch.autograd.grad(mse_loss(x @ w, y), w)[0]
        w = w - 0.05 * gradient
    return w.detach()


def _clearing_first(clear: Callable[[Any], object]) -> Callable[..., object]:
    return lambda w, x, y, steps: clear(w)


DESCEND = Exercise(
    id="descend",
    kind="repair",
    sizes=axes("B F", S=(2, 3, 4), edges=[{"S": 1}]),
    inputs=lambda draw: {
        "w": draw.randn("F"),
        "x": draw.randn("B F"),
        "y": draw.randn("B"),
        "steps": draw.S,
    },
    oracle=_descend,
    returns={"w": "F"},
    hints=[
        "Print `w.grad` at each step. What does it hold when `backward()` is called again?",
        "There is no optimiser here to clear it. `w.grad = None` does what `zero_grad()` would.",
    ],
    mistakes=[
        Mistake(
            "gradients-never-cleared",
            partial(_descend, carried=1),
            "The first step is right, but each later one also repeats all the steps before it.",
            section="c03-024",
        ),
        Mistake(
            "cleared-before-the-step",
            lambda w, x, y, steps: w,
            "The weights have not moved. Clear the gradient after the update has used it.",
            section="c03-024",
        ),
        Mistake(
            "zeroed-before-it-exists",
            _clearing_first(lambda w: w.grad.zero_()),
            "Until the first `backward()`, `w.grad` is None. Clear it after the update, or set it "
            "to None.",
            section="c03-024",
        ),
        Mistake(
            "zero-grad-on-a-tensor",
            _clearing_first(lambda w: w.zero_grad()),
            "Only optimisers and modules have `zero_grad()`. All that it does is set each `.grad` "
            "to None, which you can do yourself.",
            section="c03-024",
        ),
    ],
)


class _Signal(nn.Module):
    def __init__(
        self,
        conv: nn.Module,
        head: nn.Module,
        lift: Callable[[Tensor], Tensor] = lambda x: x[:, None],
        pool: Callable[[Tensor], Tensor] = lambda maps: maps.relu().mean(dim=2),
        drop: Callable[[Tensor], Tensor] = lambda logits: logits[:, 0],
    ) -> None:
        super().__init__()
        self.conv, self.head, self.lift, self.pool, self.drop = conv, head, lift, pool, drop

    def forward(self, x: Tensor) -> Tensor:
        return self.drop(self.head(self.pool(self.conv(self.lift(x)))))


class _Uninitialised(nn.Module):
    def __init__(self, conv: nn.Module, head: nn.Module) -> None:
        self.conv, self.head = conv, head


def _signal_logits(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    conv, head, x = inputs.values()
    model = answer(conv, head)
    require(isinstance(model, nn.Module), "`SignalNet` must be a subclass of `nn.Module`.")
    logits = model(x)
    require(
        set(model.parameters()) == {*conv.parameters(), *head.parameters()},
        "`model.parameters()` should give the parameters of `conv` and `head`, and no others. "
        "Store each of the two layers as an attribute of its own.",
    )
    return logits


SIGNAL_NET = Exercise(
    id="SignalNet",
    kind="write",
    sizes=axes("B T C"),
    inputs=lambda draw: {
        "conv": nn.Conv1d(1, draw.C, 3, padding=1),
        "head": nn.Linear(draw.C, 1),
        "x": draw.named(5 * torch.randn(draw.B, draw.T), "B T"),
    },
    oracle=_Signal,
    observe=_signal_logits,
    returns={"logits": "B"},
    hints=[
        "Write the shape after every step as a comment, starting from what Conv1d must be given.",
        "The shapes are (B, T), (B, 1, T), (B, C, T), (B, C), (B, 1) and (B,).",
    ],
    mistakes=[
        Mistake(
            "no-channel-axis",
            partial(_Signal, lift=lambda x: x),
            "Conv1d took your (B, T) batch for one sample with B channels. It needs (B, 1, T).",
            section="c03-058",
        ),
        Mistake(
            "channel-axis-last",
            partial(_Signal, lift=lambda x: x[..., None]),
            "You added the channel axis at the end. A convolution wants it on axis 1.",
            section="c03-058",
        ),
        Mistake(
            "mean-over-channels",
            partial(_Signal, pool=lambda maps: maps.relu().mean(dim=1)),
            "You averaged over axis 1. After a convolution that holds the channels; time is last.",
            section="c03-058",
        ),
        Mistake(
            "bare-squeeze",
            partial(_Signal, drop=torch.squeeze),
            "A bare `squeeze()` also drops a batch axis of size one. Say which axis to drop.",
            section="c03-017",
        ),
        Mistake(
            "logit-axis-kept",
            partial(_Signal, drop=lambda logits: logits),
            "The head gives (B, 1), and a loss will want the labels' shape, (B,).",
            section="c03-017",
        ),
        Mistake(
            "module-not-initialised",
            _Uninitialised,
            "Begin the constructor with `super().__init__()`, which makes the register of layers.",
            section="c03-010",
        ),
    ],
)


def _step_losses(logits: Tensor, targets: Tensor) -> Tensor:
    return cross_entropy(logits.transpose(1, 2), targets, reduction="none")


LOSS_PER_SEQUENCE = Exercise(
    id="loss_per_sequence",
    kind="repair",
    sizes=axes("B T C"),
    inputs=lambda draw: {
        "logits": draw.randn("B T C"),
        "targets": draw.integers("B T", 0, draw.C),
    },
    oracle=lambda logits, targets: _step_losses(logits, targets).mean(dim=1),
    returns={"losses": "B"},
    hints=[
        "The loss gets the shape that it asks for. Does `scores[0, :, 0]` equal `logits[0, 0]`?",
        "The class axis has to move past the time axis, and `reshape` moves nothing.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-transpose",
            lambda logits, targets: cross_entropy(
                logits.reshape(logits.mT.shape), targets, reduction="none"
            ).mean(dim=1),
            "Each label is being judged against scores that belong to other steps and classes.",
            section="c03-043",
        ),
        Mistake(
            "classes-left-last",
            lambda logits, targets: cross_entropy(logits, targets, reduction="none").mean(dim=1),
            "Cross-entropy reads axis 1 as the classes, and yours holds the time steps.",
            section="c03-043",
        ),
        Mistake(
            "softmax-before-the-loss",
            lambda logits, targets: _step_losses(logits.softmax(dim=2), targets).mean(dim=1),
            "You applied a softmax first. The loss takes raw logits, and applies its own.",
            section="c03-043",
        ),
    ],
)


def _accuracy(
    model: nn.Module,
    batches: Batches,
    evaluating: bool = True,
    recording: bool = False,
    restore: Callable[[nn.Module, bool], object] = nn.Module.train,
    combine: Callable[[list[Tensor]], Tensor] = torch.cat,
) -> float:
    was_training = model.training
    if evaluating:
        model.eval()
    with torch.set_grad_enabled(recording):
        right = [(model(x).argmax(dim=1) == y).float() for x, y in batches]
    restore(model, was_training)
    return combine(right).mean().item()


def _accuracy_case(draw: Draw) -> dict[str, Any]:
    model = nn.Sequential(nn.Linear(draw.F, draw.C), nn.Dropout())
    xs = torch.randn(2 * draw.B + draw.R, draw.F).split(draw.B)
    # The first batch is all wrong and the others all right, so their weights matter.
    ys = [(model[0](x).argmax(dim=1) + (k == 0)) % draw.C for k, x in enumerate(xs)]
    return {"model": model.train(bool(draw.M)), "batches": list(zip(xs, ys))}


def _watched_accuracy(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    model, calls = inputs["model"], []
    was_training = model.training
    model[1].register_forward_hook(
        lambda layer, _, out: calls.append((layer.training, out.requires_grad))
    )
    accuracy = answer(*inputs.values())
    require(not any(training for training, _ in calls), "You ran the model in training mode.")
    require(not any(graph for _, graph in calls), "A graph was recorded while the model ran.")
    require(model.training == was_training, "The model is not in the mode in which it came.")
    require(model[1].training == was_training, "The model's layers are not in their old mode.")
    return accuracy


HELD_OUT_ACCURACY = Exercise(
    id="held_out_accuracy",
    kind="write",
    sizes=axes("F", B=(4, 6, 7), R=(1, 2, 3), C=(3, 5), M=(1, 0)),
    inputs=_accuracy_case,
    oracle=_accuracy,
    observe=_watched_accuracy,
    returns={"accuracy": None},
    hints=[
        "Count the right answers and the samples as you go, and divide once at the end.",
        "`model.training` says which mode it is in, and `model.train(flag)` sets either one.",
    ],
    mistakes=[
        Mistake(
            "mean-of-batch-means",
            partial(_accuracy, combine=lambda right: torch.stack([r.mean() for r in right])),
            "You averaged the batches' accuracies, so the short one counts as much as a full one.",
            section="c03-002",
        ),
        Mistake(
            "scored-in-training-mode",
            partial(_accuracy, evaluating=False),
            "Dropout was still zeroing numbers at random. `torch.no_grad()` does not turn it off.",
            section="c03-033",
        ),
        Mistake(
            "eval-taken-for-no-grad",
            partial(_accuracy, recording=True),
            "`eval()` leaves autograd on. It takes `torch.no_grad()` to stop the recording.",
            section="c03-033",
        ),
        Mistake(
            "always-back-to-training",
            partial(_accuracy, restore=lambda model, was_training: model.train()),
            "You finish in training mode even if the model did not start in it.",
            section="c03-033",
        ),
        Mistake(
            "left-in-evaluation-mode",
            partial(_accuracy, restore=lambda model, was_training: None),
            "The model stays in evaluation mode, so its training would go on without dropout. "
            "Note `model.training` first, and restore it at the end.",
            section="c03-033",
        ),
        Mistake(
            "only-the-flag-restored",
            partial(_accuracy, restore=lambda model, was: setattr(model, "training", was)),
            "Assigning to `model.training` changes the outermost module alone. "
            "`model.train(flag)` reaches every layer.",
            section="c03-033",
        ),
    ],
)


def _in_pieces(
    model: nn.Module,
    pieces: Batches,
    share: Callable[[int, list[int]], float] = lambda size, sizes: size / sum(sizes),
    clear_at: Callable[[int], bool] = lambda index: index == 0,
) -> None:
    sizes = [len(y) for _, y in pieces]
    for index, (x, y) in enumerate(pieces):
        if clear_at(index):
            model.zero_grad()
        (cross_entropy(model(x), y) * share(len(y), sizes)).backward()


def _one_backward(model: nn.Module, pieces: Batches) -> None:
    model.zero_grad()
    logits = torch.cat([model(x) for x, _ in pieces])
    cross_entropy(logits, torch.cat([y for _, y in pieces])).backward()


def _pieces_case(draw: Draw) -> dict[str, Any]:
    model, count = nn.Linear(draw.F, draw.C), draw.K * draw.B + draw.R
    for parameter in model.parameters():
        parameter.grad = torch.randn_like(parameter)
    x, y = torch.randn(count, draw.F), torch.randint(draw.C, (count,))
    return {"model": model, "pieces": list(zip(x.split(draw.B), y.split(draw.B)))}


def _gradients_left(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    model, pieces = inputs.values()
    most = len(pieces[0][0])
    awaiting_backward: list[Tensor] = []

    def watch(_: nn.Module, args: tuple[Tensor, ...], logits: Tensor) -> None:
        require(len(args[0]) <= most, "Give the model one piece at a time.")
        require(not awaiting_backward, "You ran a piece before the last one's `backward()`.")
        if logits.requires_grad:
            awaiting_backward.append(logits)
            logits.register_hook(lambda _: awaiting_backward.clear())

    model.register_forward_hook(watch)
    answer(model, pieces)
    require(model.weight.grad is not None, "The gradients are gone. Leave them in `.grad`.")
    return model.weight.grad, model.bias.grad


GRADIENT_IN_PIECES = Exercise(
    id="gradient_in_pieces",
    kind="write",
    sizes=axes("F", B=(4, 6, 7), R=(1, 2, 3), C=(3, 5), K=(2, 1, 3)),
    inputs=_pieces_case,
    oracle=_in_pieces,
    observe=_gradients_left,
    returns={"weight.grad": "C F", "bias.grad": "C"},
    hints=[
        "`backward()` adds to `.grad`, and the gradient of a sum is the sum of the gradients.",
        "Write the mean over all N samples as a sum with one term for each piece. By what must a "
        "piece's own mean be multiplied?",
        "Clear once, with `model.zero_grad()`. Scale each piece's loss by its size divided by N.",
    ],
    mistakes=[
        Mistake(
            "pieces-weighted-equally",
            partial(_in_pieces, share=lambda size, sizes: 1 / len(sizes)),
            "You divided by the number of pieces, so a sample in a short piece counts for more.",
            section="c03-017",
        ),
        Mistake(
            "piece-means-summed",
            partial(_in_pieces, share=lambda size, sizes: 1),
            "You added up the pieces' means. Each must count only for its share of the samples.",
            section="c03-017",
        ),
        Mistake(
            "old-gradients-kept",
            partial(_in_pieces, clear_at=lambda index: False),
            "The gradients that the model came with are still in the sum.",
            section="c03-024",
        ),
        Mistake(
            "cleared-for-every-piece",
            partial(_in_pieces, clear_at=lambda index: True),
            "You clear inside the loop, so only the last piece's gradient survives.",
            section="c03-024",
        ),
        Mistake(
            "every-graph-kept",
            _one_backward,
            "Each piece's graph stays in memory until its `backward()`, so one call at the end "
            "needs as much as the whole batch did. Call it inside the loop.",
            section="c03-024",
        ),
    ],
)

EXERCISES = [
    LINEAR_SHAPES,
    LOADER_SHAPES,
    DIGIT_ROWS,
    FLAT_FEATURES,
    DESCEND,
    SIGNAL_NET,
    LOSS_PER_SEQUENCE,
    HELD_OUT_ACCURACY,
    GRADIENT_IN_PIECES,
]
