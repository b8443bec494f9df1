"""Chapters 04 to 06: answers that are nearly right must fail, and unusual right ones must pass."""

import pytest
import torch
from torch import nn

from course.catalog import EXERCISES
from course.checking.judging import Judge


def divided_products(f):
    return f.prod(dim=1, keepdim=True) / f.cumprod(dim=1)


def reversed_products(f):
    later = torch.cat([f[:, 1:], torch.ones_like(f[:, :1])], dim=1)
    return later.flip(1).cumprod(dim=1).flip(1)


def memory_in_a_buffer(f, i, g):
    c, out = 0, torch.zeros(f.shape)
    for t in range(f.shape[1]):
        out[:, t] = c = f[:, t] * c + i[:, t] * g[:, t]
    return out


def zeros_from_a_call(lstm, x):
    return tuple(torch.zeros_like(state) for state in lstm(x)[1])


def step_with_a_detached_state(lstm, x_t, state):
    time = int(lstm.batch_first)
    output, (h, c) = lstm(x_t.unsqueeze(time), state)
    return output.squeeze(time), (h.detach(), c.detach())


def step_from_the_state(lstm, x_t, state):
    _, state = lstm(x_t[:, None] if lstm.batch_first else x_t[None], state)
    return state[0][-1], state


def summary_from_the_output(lstm, x):
    output = lstm(x)[0].transpose(0, 1) if lstm.batch_first else lstm(x)[0]
    H = lstm.hidden_size
    return torch.cat([output[-1, :, :H], output[0, :, H:]], dim=1)


def forget_bias_in_halves(b_ih, b_hh, value):
    block = torch.arange(len(b_ih)) * 4 // len(b_ih) == 1
    return b_ih.masked_fill(block, value / 2), b_hh.masked_fill(block, value / 2)


def count_by_building(F, H, L, D):
    return sum(p.numel() for p in nn.LSTM(F, H, L, bidirectional=D == 2).parameters())


def bias_as_a_tensor(steps, remains):
    return torch.tensor(remains ** (1 / steps)).logit()


def rows_of_a_bias_from_block_zero(packed, gate):
    return packed.chunk(4)["ifgo".index(gate) if packed.ndim == 2 else 0]


@pytest.mark.parametrize(
    ("id", "answer", "right"),
    [
        ("gated_memory", memory_in_a_buffer, True),
        ("gated_memory", lambda f, i, g: memory_in_a_buffer(f.detach(), i, g), False),
        ("gate_rows", rows_of_a_bias_from_block_zero, False),
        ("set_forget_bias", forget_bias_in_halves, True),
        ("set_forget_bias", lambda a, b, value: forget_bias_in_halves(a, b, abs(value)), False),
        ("memory_gradient", reversed_products, True),
        ("memory_gradient", divided_products, False),
        ("bias_for_memory", lambda *sizes: bias_as_a_tensor(*sizes).item(), True),
        ("bias_for_memory", bias_as_a_tensor, False),
        ("layer_parameters", count_by_building, False),
        ("starting_state", zeros_from_a_call, False),
        ("step_the_layer", step_from_the_state, True),
        ("step_the_layer", step_with_a_detached_state, False),
        ("sequence_summary", summary_from_the_output, True),
    ],
)
def test_a_near_answer_gets_the_right_mark(id, answer, right):
    verdict = Judge(EXERCISES[id]).judge(answer)
    assert verdict.passed == right, verdict.message
