"""One line that raises, for each way of tracing an error that no whole program reaches."""

import pytest
import torch
from torch import nn, randn, zeros
from torch.nn.functional import scaled_dot_product_attention

from course.shape_doctor.watcher import watch


def encoder(**options):
    return nn.TransformerEncoderLayer(8, 2, 16, **options)


def lstm(**options):
    return nn.LSTM(2, 4, batch_first=True, **options)(randn(5, 6, 2))


def gru_state_as_a_pair():
    output, (h, c) = nn.GRU(2, 4, batch_first=True)(randn(3, 5, 2))


def three_results():
    output, h, c = nn.LSTM(2, 4)(randn(5, 3, 2))


FAILURES = {
    "sequence-length-mismatch": [
        lambda: encoder(batch_first=True)(randn(3, 5, 8), src_mask=zeros(4, 4)),
    ],
    "length-from-batch-axis": [
        lambda: encoder(batch_first=True)(randn(3, 5, 8), src_mask=zeros(3, 3)),
        lambda: scaled_dot_product_attention(*[randn(3, 2, 5, 4)] * 3, attn_mask=zeros(3, 3)),
    ],
    "batch-first-mismatch": [
        lambda: encoder()(randn(3, 5, 8), src_key_padding_mask=zeros(3, 5, dtype=torch.bool)),
        lambda: nn.TransformerDecoderLayer(8, 2, 16)(randn(3, 5, 8), randn(3, 7, 8)),
    ],
    "feature-size-mismatch": [
        lambda: encoder(batch_first=True)(randn(3, 5, 6)),
        lambda: randn(3, 5) @ nn.Parameter(randn(4, 2)),
        lambda: nn.Conv1d(3, 4, 3)(randn(5, 2, 7)),
    ],
    "wrong-time-readout": [lambda: lstm()[0][torch.arange(5), torch.tensor([6, 2, 1, 3, 4])]],
    "bidirectional-width": [
        lambda: lstm(bidirectional=True)[0][:, -1].reshape(5, 4),
        lambda: nn.Conv1d(4, 2, 3)(lstm(bidirectional=True)[0].transpose(1, 2)),
    ],
    "state-layer-axis": [lambda: lstm(num_layers=3)[1][0].view(5, 4)],
    "flatten-size": [lambda: nn.Conv1d(2, 4, 3)(randn(3, 2, 7)).view(-1, 16)],
    "tuple-vs-tensor": [
        gru_state_as_a_pair,
        three_results,
        lambda: nn.GRU(2, 4)(randn(5, 3, 2), (randn(1, 3, 4), randn(1, 3, 4))),
    ],
    "missing-input-axis": [lambda: nn.LSTMCell(1, 4)(randn(3, 5)[:, 0])],
}


@pytest.mark.parametrize(
    ("kind", "program"), [(kind, each) for kind, programs in FAILURES.items() for each in programs]
)
def test_the_error_is_traced_to_its_kind(kind, program):
    errors = (AssertionError, AttributeError, IndexError, RuntimeError, ValueError)
    with pytest.raises(errors), watch() as report:
        program()
    assert report.findings[0].kind == kind
