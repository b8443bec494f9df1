"""Chapter 03: batches, layers, losses and gradients, and the shapes at which they meet."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, mse_loss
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
    NumberPrediction(
        "03-twice",
        "The loss is 3w², and w is 2. After one `backward()`, `w.grad` is 12. We do not "
        "change `w`. We compute the loss again, and call `backward()` again. What is "
        "`w.grad` now?",
        {},
        "24",
        "`backward()` adds to the number that is already in `.grad`.",
        {"12": "That is the true gradient, but it does not replace the old one."},
    ),
    ShapePrediction(
        "03-weight",
        "`nn.Linear(F, H)` keeps all its weights in one matrix, with one row for each "
        "output. What is the shape of its `weight`?",
        {"B": 12, "F": 3, "H": 5},
        {"H": "one row for each output", "F": "one column for each input"},
        "You create the layer with (inputs, outputs), but its weight is (outputs, inputs).",
        {
            "F H": "That is the order of the arguments of `nn.Linear`.",
            "B H": "That is the output. A weight has no batch axis, because all samples share it.",
        },
    ),
    ShapePrediction(
        "03-last-batch",
        "The loader divides 1,409 images, each (8, 8), into batches of 32. What is the "
        "shape of the images in its last batch?",
        {"N": 1409, "B": 32},
        [("1", "the one image that remains"), ("8", "its height"), ("8", "its width")],
        "44 full batches hold 1,408 images. The last batch holds the rest.",
        {
            "B 8 8": "The loader does not fill the last batch, and by default it does not drop it.",
            "8 8": "A batch of one image still has a batch axis.",
        },
    ),
    ChoicePrediction(
        "03-squeeze",
        "We compute `bce(model(x).squeeze(), y)` for every batch of the loader. What happens?",
        {
            "Every batch works": "The last batch has one sample, so its logits are (1, 1).",
            "The first batch raises an error": "(32, 1) becomes (32,), which matches the labels.",
            "The last batch raises an error": "",
        },
        "The last batch raises an error",
        "`squeeze()` removes every axis of size 1, including a batch axis of size 1.",
        shows="45 of 45",
    ),
    ChoicePrediction(
        "03-eval",
        "After `model.eval()`, does calling the model still record a graph for `backward()`?",
        {
            "Yes": "",
            "No": "`eval()` only changes how layers such as dropout behave.",
        },
        "Yes",
        "The mode and the recording are separate settings.",
        shows="A graph was recorded: True",
    ),
    ShapePrediction(
        "03-conv",
        "`conv` has C=12 kernels, each 3 by 3. Its input is (5, 1, 8, 8). What is the shape "
        "of its output, `maps`?",
        {"B": 5, "C": 12},
        [
            ("B", "each image is treated separately"),
            ("C", "one map for each kernel"),
            ("6", "3 rows fit into 8 at 8 - 3 + 1 positions"),
            ("6", "the same is true for the columns"),
        ],
        "The maps replace the channel axis, and the height and the width become smaller.",
        {
            "B C 8 8": "The whole kernel must fit inside the image.",
            "B C 5 5": "Count the positions: the top row of the kernel can be on rows 0 to 5.",
            "B 6 6 C": "PyTorch keeps the channels on axis 1.",
        },
    ),
    ShapePrediction(
        "03-back-index",
        "`maps` is (B, C, 6, 6). What is the shape of `maps[:, 2:3, 0].mean(dim=-1)`?",
        {"B": 5, "C": 12},
        {"B": "`:` keeps every image", "1": "the slice keeps the channel axis, with one channel"},
        "A slice keeps its axis. The integer removes the height, and the mean removes the width.",
        {
            "B": "`2:3` is a slice, so its axis stays, with size 1.",
            "B 1 6": "That is the shape before the mean, which removes the last axis.",
        },
    ),
    ShapePrediction(
        "03-back-compare",
        "`logits` is (N, C) and `test_y` is (N,). What is the shape of "
        "`logits.argmax(dim=1, keepdim=True) == test_y`?",
        {"N": 388, "C": 10},
        [("N", "one row for each guess"), ("N", "one column for each label")],
        "Shapes are aligned on the right. So (N, 1) is combined with (1, N), and both stretch.",
        {
            "N": "That is what we want, and what we get without `keepdim`.",
            "N 1": "The labels are aligned with the last axis, and stretch it.",
        },
    ),
    ChoicePrediction(
        "03-back-reshape",
        "`series` is (B, T, F). We give the `Conv1d` layer `series.reshape(B, F, T)` "
        "instead of `series.transpose(1, 2)`. What do we get?",
        {
            "An error": "The shape is the one that the layer expects, so there is no error.",
            "Other numbers": "",
            "The same numbers": "`reshape` keeps the reading order, so it cannot swap two axes.",
        },
        "Other numbers",
        "Each channel now holds a mixture of the two features.",
        shows="Same numbers: False",
    ),
]


TWO_LAYERS = Exercise(
    id="two_layers",
    kind="write",
    core=True,
    # No ties: right ways of writing a ReLU differ in their gradient at exactly 0.
    sizes=axes("B F H C", values="negative"),
    inputs=lambda draw: {
        "x": draw.randn("B F"),
        "w1": draw.randn("H F"),
        "b1": draw.randn("H"),
        "w2": draw.randn("C H"),
        "b2": draw.randn("C"),
    },
    oracle=lambda x, w1, b1, w2, b2: linear(linear(x, w1, b1).relu(), w2, b2),
    returns={"output": "B C"},
    gradients=["w1", "b1", "w2", "b2"],
    hints=[
        "Compute the hidden values first. They are (B, H). Section 3 gives the formula.",
        "Each layer is `x @ w.T + b`. Apply `torch.relu` to the result of the first layer only.",
    ],
    mistakes=[
        Mistake(
            "weight-not-transposed",
            lambda x, w1, b1, w2, b2: (x @ w1 + b1).relu() @ w2 + b2,
            "A weight is (outputs, inputs), so the product needs its transpose: `x @ w.T`.",
            section="c03-010",
        ),
        Mistake(
            "no-activation",
            lambda x, w1, b1, w2, b2: linear(linear(x, w1, b1), w2, b2),
            "There is no ReLU between your layers, so together they are one linear layer.",
            section="c03-120",
        ),
        Mistake(
            "activation-at-the-end",
            lambda x, w1, b1, w2, b2: linear(linear(x, w1, b1).relu(), w2, b2).relu(),
            "You also applied a ReLU after the second layer, so the output is never negative.",
            section="c03-120",
        ),
        Mistake(
            "bias-after-the-activation",
            lambda x, w1, b1, w2, b2: linear(linear(x, w1).relu() + b1, w2, b2),
            "You added `b1` after the ReLU. The bias is part of the layer, so add it first.",
            section="c03-010",
        ),
    ],
)


def _curve_gradients(
    x: Tensor, y: Tensor, a: float, b: float, loss: Callable[[Tensor, Tensor], Tensor] = mse_loss
) -> tuple[float, ...]:
    pair = torch.tensor([a, b], requires_grad=True)
    (gradients,) = torch.autograd.grad(loss(pair[0] * torch.tanh(pair[1] * x), y), pair)
    return tuple(gradients.tolist())


CURVE_GRADIENTS = Exercise(
    id="curve_gradients",
    kind="write",
    sizes=axes("B", K=(0, 1, 2, 3), values="negative ties"),
    inputs=lambda draw: {
        "x": draw.randn("B"),
        "y": draw.randn("B"),
        "a": (1.5, -2.0, 0.5, 0.0)[draw.K],
        "b": (0.5, 0.25, -1.0, 0.75)[draw.K],
    },
    oracle=_curve_gradients,
    returns={"grad_a": None, "grad_b": None},
    python_numbers=True,
    hints=[
        "Autograd records only tensors. Make one for each parameter, with `requires_grad=True`.",
        "Compute the loss, and call `backward()`. Then read each `.grad`, with `.item()`.",
    ],
    mistakes=[
        Mistake(
            "errors-summed",
            partial(_curve_gradients, loss=partial(mse_loss, reduction="sum")),
            "Your gradients are B times too large. The loss is the mean, and not the sum.",
            section="c03-100",
        ),
        Mistake(
            "errors-not-squared",
            partial(_curve_gradients, loss=lambda guess, y: (guess - y).mean()),
            "You averaged the errors without squaring them.",
            section="c03-100",
        ),
        Mistake(
            "mean-squared",
            partial(_curve_gradients, loss=lambda guess, y: (guess - y).mean() ** 2),
            "You squared the mean error. Square each error first, and then take the mean.",
            section="c03-100",
        ),
    ],
)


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
        "A linear layer reads only one axis of its input. Which one?",
        "`shape[:-1]` is every axis except the last. The weight has one row for each output.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "weight-read-as-in-out",
            lambda shape, H: ((shape[-1], H), (*shape[:-1], H)),
            "You gave the weight as (inputs, outputs). It is stored as (outputs, inputs).",
            section="c03-010",
        ),
        Mistake(
            "middle-axes-dropped",
            lambda shape, H: ((H, shape[-1]), (shape[0], H)),
            "You kept only axis 0. The layer replaces the last axis, and keeps all the others.",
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
        edges=[
            {"N": 12, "B": 4},
            {"N": 3, "B": 8},
            {"N": 9, "B": 4},
            {"N": 1},
            {"B": 1},
            {"N": 5, "B": 5},
        ],
    ),
    inputs=lambda draw: {"shape": (draw.N, draw.T, draw.F)[: draw.R], "B": draw.B},
    oracle=_batches_in_torch,
    returns={"count": None, "last_shape": None},
    hints=[
        "First do it by hand for 10 samples with B = 4, and then for 12 samples.",
        "The count is N / B, rounded up. The last batch holds the samples that the other "
        "batches leave.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "short-batch-dropped",
            lambda shape, B: (shape[0] // B, (B, *shape[1:])),
            "You counted only the full batches. The remaining samples make one more batch.",
            section="c03-126",
        ),
        Mistake(
            "empty-last-batch",
            lambda shape, B: (shape[0] // B + 1, (shape[0] % B, *shape[1:])),
            "When N is a multiple of B, no samples remain, and there is no extra batch.",
            section="c03-126",
        ),
        Mistake(
            "remainder-of-zero",
            lambda shape, B: (-(-shape[0] // B), (shape[0] % B, *shape[1:])),
            "When N is a multiple of B, the remainder is 0, but the last batch is full.",
            section="c03-126",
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
    require(len(dataset) == count, "length", count=count)
    return next(iter(DataLoader(dataset, batch_size=count)))


DIGIT_ROWS = Exercise(
    id="DigitRows",
    kind="write",
    sizes=axes("N S"),
    inputs=lambda draw: {"table": draw.integers("N 1+S*S", 0, 17), "side": draw.S},
    oracle=_Rows,
    observe=_one_batch,
    returns={"images": "N 1 S S", "labels": "N"},
    hints=[
        "`__getitem__` handles one row. The loader adds only the batch axis.",
        "Item 0 of the row is the label. Reshape the rest to (1, side, side), and divide by 16.",
    ],
    rules={"length": "`len` should be the number of rows, which is {count} here."},
    mistakes=[
        Mistake(
            "no-channel-axis",
            partial(_Rows, image=lambda square: square / 16),
            "Your image has no channel axis. The loader adds only the batch axis.",
            section="c03-126",
        ),
        Mistake(
            "batch-axis-in-a-sample",
            partial(_Rows, image=lambda square: square[None, None] / 16),
            "You gave the sample a batch axis, and the loader has added another.",
            section="c03-126",
        ),
        Mistake(
            "label-sliced",
            partial(_Rows, label=lambda row: row[:1]),
            "Your label is (1,), so a batch of labels is (B, 1). Index with an integer, to "
            "remove the axis.",
            section="c03-126",
        ),
        Mistake(
            "pixels-left-as-integers",
            partial(_Rows, image=lambda square: square[None]),
            "The pixels are still integers. Dividing by 16 scales them and makes them floats.",
            section="c03-126",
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
    sizes=axes(
        "C",
        R=(8, 9, 12, 15),
        W=(10, 13, 7, 16),
        K=(3, 5, 2, 4),
        P=(1, 2, 0),
        edges=[{"K": 1, "P": 0}, {"R": 4, "W": 5, "K": 3, "P": 0}, {"K": 2, "P": 3}],
    ),
    inputs=lambda draw: dict(
        zip(("height", "width", "C", "kernel", "padding"), (draw.R, draw.W, draw.C, draw.K, draw.P))
    ),
    oracle=_flat_in_torch,
    returns={"features": None},
    hints=[
        "Follow the height through each layer, and then the width. Flattening multiplies "
        "the channels, the height and the width.",
        "Padding is added at both ends. A kernel of length k fits into n values at n - k + "
        "1 positions. Pooling halves that, and rounds down.",
    ],
    without_torch=True,
    python_numbers=True,
    mistakes=[
        Mistake(
            "channels-not-counted",
            _flat_with(lambda n, k, p: (n + 2 * p - k + 1) // 2, channels=False),
            "That is the size of one map. Flattening joins all C maps.",
            section="c03-135",
        ),
        Mistake(
            "padding-on-one-side",
            _flat_with(lambda n, k, p: (n + p - k + 1) // 2),
            "You added the padding once. It goes on both ends of each axis.",
            section="c03-135",
        ),
        Mistake(
            "one-place-short",
            _flat_with(lambda n, k, p: (n + 2 * p - k) // 2),
            "You counted one position too few. A kernel as large as the image still fits once.",
            section="c03-135",
        ),
        Mistake(
            "size-assumed-kept",
            _flat_with(lambda n, k, p: n // 2),
            "You assumed that the convolution keeps the size. That is true only when 2 × "
            "padding equals kernel - 1.",
            section="c03-135",
        ),
        Mistake(
            "pooled-as-one-area",
            lambda height, width, C, k, p: (
                C * (height + 2 * p - k + 1) * (width + 2 * p - k + 1) // 4
            ),
            "You divided the whole area by 4. Pooling drops an odd row or column, so halve each "
            "side and round it down before you multiply.",
            section="c03-135",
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
    harmless={"return w": "The weights are the same, and the statement asks for nothing more."},
    kind="repair",
    core=True,
    sizes=axes("B F", S=(2, 3, 4), edges=[{"S": 1}, {"S": 6}], values="ties"),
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
        "There is no optimiser here to clear the gradient. `w.grad = None` does the same as "
        "`zero_grad()`.",
    ],
    mistakes=[
        Mistake(
            "gradients-never-cleared",
            partial(_descend, carried=1),
            "The first step is right, but each later step also uses all the earlier gradients.",
            section="c03-104",
        ),
        Mistake(
            "cleared-before-the-step",
            lambda w, x, y, steps: w,
            "The weights have not changed. Do not clear the gradient between `backward()` and "
            "the update.",
            section="c03-104",
        ),
        Mistake(
            "zeroed-before-it-exists",
            _clearing_first(lambda w: w.grad.zero_()),
            "Until the first `backward()`, `w.grad` is None. Clear it after the update, or set it "
            "to None.",
            section="c03-104",
        ),
        Mistake(
            "zero-grad-on-a-tensor",
            _clearing_first(lambda w: w.zero_grad()),
            "A tensor has no `zero_grad()`. That method only sets each `.grad` to None, and you "
            "can do this yourself.",
            section="c03-104",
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
    require(isinstance(model, nn.Module), "module")
    logits = model(x)
    require(set(model.parameters()) == {*conv.parameters(), *head.parameters()}, "parameters")
    return logits


SIGNAL_NET = Exercise(
    id="SignalNet",
    kind="write",
    core=True,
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
        "Write the shape after every operation as a comment. Start with the shape that "
        "`Conv1d` needs.",
        "The shapes are (B, T), (B, 1, T), (B, C, T), (B, C), (B, 1) and (B,).",
    ],
    gradients=["conv", "head"],
    rules={
        "module": "`SignalNet` must be a subclass of `nn.Module`.",
        "parameters": (
            "`model.parameters()` should give the parameters of `conv` and `head`, and no others. "
            "Store each of the two layers as its own attribute."
        ),
    },
    mistakes=[
        Mistake(
            "no-channel-axis",
            partial(_Signal, lift=lambda x: x),
            "`Conv1d` read your (B, T) batch as one sample with B channels. It needs (B, 1, T).",
            section="c03-058",
        ),
        Mistake(
            "channel-axis-last",
            partial(_Signal, lift=lambda x: x[..., None]),
            "You added the channel axis at the end. A convolution needs it on axis 1.",
            section="c03-058",
        ),
        Mistake(
            "mean-over-channels",
            partial(_Signal, pool=lambda maps: maps.relu().mean(dim=1)),
            "You averaged over axis 1. After a convolution, axis 1 is the channels, and the "
            "last axis is time.",
            section="c03-058",
        ),
        Mistake(
            "bare-squeeze",
            partial(_Signal, drop=torch.squeeze),
            "`squeeze()` with no argument also removes a batch axis of size 1. Name the axis.",
            section="c03-128",
        ),
        Mistake(
            "logit-axis-kept",
            partial(_Signal, drop=lambda logits: logits),
            "`head` gives (B, 1). Remove the last axis, to get (B,).",
            section="c03-128",
        ),
        Mistake(
            "module-not-initialised",
            _Uninitialised,
            "Begin `__init__` with `super().__init__()`. Without it, the module cannot store "
            "layers.",
            section="c03-015",
        ),
    ],
)


def _of_the_label(table: Tensor, labels: Tensor) -> Tensor:
    return table.gather(1, labels[:, None])[:, 0]


CORRECT_PROBABILITY = Exercise(
    id="correct_probability",
    kind="write",
    sizes=axes("B C", values="negative ties"),
    inputs=lambda draw: {"logits": draw.randn("B C"), "labels": draw.integers("B", 0, draw.C)},
    oracle=lambda logits, labels: (-cross_entropy(logits, labels, reduction="none")).exp(),
    returns={"probabilities": "B"},
    hints=[
        "First compute all the probabilities, (B, C). Along which axis must they add up to 1?",
        "Sample i needs the element `[i, labels[i]]`. You can collect these with `torch.stack`.",
    ],
    mistakes=[
        Mistake(
            "softmax-over-the-batch",
            lambda logits, labels: _of_the_label(logits.softmax(dim=0), labels),
            "Your softmax works along the batch. The classes are on axis 1.",
            section="c03-133",
        ),
        Mistake(
            "sigmoid-for-softmax",
            lambda logits, labels: _of_the_label(logits.sigmoid(), labels),
            "The sigmoid treats each logit separately, so a row does not add up to 1.",
            section="c03-133",
        ),
        Mistake(
            "every-label-for-every-sample",
            lambda logits, labels: logits.softmax(dim=1)[:, labels],
            "`[:, labels]` takes the same columns from every row. Each row needs its own column.",
            section="c03-133",
        ),
        Mistake(
            "largest-probability",
            lambda logits, labels: logits.softmax(dim=1).amax(dim=1),
            "That is the probability of the model's own answer, which may be the wrong class.",
            section="c03-133",
        ),
    ],
)


def _step_losses(logits: Tensor, targets: Tensor) -> Tensor:
    return cross_entropy(logits.transpose(1, 2), targets, reduction="none")


LOSS_PER_SEQUENCE = Exercise(
    id="loss_per_sequence",
    kind="repair",
    sizes=axes("B T C", values="negative ties large"),
    inputs=lambda draw: {
        "logits": draw.randn("B T C"),
        "targets": draw.integers("B T", 0, draw.C),
    },
    oracle=lambda logits, targets: _step_losses(logits, targets).mean(dim=1),
    returns={"losses": "B"},
    hints=[
        "The loss receives the shape that it needs. But does `scores[0, :, 0]` equal "
        "`logits[0, 0]`?",
        "The class axis and the time axis must change places, and `reshape` cannot do that.",
    ],
    mistakes=[
        Mistake(
            "reshape-for-transpose",
            lambda logits, targets: cross_entropy(
                logits.reshape(logits.mT.shape), targets, reduction="none"
            ).mean(dim=1),
            "Each target is compared with logits that belong to other steps and classes.",
            section="c03-133",
        ),
        Mistake(
            "classes-left-last",
            lambda logits, targets: cross_entropy(logits, targets, reduction="none").mean(dim=1),
            "Cross-entropy reads axis 1 as the classes, and your axis 1 is time.",
            section="c03-133",
        ),
        Mistake(
            "softmax-before-the-loss",
            lambda logits, targets: _step_losses(logits.softmax(dim=2), targets).mean(dim=1),
            "You applied a softmax first. The loss takes logits, and applies the softmax itself.",
            section="c03-133",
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
    x = draw.randn("K*B+R F")
    # Every second sample of the first batch is wrong, so the sizes of the batches matter.
    wrong = (torch.arange(len(x)) < draw.B) & (torch.arange(len(x)) % 2 == 0)
    y = (model[0](x).argmax(dim=1) + wrong) % draw.C
    batches = list(zip(x.split(draw.B), y.split(draw.B)))
    draw.rng.shuffle(batches)
    return {"model": model.train(bool(draw.M)), "batches": batches}


def _watched_accuracy(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    model, calls = inputs["model"], []
    was_training = model.training
    model[1].register_forward_hook(
        lambda layer, _, out: calls.append((layer.training, out.requires_grad))
    )
    accuracy = answer(*inputs.values())
    require(not any(training for training, _ in calls), "training-mode")
    require(not any(graph for _, graph in calls), "graph")
    require(model.training == was_training, "mode-changed")
    require(model[1].training == was_training, "layer-mode-changed")
    return accuracy


HELD_OUT_ACCURACY = Exercise(
    id="held_out_accuracy",
    kind="write",
    core=True,
    sizes=axes(
        "F",
        B=(4, 6, 7),
        R=(1, 2, 3),
        C=(3, 5),
        M=(1, 0),
        K=(2, 1, 3),
        edges=[{"K": 0, "R": 3}, {"K": 0, "R": 1}],
        values="negative",
    ),
    inputs=_accuracy_case,
    oracle=_accuracy,
    observe=_watched_accuracy,
    returns={"accuracy": None},
    hints=[
        "Count the right answers and the samples in a loop, and divide once at the end.",
        "Save `model.training` at the start. At the end, `model.train(saved)` restores the mode.",
    ],
    python_numbers=True,
    rules={
        "training-mode": "You ran the model in training mode.",
        "graph": "A graph was recorded while the model ran.",
        "mode-changed": "The model is not in the mode in which you received it.",
        "layer-mode-changed": "The layers of the model are not in their old mode.",
    },
    mistakes=[
        Mistake(
            "mean-of-batch-means",
            partial(_accuracy, combine=lambda right: torch.stack([r.mean() for r in right])),
            "You averaged the accuracies of the batches, so a small batch counts as much as a "
            "large one.",
            section="c03-035",
        ),
        Mistake(
            "scored-in-training-mode",
            partial(_accuracy, evaluating=False),
            "Dropout was still on. `torch.no_grad()` does not switch it off, but `model.eval()` "
            "does.",
            section="c03-035",
        ),
        Mistake(
            "eval-taken-for-no-grad",
            partial(_accuracy, recording=True),
            "`eval()` does not stop autograd. Use `torch.no_grad()` to stop the recording.",
            section="c03-035",
        ),
        Mistake(
            "always-back-to-training",
            partial(_accuracy, restore=lambda model, was_training: model.train()),
            "You finish in training mode even if the model did not start in it.",
            section="c03-035",
        ),
        Mistake(
            "left-in-evaluation-mode",
            partial(_accuracy, restore=lambda model, was_training: None),
            "The model stays in evaluation mode, so its training would continue without "
            "dropout. Save `model.training` first, and restore the mode at the end.",
            section="c03-035",
        ),
        Mistake(
            "only-the-flag-restored",
            partial(_accuracy, restore=lambda model, was: setattr(model, "training", was)),
            "Assigning to `model.training` changes only the outer module. `model.train(flag)` "
            "changes every layer.",
            section="c03-035",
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
        parameter.grad = torch.randn_like(parameter) if draw.M else None
    x, y = torch.randn(count, draw.F), torch.randint(draw.C, (count,))
    pieces = list(zip(x.split(draw.B), y.split(draw.B)))
    draw.rng.shuffle(pieces)
    return {"model": model, "pieces": pieces}


def _gradients_left(answer: Callable[..., Any], inputs: Mapping[str, Any]) -> Any:
    model, pieces = inputs.values()
    most = max(len(x) for x, _ in pieces)
    awaiting_backward: list[Tensor] = []

    def watch(_: nn.Module, args: tuple[Tensor, ...], logits: Tensor) -> None:
        require(len(args[0]) <= most, "one-piece")
        require(not awaiting_backward, "backward-late")
        if logits.requires_grad:
            awaiting_backward.append(logits)
            logits.register_hook(lambda _: awaiting_backward.clear())

    model.register_forward_hook(watch)
    answer(model, pieces)
    require(model.weight.grad is not None, "gradients-gone")
    return model.weight.grad, model.bias.grad


GRADIENT_IN_PIECES = Exercise(
    id="gradient_in_pieces",
    kind="write",
    sizes=axes("F", B=(4, 6, 7), R=(1, 2, 3), C=(3, 5), K=(2, 1, 3), M=(1, 1, 0), edges=[{"K": 0}]),
    inputs=_pieces_case,
    oracle=_in_pieces,
    observe=_gradients_left,
    returns={"weight.grad": "C F", "bias.grad": "C"},
    hints=[
        "`backward()` adds to `.grad`, and the gradient of a sum is the sum of the gradients.",
        "Write the mean over all N samples as a sum with one term for each piece. By what "
        "must you multiply the mean of a piece?",
        "Clear once, with `model.zero_grad()`. Multiply each piece's loss by its size "
        "divided by N.",
    ],
    rules={
        "one-piece": "Give the model one piece at a time.",
        "backward-late": "You started a piece before the `backward()` of the previous piece.",
        "gradients-gone": "The gradients are gone. Leave them in `.grad`.",
    },
    mistakes=[
        Mistake(
            "pieces-weighted-equally",
            partial(_in_pieces, share=lambda size, sizes: 1 / len(sizes)),
            "You divided by the number of pieces, so a sample in a small piece counts for more.",
            section="c03-133",
        ),
        Mistake(
            "piece-means-summed",
            partial(_in_pieces, share=lambda size, sizes: 1),
            "You added the means of the pieces. Multiply each mean by its fraction of the samples.",
            section="c03-133",
        ),
        Mistake(
            "old-gradients-kept",
            partial(_in_pieces, clear_at=lambda index: False),
            "The model's old gradients are still in the sum.",
            section="c03-104",
        ),
        Mistake(
            "cleared-for-every-piece",
            partial(_in_pieces, clear_at=lambda index: True),
            "You clear inside the loop, so only the last piece's gradient remains.",
            section="c03-104",
        ),
        Mistake(
            "every-graph-kept",
            _one_backward,
            "Each piece's graph stays in memory until its `backward()`. So one call at the end "
            "needs as much memory as the whole batch. Call it inside the loop.",
            section="c03-104",
        ),
    ],
)

EXERCISES = [
    TWO_LAYERS,
    LINEAR_SHAPES,
    CURVE_GRADIENTS,
    DESCEND,
    LOADER_SHAPES,
    DIGIT_ROWS,
    CORRECT_PROBABILITY,
    LOSS_PER_SEQUENCE,
    HELD_OUT_ACCURACY,
    GRADIENT_IN_PIECES,
    FLAT_FEATURES,
    SIGNAL_NET,
]
