"""Each program runs twice, with its bug and without. `# here` marks the line to blame."""

from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader

from course.shape_doctor.watcher import watch

B, T, IN, H, V = 4, 7, 3, 6, 11
LENGTHS = [T, 5, 2, 3]
PROGRAMS = []


def shows(kind, raises=False):
    def register(program):
        PROGRAMS.append(pytest.param(program, kind, raises, id=program.__name__))
        return program

    return register


def batch(samples=B, steps=T):
    return torch.randn(samples, steps, IN)


def gru(**settings):
    return nn.GRU(IN, H, batch_first=True, **settings)


def ragged():
    return pad_sequence([torch.randn(n, IN) for n in LENGTHS], batch_first=True)


def regress(summary):
    F.mse_loss(nn.Linear(summary.shape[-1], 1)(summary), torch.randn(len(summary), 1))


@shows("batch-first-mismatch")
def mean_over_the_supposed_batch(bug):
    out, _ = nn.RNN(IN, H, batch_first=not bug)(batch())  # here
    regress(out.mean(1))


@shows("batch-first-mismatch")
def loader_with_as_many_samples_as_steps(bug):
    for x in DataLoader(batch(T), batch_size=T):
        nn.LSTM(IN, H, batch_first=not bug)(x)  # here


@shows("batch-first-mismatch")
def two_layers_that_disagree(bug):
    out, _ = gru()(batch())
    nn.MultiheadAttention(H, 2, batch_first=not bug)(out, out, out)  # here


# PyTorch does not check these lengths against the steps, so nothing is raised.
@shows("batch-first-mismatch")
def packing_in_the_default_layout(bug):
    pack_padded_sequence(ragged(), LENGTHS, batch_first=not bug, enforce_sorted=False)  # here


@shows("length-from-batch-axis")
def position_table_cut_to_the_batch(bug):
    x, table = torch.randn(B, T, H), torch.randn(20, H)
    x = x + (table[: len(x), None] if bug else table[:T])  # here
    nn.TransformerEncoderLayer(H, 2, 8, batch_first=True)(x)


@shows("length-from-batch-axis", raises=True)
def causal_mask_sized_by_len(bug):
    x = torch.randn(B, T, H)
    steps = len(x) if bug else T
    future = torch.ones(steps, steps).triu(1).bool()  # here
    (x @ x.mT).masked_fill(future, -1e9)


@shows("state-batch-size", raises=True)
def state_carried_into_a_short_batch(bug):
    layer, state = gru(), None
    for x in batch(2 * B + 1).split(B):
        _, state = layer(x, state if bug else None)  # here


@shows("state-layout", raises=True)
def cell_state_with_a_layer_axis(bug):
    state = torch.zeros(1, B, H) if bug else torch.zeros(B, H)
    nn.GRUCell(IN, H)(batch()[:, 0], state)  # here


@shows("state-layout")
def swapped_state_with_as_many_samples_as_layers(bug):
    _, state = gru(num_layers=B)(batch())
    gru(num_layers=B)(batch(), state.transpose(0, 1).contiguous() if bug else state)  # here


@shows("state-layer-axis")
def bottom_layer_as_the_summary(bug):
    _, state = gru(num_layers=3)(batch())
    regress(state[0 if bug else -1])  # here


@shows("tuple-vs-tensor", raises=True)
def pair_given_to_the_head(bug):
    result = gru()(batch())
    nn.Linear(H, 1)(result if bug else result[0])  # here


@shows("feature-size-mismatch", raises=True)
def an_extra_column(bug):
    gru()(F.pad(batch(), (0, int(bug))))  # here


@shows("missing-input-axis", raises=True)
def univariate_windows(bug):
    x = torch.randn(B, T)
    nn.LSTM(1, H, batch_first=True)(x if bug else x[..., None])  # here


@shows("missing-input-axis")
def one_step_of_a_named_batch(bug):
    for x in DataLoader(torch.randn(B, IN), batch_size=B):
        gru()(x if bug else x[:, None])  # here


@shows("bidirectional-width", raises=True)
def norm_sized_for_one_direction(bug):
    out, _ = gru(bidirectional=True)(batch())
    nn.LayerNorm(H if bug else 2 * H)(out)  # here


@shows("bidirectional-width")
def directions_folded_into_the_rows(bug):
    out, _ = gru(bidirectional=True)(batch())
    rows = out.reshape(-1, H if bug else 2 * H)  # here
    nn.Linear(rows.shape[1], V)(rows).argmax(1)


@shows("channel-axis-order")
def convolution_with_as_many_steps_as_channels(bug):
    x = nn.Embedding(V, T)(torch.randint(1, V, (B, T)))
    nn.Conv1d(T, H, 3)(x if bug else x.mT)  # here


@shows("channel-axis-order", raises=True)
def classes_last(bug):
    scores = nn.Linear(H, V)(gru()(batch())[0])
    F.cross_entropy(scores if bug else scores.mT, torch.randint(V, (B, T)))  # here


@shows("flatten-size", raises=True)
def convolution_shortens_the_sequence(bug):
    maps = nn.Conv1d(IN, H, 3, padding=0 if bug else 1)(batch().mT)
    nn.Linear(H * T, 1)(maps.flatten(1))  # here


@shows("target-shape-mismatch")
def hand_written_absolute_error(bug):
    guess = nn.Linear(H, 1)(gru()(batch())[1][-1])
    errors = (guess if bug else guess[:, 0]) - torch.randn(B)  # here
    errors.abs().mean()


@shows("view-instead-of-permute")
def reshape_to_channels_first(bug):
    x = batch()
    x = x.reshape(B, IN, T) if bug else x.permute(0, 2, 1)  # here
    nn.Conv1d(IN, H, 3)(x)


@shows("view-instead-of-permute")
def heads_merged_without_moving_them(bug):
    mixed = nn.Linear(IN, H)(batch()).view(B, T, 2, H // 2).transpose(1, 2).contiguous()
    mixed = (mixed if bug else mixed.transpose(1, 2)).reshape(B, T, H)  # here
    nn.Linear(H, H)(mixed)


@shows("softmax-axis")
def attention_weights_over_the_samples(bug):
    out, _ = gru()(batch())
    weights = out.sum(-1).softmax(0 if bug else 1)  # here
    regress((weights[..., None] * out).sum(1))


@shows("softmax-axis")
def class_scores_over_the_steps(bug):
    scores = nn.Linear(H, V)(gru()(batch())[0]).log_softmax(1 if bug else 2)  # here
    scores.gather(2, torch.randint(V, (B, T, 1))).mean()


@shows("squeeze-drops-batch", raises=True)
def a_batch_of_one(bug):
    _, state = gru()(batch(1))
    summary = state.squeeze() if bug else state[-1]  # here
    torch.cat([summary, torch.randn(1, 2)], dim=1)


@shows("squeeze-drops-batch")
def a_loop_over_samples_meets_features(bug):
    layer, norms = gru(), []
    for x in batch(B + 1).split(B):
        last = layer(x)[0][:, -1:]
        last = last.squeeze() if bug else last.squeeze(1)  # here
        norms += [row.abs().sum() for row in last]


@shows("dtype-mismatch", raises=True)
def doubles_into_a_linear(bug):
    nn.Linear(IN, H)(batch().double() if bug else batch())  # here


@shows("wrong-time-readout")
def first_step_of_a_forward_layer(bug):
    out, _ = nn.LSTM(IN, H)(torch.randn(T, B, IN))
    regress(out[0 if bug else -1])  # here


@shows("wrong-time-readout")
def both_directions_read_at_the_same_end(bug):
    out, _ = gru(bidirectional=True)(batch())
    regress(out[:, -1] if bug else torch.cat([out[:, -1, :H], out[:, 0, H:]], 1))  # here


@shows("padding-ignored")
def mean_over_the_padding(bug):
    packed = pack_padded_sequence(ragged(), LENGTHS, batch_first=True, enforce_sorted=False)
    out, lengths = pad_packed_sequence(gru()(packed)[0], batch_first=True)
    regress(out.mean(1) if bug else out.sum(1) / lengths[:, None])  # here


@shows("padding-ignored")
def cell_run_on_into_zeros(bug):
    x, cell, state = torch.randn(B, T, IN), nn.GRUCell(IN, H), torch.zeros(B, H)
    x[1:, 4:] = 0
    for t in range(T):
        new = cell(x[:, t], state)  # here
        state = new if bug else torch.where(x[:, t].any(1, keepdim=True), new, state)
    regress(state)


@shows("padding-ignored")
def cell_run_on_into_padding_tokens(bug):
    tokens, embed, cell = torch.randint(V, (T, B)), nn.Embedding(V + 1, IN, V), nn.RNNCell(IN, H)
    tokens[3:, :2] = V
    state = None
    for t in range(T if bug else 3):
        state = cell(embed(tokens[t]), state)  # here
    regress(state)


@pytest.mark.parametrize(("program", "kind", "raises"), PROGRAMS)
def test_the_first_finding_has_the_cause_and_its_line(program, kind, raises):
    torch.manual_seed(0)
    with pytest.raises(Exception) if raises else nullcontext(), watch() as report:  # noqa: B017
        program(bug=True)
    first = report.findings[0]
    assert first.kind == kind
    assert first.line.endswith("# here")
    assert first.path


@pytest.mark.parametrize(("program", "kind", "raises"), PROGRAMS)
def test_the_mended_program_has_no_finding(program, kind, raises):
    torch.manual_seed(0)
    with watch() as report:
        program(bug=False)
    assert report.findings == []
