"""A broken program gets its kind first, and its fixed twin gets no finding."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from course import audit_windows
from course.errors import CourseError
from tests.table_audit.window_programs import PROGRAMS, case, cut, shops, standard, walk

pytestmark = pytest.mark.filterwarnings("error")
CASES = sorted(Path(__file__).with_name("window_cases").glob("*.py"))


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_reported_bugs(path):
    module = runpy.run_path(path)
    report = audit_windows(**module["fixed"]())
    assert (report.findings, report.notes, report.checked) == ([], [], True)
    if module["KIND"]:
        assert kinds(audit_windows(**module["broken"]()).findings) == [module["KIND"]]


@pytest.mark.parametrize(("make", "kind"), PROGRAMS, ids=[make.__name__ for make, _ in PROGRAMS])
def test_other_programs(make, kind):
    assert audit_windows(**make(False)).findings == []
    report = audit_windows(**make(True))
    assert kinds(report.findings)[:1] == ([kind] if kind else [])
    assert kind or not report.checked


def test_it_says_how_the_windows_were_cut_and_draws_one():
    table = pd.DataFrame(walk(200, 2), columns=["a", "<b>销量</b>"])
    rows = standard(table, table[:150]).to_numpy()
    report = audit_windows(table, cut(rows[:150], 12, 1, ahead=3, stride=4))
    assert (report.window, report.step, report.horizon, report.scaling) == (12, 4, 3, "standard")
    assert (report.findings, kinds(report.notes)) == ([], ["no-test", "no-intent"])
    assert "Window: rows 0 to 11" in report.html() and "Label: row 14" in report.html()
    assert "&lt;b&gt;销量" in report.html() and "<b>" not in report.html()


def test_the_picture_shows_the_sample_that_a_finding_names():
    table = shops()
    rows = table[["sales", "price"]].to_numpy()
    crossing = audit_windows(table, cut(rows, 12), entity="shop")
    # The second shop starts at row 80.
    assert "Sample 69 of `train`" in crossing.findings[0].message
    assert "Sample 69 of train" in crossing.html() and "rows 69 to 80" in crossing.html()
    rows = walk(200, 2)
    late = audit_windows(rows, cut(rows[:150], 12), cut(rows[150:], 12, ahead=2), horizon=1)
    assert kinds(late.findings) == ["label-offset"]
    assert "Window: rows 150 to 161" in late.html() and "Label: row 163" in late.html()


@pytest.mark.parametrize("outputs", [None, 4])
@pytest.mark.parametrize(("column", "ahead"), [(1, 0), (1, 5), (0, 2)])
def test_the_fix_for_a_label_gives_the_right_label(column, ahead, outputs):
    values = walk(60, 2)
    report = audit_windows(values, cut(values, 7, column, ahead, outputs=outputs), None, 1, 2)
    scope = {"values": values, "i": 3, "x": {}, "y": {}}
    exec(report.findings[0].fix, scope)
    x, y = cut(values, 7, 1, 2, outputs=outputs)
    assert np.array_equal(scope["x"][3], x[3]) and np.array_equal(scope["y"][3], y[3])


def test_a_horizon_may_name_the_last_of_several_labels():
    table = walk(80, 2)
    samples = cut(table, 8, outputs=3)
    found = [kinds(audit_windows(table, samples, None, 0, h).findings) for h in (1, 2, 3)]
    assert found == [[], ["label-offset"], []]


TABLE = 50 + walk(120, 2)
X, Y = cut(TABLE[:90], 8)
TEST = cut(TABLE[90:], 8)
UNCHECKED = [
    ("windows-not-found", TABLE, (np.log(X), Y)),
    ("windows-not-found", TABLE, (X[:, ::-1], Y)),
    ("windows-not-found", TABLE, (X * np.nan, Y)),
    ("windows-not-found", TABLE, (np.where(X[40, 3, 1] == X, np.inf, X), Y)),
    ("windows-not-found", TABLE[:5], (X, Y)),
    ("labels-not-found", TABLE, (X, np.random.default_rng(0).permutation(Y))),
    ("labels-not-found", TABLE, (X, Y - X[:, -1, 0])),
    ("features-not-found", TABLE, (np.dstack([X, np.ones((82, 8))]), Y)),
    ("scaling-unknown", TABLE, (X / 3.7, Y)),
    ("windows-ambiguous", np.tile(TABLE, (2, 1)), (X, Y)),
    ("table-order", pd.DataFrame(TABLE, pd.date_range("2024", periods=60).repeat(2)), (X, Y)),
]


@pytest.mark.parametrize(("note", "table", "train"), UNCHECKED)
def test_what_was_not_checked_is_never_called_clean(note, table, train):
    report = audit_windows(**case(table, train, TEST))
    assert (report.findings, report.checked) == ([], False)
    assert note in kinds(report.notes) and "no findings" not in str(report)


SIGNALS = {
    "counts": lambda rng: rng.poisson(3, 300),
    "rare events": lambda rng: rng.poisson(4, 300) * (rng.random(300) < 0.15),
    "hours": lambda rng: np.arange(300) % 24,
    "stuck": lambda rng: rng.normal(size=30).repeat(10),
    "wave": lambda rng: np.sin(np.arange(300) * np.pi / 6),
    "line": lambda rng: np.arange(300),
}


@pytest.mark.parametrize("steps", [3, 12])
@pytest.mark.parametrize("name", SIGNALS)
def test_ties_holes_and_derived_features_raise_no_false_alarm(name, steps):
    rng = np.random.default_rng(steps)
    table = pd.Series(SIGNALS[name](rng), dtype=float).mask(rng.random(300) < 0.02)
    full = table.interpolate().bfill()
    rows = np.c_[full.shift(1), full.diff(), full.rolling(3).mean(), full][2:]
    rows = (rows - rows[:200].mean(axis=0)) / (rows[:200].std(axis=0) + 1e-6)
    report = audit_windows(**case(table, cut(rows[:200], steps, 3), cut(rows[200:], steps, 3)))
    assert report.findings == []


def test_datasets_lists_and_tensors_that_need_gradients_are_accepted():
    train = torch.utils.data.TensorDataset(torch.tensor(X, requires_grad=True), torch.tensor(Y))
    assert audit_windows(**case(TABLE.tolist(), train, [part.tolist() for part in TEST])).checked


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"train": X}, "must be a pair"),
        ({"train": (X, Y[:-1])}, "82 windows but 81 labels"),
        ({"test": (X[:0], Y[:0])}, "neither may be empty"),
        ({"train": ([[1, 2], [3]], [1, 2])}, "one length"),
        ({"table": X}, "raw series"),
        ({"table": pd.DataFrame({"a": ["1,5"]})}, "holds no numbers"),
        ({"table": shops(), "target": "sale"}, "Did you mean 'sales'"),
        ({"entity": "shop"}, "no usable column 'shop'"),
        ({"horizon": "1h"}, "number of rows"),
    ],
)
def test_bad_calls_say_what_to_do(change, words):
    with pytest.raises(CourseError, match=words):
        audit_windows(**case(TABLE, (X, Y), TEST) | change)
