"""Chapter 09: padding, masks and packing."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_sequence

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

SIZES = {"B": 3, "T": 7, "F": 2}

PREDICTIONS = [
    ShapePrediction(
        "09-pad",
        "The three sequences are (4, 2), (7, 2) and (2, 2). What is the shape of "
        "`pad_sequence(sequences)`, with no other argument?",
        SIZES,
        {
            "T": "the longest length",
            "B": "one for each sequence",
            "F": "the features do not change",
        },
        "Like `nn.LSTM`, it puts time first unless you pass `batch_first=True`.",
        {"B T F": "That is the shape with `batch_first=True`, which is not the default."},
    ),
    ChoicePrediction(
        "09-zeros",
        "In `x`, sequence 0 has four real frames and then three frames of zeros. Is its `h_n` "
        "the same as when it runs alone?",
        {
            "Yes, zeros add nothing": (
                "Zeros remove one term of each gate. The other terms remain."
            ),
            "Yes, the layer skips zeros": "We never told the layer the lengths.",
            "No, it has changed": "",
        },
        "No, it has changed",
        "A frame of zeros is a step like any other, so it changes the state.",
        shows="Sequence 0 has the same final state as when it is alone: False",
    ),
    ShapePrediction(
        "09-packed",
        "The lengths are 4, 7 and 2. A packed batch keeps all its frames in one tensor, "
        "`packed.data`, with no padding. What is its shape?",
        SIZES,
        {"13": "4 + 7 + 2 real frames", "F": "each frame keeps its features"},
        "A time axis would need equal lengths, so batch and time are merged into one axis.",
        {
            "B T F": "That is the padded batch, which has 21 frames.",
            "B*T F": "That merges the two axes, but keeps the 8 frames of padding.",
        },
    ),
    ChoicePrediction(
        "09-unpacked",
        "Sequence 0 has four real frames, and `out` has seven steps. What does its last step, "
        "`out[0, -1]`, hold?",
        {
            "Zeros": "",
            "Its final state": "That is in `h_n`. Unpacking does not copy it to the later steps.",
            "A state changed by padding": "The LSTM never ran on the padding.",
        },
        "Zeros",
        "The LSTM computed nothing for that step, so unpacking fills it with zeros.",
        shows="[0.0, 0.0, 0.0, 0.0, 0.0]",
    ),
    ChoicePrediction(
        "09-softmax",
        "Sequence 2 has two real steps, with scores between -1 and 1, and five padded steps, "
        "with scores of 0. With no mask, how much of the attention weight goes to the padding?",
        {
            "None": "Softmax computes e to the power of each score, and e to the power 0 is 1.",
            "Most of it": "",
            "All of it": "Every finite score gets some weight, so the real frames get some too.",
        },
        "Most of it",
        "Zero is an ordinary score, and five of the seven steps have it.",
        shows="gets more than half: True",
    ),
    ShapePrediction(
        "09-weights",
        "In self-attention, every step of `x` gives a score to every step of the same sequence. "
        "What is the shape of `weights`?",
        SIZES,
        [
            ("B", "each sequence is separate"),
            ("T", "the step that is the query"),
            ("T", "the step that gets the score"),
        ],
        "Each of the T queries has a row of T weights. The dot product removes F.",
        {
            "B T": "That is one query for each sequence. Here every step is a query.",
            "B T F": "That is the shape of the summaries, which are computed from the weights.",
        },
    ),
    ChoicePrediction(
        "09-back-centre",
        "`x` is (B=3, T=7, F=2). To subtract each sequence's own mean, someone writes `x - "
        "x.mean(dim=1)`. What happens?",
        {
            "It works as intended": "That needs `keepdim=True`, and also the mask.",
            "It runs, and mixes sequences": "That would happen if B were equal to T.",
            "It raises an error": "",
        },
        "It raises an error",
        "The mean is (B, F). Broadcasting aligns shapes from the right, so B is compared with T "
        "(chapters 01 and 02).",
        shows="must match the size of tensor b (3)",
    ),
    ShapePrediction(
        "09-back-state",
        "`nn.LSTM(2, 5, num_layers=4, bidirectional=True, batch_first=True)` reads our three "
        "packed sequences. What is the shape of `h_n`?",
        {**SIZES, "H": 5, "L": 4, "D": 2},
        {
            "L*D": "one for each layer and direction",
            "B": "one for each sequence",
            "H": "the hidden size",
        },
        "Packing and `batch_first` do not change the layout of a state (chapter 06).",
        {
            "B L*D H": "`batch_first` changes only the input and the output.",
            "L B D*H": "The directions are joined on the last axis in the output, not in `h_n`.",
        },
    ),
    NumberPrediction(
        "09-back-windows",
        "Three recordings have 20, 26 and 22 frames. We cut windows of T=7 frames, each with the "
        "next frame as its label. How many samples do we get?",
        {"T": 7},
        "47",
        "A series of N rows gives N - T samples: 13 + 19 + 15 (chapter 07).",
        {
            "61": "You joined the recordings first, so some samples mix two of them.",
            "50": "The last window of each recording has no next frame to be its label.",
        },
    ),
]

RAGGED: dict[str, Any] = {"B": range(3, 8), "T": range(6, 12)}
EDGES = [{"B": 1}, {"B": 6, "T": 6}, {"length": 1}, {"length": 5, "T": 5}, {"length": 1, "T": 1}]


def _lengths(draw: Draw) -> Tensor:
    """The shortest first and the longest second, so that sorting them is not its own inverse."""
    if "length" in draw.sizes:
        return draw.named(torch.full((draw.B,), draw.length), "B")
    rest = [draw.rng.randint(3, draw.T - 2) for _ in range(draw.B)]
    lengths = [draw.rng.randint(1, 2), draw.T - draw.rng.randint(0, 1), *rest]
    return draw.named(torch.tensor(lengths[: draw.B]), "B")


def _mask(x: Tensor, lengths: Tensor) -> Tensor:
    return torch.arange(x.shape[1]) < lengths[:, None]


def _real(x: Tensor, lengths: Tensor) -> list[Tensor]:
    return [row[:length] for row, length in zip(x, lengths.tolist())]


def _packed_in_torch(lengths: list[int], F: int) -> tuple[tuple[int, ...], list[int]]:
    packed = pack_sequence([torch.zeros(n, F) for n in lengths], enforce_sorted=False)
    return tuple(packed.data.shape), packed.batch_sizes.tolist()


PACKED_LAYOUT = Exercise(
    id="packed_layout",
    kind="predict",
    sizes=axes("F", edges=EDGES, **RAGGED),
    inputs=lambda draw: {"lengths": _lengths(draw).tolist(), "F": draw.F},
    oracle=_packed_in_torch,
    returns={"shape": None, "batch_sizes": None},
    core=True,
    python_numbers=True,
    without_torch=True,
    hints=[
        "Draw each sequence as a row of boxes. `data` has one row for each box. `batch_sizes` "
        "counts the boxes in each column.",
        "The steps are numbered from 0. So a sequence has a step t if its length is greater than "
        "t.",
    ],
    mistakes=[
        Mistake(
            "padding-counted",
            lambda lengths, F: ((len(lengths) * max(lengths), F), _packed_in_torch(lengths, F)[1]),
            "You counted B times T rows. A packed batch holds only the real frames.",
            section="c09-107",
        ),
        Mistake(
            "lengths-for-batch-sizes",
            lambda lengths, F: ((sum(lengths), F), sorted(lengths, reverse=True)),
            "Those are the lengths, one for each sequence. `batch_sizes` has one number for each "
            "step.",
            section="c09-107",
        ),
        Mistake(
            "one-step-too-long",
            lambda lengths, F: (
                (sum(lengths), F),
                [sum(n >= t for n in lengths) for t in range(max(lengths))],
            ),
            "You counted one step too many for each sequence. A sequence of length n has the "
            "steps 0 to n - 1.",
            section="c09-107",
        ),
    ],
)


def _collate(
    samples: Sequence[tuple[Tensor, Tensor]], batch_first: bool = True, ignored: int = -100
) -> tuple[Tensor, Tensor, Tensor]:
    frames, tags = map(list, zip(*samples))
    return (
        pad_sequence(frames, batch_first),
        pad_sequence(tags, batch_first, ignored),
        torch.tensor([len(each) for each in frames]),
    )


def _measured_after_padding(samples: Sequence[tuple[Tensor, Tensor]]) -> Any:
    x, y, lengths = _collate(samples)
    return x, y, torch.full_like(lengths, x.shape[1])


def _tagged_samples(draw: Draw) -> dict[str, Any]:
    lengths = _lengths(draw)
    lengths[lengths.argmax()] = draw.T
    frames = [row.clone() for row in _real(draw.randn("B T F"), lengths)]
    return {"samples": [(each, torch.randint(4, (len(each),))) for each in frames]}


COLLATE_TAGGED = Exercise(
    id="collate_tagged",
    kind="write",
    sizes=axes("F", edges=EDGES, values="negative ties large", **RAGGED),
    inputs=_tagged_samples,
    oracle=_collate,
    returns={"x": "B T F", "y": "B T", "lengths": "B"},
    core=True,
    hints=[
        "The tags have different lengths, like the frames, so they also need padding. Is 0 a "
        "safe value for that?",
        "`pad_sequence` has the argument `padding_value`. Section 5 gives the value that the "
        "loss skips.",
    ],
    mistakes=[
        Mistake(
            "labels-padded-with-a-class",
            partial(_collate, ignored=0),
            "You padded the tags with 0, which is a real class. The model would be trained to "
            "predict class 0 at the padding.",
            section="c09-119",
        ),
        Mistake(
            "padded-time-first",
            partial(_collate, batch_first=False),
            "`pad_sequence` puts time first, unless you pass `batch_first=True`.",
            section="c09-008",
        ),
        Mistake(
            "lengths-measured-after-padding",
            _measured_after_padding,
            "Every length is T, because you measured after padding. Measure the samples before "
            "you pad them.",
            section="c09-008",
        ),
        Mistake(
            "labels-padded-with-minus-one",
            partial(_collate, ignored=-1),
            "No class is -1, but the loss would raise an error for it. By default it skips only "
            "-100.",
            section="c09-119",
        ),
    ],
)


def _outputs_with_a_negative_unit(draw: Draw) -> dict[str, Tensor]:
    out, lengths = draw.randn("B T H"), _lengths(draw)
    out[:, :, 0] = -out[:, :, 0].abs() - 0.1  # so that a padded zero would win
    out[~_mask(out, lengths)] = out.max() + 1
    return {"out": out, "lengths": lengths}


MAX_OVER_FRAMES = Exercise(
    id="max_over_frames",
    kind="repair",
    sizes=axes("H", edges=EDGES, values="negative ties large", **RAGGED),
    inputs=_outputs_with_a_negative_unit,
    oracle=lambda out, lengths: torch.stack([row.amax(0) for row in _real(out, lengths)]),
    returns={"largest": "B H"},
    gradients=["out"],
    hints=[
        "Try one sequence whose real outputs are -0.5 and -0.2, followed by one step of padding.",
        "Adding 0 does not change a sum. Which value never changes a maximum?",
    ],
    mistakes=[
        Mistake(
            "padding-zeroed-for-a-maximum",
            lambda out, lengths: (out * _mask(out, lengths)[:, :, None]).amax(1),
            "Some short sequences get a maximum of 0, although none of their real frames is 0.",
            section="c09-119",
        ),
        Mistake(
            "padding-not-masked",
            lambda out, lengths: out.amax(1),
            "You use no mask, so a value in the padding can be the maximum.",
            section="c09-119",
        ),
        Mistake(
            "mask-inverted",
            lambda out, n: out.masked_fill(_mask(out, n)[:, :, None], -torch.inf).amax(1),
            "You removed the real frames. `masked_fill` writes where its condition is True, so "
            "give it `~mask`.",
            section="c09-119",
        ),
    ],
)


def _squared_errors(guess: Tensor, target: Tensor, lengths: Tensor) -> list[Tensor]:
    return _real((guess - target) ** 2, lengths)


def _error_over(count: Callable[[Tensor, Tensor], Any]) -> Callable[..., Tensor]:
    return lambda guess, target, lengths: (
        torch.cat(_squared_errors(guess, target, lengths)).sum() / count(guess, lengths)
    )


MASKED_MSE = Exercise(
    id="masked_mse",
    kind="repair",
    sizes=axes("F", edges=EDGES, values="negative ties large", **RAGGED),
    inputs=lambda draw: {
        "guess": draw.randn("B T F"),
        "target": draw.randn("B T F"),
        "lengths": _lengths(draw),
    },
    oracle=lambda guess, target, lengths: nn.functional.mse_loss(
        torch.cat(_real(guess, lengths)), torch.cat(_real(target, lengths))
    ),
    returns={"loss": None},
    core=True,
    gradients=["guess"],
    hints=[
        "A mean is a sum divided by a count. The sum is right.",
        "How many real numbers are in that sum? Each real frame has F of them.",
    ],
    mistakes=[
        Mistake(
            "divided-by-the-padded-size",
            _error_over(lambda guess, lengths: guess.numel()),
            "The loss is too small, and more padding would make it even smaller.",
            section="c09-119",
        ),
        Mistake(
            "features-not-counted",
            _error_over(lambda guess, lengths: lengths.sum()),
            "Your loss is F times too large. You divided by the number of real frames, but each "
            "frame has F errors.",
            section="c09-119",
        ),
        Mistake(
            "mean-of-means",
            lambda *inputs: torch.stack([e.mean() for e in _squared_errors(*inputs)]).mean(),
            "You took the mean of each sequence first. Then a frame of a short sequence counts "
            "more than a frame of a long one. Here every frame must count equally.",
            section="c09-119",
        ),
    ],
)


def _unpacked_outputs(draw: Draw) -> dict[str, Tensor]:
    out, lengths = draw.randn("B T 2H"), _lengths(draw)
    out[~_mask(out, lengths)] = 0
    return {"out": out, "lengths": lengths}


def _states_at(out: Tensor, forward: Tensor | int, backward: Tensor | int) -> Tensor:
    rows, (first, second) = torch.arange(len(out)), out.chunk(2, dim=2)
    return torch.stack([first[rows, forward], second[rows, backward]])


STATES_FROM_PADDED = Exercise(
    id="states_from_padded",
    kind="write",
    sizes=axes("H", edges=EDGES, values="negative ties large", **RAGGED),
    inputs=_unpacked_outputs,
    oracle=lambda out, lengths: _states_at(out, lengths - 1, 0),
    returns={"h_n": "2 B H"},
    gradients=["out"],
    hints=[
        "Treat the two halves of the last axis separately. At which step does each direction "
        "finish?",
        "One direction finishes at a different step in each sequence. The other finishes at the "
        "same step in all of them.",
    ],
    mistakes=[
        Mistake(
            "last-column-read",
            lambda out, lengths: _states_at(out, -1, 0),
            "You read the forward state at step T - 1. In a short sequence, that step is padding.",
            section="c09-012",
        ),
        Mistake(
            "backward-read-at-the-end",
            lambda out, lengths: _states_at(out, lengths - 1, lengths - 1),
            "At the last real step, the backward direction has read only one frame. It finishes "
            "at step 0.",
            section="c09-107",
        ),
        Mistake(
            "length-used-as-an-index",
            lambda out, lengths: _states_at(out, lengths, 0),
            "Step `length` is the first step of padding. The last real step is `length - 1`.",
            section="c09-012",
        ),
    ],
)


def _layer_and_batch(draw: Draw) -> dict[str, Any]:
    lstm = nn.LSTM(draw.F, draw.H, batch_first=True)
    return {"lstm": lstm, "x": draw.randn("B T F"), "lengths": _lengths(draw)}


def _sorted_states(lstm: nn.LSTM, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    lengths, order = lengths.sort(descending=True)
    return lstm(pack_padded_sequence(x[order], lengths, batch_first=True))[1][0][0], order


ENCODE_RAGGED = Exercise(
    id="encode_ragged",
    kind="repair",
    sizes=axes("F H", edges=EDGES, values="ties", **RAGGED),
    inputs=_layer_and_batch,
    oracle=lambda lstm, x, lengths: torch.cat([lstm(row)[1][0] for row in _real(x, lengths)]),
    returns={"states": "B H"},
    harmless={"return h_n[-1]": "There is one layer and one direction."},
    core=True,
    gradients=["lstm", "x"],
    hints=[
        "The loss compares row b of the result with label b. Which sequence is in row 0 of the "
        "result?",
        "You can restore the order yourself. Or you can remove the sorting, and use the argument "
        "from section 3 that lets PyTorch do both.",
    ],
    mistakes=[
        Mistake(
            "batch-left-sorted",
            lambda *inputs: _sorted_states(*inputs)[0],
            "Each row is a correct final state, but the rows are not in the order of `x`.",
            section="c09-107",
        ),
        Mistake(
            "sorted-twice",
            lambda *inputs: torch.index_select((pair := _sorted_states(*inputs))[0], 0, pair[1]),
            "Indexing with `order` again reorders the rows a second time. To undo the sort, "
            "index with `order.argsort()`.",
            section="c09-107",
        ),
        Mistake(
            "packing-dropped",
            lambda lstm, x, lengths: lstm(x)[1][0][0],
            "The order is right. But without packing, the LSTM also reads the padding.",
            section="c09-012",
        ),
    ],
)


def _attend(
    queries: Tensor, out: Tensor, lengths: Tensor, weigh: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    return weigh(queries @ out.transpose(1, 2), _mask(out, lengths)[:, None]) @ out


def _attention_mistake(name: str, weigh: Callable[[Tensor, Tensor], Tensor], why: str) -> Mistake:
    return Mistake(name, partial(_attend, weigh=weigh), why, section="c09-042")


ATTEND_TO_FRAMES = Exercise(
    id="attend_to_frames",
    kind="write",
    sizes=axes("K H", edges=[*EDGES, {"B": 4, "K": 4}], values="ties large", **RAGGED),
    inputs=lambda draw: {
        "queries": draw.randn("B K H"),
        "out": draw.randn("B T H"),
        "lengths": _lengths(draw),
    },
    oracle=lambda queries, out, lengths: nn.functional.scaled_dot_product_attention(
        queries, out, out, _mask(out, lengths)[:, None], scale=1
    ),
    returns={"summaries": "B K H"},
    gradients=["queries", "out"],
    hints=[
        "With three axes, `@` does one matrix product for each sample. Make scores of shape (B, "
        "K, T).",
        "The mask is (B, T), and all K queries use the same mask. Where does its new axis of "
        "size 1 go?",
        "Set the padded scores to `-torch.inf`, take the softmax over T, and multiply the result "
        "by `out`.",
    ],
    mistakes=[
        _attention_mistake(
            "padding-attended-to",
            lambda scores, mask: scores.softmax(2),
            "The padding gets some of the attention weight. Mask its scores before the softmax.",
        ),
        _attention_mistake(
            "scores-zeroed",
            lambda scores, mask: (scores * mask).softmax(2),
            "A score of 0 still gets some weight. Only minus infinity gets none.",
        ),
        _attention_mistake(
            "masked-after-the-softmax",
            lambda scores, mask: scores.softmax(2) * mask,
            "You removed the padding's weights after the softmax, so the other weights add up to "
            "less than 1.",
        ),
        _attention_mistake(
            "mask-inverted",
            lambda scores, mask: scores.masked_fill(mask, -torch.inf).softmax(2),
            "You removed the real frames. `masked_fill` writes where its condition is True.",
        ),
        _attention_mistake(
            "softmax-over-the-queries",
            lambda scores, mask: scores.masked_fill(~mask, -torch.inf).softmax(1),
            "Your softmax is over the queries. The scores are (B, K, T), so time is axis 2.",
        ),
        Mistake(
            "scores-scaled",
            lambda queries, out, lengths: nn.functional.scaled_dot_product_attention(
                queries, out, out, _mask(out, lengths)[:, None]
            ),
            "You divided the scores by the square root of H, as PyTorch's own attention does. "
            "Here the scores are plain dot products.",
            section="c09-042",
        ),
    ],
)


def _use_summary(layer_class: Any, inputs: Any) -> Any:
    layer = layer_class(len(inputs["query"]))
    require(isinstance(layer, nn.Module), "module")
    parameters = list(layer.parameters())
    require([p.shape for p in parameters] == [inputs["query"].shape], "one-parameter")
    require(not parameters[0].any(), "starts-as-zeros")
    with torch.no_grad():
        parameters[0].copy_(inputs["query"])
    summary = layer(inputs["out"], inputs["lengths"])
    require(isinstance(summary, Tensor) and summary.requires_grad, "learns")
    (gradient,) = torch.autograd.grad(summary.sum(), parameters, retain_graph=True)
    return summary, gradient


class _AttentionSummary(nn.Module):
    def __init__(self, hidden: int, query: Callable[[Tensor], Tensor] = nn.Parameter) -> None:
        super().__init__()
        self.query = query(torch.zeros(hidden))

    def forward(self, out: Tensor, lengths: Tensor) -> Tensor:
        return torch.stack([(row @ self.query).softmax(0) @ row for row in _real(out, lengths)])


class _UnmaskedSummary(_AttentionSummary):
    def forward(self, out: Tensor, lengths: Tensor) -> Tensor:
        return super().forward(out, torch.full_like(lengths, out.shape[1]))


class _SummaryMaskedLate(_AttentionSummary):
    def forward(self, out: Tensor, lengths: Tensor) -> Tensor:
        weights = (out @ self.query).softmax(1) * _mask(out, lengths)
        return (weights[:, :, None] * out).sum(1)


ATTENTION_SUMMARY = Exercise(
    id="AttentionSummary",
    kind="repair",
    sizes=axes("H", edges=EDGES, values="ties", **RAGGED),
    inputs=lambda draw: {
        "query": draw.randn("H"),
        "out": draw.randn("B T H"),
        "lengths": _lengths(draw),
    },
    oracle=_AttentionSummary,
    observe=_use_summary,
    returns={"summary": "B H", "query.grad": "H"},
    gradients=["out"],
    rules={
        "module": "The class must be a subclass of `nn.Module`.",
        "one-parameter": "The layer must have exactly one parameter, of shape (H,).",
        "starts-as-zeros": "The query must start as zeros.",
        "learns": "The result must be a tensor through which a gradient can reach the query.",
    },
    hints=[
        "There are two mistakes. First, print `list(AttentionSummary(3).parameters())`. What can "
        "an optimiser update?",
        "Second, add up the attention weights of a short sequence. Do they make 1?",
    ],
    mistakes=[
        Mistake(
            "query-not-a-parameter",
            partial(_AttentionSummary, query=Tensor.requires_grad_),
            "The query is not in `parameters()`, so an optimiser never updates it.",
            section="c09-127",
        ),
        Mistake(
            "masked-after-the-softmax",
            _SummaryMaskedLate,
            "The query can learn now. But the padding takes part in the softmax, so the weights "
            "of the real frames add up to less than 1.",
            section="c09-042",
        ),
        Mistake(
            "padding-attended-to",
            _UnmaskedSummary,
            "The padding gets some of the attention weight. Mask its scores before the softmax.",
            section="c09-042",
        ),
    ],
)


def _reverse(x: Tensor, lengths: Tensor, keep_padding: bool = True) -> Tensor:
    result = x.clone() if keep_padding else torch.zeros_like(x)
    for index, row in enumerate(_real(x, lengths)):
        result[index, : len(row)] = row.flip(0)
    return result


REVERSE_REAL_FRAMES = Exercise(
    id="reverse_real_frames",
    kind="write",
    sizes=axes("F", edges=EDGES, values="negative ties large", **RAGGED),
    inputs=lambda draw: {"x": draw.randn("B T F"), "lengths": _lengths(draw)},
    oracle=_reverse,
    returns={"reversed": "B T F"},
    gradients=["x"],
    hints=[
        "For a length of 3 and T=5, you need the steps 2, 1, 0, 3, 4. Build such a row for every "
        "sequence.",
        "A real step t comes from step `length - 1 - t`. A padded step t comes from step t. "
        "`torch.where` can choose between the two.",
        "If `source` is your (B, T) tensor of steps, index with it and a column of sample "
        "numbers: `x[torch.arange(B)[:, None], source]`.",
    ],
    mistakes=[
        Mistake(
            "padding-flipped-too",
            lambda x, lengths: x.flip(1),
            "You reversed the whole time axis. Now the padding is at the start, where an LSTM "
            "reads it first.",
            section="c09-012",
        ),
        Mistake(
            "padding-overwritten",
            partial(_reverse, keep_padding=False),
            "The real frames are right, but you replaced the padding with zeros. Leave it "
            "unchanged.",
            section="c09-008",
        ),
    ],
)


def _cell_loop(
    cell: nn.LSTMCell, x: Tensor, lengths: Tensor, after_end: Callable[..., Any]
) -> tuple[Tensor, Tensor]:
    """`after_end` makes a finished sequence's (h, c) from the old pair and the new one."""
    state = torch.zeros(2, len(x), cell.hidden_size)
    for t in range(x.shape[1]):
        new = torch.stack(cell(x[:, t], tuple(state)))
        state = torch.where((t < lengths)[:, None], new, after_end(state, new))
    return state[0], state[1]


def _each_alone(cell: nn.LSTMCell, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    finals = [reduce(lambda state, step: cell(step, state), row, None) for row in _real(x, lengths)]
    h, c = zip(*finals)
    return torch.stack(h), torch.stack(c)


CELL_OVER_RAGGED = Exercise(
    id="cell_over_ragged",
    kind="write",
    sizes=axes("F H", edges=[*EDGES, {"B": 4, "H": 4}], values="ties", **RAGGED),
    inputs=lambda draw: {
        "cell": nn.LSTMCell(draw.F, draw.H),
        "x": draw.randn("B T F"),
        "lengths": _lengths(draw),
    },
    oracle=_each_alone,
    returns={"h": "B H", "c": "B H"},
    gradients=["cell", "x"],
    hints=[
        "Run the cell on the whole batch, including the padding. Then decide for each sequence "
        "whether to keep the new state or the old one.",
        "`(t < lengths)[:, None]` is (B, 1). It is True for the sequences that have a real frame "
        "at step t.",
        "`torch.where(running, new, old)` keeps the old state of a sequence that has ended. Do "
        "this for both `h` and `c`.",
    ],
    mistakes=[
        Mistake(
            "state-runs-on",
            partial(_cell_loop, after_end=lambda old, new: new),
            "The states of the short sequences continue to change during their padding.",
            section="c09-012",
        ),
        Mistake(
            "state-zeroed",
            partial(_cell_loop, after_end=lambda old, new: 0 * new),
            "Multiplying by the mask sets the state to zero when a sequence has ended. You must "
            "keep that state.",
            section="c09-107",
        ),
        Mistake(
            "only-h-frozen",
            partial(_cell_loop, after_end=lambda old, new: torch.stack([old[0], new[1]])),
            "`h` stops changing at the right step, but `c` continues to change during the padding.",
            section="c09-012",
        ),
        Mistake(
            "input-zeroed",
            lambda cell, x, lengths: _cell_loop(
                cell, x * _mask(x, lengths)[:, :, None], lengths, lambda old, new: new
            ),
            "You set the padding to zero, but a frame of zeros still changes the state.",
            section="c09-012",
        ),
        Mistake(
            "one-step-too-long",
            lambda cell, x, lengths: _each_alone(cell, x, lengths + 1),
            "Each sequence reads one frame of its padding. Step t is real only if `t < length`.",
            section="c09-012",
        ),
    ],
)

EXERCISES = [
    PACKED_LAYOUT,
    COLLATE_TAGGED,
    MAX_OVER_FRAMES,
    MASKED_MSE,
    STATES_FROM_PADDED,
    ENCODE_RAGGED,
    ATTEND_TO_FRAMES,
    REVERSE_REAL_FRAMES,
    CELL_OVER_RAGGED,
    ATTENTION_SUMMARY,
]
