"""Answers for chapters 07 to 09 that are wrong only at a boundary or on unusual values."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from course.catalog import EXERCISES
from course.checking.judging import Judge


def oracle(id):
    return EXERCISES[id].oracle


def mask_of(x, lengths):
    return torch.arange(x.shape[1]) < lengths[:, None]


def lengths_from_values(samples):
    x, y, _ = oracle("collate_tagged")(samples)
    return x, y, (x != 0).all(dim=2).sum(dim=1)


def zero_tags_are_padding(samples):
    x, _, lengths = oracle("collate_tagged")(samples)
    y = pad_sequence([tags for _, tags in samples], batch_first=True)
    return x, y.masked_fill(y == 0, -100), lengths


def counts_nonzero_errors(guess, target, lengths):
    errors = ((guess - target) ** 2)[mask_of(guess, lengths)]
    return errors.sum() / errors.count_nonzero()


def attention_by(weigh):
    return lambda q, out, n: weigh(q @ out.mT, mask_of(out, n)[:, None]) @ out


def small_fill(scores, mask):
    return scores.masked_fill(~mask, -100).softmax(dim=2)


def overflowing_softmax(scores, mask):
    powers = scores.exp() * mask
    return powers / powers.sum(dim=2, keepdim=True)


def at_most_four_cycles(x, period, horizon):
    return x[:, -period:, 0].repeat(1, 4)[:, :horizon]


def stops_at_first_rise(train, valid):
    index = next((k for k in range(len(valid) - 1) if valid[k + 1] > valid[k]), len(valid) - 1)
    return index + 1, valid[index] - train[index]


def fills_only_temperature(raw, title_lines):
    series = oracle("read_export")(raw, title_lines)
    series[1:, 1][series[1:, 1] == series[:-1, 1]] = -999
    return series


WRONG = [
    ("latest_window", lambda series, steps: series[-steps:].reshape(1, steps, -1).abs()),
    ("sound_starts", lambda s, h, steps: oracle("sound_starts")(s[:-1], h[:-1], steps)),
    ("locate_sample", lambda *inputs: tuple(map(abs, oracle("locate_sample")(*inputs)))),
    ("featured_shape", lambda N, F, k, w, T: oracle("featured_shape")(N, F, k[:1] * 3, w, T)),
    ("seasonal_baseline", at_most_four_cycles),
    ("best_epoch", stops_at_first_rise),
    ("error_over_batches", lambda *inputs: torch.tensor(oracle("error_over_batches")(*inputs))),
    ("read_export", fills_only_temperature),
    ("collate_tagged", lengths_from_values),
    ("collate_tagged", zero_tags_are_padding),
    ("masked_mse", counts_nonzero_errors),
    ("masked_mse", lambda *inputs: oracle("masked_mse")(*inputs).detach()),
    ("encode_ragged", lambda *inputs: oracle("encode_ragged")(*inputs).detach()),
    ("attend_to_frames", attention_by(small_fill)),
    ("attend_to_frames", attention_by(overflowing_softmax)),
]


@pytest.mark.parametrize(("id", "answer"), WRONG, ids=[id for id, _ in WRONG])
def test_the_wrong_answer_fails_without_raising(id, answer):
    verdict = Judge(EXERCISES[id]).judge(answer)
    assert not verdict.passed and verdict.raised_on is None
