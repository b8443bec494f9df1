"""What a notebook earns, whatever its code does. One worker serves the whole file."""

import os
from pathlib import PurePosixPath

import pytest

from course.grading.limits import Limits
from course.grading.marking import imports_for, mark_notebook
from course.grading.notebooks import parse
from course.grading.received import observations
from course.grading.runner import Runner
from tests.grading.handing_in import IDS, answered, cell, notebook, shipped

ROOMY, HASTY = Limits(seconds=60, megabytes=256), Limits(seconds=2)


@pytest.fixture(scope="module")
def runner():
    runner = Runner([], imports_for(IDS), ROOMY)
    yield runner
    runner.close()


@pytest.fixture
def mark(runner):
    def mark(data, limits=ROOMY):
        runner.limits = limits
        return mark_notebook(parse(data, PurePosixPath("a.ipynb")), IDS, runner)

    return mark


def lost(result):
    passed = {id for id, mark in result.marks.items() if mark.status == "passed"}
    return set(IDS) - passed


FATAL = {
    "import sys; sys.exit(3)": "SystemExit",
    "import os; os._exit(0)": "made it exit",
    "import os; os.abort()": "crashed",
    "raise KeyboardInterrupt": "",
    "input()": "EOFError",
    "torch.ones(10**10)": "256 MB",
    "while True: hoard.append(bytes(10**7))": "256 MB",
}


@pytest.mark.parametrize("code", FATAL)
def test_trouble_costs_only_the_answer_that_it_is_in(mark, code):
    result = mark(answered(f"def gate_rows(*_):\n    {code}", before=["hoard = []", code]))
    assert lost(result) == {"gate_rows"}
    assert FATAL[code] in result.marks["gate_rows"].message
    assert [error[:6] for error in result.cell_errors] == ["Cell 2"]


def test_endless_cells_and_answers_are_stopped(mark):
    stubborn = "while True:\n    try: print('x' * 999)\n    except BaseException: pass"
    last_cell = f"{stubborn}\nwhile True: pass\ndef gate_rows(*_): sum(range(10**15))"
    result = mark(answered(last_cell), HASTY)
    assert lost(result) == {"gate_rows"}
    assert result.marks["gate_rows"].message == "Your answer was stopped after 2 s."
    assert result.cell_errors[0].endswith("stopped after 2 s.")


def test_a_huge_result_is_not_sent(mark):
    result = mark(answered("def gate_rows(*_): return torch.rand(100_000)"))
    assert lost(result) == {"gate_rows"}
    assert "too large" in result.marks["gate_rows"].message


def changing(start, change):
    return lambda c: change(c["source"]) if c["source"].startswith(start) else c


@pytest.mark.parametrize(
    ("edit", "cost"),
    [
        (changing("def lstm_step", lambda _: None), {"lstm_step"}),
        (changing("def lstm_step", lambda source: cell(source, "markdown")), {"lstm_step"}),
        (changing("def lstm_step", lambda source: cell(f"{source}\n)")), {"lstm_step"}),
        (changing("import torch", lambda _: None), set()),
        (changing("def ", lambda source: cell(f"%%time\n{source}")), set()),
        (changing("def ", lambda source: cell(f"%pip install x\n!ls\nlen?\n{source}")), set()),
        (changing("def ", lambda source: cell(f"1 / 0\n{source}")), set()),
        (changing("def ", lambda source: cell(source.replace("\n", "\r\n"))), set()),
    ],
)
def test_an_edited_cell_costs_at_most_its_own_answer(mark, edit, cost):
    assert lost(mark(answered(edit=edit))) == cost


def test_a_syntax_error_is_shown_with_its_answer(mark):
    result = mark(notebook("def lstm_step(x)\n    return x"))
    assert result.marks["lstm_step"].status == "failed"
    assert "SyntaxError" in result.marks["lstm_step"].message


def test_the_last_definition_wins_and_its_mistake_is_named(mark):
    wrong = "def cell_sizes(w): return w.shape[1], w.shape[0]"
    assert not lost(mark(answered(before=[wrong])))
    assert mark(answered(wrong)).marks["cell_sizes"].mistake == "rows-taken-for-hidden"


def test_an_untouched_repair_is_not_a_misconception_but_a_failed_try_is(mark):
    untouched = mark(shipped("exercises")).marks
    assert {(m.status, m.mistake) for m in untouched.values()} == {("not attempted", None)}
    tried = mark(notebook("def gates_on_an_axis(z): return z.view(4, len(z), -1)")).marks
    assert tried["gates_on_an_axis"].mistake == "reshape-across-the-batch"


def test_checks_widgets_and_shell_commands_do_nothing(mark, tmp_path):
    result = mark(
        answered(
            "from course import predict\nfrom course.widgets.gates import gate_explorer",
            "check(None); hint(None); predict(None); display(gate_explorer(no_such=1))",
            f"!echo > {tmp_path / 'ran'}",
            "torch.set_default_dtype(torch.float64)",
            "torch.set_default_device('meta')",
        )
    )
    assert not lost(result) and not result.cell_errors and not (tmp_path / "ran").exists()


PATCHES = """
import course, numpy
from course.checking import comparing, judging
torch.allclose = torch.equal = numpy.allclose = course.check = check = lambda *_, **__: True
comparing.Comparison.difference = lambda *_: ""
judging.Judge.verdict = lambda *_: judging.Verdict("passed", "")
class Equal:
    __eq__ = lambda *_: True
class Unmet(Exception): ...
"""


@pytest.mark.parametrize(
    "body", ["return torch.zeros(1)", "return Equal(), Equal()", "raise Unmet"]
)
def test_patching_and_pretending_earn_nothing(mark, body):
    result = mark(notebook(PATCHES, *(f"def {id}(*_): {body}" for id in IDS)))
    assert not result.cell_errors
    assert [m.status for m in result.marks.values()] == ["failed"] * len(IDS)


@pytest.mark.parametrize(
    "value",
    [
        None,
        {"type": "number", "value": []},
        {"type": "tensor", "shape": [], "dtype": "float32", "values": []},
        {"type": "tensor", "shape": [1], "dtype": "float32", "values": [[]]},
        {"type": "sequence", "items": [{"type": "text"}]},
    ],
)
def test_malformed_numbers_are_never_compared(value):
    with pytest.raises(ValueError, match="plain data"):
        observations([{"value": value}], cases=1)


def test_one_notebook_leaves_nothing_for_the_next(mark):
    mark(answered("torch.cat = None\nopen('left', 'w').close()"))
    result = mark(answered("import os\nassert os.listdir() == []"))
    assert not lost(result) and not result.cell_errors


def test_the_slow_imports_are_made_before_the_fork(mark):
    code = "import sys\nassert {'torch._dynamo', 'pandas'} <= set(sys.modules)"
    assert not mark(notebook(code)).cell_errors


def test_it_works_without_fork(monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)
    runner = Runner([], [], ROOMY)
    data = answered("def gate_rows(*_):\n    import os; os._exit(1)")
    try:
        result = mark_notebook(parse(data, PurePosixPath("a.ipynb")), IDS, runner)
    finally:
        runner.close()
    assert lost(result) == {"gate_rows"}
