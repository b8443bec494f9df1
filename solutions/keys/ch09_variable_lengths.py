"""Chapter 09: padding, masks and packing."""

from collections.abc import Callable, Sequence
from functools import partial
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
)

SIZES = {"B": 3, "T": 7, "F": 2}

PREDICTIONS = [
    ShapePrediction(
        "09-pad",
        "The clips are (4, 2), (7, 2) and (2, 2). With no other argument, what is the shape of "
        "`pad_sequence(clips)`?",
        SIZES,
        {"T": "the longest length", "B": "one for each clip", "F": "the features are untouched"},
        "Like `nn.LSTM`, it is time-first unless you pass `batch_first=True`.",
        {"B T F": "That is what a `DataLoader` would give, but it is not this function's default."},
    ),
    ChoicePrediction(
        "09-zeros",
        "Clip 0 has four real frames, then three of zeros. Is its final state the same as when it "
        "runs alone?",
        {
            "Yes, zeros add nothing": "They silence one product; the other and the biases stay.",
            "Yes, the layer skips zeros": "The layer was never told the lengths.",
            "No, it has changed": "",
        },
        "No, it has changed",
        "A frame of zeros is a step like any other, and the gates act on it.",
    ),
    ShapePrediction(
        "09-packed",
        "The lengths are 4, 7 and 2. A packed batch keeps its numbers in one tensor, "
        "`packed.data`, with no padding. What is its shape?",
        SIZES,
        {"13": "4 + 7 + 2 real frames", "F": "each frame keeps its features"},
        "No rectangle can hold unequal lengths, so batch and time are merged into one axis.",
        {
            "B T F": "That is the padded batch, with room for 21 frames.",
            "B*T F": "That merges the axes but keeps the 8 frames of padding.",
        },
    ),
    ChoicePrediction(
        "09-unpacked",
        "We run the packed batch and pad its output again. What does `out[0, -1]`, the last step "
        "of a short clip, hold?",
        {
            "Zeros": "",
            "Its final state": "That is in `h_n`. Unpacking does not carry it along the row.",
            "A state that has drifted": "The layer never ran on that step.",
        },
        "Zeros",
        "The layer computed nothing there, so unpacking fills the place with padding.",
    ),
    ChoicePrediction(
        "09-softmax",
        "The outputs at clip 2's five padded steps are zero, and so are their scores. How much of "
        "the weight does softmax give them?",
        {
            "None": "Softmax exponentiates each score, and e to the power 0 is 1.",
            "Most of it": "",
            "All of it": "Every finite score gets some weight, so the real frames do too.",
        },
        "Most of it",
        "Zero is an ordinary score, and here five of the seven steps have it.",
    ),
    ShapePrediction(
        "09-weights",
        "In self-attention, every step of `x` scores every step of the same clip. What is the "
        "shape of the weights?",
        SIZES,
        {"B": "clips never meet", "T": "the step that asks", "T ": "the step that is looked at"},
        "Each of the T steps has a row of T weights. F is summed away in the scores.",
        {
            "B T": "That is one query for each clip. Here every step is a query.",
            "B T F": "That is the result, once the weights have been used.",
        },
    ),
    ChoicePrediction(
        "09-back-centre",
        "`x` is (B=3, T=7, F=2). To centre each clip, someone writes `x - x.mean(dim=1)`. What "
        "happens?",
        {
            "Each clip is centred": "That needs `keepdim=True`, and here a masked mean too.",
            "It runs, and mixes clips": "It would if B were equal to T.",
            "It raises": "",
        },
        "It raises",
        "The mean is (B, F). Shapes align from the right, so B meets T (chapters 01 and 02).",
    ),
    ShapePrediction(
        "09-back-state",
        "`nn.LSTM(2, 5, num_layers=4, bidirectional=True, batch_first=True)` reads our three "
        "packed clips. What is the shape of `h_n`?",
        {**SIZES, "H": 5, "L": 4, "D": 2},
        {"L*D": "a state for each layer and direction", "B": "one for each clip", "H": "the units"},
        "Neither packing nor `batch_first` changes the layout of a state (chapter 06).",
        {
            "B L*D H": "`batch_first` moves the axes of the input and the output only.",
            "L B D*H": "The directions are joined along the features in the output, not in `h_n`.",
        },
    ),
    NumberPrediction(
        "09-back-windows",
        "Three utterances have 20, 26 and 22 frames. How many windows of T=7 frames, each with the "
        "next frame as its label, do they give?",
        {"T": 7},
        "47",
        "A series of N rows gives N - T labelled windows: 13 + 19 + 15 (chapter 07).",
        {
            "61": "You joined the utterances first, so some windows span two of them.",
            "50": "The last window of each utterance has no next frame to be its label.",
        },
    ),
]

RAGGED = {"B": range(3, 8), "T": range(6, 12)}
EDGES = [{"B": 1}, {"B": 6, "T": 6}]


def _lengths(draw: Draw) -> Tensor:
    """The shortest first and the longest second, so that sorting them is not its own inverse."""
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
    hints=[
        "Draw the lengths as rows of boxes. `data` holds every box; `batch_sizes` counts by "
        "column.",
        "Steps are numbered from 0, so a sequence is still running at step t if its length "
        "exceeds t.",
    ],
    mistakes=[
        Mistake(
            "padding-counted",
            lambda lengths, F: ((len(lengths) * max(lengths), F), _packed_in_torch(lengths, F)[1]),
            "You counted B times T rows. A packed batch holds the real frames only.",
            section="c09-019",
        ),
        Mistake(
            "lengths-for-batch-sizes",
            lambda lengths, F: ((sum(lengths), F), sorted(lengths, reverse=True)),
            "Those are the lengths, one for each sequence. `batch_sizes` has an entry for each "
            "step.",
            section="c09-019",
        ),
        Mistake(
            "one-step-too-long",
            lambda lengths, F: (
                (sum(lengths), F),
                [sum(n >= t for n in lengths) for t in range(max(lengths))],
            ),
            "Each sequence runs a step too long. One of length n has the steps 0 to n - 1.",
            section="c09-019",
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
    return {"samples": [(torch.randn(n, draw.F), torch.randint(4, (n,))) for n in lengths.tolist()]}


COLLATE_TAGGED = Exercise(
    id="collate_tagged",
    kind="write",
    sizes=axes("F", edges=EDGES, **RAGGED),
    inputs=_tagged_samples,
    oracle=_collate,
    returns={"x": "B T F", "y": "B T", "lengths": "B"},
    hints=[
        "The labels are as ragged as the frames, so they need padding too. Is 0 a safe filler?",
        "`pad_sequence` takes a `padding_value`. Section 5 gives the one that the loss skips.",
    ],
    mistakes=[
        Mistake(
            "labels-padded-with-a-class",
            partial(_collate, ignored=0),
            "You padded the labels with 0, which is a real class, so the model would be trained "
            "to predict it on padding.",
            section="c09-038",
        ),
        Mistake(
            "padded-time-first",
            partial(_collate, batch_first=False),
            "`pad_sequence` puts time first unless you pass `batch_first=True`.",
            section="c09-002",
        ),
        Mistake(
            "lengths-measured-after-padding",
            _measured_after_padding,
            "Every length is T, because you measured the padded rows. Measure the samples.",
            section="c09-002",
        ),
        Mistake(
            "labels-padded-with-minus-one",
            partial(_collate, ignored=-1),
            "No class is -1, but the loss would raise an error there. By default it skips only "
            "-100.",
            section="c09-038",
        ),
    ],
)


def _outputs_with_a_quiet_unit(draw: Draw) -> dict[str, Tensor]:
    out, lengths = draw.randn("B T H").tanh_(), _lengths(draw)
    out[:, :, 0] = -out[:, :, 0].abs() - 0.1  # so that a padded zero would win
    out[~_mask(out, lengths)] = 0.99
    return {"out": out, "lengths": lengths}


MAX_OVER_FRAMES = Exercise(
    id="max_over_frames",
    kind="repair",
    sizes=axes("H", edges=EDGES, **RAGGED),
    inputs=_outputs_with_a_quiet_unit,
    oracle=lambda out, lengths: torch.stack([row.amax(0) for row in _real(out, lengths)]),
    returns={"largest": "B H"},
    hints=[
        "Try one sequence whose real outputs are -0.5 and -0.2, followed by a step of padding.",
        "Zero leaves a sum unchanged. Which value leaves a maximum unchanged?",
    ],
    mistakes=[
        Mistake(
            "padding-zeroed-for-a-maximum",
            lambda out, lengths: (out * _mask(out, lengths)[:, :, None]).amax(1),
            "Some of the short sequences report a 0 that none of their real frames holds.",
            section="c09-038",
        ),
        Mistake(
            "padding-not-masked",
            lambda out, lengths: out.amax(1),
            "Without any mask, whatever lies in the padding can be the maximum.",
            section="c09-038",
        ),
        Mistake(
            "mask-inverted",
            lambda out, n: out.masked_fill(_mask(out, n)[:, :, None], -torch.inf).amax(1),
            "You hid the real frames. `masked_fill` writes where its mask is True, so give it "
            "`~mask`.",
            section="c09-042",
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
    sizes=axes("F", edges=EDGES, **RAGGED),
    inputs=lambda draw: {
        "guess": draw.randn("B T F"),
        "target": draw.randn("B T F"),
        "lengths": _lengths(draw),
    },
    oracle=lambda guess, target, lengths: nn.functional.mse_loss(
        torch.cat(_real(guess, lengths)), torch.cat(_real(target, lengths))
    ),
    returns={"loss": None},
    hints=[
        "A mean is a sum divided by a count. The sum is right.",
        "How many numbers are in that sum? Each real frame contributes more than one.",
    ],
    mistakes=[
        Mistake(
            "divided-by-the-padded-size",
            _error_over(lambda guess, lengths: guess.numel()),
            "The loss is too small, and more padding would make it smaller still.",
            section="c09-038",
        ),
        Mistake(
            "features-not-counted",
            _error_over(lambda guess, lengths: lengths.sum()),
            "Your loss is F times too large. You divided by the number of real frames, and each "
            "of them holds F errors.",
            section="c09-038",
        ),
        Mistake(
            "mean-of-means",
            lambda *inputs: torch.stack([e.mean() for e in _squared_errors(*inputs)]).mean(),
            "You averaged each sequence first, which gives a frame of a short sequence more "
            "weight than a frame of a long one. Here every frame counts equally.",
            section="c09-038",
        ),
    ],
)


def _unpacked_outputs(draw: Draw) -> dict[str, Tensor]:
    out, lengths = draw.randn("B T 2H").tanh_(), _lengths(draw)
    out[~_mask(out, lengths)] = 0
    return {"out": out, "lengths": lengths}


def _states_at(out: Tensor, forward: Tensor | int, backward: Tensor | int) -> Tensor:
    rows, (first, second) = torch.arange(len(out)), out.chunk(2, dim=2)
    return torch.stack([first[rows, forward], second[rows, backward]])


STATES_FROM_PADDED = Exercise(
    id="states_from_padded",
    kind="write",
    sizes=axes("H", edges=EDGES, **RAGGED),
    inputs=_unpacked_outputs,
    oracle=lambda out, lengths: _states_at(out, lengths - 1, 0),
    returns={"h_n": "2 B H"},
    hints=[
        "Treat the two halves of the last axis separately. At which step does each direction "
        "finish?",
        "One direction finishes at a step that differs from row to row, and the other at the same "
        "step in every row.",
    ],
    mistakes=[
        Mistake(
            "last-column-read",
            lambda out, lengths: _states_at(out, -1, 0),
            "You read the forward state at step T - 1, which is padding in a short sequence.",
            section="c09-012",
        ),
        Mistake(
            "backward-read-at-the-end",
            lambda out, lengths: _states_at(out, lengths - 1, lengths - 1),
            "At the last real step the backward direction has seen one frame. It finishes at step "
            "0.",
            section="c09-019",
        ),
        Mistake(
            "length-used-as-an-index",
            lambda out, lengths: _states_at(out, lengths, 0),
            "Step `length` is the first step of padding. The last real one is `length - 1`.",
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
    sizes=axes("F H", edges=EDGES, **RAGGED),
    inputs=_layer_and_batch,
    oracle=lambda lstm, x, lengths: torch.cat([lstm(row)[1][0] for row in _real(x, lengths)]),
    returns={"states": "B H"},
    hints=[
        "The caller compares row b of the result with label b. Which sequence is in row 0?",
        "Either undo the sort afterwards, or leave both the sorting and its undoing to PyTorch.",
    ],
    mistakes=[
        Mistake(
            "batch-left-sorted",
            lambda *inputs: _sorted_states(*inputs)[0],
            "Every row is a correct final state, but not of the sequence that was in that row.",
            section="c09-019",
        ),
        Mistake(
            "sorted-twice",
            lambda *inputs: torch.index_select((pair := _sorted_states(*inputs))[0], 0, pair[1]),
            "Indexing by `order` again shuffles the rows a second time. The inverse of a "
            "permutation is its `argsort()`.",
            section="c09-019",
        ),
        Mistake(
            "packing-dropped",
            lambda lstm, x, lengths: lstm(x)[1][0][0],
            "The order is right, but without packing the state runs on through the padding.",
            section="c09-012",
        ),
    ],
)


def _attend(
    queries: Tensor, out: Tensor, lengths: Tensor, weigh: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    return weigh(queries @ out.transpose(1, 2), _mask(out, lengths)[:, None]) @ out


def _attention_slip(name: str, weigh: Callable[[Tensor, Tensor], Tensor], why: str) -> Mistake:
    return Mistake(name, partial(_attend, weigh=weigh), why, section="c09-042")


ATTEND_TO_FRAMES = Exercise(
    id="attend_to_frames",
    kind="write",
    sizes=axes("K H", edges=[*EDGES, {"B": 4, "K": 4}], **RAGGED),
    inputs=lambda draw: {
        "queries": draw.randn("B K H"),
        "out": draw.randn("B T H"),
        "lengths": _lengths(draw),
    },
    oracle=lambda queries, out, lengths: nn.functional.scaled_dot_product_attention(
        queries, out, out, _mask(out, lengths)[:, None], scale=1
    ),
    returns={"summaries": "B K H"},
    hints=[
        "`@` multiplies the last two axes and carries the batch axis along. Aim for scores of "
        "shape (B, K, T).",
        "The mask is (B, T), and all K queries share it. Where does its new axis of size 1 go?",
        "Fill the padded scores with `-torch.inf`, take the softmax over T, and multiply by `out`.",
    ],
    mistakes=[
        _attention_slip(
            "padding-attended-to",
            lambda scores, mask: scores.softmax(2),
            "The padded steps get a share of the weight. Mask their scores before the softmax.",
        ),
        _attention_slip(
            "scores-zeroed",
            lambda scores, mask: (scores * mask).softmax(2),
            "A score of 0 still earns a weight. Only minus infinity earns none.",
        ),
        _attention_slip(
            "masked-after-the-softmax",
            lambda scores, mask: scores.softmax(2) * mask,
            "You removed the padding's weights after the softmax, so the rest add up to less than "
            "1.",
        ),
        _attention_slip(
            "mask-inverted",
            lambda scores, mask: scores.masked_fill(mask, -torch.inf).softmax(2),
            "You hid the real frames. `masked_fill` writes where its mask is True.",
        ),
        _attention_slip(
            "softmax-over-the-queries",
            lambda scores, mask: scores.masked_fill(~mask, -torch.inf).softmax(1),
            "Your softmax runs over the queries. Among (B, K, T) scores, time is axis 2.",
        ),
        Mistake(
            "scores-scaled",
            lambda queries, out, lengths: nn.functional.scaled_dot_product_attention(
                queries, out, out, _mask(out, lengths)[:, None]
            ),
            "Your scores are divided by the square root of H, as in PyTorch's own attention. Here "
            "they are plain dot products.",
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
    sizes=axes("F", edges=EDGES, **RAGGED),
    inputs=lambda draw: {"x": draw.randn("B T F"), "lengths": _lengths(draw)},
    oracle=_reverse,
    returns={"reversed": "B T F"},
    hints=[
        "For a length of 3 and T=5, the steps to fetch are 2, 1, 0, 3, 4. Build such a row for "
        "every sequence.",
        "A real step t comes from `length - 1 - t`, and a padded one from t. `torch.where` "
        "chooses.",
        "`gather` along axis 1 wants an index of the result's shape, so expand yours over F.",
    ],
    mistakes=[
        Mistake(
            "padding-flipped-too",
            lambda x, lengths: x.flip(1),
            "Flipping the whole axis brings the padding to the front, where a layer reads it "
            "first.",
            section="c09-012",
        ),
        Mistake(
            "padding-overwritten",
            partial(_reverse, keep_padding=False),
            "The real frames are right, but you replaced the padding with zeros. Leave it as it "
            "was.",
            section="c09-002",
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
    lstm = nn.LSTM(cell.input_size, cell.hidden_size)
    lstm.load_state_dict({f"{name}_l0": value for name, value in cell.state_dict().items()})
    h, c = zip(*(lstm(row)[1] for row in _real(x, lengths)))
    return torch.cat(h), torch.cat(c)


CELL_OVER_RAGGED = Exercise(
    id="cell_over_ragged",
    kind="write",
    sizes=axes("F H", edges=[*EDGES, {"B": 4, "H": 4}], **RAGGED),
    inputs=lambda draw: {
        "cell": nn.LSTMCell(draw.F, draw.H),
        "x": draw.randn("B T F"),
        "lengths": _lengths(draw),
    },
    oracle=_each_alone,
    returns={"h": "B H", "c": "B H"},
    hints=[
        "Let the cell step the whole batch, padding and all. Then decide, row by row, whether to "
        "accept the step.",
        "`(t < lengths)[:, None]` is (B, 1), and is True in the rows that are still running.",
        "`torch.where(running, new, old)` keeps a finished row as it was. There are two states.",
    ],
    mistakes=[
        Mistake(
            "state-runs-on",
            partial(_cell_loop, after_end=lambda old, new: new),
            "The short sequences go on stepping through their padding.",
            section="c09-012",
        ),
        Mistake(
            "state-zeroed",
            partial(_cell_loop, after_end=lambda old, new: 0 * new),
            "Multiplying by the mask wipes a finished sequence's state. It has to be kept.",
            section="c09-019",
        ),
        Mistake(
            "only-h-frozen",
            partial(_cell_loop, after_end=lambda old, new: torch.stack([old[0], new[1]])),
            "`h` stops at the right step, but `c` runs on through the padding.",
            section="c09-012",
        ),
        Mistake(
            "input-zeroed",
            lambda cell, x, lengths: _cell_loop(
                cell, x * _mask(x, lengths)[:, :, None], lengths, lambda old, new: new
            ),
            "You masked the input, but a frame of zeros still moves the state.",
            section="c09-012",
        ),
        Mistake(
            "one-step-too-long",
            lambda cell, x, lengths: _each_alone(cell, x, lengths + 1),
            "Each sequence reads one frame of its padding. It is running while `t < length`.",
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
]
