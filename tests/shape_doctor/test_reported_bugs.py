"""Model-written programs of every kind, each run with its bug and without."""

import io
import math
from contextlib import suppress

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from torch.utils.data import DataLoader, TensorDataset

from course.frameworks import keras
from course.shape_doctor.watcher import watch

pytestmark = pytest.mark.filterwarnings("ignore")
layers = keras.layers
PROGRAMS, CORRECT = [], []


def shows(kind, intent=False):
    """With `intent`, a correct program could be the same, so the right answer is a note."""

    def register(program):
        PROGRAMS.append(pytest.param(program, kind, intent, id=program.__name__))
        return program

    return register


def correct(program):
    CORRECT.append(program)
    return program


def classify(summary, samples):
    F.cross_entropy(nn.LazyLinear(3)(summary), torch.randint(3, (samples,)))


def fit(stack, x, y, loss="mse", **options):
    model = keras.Sequential(stack)
    model.compile("sgd", loss)
    model.fit(np.ones(x, "float32"), np.ones(y, "float32"), verbose=0, **options)
    return model


@shows("batch-first-mismatch")
def stacked_encoder_with_a_class_token(bug):
    x = torch.cat([torch.zeros(8, 1, 16), nn.Embedding(30, 16)(torch.randint(1, 30, (8, 11)))], 1)
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 4, 8, batch_first=not bug), 2)
    classify(encoder(x)[:, 0], 8)


@shows("batch-first-mismatch")
def final_state_counts_steps(bug):
    _, h = nn.GRU(5, 12, batch_first=not bug)(torch.randn(16, 9, 5))
    classify(h[-1], 16)


@shows("batch-first-mismatch", intent=True)
def tagger_in_the_default_layout(bug):
    out, _ = nn.LSTM(5, 12, batch_first=not bug)(torch.randn(16, 9, 5))
    F.cross_entropy(nn.Linear(12, 4)(out).reshape(-1, 4), torch.randint(4, (16, 9)).view(-1))


@shows("length-from-batch-axis")
def sinusoids_sliced_by_the_first_size(bug):
    table, x = torch.randn(1, 100, 16), nn.Linear(3, 16)(torch.randn(8, 20, 3))
    x = x + table[:, : x.size(0 if bug else 1)]
    classify(nn.TransformerEncoderLayer(16, 2, 8, batch_first=True)(x).mean(1), 8)


@shows("state-batch-size")
def state_made_for_the_configured_batch(bug):
    lstm = nn.LSTM(2, 10, 2, batch_first=True)
    for x, y in DataLoader(TensorDataset(torch.randn(21, 6, 2), torch.randn(21, 10)), 8):
        h = torch.zeros(2, 8 if bug else len(x), 10)
        F.mse_loss(lstm(x, (h, h))[0][:, -1], y)


@shows("state-layout")
def state_forgets_the_directions(bug):
    gru = nn.GRU(4, 10, 2, batch_first=True, bidirectional=True)
    classify(gru(torch.randn(6, 9, 4), torch.zeros(2 if bug else 4, 6, 10))[0].mean(1), 6)


@shows("state-layer-axis")
def dropout_then_first_layer(bug):
    _, (h, _) = nn.LSTM(4, 10, 3, batch_first=True)(torch.randn(6, 9, 4))
    classify(F.dropout(h, 0.2)[0 if bug else -1], 6)


@shows("state-layer-axis")
def squeeze_leaves_two_layers(bug):
    _, h = nn.GRU(4, 10, 2, batch_first=True)(torch.randn(6, 9, 4))
    classify(h.squeeze(0) if bug else h[-1], 6)


@shows("tuple-vs-tensor")
def attention_result_added_to_its_input(bug):
    x = torch.randn(6, 9, 8)
    mixed = nn.MultiheadAttention(8, 2, batch_first=True)(x, x, x)
    classify((x + (mixed if bug else mixed[0])).mean(1), 6)


@shows("feature-size-mismatch")
def decoder_forgets_the_context(bug):
    step = torch.cat([torch.randn(6, 1, 8), torch.randn(6, 1, 12)], -1)
    classify(nn.GRU(8 if bug else 20, 12, batch_first=True)(step)[0][:, 0], 6)


@shows("missing-input-axis")
def signals_straight_into_a_convolution(bug):
    x = torch.randn(10, 50)
    classify(nn.Conv1d(1, 4, 5)(x if bug else x[:, None]).mean(-1), 10)


@shows("bidirectional-width")
def second_layer_sized_for_one_direction(bug):
    out, _ = nn.LSTM(4, 10, batch_first=True, bidirectional=True)(torch.randn(6, 9, 4))
    classify(nn.LSTM(10 if bug else 20, 7, batch_first=True)(out)[0][:, -1], 6)


@shows("channel-axis-order")
def batch_norm_over_steps(bug):
    out, _ = nn.GRU(4, 10, batch_first=True)(torch.randn(6, 9, 4))
    classify(nn.BatchNorm1d(10)(out if bug else out.mT).mean(2), 6)


@shows("channel-axis-order")
def convolution_into_a_recurrent_layer_of_equal_sizes(bug):
    maps = nn.Conv1d(3, 16, 3, padding=1)(torch.randn(5, 3, 16)).relu()
    classify(nn.GRU(16, 8, batch_first=True)(maps if bug else maps.mT)[0][:, -1], 5)


@shows("flatten-size")
def pooling_halves_the_length(bug):
    maps = F.max_pool1d(nn.Conv1d(3, 8, 3, padding=1)(torch.randn(6, 3, 20)), 2)
    F.mse_loss(nn.Linear(160 if bug else 80, 1)(maps.view(6, -1)), torch.randn(6, 1))


@shows("target-shape-mismatch")
def every_step_with_a_spare_axis(bug):
    guess = nn.Linear(10, 1)(nn.GRU(4, 10, batch_first=True)(torch.randn(6, 6, 4))[0])
    F.smooth_l1_loss(guess if bug else guess[..., 0], torch.randn(6, 6))


@shows("view-instead-of-permute")
def powers_of_two_viewed_time_first(bug):
    x = nn.Embedding(30, 6)(torch.randint(1, 30, (8, 32)))
    classify(nn.LSTM(6, 10)(x.view(32, 8, 6) if bug else x.transpose(0, 1))[0][-1], 8)


@shows("view-instead-of-permute")
def output_viewed_for_its_last_step(bug):
    out = nn.GRU(4, 10, batch_first=True)(torch.randn(4, 16, 4))[0].contiguous()
    classify((out.view(16, 4, 10) if bug else out.transpose(0, 1))[-1], 4)


@shows("view-instead-of-permute")
def heads_split_straight_into_place(bug):
    q = nn.Linear(3, 16)(torch.randn(5, 8, 3))
    q = q.view(5, 4, 8, 4) if bug else q.view(5, 8, 4, 4).transpose(1, 2)
    classify(F.scaled_dot_product_attention(q, q, q).mean(2).flatten(1), 5)


@shows("view-instead-of-permute")
def interleaved_copies_read_time_first(bug):
    code = nn.GRU(3, 8, batch_first=True)(torch.randn(5, 7, 3))[1][-1]
    copies = code.repeat_interleave(7, 0) if bug else code.repeat(7, 1)
    F.mse_loss(nn.GRU(8, 3)(copies.view(7, 5, 8))[0], torch.randn(7, 5, 3))


@shows("view-instead-of-permute")
def stacked_steps_reshaped(bug):
    cell, x, h, steps = nn.GRUCell(3, 8), torch.randn(4, 12, 3), None, []
    for t in range(12):
        steps.append(h := cell(x[:, t], h))
    out = torch.stack(steps).reshape(4, 12, 8) if bug else torch.stack(steps, 1)
    F.mse_loss(nn.Linear(8, 3)(out), x)


@shows("view-instead-of-permute")
def convolution_maps_viewed_as_steps(bug):
    maps = nn.Conv1d(3, 8, 3, padding=1)(torch.randn(5, 3, 24))
    steps = maps.view(5, -1, 8) if bug else maps.mT
    classify(nn.LSTM(8, 6, batch_first=True)(steps)[0][:, -1], 5)


@shows("softmax-axis")
def attention_scores_with_a_last_axis_of_one(bug):
    out, _ = nn.LSTM(4, 10, batch_first=True)(torch.randn(6, 9, 4))
    classify((nn.Linear(10, 1)(out).softmax(-1 if bug else 1) * out).sum(1), 6)


@shows("squeeze-drops-batch")
def last_batch_of_one_into_cross_entropy(bug):
    gru, head = nn.GRU(4, 10, batch_first=True), nn.Linear(10, 3)
    for x, y in DataLoader(TensorDataset(torch.randn(9, 5, 4), torch.randint(3, (9,))), 4):
        h = gru(x)[1]
        F.nll_loss(head(h.squeeze() if bug else h.squeeze(0)).log_softmax(1), y)


@shows("dtype-mismatch")
def counts_read_as_integers(bug):
    x = torch.tensor(np.arange(60).reshape(4, 15, 1))
    classify(nn.GRU(1, 10, batch_first=True)(x if bug else x.float())[0][:, -1], 4)


@shows("wrong-time-readout")
def last_sample_of_a_batch_first_output(bug):
    out, _ = nn.LSTM(4, 10, batch_first=True)(torch.randn(6, 9, 4))
    classify(out[-1] if bug else out[:, -1], 6)


@shows("wrong-time-readout")
def last_rows_after_the_head(bug):
    out, _ = nn.LSTM(4, 10, batch_first=True)(torch.randn(6, 9, 4))
    rows = nn.Linear(10, 1)(out.reshape(-1, 10))
    F.mse_loss(rows[-6:] if bug else rows[8::9], torch.randn(6, 1))


@shows("padding-ignored")
def padded_tokens_and_the_final_state(bug):
    lengths = [9, 4, 6, 2]
    ids = pad_sequence([torch.randint(1, 20, (n,)) for n in lengths], batch_first=True)
    x = nn.Embedding(20, 5, padding_idx=0)(ids)
    x = x if bug else pack_padded_sequence(x, lengths, True, enforce_sorted=False)
    classify(nn.GRU(5, 8, batch_first=True)(x)[1][-1], 4)


@shows("reduction-axis")
def bag_of_words_over_the_samples(bug):
    classify(nn.Embedding(30, 6)(torch.randint(1, 30, (8, 11))).mean(0 if bug else 1), 8)


@shows("reduction-axis")
def maximum_over_the_samples(bug):
    out, _ = nn.GRU(4, 10)(torch.randn(9, 6, 4))
    classify(out.max(1 if bug else 0).values, 6)


@shows("reduction-axis", intent=True)
def spread_of_the_batch(bug):
    x = torch.randn(6, 9, 4)
    x = x / x.std(0 if bug else 1, keepdim=True)
    classify(nn.GRU(4, 10, batch_first=True)(x)[0][:, -1], 6)


@shows("view-after-transpose")
def batch_first_output_viewed_as_rows(bug):
    out, _ = nn.GRU(4, 10, batch_first=True)(torch.randn(6, 9, 4))
    classify(out.view(-1, 10) if bug else out.reshape(-1, 10), 54)


@shows("sequence-length-mismatch")
def targets_not_shifted(bug):
    text = torch.randint(1, 20, (6, 10))
    out, _ = nn.GRU(5, 20, batch_first=True)(nn.Embedding(20, 5)(text[:, :-1]))
    F.cross_entropy(out.reshape(-1, 20), (text if bug else text[:, 1:]).reshape(-1))


@shows("sequence-length-mismatch")
def residual_around_a_shortening_convolution(bug):
    x = torch.randn(6, 4, 20)
    classify((x + nn.Conv1d(4, 4, 3, padding=0 if bug else 1)(x)).mean(2), 6)


@shows("sequence-length-mismatch")
def weather_one_step_longer_than_the_load(bug):
    x = torch.cat([torch.randn(6, 24, 1), torch.randn(6, 25 if bug else 24, 3)], 2)
    classify(nn.GRU(4, 8, batch_first=True)(x)[0][:, -1], 6)


@shows("sequence-length-mismatch")
def positions_for_a_shorter_limit(bug):
    x = nn.Embedding(20, 8)(torch.randint(1, 20, (6, 14)))
    classify((x + nn.Parameter(torch.randn(1, 10 if bug else 50, 8))[:, :14]).mean(1), 6)


@shows("graph-kept-between-batches")
def retained_graph_with_a_cell(bug):
    cell, state = nn.LSTMCell(2, 6), None
    for chunk in torch.randn(3, 4, 5, 2):
        for step in chunk:
            state = cell(step, state)
        F.mse_loss(state[0], torch.randn(5, 6)).backward(retain_graph=bug)
        state = state if bug else tuple(each.detach() for each in state)


@shows("window-too-short")
def one_pool_too_many(bug):
    blocks = [nn.Sequential(nn.Conv1d(4, 4, 3), nn.MaxPool1d(2)) for _ in range(3 if bug else 2)]
    classify(nn.Sequential(*blocks)(torch.randn(6, 4, 16)).flatten(1), 6)


@shows("window-too-short")
def keras_dilated_convolution(bug):
    convolution = layers.Conv1D(2, 3, dilation_rate=4, padding="valid" if bug else "causal")
    fit([keras.Input((6, 2)), convolution, layers.Flatten(), layers.Dense(1)], (8, 6, 2), (8,))


@shows("return-sequences-mismatch")
def keras_every_step_against_one_target(bug):
    stack = [keras.Input((6, 2)), layers.GRU(4, return_sequences=bug), layers.Dense(1)]
    fit(stack, (8, 6, 2), (8, 1))


@shows("return-sequences-mismatch")
def keras_tagger_returns_one_step(bug):
    stack = [keras.Input((6, 2)), layers.GRU(4, return_sequences=not bug), layers.Dense(3)]
    fit(stack, (8, 6, 2), (8, 6), "sparse_categorical_crossentropy")


@shows("return-sequences-mismatch")
def keras_pooling_after_the_last_step(bug):
    recurrent = layers.Bidirectional(layers.GRU(4, return_sequences=not bug))
    stack = [keras.Input((6, 2)), recurrent, layers.Dropout(0.1), layers.GlobalMaxPooling1D()]
    fit(stack, (8, 6, 2), (8, 8))


@shows("missing-input-axis")
def keras_table_into_a_recurrent_layer(bug):
    fit([keras.Input((6,) if bug else (6, 1)), layers.GRU(1)], (8, 6, 1), (8, 1))


@shows("feature-size-mismatch")
def keras_twice_the_columns(bug):
    fit([keras.Input((6, 2)), layers.GRU(1)], (8, 6, 4 if bug else 2), (8, 1))


@shows("batch-axis-in-input-shape")
def keras_samples_counted_before_a_convolution(bug):
    stack = [keras.Input((8, 6, 2) if bug else (6, 2)), layers.Conv1D(2, 3), layers.Flatten()]
    fit([*stack, layers.Dense(1)], (8, 6, 2), (8, 1))


@shows("stateful-batch-size")
def keras_short_last_batch(bug):
    model = keras.Sequential([keras.Input((6, 2), 4), layers.GRU(1, stateful=True)])
    model.predict(np.ones((10 if bug else 8, 6, 2)), batch_size=4, verbose=0)


@shows("fixed-export-size")
def exported_for_one_sample(bug):
    file, axes = io.BytesIO(), None if bug else {"x": {0: "batch"}}
    example, names = (torch.randn(1, 3, 9),), ["x"]
    torch.onnx.export(
        nn.Conv1d(3, 2, 3), example, file, input_names=names, dynamic_axes=axes, dynamo=False
    )
    onnxruntime.InferenceSession(file.getvalue()).run(None, {"x": np.ones((5, 3, 9), "float32")})


@shows("scaler-width-mismatch")
def statistics_include_the_label_column(bug):
    table = np.random.default_rng(0).normal(size=(50, 5))
    return table[:, :4] - (table if bug else table[:, :4]).mean(0)


@correct
def segments_as_in_segrnn():
    for samples, steps, channels, width in [(4, 12, 3, 4), (8, 32, 1, 8), (2, 24, 6, 12)]:
        x, count = torch.randn(samples, steps, channels), steps // width
        last = x[:, -1:].detach()
        pieces = nn.Linear(width, 8)((x - last).permute(0, 2, 1).reshape(-1, count, width))
        gru = nn.GRU(8, 8, batch_first=True)
        state = gru(pieces)[1].repeat(1, 1, 2).view(1, -1, 8)
        places = torch.randn(channels, 2, 8).view(-1, 1, 8).repeat(samples, 1, 1)
        y = nn.Linear(8, width)(gru(places, state)[1]).view(-1, channels, 2 * width)
        F.mse_loss(y.permute(0, 2, 1) + last, torch.randn(samples, 2 * width, channels))


@correct
def segments_as_long_as_the_batch():
    x = torch.randn(4, 12, 3)
    codes = nn.GRU(3, 8, batch_first=True)(x.view(12, 4, 3))[1][-1]
    classify(nn.GRU(8, 5, batch_first=True)(codes.view(4, 3, 8))[0][:, -1], 4)


@correct
def patches_of_steps_as_features():
    classify(nn.GRU(12, 8, batch_first=True)(torch.randn(5, 12, 3).view(5, 3, 12))[0][:, -1], 5)


@correct
def each_channel_forecast_on_its_own():
    x = torch.randn(8, 8, 8)
    rows = nn.Linear(8, 4)(x.transpose(1, 2).reshape(64, 8))
    F.mse_loss(rows.view(8, 8, 4).transpose(1, 2), torch.randn(8, 4, 8))


@correct
def two_views_joined_and_parted():
    x, gru = torch.randn(6, 9, 4), nn.GRU(4, 10, batch_first=True)
    codes = gru(torch.cat([x, x + 0.1], 0))[0][:, -1]
    F.cross_entropy(codes[:6] @ codes[6:].T, torch.arange(6))
    F.mse_loss(*codes.view(2, 6, 10))


@correct
def beams_of_each_sample():
    state = nn.GRU(4, 10, batch_first=True)(torch.randn(3, 9, 4))[1].repeat_interleave(4, 1)
    out, _ = nn.GRU(2, 10, batch_first=True)(torch.randn(12, 1, 2), state)
    nn.Linear(10, 5)(out[:, 0]).log_softmax(-1).view(3, -1).topk(4)


@correct
def monte_carlo_dropout():
    x, gru = torch.randn(5, 9, 4), nn.GRU(4, 10, batch_first=True)
    guesses = nn.Linear(10, 1)(F.dropout(gru(x.repeat(7, 1, 1))[0][:, -1]))
    F.mse_loss(guesses.view(7, 5, 1).mean(0), torch.randn(5, 1))


@correct
def last_rows_of_a_time_first_output():
    out, _ = nn.GRU(4, 10)(torch.randn(9, 6, 4))
    classify(out.view(-1, 10)[-6:], 6)


@correct
def one_sentence_at_a_time():
    embed, lstm, head = nn.Embedding(20, 6), nn.LSTM(6, 5), nn.Linear(5, 3)
    for n in (5, 8):
        out, _ = lstm(embed(torch.randint(20, (n,))).view(n, 1, -1))
        F.nll_loss(head(out.view(n, -1)).log_softmax(1), torch.randint(3, (n,)))


@correct
def one_unbatched_series_with_a_target_at_each_step():
    out, _ = nn.LSTM(3, 8, batch_first=True)(torch.randn(40, 3))
    F.mse_loss(nn.Linear(8, 1)(out), torch.randn(40, 1))


@correct
def bridge_for_each_layer_of_a_decoder():
    h = nn.Linear(10, 6)(nn.GRU(4, 10, 2, batch_first=True)(torch.randn(5, 9, 4))[1]).tanh()
    classify(nn.GRUCell(6, 6)(nn.GRUCell(2, 6)(torch.randn(5, 2), h[0]), h[1]), 5)


@correct
def attention_written_with_einsum():
    q = nn.Linear(3, 16)(torch.randn(4, 4, 3)).view(4, 4, 4, 4)
    weights = (torch.einsum("bqhd,bkhd->bhqk", q, q) / math.sqrt(4)).softmax(-1)
    classify(torch.einsum("bhqk,bkhd->bqhd", weights, q).reshape(4, 4, 16).mean(1), 4)


@correct
def keras_quantiles_with_a_loss_of_its_own():
    def pinball(y, guess):
        return keras.ops.mean(keras.ops.abs(y - guess), -1)

    fit([keras.Input((6, 2)), layers.GRU(3)], (8, 6, 2), (8, 1), pinball)
    fit([keras.Input((6, 2)), layers.GRU(1, return_sequences=True)], (8, 6, 2), (8, 6))


@pytest.mark.parametrize(("program", "kind", "intent"), PROGRAMS)
def test_the_bug_gets_its_kind_first(program, kind, intent):
    torch.manual_seed(0)
    watching = watch()
    with suppress(Exception), watching:
        program(bug=True)
    first = (watching.report.notes if intent else watching.report.findings)[:1]
    assert [(each.kind, each.filename) for each in first] == [(kind, __file__)], watching.report


@pytest.mark.parametrize(("program", "kind", "intent"), PROGRAMS)
def test_the_fixed_twin_gets_no_finding(program, kind, intent):
    torch.manual_seed(0)
    with watch() as report:
        program(bug=False)
    assert not report.findings, report


@pytest.mark.parametrize("program", CORRECT)
def test_a_correct_program_gets_no_finding(program):
    torch.manual_seed(0)
    with watch() as report:
        program()
    assert not report.findings, report
