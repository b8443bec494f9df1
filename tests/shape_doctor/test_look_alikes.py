"""Each bug has a correct twin that differs in one piece of evidence. Only the bug is reported."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from course.shape_doctor.watcher import watch

B, T, IN, H = 4, 7, 3, 8
TWINS = []


def resembles(kind):
    def register(program):
        TWINS.append(pytest.param(program, kind, id=program.__name__))
        return program

    return register


def outputs(x=None, **settings):
    x = torch.randn(B, T, IN) if x is None else x
    return nn.GRU(IN, H, batch_first=True, **settings)(x)[0]


def encoder():
    return nn.TransformerEncoderLayer(H, 2, 16, batch_first=True)


def regress(summary):
    F.mse_loss(nn.Linear(summary.shape[-1], 1)(summary), torch.randn(len(summary), 1))


@resembles("wrong-time-readout")
def first_step_under_a_distance_bias(bug):
    ahead = torch.arange(T) - torch.arange(T)[:, None]
    mask = torch.where(ahead > 0, -math.inf, 0) if bug else -ahead.abs().float()
    regress(encoder()(torch.randn(B, T, H), src_mask=mask)[:, 0])


@resembles("wrong-time-readout")
def last_step_of_a_running_total(bug):
    regress(outputs(bidirectional=True).cumsum(2 if bug else 1)[:, -1])


@resembles("wrong-time-readout")
def first_step_as_a_share_of_all_steps(bug):
    regress(outputs().softmax(2 if bug else 1)[:, 0])


@resembles("length-from-batch-axis")
def static_features_cut_from_the_same_rows(bug):
    series, table = torch.randn(20, T, H), torch.randn(100 if bug else 20, H)
    encoder()(series[:B] + table[:B].unsqueeze(1))


@resembles("softmax-axis")
def listwise_loss_for_several_tasks(bug):
    scores, wanted = nn.Linear(H, 3)(outputs()[:, -1]), torch.randn(B, 3)
    axis = 1 if bug else 0
    (wanted.softmax(axis) * scores.log_softmax(0)).sum(axis).mean()


@resembles("target-shape-mismatch")
def slope_times_as_many_horizons_as_samples(bug):
    trend = nn.Linear(H, 1)(outputs()[:, -1]) * torch.arange(B)
    (trend - torch.randn((B,) if bug else (B, B))).square().mean()


@resembles("padding-ignored")
def padding_overwritten_before_the_mean(bug):
    lengths = torch.tensor([T, 5, 2, 3])
    out = outputs(pad_sequence([torch.randn(int(n), IN) for n in lengths], batch_first=True))
    if not bug:
        out[torch.arange(T) >= lengths[:, None]] = 0
    regress(out.mean(1) * T / lengths[:, None])


@resembles("batch-first-mismatch")
def series_that_attend_to_each_other_at_every_step(bug):
    x = torch.randn(B, T, H) if bug else outputs()
    regress(encoder()(x.transpose(0, 1))[-1])


@resembles("batch-first-mismatch")
def mean_over_copies_of_one_sample(bug):
    x = torch.randn(B, T, IN) if bug else torch.randn(1, T, IN).repeat(B, 1, 1)
    regress(F.dropout(outputs(x)).mean(0))


@pytest.mark.parametrize(("program", "kind"), TWINS)
def test_only_the_bug_gets_a_finding(program, kind):
    torch.manual_seed(0)
    with watch() as correct:
        program(bug=False)
    with watch() as broken:
        program(bug=True)
    assert correct.findings == []
    assert broken.findings[0].kind == kind
