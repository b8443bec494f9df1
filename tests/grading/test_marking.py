"""What a notebook earns, whatever its code does. One worker serves the whole file."""

import os
import re
from contextlib import closing
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from course.catalog import EXERCISES
from course.grading import limits
from course.grading.limits import Limits
from course.grading.marking import Marker
from course.grading.notebooks import parse
from course.grading.received import observations
from course.grading.runner import Runner
from tests.grading.handing_in import GATES, IDS, SHEETS, answered, cell, notebook, shipped

ROOMY, HASTY = Limits(seconds=60, megabytes=256), Limits(seconds=1)
SETUP = {"imports": SHEETS.imports_for(IDS), "keys": [str(SHEETS.pack.folder / "solutions")]}
MARKER = Marker(SHEETS)


def marked(data, runner):
    result = MARKER.mark(parse(data, PurePosixPath("a.ipynb"), SHEETS), GATES.exercises, runner)
    return SimpleNamespace(
        marks=result.marks,
        late=result.late_answers,
        said={id: MARKER.describe(mark, EXERCISES[id]) for id, mark in result.marks.items()},
        cell_errors=result.worded_errors,
    )


@pytest.fixture(scope="module")
def runner():
    runner = Runner([], SETUP, ROOMY)
    yield runner
    runner.close()


@pytest.fixture
def mark(runner):
    def mark(data, limits=ROOMY):
        runner.limits = limits
        return marked(data, runner)

    return mark


def unchecked(cell):
    """For `edit`: a sheet that never calls `check`, so that only its end counts."""
    return cell | {"source": re.sub(r"(?m)^check\(.*", "", cell["source"])}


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
    result = mark(
        answered(f"def gate_rows(*_):\n    {code}", before=["hoard = []", code], edit=unchecked)
    )
    assert lost(result) == {"gate_rows"}
    assert FATAL[code] in result.said["gate_rows"]
    assert [error[:6] for error in result.cell_errors] == ["Cell 2"]


def test_endless_cells_and_answers_are_stopped(mark):
    stubborn = "while True:\n    try: print('x' * 999)\n    except BaseException: pass"
    last_cell = f"{stubborn}\nwhile True: pass\ndef gate_rows(*_): sum(range(10**15))"
    result = mark(answered(last_cell, edit=unchecked), HASTY)
    assert lost(result) == {"gate_rows"}
    assert result.said["gate_rows"] == "It was stopped after 1 s of CPU time, on two tries."
    assert result.late == ["gate_rows"]
    assert result.cell_errors[0].endswith("after 1 s of CPU time, on two tries.")


SIZES = "def cell_sizes(w):\n    return w.shape[1], w.shape[0] // parts"


@pytest.mark.parametrize(
    "cells",
    [
        ["parts = 4", SIZES, "check(cell_sizes)", "parts = 'reused'"],
        ["parts = 4", SIZES, "check(cell_sizes)", "cell_sizes = cell_sizes(torch.ones(8, 3))"],
        ["parts = 4", SIZES, "check(cell_sizes)", "del cell_sizes"],
        ["parts = 4", SIZES, "check(cell_sizes)", "def cell_sizes(w): raise NotImplementedError"],
        ["parts = 2", SIZES, "check(cell_sizes)", "parts = 4"],
        ["parts = 2", SIZES, "check(cell_sizes)", "parts = 4", "check(cell_sizes)", "parts = 1"],
        ["import course as c", "parts = 4", SIZES, "c.check(cell_sizes); parts = 0"],
        ["from course.learner import check", "parts = 4", SIZES, "check(cell_sizes); parts = 0"],
        [
            "def cell_sizes(w): import os; os._exit(1)",
            "check(cell_sizes)",
            "parts = 4",
            SIZES,
            "check(cell_sizes)",
            "parts = 0",
        ],
    ],
)
def test_an_answer_that_is_right_at_any_check_or_at_the_end_passes(mark, cells):
    assert mark(notebook(*cells)).marks["cell_sizes"].passed


def test_a_result_can_be_read_under_the_grader(mark):
    uses = "r = check(cell_sizes)\nassert r and r.passed and r.status and not r.mistake\nr.message"
    assert not mark(answered(uses)).cell_errors


def test_time_asleep_is_not_cpu_time_but_has_a_limit_too(mark, monkeypatch):
    assert not mark(answered("import time; time.sleep(1.5)"), HASTY).cell_errors
    monkeypatch.setattr(limits, "on_the_clock", lambda seconds: 3)
    result = mark(notebook("import time", "def cell_sizes(w): time.sleep(999)"))
    assert result.late == ["cell_sizes"] and "on the clock" in result.said["cell_sizes"]


def test_a_timeout_is_tried_again(mark, tmp_path):
    once = f"import os\nif not os.path.exists({str(tmp_path / 'a')!r}):\n"
    once += f"    open({str(tmp_path / 'a')!r}, 'w').close()\n    while True: pass"
    result = mark(answered(once), HASTY)
    assert (tmp_path / "a").exists() and not lost(result) and not result.cell_errors


@pytest.mark.parametrize(
    "oracle",
    [
        "from course.catalog import EXERCISES\noracle = EXERCISES['lstm_step'].oracle",
        "import importlib\npack = importlib.import_module('course.packs').built_in()\n"
        "oracle = pack.exercise('lstm_step').oracle",
        "import gc\nfrom course.checking import Exercise\n"
        "oracle = {e.id: e.oracle for e in gc.get_objects() if type(e) is Exercise}['lstm_step']",
    ],
)
def test_calling_the_oracle_earns_nothing(mark, oracle):
    result = mark(notebook(oracle, "def lstm_step(*given): return oracle(*given)"))
    assert result.marks["lstm_step"].status == "failed" and result.cell_errors


def test_the_grader_changes_no_module(mark):
    real = "import importlib\nreal = importlib.import_module('course').check\n"
    real += "assert real.__module__.startswith('course.learner') and real is not check"
    assert not mark(answered(real)).cell_errors


def test_a_huge_result_is_not_sent(mark):
    result = mark(answered("def gate_rows(*_): return torch.rand(100_000)", edit=unchecked))
    assert lost(result) == {"gate_rows"}
    assert "too large" in result.said["gate_rows"]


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
    assert "SyntaxError" in result.said["lstm_step"]


def test_the_last_definition_wins_and_its_mistake_is_named(mark):
    wrong = "def cell_sizes(w): return w.shape[1], w.shape[0]"
    assert not lost(mark(answered(before=[wrong])))
    assert (
        mark(answered(wrong, edit=unchecked)).marks["cell_sizes"].mistake == "rows-taken-for-hidden"
    )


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
comparing.Comparison.difference = lambda *_: None
judging.Judge.mark = lambda *_: judging.Mark("passed")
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
        {"type": "tensor", "shape": [2], "dtype": "float32", "values": "AAAAAAAAAAA="},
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


@pytest.mark.parametrize(
    ("first", "bounds"), [("import torch._dynamo, pandas", Limits(60)), ("while True: pass", HASTY)]
)
def test_only_the_first_notebook_to_need_a_slow_import_waits_for_it(first, bounds):
    loaded = notebook("import sys\nassert {'torch._dynamo', 'pandas'} <= set(sys.modules)")
    with closing(Runner([], SETUP, bounds)) as runner:
        assert marked(loaded, runner).cell_errors
        assert not lost(marked(answered(first), runner))
        assert not marked(loaded, runner).cell_errors


def test_a_notebook_with_no_answer_reports_its_slow_imports_too():
    with closing(Runner([], SETUP, Limits(60))) as runner:
        marked(notebook("import pandas"), runner)
        assert not marked(
            notebook("import sys\nassert 'pandas' in sys.modules"), runner
        ).cell_errors


def test_it_works_without_fork(monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)
    runner = Runner([], SETUP, ROOMY)
    data = answered("def gate_rows(*_):\n    import os; os._exit(1)", edit=unchecked)
    try:
        result = marked(data, runner)
    finally:
        runner.close()
    assert lost(result) == {"gate_rows"}
