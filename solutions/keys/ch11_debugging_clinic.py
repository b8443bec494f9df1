"""Chapter 11: reading errors, and finding the bugs that raise none."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from course.checking import (
    ChoicePrediction,
    Draw,
    Exercise,
    Mistake,
    ShapePrediction,
    axes,
    require,
)

EVERY_VALUE = "negative ties large"

PREDICTIONS = [
    ChoicePrediction(
        "11-table",
        "`series` is the whole table, (N, F). We forget to cut windows, and give it straight to "
        "the batch-first LSTM. What happens?",
        {
            "It raises an error": "Keras would need three axes, but PyTorch accepts two.",
            "It runs, as N samples of one step": "That is how `nn.LSTMCell` reads two axes.",
            "It runs, as one sample of N steps": "",
        },
        "It runs, as one sample of N steps",
        "`nn.LSTM` reads an input with two axes as one sequence, without a batch axis (chapter "
        "06).",
        shows="torch.Size([8760, 32]), torch.Size([1, 32])",
    ),
    ChoicePrediction(
        "11-suspects",
        "We compute each model's loss on this batch. Which models raise an error, or give a loss "
        "that is clearly wrong?",
        {
            "All four wrong ones": "Every size fits, and an untrained model is just guessing.",
            "Only model B": "It keeps the number of elements, which is all that `reshape` checks.",
            "Only model E": "Its extra axis broadcasts, and the mean turns the result into one "
            "number.",
            "None of them": "",
        },
        "None of them",
        "All the sizes fit, so PyTorch has no reason to stop any of them.",
        shows="Model E: loss 0.",
    ),
    ChoicePrediction(
        "11-moves",
        "The batch holds samples 0 to 4, and we change sample 2. Which forecasts change in model "
        "A?",
        {
            "Only 2": "That is what should happen. Which axis does model A's LSTM use as time?",
            "2, 3 and 4": "",
            "All five": "An LSTM with one direction passes nothing backwards.",
        },
        "2, 3 and 4",
        "Its LSTM reads the five samples as five steps, and passes its state from each to the "
        "next.",
        shows="Model A: [2, 3, 4]",
    ),
    ShapePrediction(
        "11-perfect",
        "The labels are (B,). What is the shape of `forecast - labels` for model E?",
        {"B": 5, "T": 12, "H": 32},
        [("B", "one row for each forecast"), ("B", "one column for each label")],
        "Model E returns (B, 1), and broadcasting treats the labels as (1, B).",
        {
            "B": "That needs the `squeeze(-1)` that the other four have.",
            "B 1": "The axis of size 1 is repeated to match the labels.",
        },
    ),
    ChoicePrediction(
        "11-cost",
        "The models are now trained. Does any of the four wrong models beat the baseline?",
        {
            "No, none of them": "Look at what each one can still read.",
            "Yes, model A": "",
            "Yes, model E": "It reads every step, but its loss is lowest for one value for all "
            "samples.",
            "Yes, all four": "Two of them cannot connect a sample with its own label.",
        },
        "Yes, model A",
        "Model A reads the newest hour of its own sample, and can learn to ignore the other "
        "samples.",
        shows="Better than the baseline: ['A', 'C']",
    ),
    ChoicePrediction(
        "11-limits",
        "We compute model C's loss on `early_labels`, inside `with doctor()`. What does the "
        "doctor find?",
        {
            "That the labels are one row too early": "It follows axes, and cannot know what you "
            "intend.",
            "A mismatch of shapes": "There are as many labels as before.",
            "Nothing": "",
        },
        "Nothing",
        "The wrong rows were taken, but every axis is used correctly.",
        shows="Findings: 0",
    ),
]


def _sizes_in_the_message(shape: tuple[int, ...], in_features: int, out_features: int) -> Any:
    try:
        nn.Linear(in_features, out_features)(torch.zeros(shape))
    except RuntimeError as error:
        return tuple((int(a), int(b)) for a, b in re.findall(r"(\d+)x(\d+)", str(error)))
    raise AssertionError("the case must not fit the layer")


def _message_changed(change: Callable[..., Any]) -> Any:
    return lambda shape, *layer: change(shape, *_sizes_in_the_message(shape, *layer))


MATMUL_MESSAGE = Exercise(
    id="matmul_message",
    kind="predict",
    sizes=axes("B T D H V", F=range(11, 20), ndim=(3, 2, 4), edges=[{"ndim": 5}]),
    inputs=lambda draw: {
        "shape": (*(draw.B, draw.T, draw.D, 2)[: draw.ndim - 1], draw.H),
        "in_features": draw.F,
        "out_features": draw.V,
    },
    oracle=_sizes_in_the_message,
    returns={"mat1": None, "mat2": None},
    core=True,
    without_torch=True,
    python_numbers=True,
    hints=[
        "In section 1, an input of (5, 12, 32) met `nn.Linear(6, 1)`. Look at that message again.",
        "The layer computes `rows @ weight.T`, where `rows` is the input with every axis but the "
        "last merged.",
    ],
    mistakes=[
        Mistake(
            "weight-as-stored",
            _message_changed(lambda shape, mat1, mat2: (mat1, mat2[::-1])),
            "The weight is stored as (out, in), but the message shows it as it is used, "
            "transposed.",
            section="c11-101",
        ),
        Mistake(
            "only-the-batch-counted",
            _message_changed(lambda shape, mat1, mat2: ((shape[0], shape[-1]), mat2)),
            "Every position is a row of the product, so all the leading axes are multiplied.",
            section="c11-101",
        ),
        Mistake(
            "last-two-axes-only",
            _message_changed(lambda shape, mat1, mat2: (shape[-2:], mat2)),
            "The layer makes one product for the whole batch, so its rows count every leading "
            "axis.",
            section="c11-101",
        ),
        Mistake(
            "flattened-after-the-batch",
            _message_changed(
                lambda shape, mat1, mat2: ((shape[0], torch.Size(shape[1:]).numel()), mat2)
            ),
            "That is what `flatten(1)` would do. A linear layer leaves the last axis as it is.",
            section="c11-101",
        ),
    ],
)


RESHAPED_SOURCES = Exercise(
    id="reshaped_sources",
    kind="predict",
    sizes=axes("B T"),
    inputs=lambda draw: {"B": draw.B, "T": draw.T, "k": draw.rng.randrange(draw.B)},
    oracle=lambda B, T, k: list(product(range(B), range(T)))[k::B],
    returns={"sources": None},
    without_torch=True,
    python_numbers=True,
    hints=[
        "Number the B·T rows of F features in reading order. Which number does `wrong[t, k]` have?",
        "It is row `t * B + k`. In `x`, each sample has T rows, so use `//` and `%`.",
    ],
    mistakes=[
        Mistake(
            "taken-for-a-transpose",
            lambda B, T, k: [(k, t) for t in range(T)],
            "That is what `transpose` gives. `reshape` keeps the rows in their old order.",
            section="c11-112",
        ),
        Mistake(
            "divided-by-the-batch",
            lambda B, T, k: [(t, k) for t in range(T)],
            "These are the places in `wrong`. In `x`, each sample has T rows, so divide by T.",
            section="c11-112",
        ),
        Mistake(
            "step-before-sample",
            lambda B, T, k: [divmod(t * B + k, T)[::-1] for t in range(T)],
            "You found the right rows. Write each pair as `(sample, step)`.",
            section="c11-112",
        ),
    ],
)


def _centred(x: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    return x - x.mean(dim, keepdim=True)


CENTRE_WINDOWS = Exercise(
    id="centre_windows",
    kind="repair",
    sizes=axes("B T F", values=EVERY_VALUE),
    inputs=lambda draw: {"x": draw.randn("B T F")},
    oracle=partial(_centred, dim=1),
    returns={"centred": "B T F"},
    core=True,
    gradients=["x"],
    hints=[
        "Add 100 to one sample, and see which results change.",
        "Take the mean over the time axis only, and keep that axis with `keepdim=True`.",
    ],
    mistakes=[
        Mistake(
            "mean-of-the-whole-batch",
            partial(_centred, dim=(0, 1)),
            "The mean is taken over the whole batch, so every sample affects every other.",
            section="c11-110",
        ),
        Mistake(
            "mean-across-the-samples",
            partial(_centred, dim=0),
            "Axis 0 is the batch, so the samples still affect each other. Average over time.",
            section="c11-110",
        ),
        Mistake(
            "features-averaged-together",
            partial(_centred, dim=(1, 2)),
            "The samples no longer affect each other, but each feature needs its own mean.",
            section="c11-110",
        ),
        Mistake(
            "time-axis-dropped",
            lambda x: x - x.mean(1),
            "The mean is (B, F). Broadcasting aligns from the right, so its B is matched with T. "
            "Keep the axis.",
            section="c11-101",
        ),
    ],
)

ADD_POSITIONS = Exercise(
    id="add_positions",
    kind="repair",
    sizes=axes("B T F", P=range(20, 25), edges=[{"B": 6, "T": 4, "P": 4}], values=EVERY_VALUE),
    inputs=lambda draw: {"x": draw.randn("B T F"), "table": draw.randn("P F")},
    oracle=lambda x, table: x + table[: x.shape[1]],
    returns={"marked": "B T F"},
    gradients=["x", "table"],
    hints=[
        "Give it an `x` of zeros, and look at one sample of the result. Do its steps differ?",
        "The code was written for (T, B, F). Both the length and the new axis depend on that.",
    ],
    mistakes=[
        Mistake(
            "positions-count-samples",
            lambda x, table: x + table[: len(x), None],
            "Sample b gets row b at every step, so the samples are numbered and the steps are not.",
            section="c11-110",
        ),
        Mistake(
            "length-mended-but-not-the-axis",
            lambda x, table: x + table[: x.shape[1], None],
            "You take T rows now, but as (T, 1, F) they still line up with the batch axis.",
            section="c11-101",
        ),
        Mistake(
            "table-not-trimmed",
            lambda x, table: x + table,
            "The table lines up with time now, but it has P rows. Take the first T.",
            section="c11-101",
        ),
        Mistake(
            "axis-mended-but-not-the-length",
            lambda x, table: x + table[: len(x)],
            "The rows now line up with time, but `len(x)` of them is B, and you need T.",
            section="c11-101",
        ),
    ],
)


def _pooled(output: Tensor, scorer: nn.Linear, dim: int) -> Tensor:
    return (scorer(output).softmax(dim) * output).sum(1)


POOL_BY_ATTENTION = Exercise(
    id="pool_by_attention",
    kind="repair",
    sizes=axes("B T H", values=EVERY_VALUE),
    inputs=lambda draw: {"output": draw.randn("B T H"), "scorer": nn.Linear(draw.H, 1)},
    oracle=partial(_pooled, dim=1),
    returns={"summary": "B H"},
    core=True,
    gradients=["output", "scorer"],
    hints=[
        "Print the weights, and their shape.",
        "A softmax makes one axis add up to 1. Which axis should, and how long is the last one?",
    ],
    mistakes=[
        Mistake(
            "softmax-over-an-axis-of-one",
            partial(_pooled, dim=-1),
            "Every weight is exactly 1, so the summary is a plain sum, whatever the scores are.",
            section="c11-114",
        ),
        Mistake(
            "softmax-over-the-batch",
            partial(_pooled, dim=0),
            "The weights now add up to 1 over the samples. They should add up to 1 over the steps.",
            section="c11-110",
        ),
        Mistake(
            "averaged-twice",
            lambda output, scorer: _pooled(output, scorer, 1) / output.shape[1],
            "The weights already add up to 1, so add the weighted steps up. A mean divides again.",
            section="c11-114",
        ),
    ],
)

_cross_entropy = nn.functional.cross_entropy

TAGGING_LOSS = Exercise(
    id="tagging_loss",
    kind="repair",
    sizes=axes("B T", V=range(5, 12), edges=[dict.fromkeys("BTV", 4)], values=EVERY_VALUE),
    inputs=lambda draw: {"logits": draw.randn("T B V"), "tags": draw.integers("B T", 0, draw.V)},
    oracle=lambda logits, tags: _cross_entropy(logits.permute(1, 2, 0), tags),
    returns={"loss": None},
    core=True,
    gradients=["logits"],
    hints=[
        "Make perfect logits from the tags: `100.0 * nn.functional.one_hot(tags.T)`. What loss do "
        "they get?",
        "Both sides are flattened to B·T rows. Whose step is row 1, on each side?",
    ],
    mistakes=[
        Mistake(
            "flattened-in-different-orders",
            lambda logits, tags: _cross_entropy(logits.flatten(0, 1), tags.flatten()),
            "The logits are listed step by step, and the tags sample by sample. So most rows are "
            "compared with the wrong tag.",
            section="c11-114",
        ),
        Mistake(
            "classes-reshaped-into-place",
            lambda logits, tags: _cross_entropy(logits.reshape(len(tags), -1, len(logits)), tags),
            "(B, V, T) is the right shape, but `reshape` puts the scores in the wrong places. Use "
            "`permute`.",
            section="c11-101",
        ),
        Mistake(
            "both-sides-transposed",
            lambda logits, tags: _cross_entropy(
                logits.transpose(0, 1).flatten(0, 1), tags.T.flatten()
            ),
            "You transposed both sides, so their orders still differ. Move only one.",
            section="c11-114",
        ),
        Mistake(
            "classes-left-last",
            lambda logits, tags: _cross_entropy(logits.transpose(0, 1), tags),
            "The batch is first now, but cross-entropy looks for the classes on axis 1.",
            section="c11-101",
        ),
    ],
)

SPLIT_HEADS = Exercise(
    id="split_heads",
    kind="repair",
    sizes=axes("B T K H", values=EVERY_VALUE),
    inputs=lambda draw: {"x": draw.randn("B T K*H"), "heads": draw.K},
    oracle=lambda x, heads: torch.stack(x.chunk(heads, dim=2), dim=1),
    returns={"heads": "B K T H"},
    gradients=["x"],
    hints=[
        "Fill `x` with its step numbers, `torch.arange(T)[None, :, None].expand(1, T, 6)`, and "
        "look at one head. It should count from 0 to T - 1.",
        "First split the last axis into (K, H). Then swap K with T.",
    ],
    mistakes=[
        Mistake(
            "reshaped-across-time",
            lambda x, heads: x.reshape(len(x), heads, x.shape[1], -1),
            "Head 0 gets all the features of the earliest steps. It should get its own part of "
            "every step.",
            section="c11-112",
        ),
        Mistake(
            "features-dealt-in-turn",
            lambda x, heads: x.unflatten(2, (-1, heads)).permute(0, 3, 1, 2),
            "The steps are right, but each head gets every K-th feature. Split as (K, H).",
            section="c11-112",
        ),
        Mistake(
            "split-but-not-moved",
            lambda x, heads: x.unflatten(2, (heads, -1)),
            "That is the right split. Now move the heads in front of time.",
            section="c11-101",
        ),
    ],
)


def _final_h(cell: nn.LSTMCell, x: Tensor, cut: str = "") -> Tensor:
    """The loop, with no gradient through the states named in `cut`."""
    h = c = x.new_zeros(len(x), cell.hidden_size)
    for x_t in x.unbind(1):
        h, c = cell(x_t, (h.detach() if "h" in cut else h, c.detach() if "c" in cut else c))
    return h


def _with_its_gradient(answer: Any, inputs: Mapping[str, Any]) -> Any:
    x = inputs["x"].clone().requires_grad_()
    h = answer(inputs["cell"], x)
    if not isinstance(h, Tensor):
        return h
    require(h.requires_grad, "no-gradient")
    (slope,) = torch.autograd.grad(h.sum(), x, retain_graph=True, materialize_grads=True)
    return {"h": h, "x.grad": slope}


ENCODE_STEPS = Exercise(
    id="encode_steps",
    kind="repair",
    sizes=axes("B T F H", values=EVERY_VALUE),
    inputs=lambda draw: {"cell": nn.LSTMCell(draw.F, draw.H), "x": draw.randn("B T F")},
    observe=_with_its_gradient,
    oracle=_final_h,
    returns={"h": "B H", "x.grad": "B T F"},
    gradients=["cell"],
    rules={"no-gradient": "No gradient can flow back from your result, so nothing would learn."},
    hints=[
        "Changing an early step does change the result. Does a gradient reach that step too?",
        "`.data` and `.detach()` both give the same numbers, but no gradient flows back through "
        "them.",
    ],
    mistakes=[
        Mistake(
            "history-cut-at-every-step",
            partial(_final_h, cut="hc"),
            "The values are right, but the gradient reaches the last step only.",
            section="c11-114",
        ),
        Mistake(
            "memory-still-cut",
            partial(_final_h, cut="c"),
            "The gradient now flows back through h, but not through c, which carries most of it.",
            section="c11-114",
        ),
        Mistake(
            "h-still-cut",
            partial(_final_h, cut="h"),
            "The gradient now flows back through c, but not through h.",
            section="c11-114",
        ),
    ],
)


def _mixer(draw: Draw) -> dict[str, Any]:
    """A model in which each output step reads a random choice of steps, never a symmetric one.

    Each dependence leads from one feature to one of two outputs, and may be weak or negative.
    """
    T = draw.T
    reads, outputs = torch.rand(T, T) < 0.4, torch.randint(2, (T, T))
    strengths = (0.02 + torch.rand(T, T)) * (2 * torch.randint(2, (T, T)) - 1)
    if T > 1:
        reads[0, -1], reads[-1, 0], reads[1] = True, False, torch.arange(T) == 0
        outputs[0, -1], outputs[1, 0], strengths[0, -1], strengths[1, 0] = 1, 0, 0.7, -0.02
    features = nn.functional.one_hot(torch.randint(draw.F, (T, T)), draw.F)
    links = nn.functional.one_hot(outputs, 2) if draw.opposite == 0 else torch.tensor([1, -1])
    weights = ((reads * strengths)[..., None] * features)[..., None] * links.unsqueeze(-2)
    return {"model": lambda x: torch.einsum("bsf,tsfk->btk", x, weights), "x": draw.randn("B T F")}


def _nudging(
    model: Any, x: Tensor, pile_up: bool = False, features: Any = slice(None), size: Any = torch.abs
) -> Tensor:
    nudged, columns = x.clone(), []
    for s in range(x.shape[1]):
        nudged = nudged if pile_up else x.clone()
        nudged[:, s, features] += 1
        columns.append(size(model(nudged) - model(x)).amax((0, 2)) > 1e-4)
    return torch.stack(columns, dim=1)


def _gradients_never_cleared(model: Any, x: Tensor) -> Tensor:
    return _nudging(model, x).cumsum(dim=0) > 0


STEP_DEPENDENCE = Exercise(
    id="step_dependence",
    kind="write",
    sizes=axes(
        "B F", T=range(4, 10), opposite=(0,), edges=[{"T": 1}, {"opposite": 1}], values="ties"
    ),
    inputs=_mixer,
    oracle=_nudging,
    returns={"depends": "T T"},
    harmless={
        "other[:, s] += 2": "A larger change finds the same steps.",
        "columns.append((model(other) - before).abs().amax(dim=(0, 2)) >= 0.0001)": (
            "Every change is either 0 or above 0.01."
        ),
    },
    hints=[
        "Adding 1 to input step s fills one column of the table. So loop over the T input steps.",
        "Start each turn from a new copy of `x`. Take the absolute change in the output, and "
        "reduce its batch and feature axes with `amax` or `any`.",
    ],
    mistakes=[
        Mistake(
            "rows-and-columns-swapped",
            lambda model, x: _nudging(model, x).T,
            "Your table is transposed, so the past looks like the future. Rows are output steps.",
            section="c11-114",
        ),
        Mistake(
            "nudges-pile-up",
            partial(_nudging, pile_up=True),
            "Each change to `x` is still there in the next turn. Start from a new copy every time.",
            section="c11-110",
        ),
        Mistake(
            "gradients-pile-up",
            _gradients_never_cleared,
            "Each row includes the rows above it. `backward()` adds to `.grad`, so clear it every"
            " time.",
            section="c11-114",
        ),
        Mistake(
            "one-output-watched",
            lambda model, x: _nudging(lambda z: model(z)[:, :, :1], x),
            "You looked only at the first of each step's K outputs. Any of them may be the one "
            "that changes.",
            section="c11-110",
        ),
        Mistake(
            "falls-missed",
            partial(_nudging, size=torch.positive),
            "You found the outputs that rise, but not those that fall. Take the absolute change.",
            section="c11-110",
        ),
        Mistake(
            "outputs-cancel",
            lambda model, x: _nudging(lambda z: model(z).sum(2, keepdim=True), x),
            "You added up the K outputs of a step, and a rise in one can cancel a fall in "
            "another. Test each output by itself.",
            section="c11-114",
        ),
        Mistake(
            "nothing-found",
            partial(_nudging, features=slice(0)),
            "You found no dependence at all. In a copy of `x`, add 1 to every feature of one "
            "step. Compare the result with the result for `x`.",
            section="c11-110",
        ),
    ],
)


def _forecast(
    conv: nn.Conv1d, lstm: nn.LSTM, head: nn.Linear, x: Tensor, bugs: str = "", read: str = "states"
) -> Tensor:
    B, T, F = x.shape
    maps = conv(x.reshape(B, F, T) if "reshape" in bugs else x.transpose(1, 2)).relu()
    output, (h_n, _) = lstm(maps.transpose(1, 2) if "layout" in bugs else maps.permute(2, 0, 1))
    summary = {
        "states": torch.cat([h_n[0], h_n[1]], dim=1),
        "states reshaped": h_n.reshape(h_n.shape[1], -1),
        "last of axis 0": output[-1],
        "last of axis 1": output[:, -1],
    }[read]
    return head(summary).squeeze() if "squeeze" in bugs else head(summary).squeeze(-1)


def _three_layers(draw: Draw) -> dict[str, Any]:
    return {
        "conv": nn.Conv1d(draw.F, draw.C, 3, padding=1),
        "lstm": nn.LSTM(draw.C, draw.H, bidirectional=True),
        "head": nn.Linear(2 * draw.H, 1),
        "x": draw.randn("B T F"),
    }


CONV_LSTM_FORECAST = Exercise(
    id="conv_lstm_forecast",
    kind="repair",
    sizes=axes("B T F", C=range(10, 13), H=range(13, 16), values="negative ties"),
    inputs=_three_layers,
    oracle=_forecast,
    returns={"forecast": "B"},
    gradients=["conv", "lstm", "head", "x"],
    harmless={
        "return head(summary).squeeze(1)": "Axis 1 is the last axis.",
    },
    hints=[
        "Beside each line, write in letters the shape that it should give. Then run the doctor, "
        "fix its first finding, and run it again.",
        "There is one bug in each line: how the axes reach the convolution, how they reach the "
        "LSTM, what is read from it, and what is squeezed.",
    ],
    mistakes=[
        Mistake(
            "all-four-bugs",
            partial(_forecast, bugs="reshape layout squeeze", read="last of axis 1"),
            "Start at the top: do the numbers reach the convolution in the right places?",
            section="c11-101",
        ),
        Mistake(
            "layout-still-wrong",
            partial(_forecast, bugs="layout", read="last of axis 1"),
            "The convolution is right now, but the samples still mix. This LSTM is time-first.",
            section="c11-110",
        ),
        Mistake(
            "still-reshaped",
            partial(_forecast, bugs="reshape"),
            "The LSTM is right, but `reshape` puts each window's numbers in the wrong places for "
            "the convolution.",
            section="c11-101",
        ),
        Mistake(
            "backward-half-unfinished",
            partial(_forecast, read="last of axis 0"),
            "The layouts are right. But at the last step, the backward cell has read one step.",
            section="c11-114",
        ),
        Mistake(
            "a-state-for-each-step",
            partial(_forecast, bugs="layout"),
            "`h_n` is the right thing to read. It holds T states because this LSTM is time-first,"
            " and took your steps for samples.",
            section="c11-110",
        ),
        Mistake(
            "last-sample-read",
            partial(_forecast, read="last of axis 1"),
            "The LSTM's input is right now. Its output is time-first too, so `output[:, -1]` is "
            "every step of the last sample.",
            section="c11-101",
        ),
        Mistake(
            "states-reshaped",
            partial(_forecast, read="states reshaped"),
            "Reshaping `h_n` joins neighbouring samples. Join its two directions with `cat`.",
            section="c11-110",
        ),
        Mistake(
            "bare-squeeze",
            partial(_forecast, bugs="squeeze"),
            "One bug is left, and it shows only in a batch of one.",
            section="c11-125",
        ),
    ],
)

EXERCISES = [
    MATMUL_MESSAGE,
    RESHAPED_SOURCES,
    CENTRE_WINDOWS,
    ADD_POSITIONS,
    POOL_BY_ATTENTION,
    TAGGING_LOSS,
    SPLIT_HEADS,
    ENCODE_STEPS,
    STEP_DEPENDENCE,
    CONV_LSTM_FORECAST,
]
