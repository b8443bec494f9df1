"""Exercises answered in ways that their keys have never seen."""

import cProfile

import numpy as np
import pytest
import torch

from course import language, show
from course.catalog import EXERCISES
from course.checking import Exercise, Mistake, require
from course.checking.cases import axes, plan_cases
from course.checking.judging import Judge


def judge(id, answer):
    return Judge(EXERCISES[id]).judge(answer)


def finish(i, f, g, o, c):
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def step_by_einsum(x, h, c, w_ih, w_hh, b_ih, b_hh):
    z = torch.einsum("bf,gf->bg", x, w_ih) + torch.einsum("bh,gh->bg", h, w_hh) + b_ih + b_hh
    return finish(*z.view(len(x), 4, -1).unbind(1), c)


def step_by_sample(xs, hs, cs, a, b, p, q):
    rows = [finish(*(a @ x + b @ h + p + q).chunk(4), c) for x, h, c in zip(xs, hs, cs)]
    return [torch.stack(each) for each in zip(*rows)]


def step_in_double(x, h, c, w_ih, w_hh, b_ih, b_hh):
    z = torch.cat([x, h], 1).double() @ torch.cat([w_ih, w_hh], 1).double().T + b_ih + b_hh
    return tuple(each.float() for each in finish(*z.split(h.shape[1], dim=1), c))


def windows_by_loop(series, steps):
    starts = range(len(series) - steps)
    return torch.stack([series[k : k + steps] for k in starts]), series[steps:].clone()


def windows_by_index(series, steps):
    rows = torch.arange(len(series) - steps)[:, None] + torch.arange(steps)
    return series[rows], series[rows[:, -1] + 1]


def windows_as_views(series, steps):
    both = series.unfold(0, steps + 1, 1).mT
    return both[:, :-1], both[:, -1]


@pytest.mark.parametrize("answer", [step_by_einsum, step_by_sample, step_in_double])
def test_a_step_passes_however_it_is_written(answer):
    assert judge("lstm_step", answer).passed


@pytest.mark.parametrize("answer", [windows_by_loop, windows_by_index, windows_as_views])
def test_windows_pass_however_they_are_written(answer):
    assert judge("make_windows", answer).passed


def test_a_swapped_gate_and_a_dropped_bias_are_named():
    def swapped(x, h, c, w_ih, w_hh, b_ih, b_hh):
        f, i, g, o = (x @ w_ih.T + h @ w_hh.T + b_ih + b_hh).chunk(4, 1)
        return finish(i, f, g, o, c)

    assert judge("lstm_step", swapped).mistake == "input-and-forget-swapped"
    dropped = judge("lstm_step", lambda *given: step_by_einsum(*given[:-1], 0))
    assert dropped.mistake == "recurrent-bias-dropped"


@pytest.mark.parametrize(
    ("spoil", "feedback"),
    [
        (lambda x, y: (x, x[:, -1]), "values differ"),
        (lambda x, y: (x[None], y), "and it should be (N-T="),
        (lambda x, y: None, "Is a `return` missing?"),
        (lambda x, y: x, "should return `(x, y)`"),
        (lambda x, y: (x, y * torch.nan), "NaN"),
        (lambda x, y: (x.double(), y), "dtype float64"),
        (lambda x, y: (np.asarray(x), y), "is a NumPy array"),
        (lambda x, y: (x.squeeze(-1), y), "but not when F=1"),
    ],
)
def test_a_wrong_result_fails_with_the_reason(spoil, feedback):
    verdict = judge("make_windows", lambda *given: spoil(*windows_by_loop(*given)))
    assert verdict.status == "failed"
    assert feedback in verdict.message


def test_a_tensor_that_claims_to_equal_everything_fails():
    class Agreeable(torch.Tensor):
        def __eq__(self, other):
            return True

    def answer(*given):
        return [torch.zeros_like(each).as_subclass(Agreeable) for each in windows_by_loop(*given)]

    assert judge("make_windows", answer).status == "failed"


def test_an_answer_that_changes_its_input_is_told_so():
    def answer(series, steps):
        result = windows_by_loop(series, steps)
        series.zero_()
        return result

    assert "changed its input `series`" in judge("make_windows", answer).message


def test_an_error_shows_the_learners_line_and_what_they_printed():
    def answer(series, steps):
        print("so far so good")
        return series.reshape(999, steps)

    message = judge("make_windows", answer).message
    assert "RuntimeError at `return series.reshape(999, steps)`" in message
    assert "so far so good" in message and "Traceback" not in message


def test_judging_leaves_the_random_state_alone():
    before = torch.get_rng_state()
    judge("lstm_step", step_by_einsum)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("seed", range(5))
def test_cases_have_different_sizes_and_then_ones_and_equal_sizes(seed):
    cases = plan_cases(axes("B T F"), seed)
    assert all(len(set(case.sizes.values())) == 3 for case in cases if not case.edge)
    assert all(any(case.sizes[letter] == 1 for case in cases) for letter in "BTF")
    assert any(len(set(case.sizes.values())) == 1 for case in cases)


def exercise(oracle, **more):
    usual = {"sizes": axes("B F"), "inputs": lambda draw: {"x": draw.randn("B F")}}
    return Exercise(
        "it", kind="write", oracle=oracle, returns={}, hints=[], **{"mistakes": [], **usual, **more}
    )


@pytest.mark.parametrize(
    ("values", "oracle", "answer", "told"),
    [
        ("negative", lambda x: x.max(), lambda x: x.max().clamp(min=-9), "negative"),
        ("ties", lambda x: x >= 0, lambda x: x > 0, "equal or zero"),
        ("large", lambda x: x * 2, lambda x: x.clamp(-9, 9) * 2, "large"),
    ],
)
def test_unusual_values_catch_what_normal_ones_miss(values, oracle, answer, told):
    assert Judge(exercise(oracle)).judge(answer).passed
    strict = Judge(exercise(oracle, sizes=axes("B F", values=values)))
    assert told in strict.judge(answer).message and strict.judge(oracle).passed


def test_a_missing_or_partial_gradient_is_found():
    judge = Judge(exercise(lambda x: x * x, gradients=["x"]))
    assert judge.judge(lambda x: x**2).passed
    assert judge.judge(lambda x: torch.tensor(x.numpy() ** 2)).problem.kind == "no-gradient"
    assert judge.judge(lambda x: x * x.detach()).problem.kind == "gradient"


def test_a_layers_setting_may_not_be_changed_but_its_mode_may():
    judge = Judge(exercise(lambda layers: 1, inputs=lambda draw: {"layers": [torch.nn.LSTM(2, 3)]}))
    assert judge.judge(lambda layers: layers[0].eval() and 1).passed
    for spoil in (lambda m: setattr(m, "batch_first", True), lambda m: m.requires_grad_(False)):
        assert (
            judge.judge(lambda layers, spoil=spoil: [spoil(layers[0]), 1][1]).problem.kind
            == "changed"
        )


def test_stated_rules_hold_only_where_they_are_stated():
    given = {"inputs": lambda draw: {"n": draw.B}}
    asks, wraps = (lambda n: torch.zeros(n).numel()), (lambda n: torch.tensor(n))
    assert all(Judge(exercise(asks, **given)).judge(answer).passed for answer in (asks, wraps))
    plain = Judge(exercise(asks, without_torch=True, **given))
    assert plain.judge(asks).problem.kind == "used-torch" and plain.judge(lambda n: n).passed
    assert not Judge(exercise(asks, python_numbers=True, **given)).judge(wraps).passed


def test_a_broken_rule_is_recognised_by_its_name_and_worded_with_its_facts():
    def observe(answer, inputs):
        require((count := answer()) < 2, "once", count=count)

    rules, twice = {"once": "Not {count} times."}, Mistake("again", lambda: 2, "Once only.", 1)
    verdict = Judge(exercise(lambda: 1, observe=observe, rules=rules, mistakes=[twice])).judge(
        lambda: 5
    )
    assert verdict.mistake == "again" and verdict.message.startswith("Not 5 times.")


def test_checking_a_gradient_adds_nothing_to_what_the_learner_reads():
    judge = Judge(exercise(lambda x: x * x, gradients=["x"]))
    assert "grad" not in judge.judge(lambda x: print(x * x)).printed
    assert all(seen.changed == ["x"] for seen in judge.watch(lambda x: x.add_(1)))


def test_a_mistake_that_raises_the_courses_own_error_is_known_in_every_language():
    mistakes = [
        Mistake("too-few-names", lambda x: show(x, "batch"), "", 1),
        Mistake("not-numbers", lambda x: show("x"), "", 1),
    ]
    judge = Judge(exercise(lambda x: x, mistakes=mistakes))
    for mistake in mistakes:
        with language.speaking("zh"):
            seen = judge.watch(mistake.answer)
        assert judge.mark(seen).mistake == mistake.name


def test_watching_an_answers_calls_works_under_a_profiler():
    def check(id):
        return cProfile.Profile().runcall(judge, id, EXERCISES[id].oracle)

    assert check("stack_on_npu").passed
    assert check("indexed_shape").problem.kind == "used-torch"  # which its oracle does
