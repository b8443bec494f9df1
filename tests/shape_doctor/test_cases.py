"""Whole programs, model-written and model-labelled, whose causes come from public bug reports.

Each file in `cases` has a `fixed()` program and, unless its KIND is None, a `broken()` twin.
"""

import runpy
from contextlib import nullcontext
from pathlib import Path

import pytest

from course.shape_doctor.watcher import watch

CASES = sorted((Path(__file__).parent / "cases").glob("*.py"))
BUGS = [path for path in CASES if not path.name.startswith("ok_")]


@pytest.mark.filterwarnings("ignore:Using a target size", "ignore::DeprecationWarning")
@pytest.mark.parametrize("path", BUGS, ids=lambda path: path.stem)
def test_the_first_finding_has_the_right_kind(path):
    case = runpy.run_path(str(path))
    with nullcontext() if case["SILENT"] else pytest.raises(Exception), watch() as report:  # noqa: B017
        case["broken"]()
    # Where a correct program could be written in the same way, the doctor only asks.
    asks = case.get("DEPENDS_ON_INTENT", False)
    first = report.notes[0] if asks else report.findings[0]
    assert (first.kind, first.filename) == (case["KIND"], str(path))
    assert bool(report.findings) != asks


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Exporting a model")
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_fixed_program_has_no_finding(path):
    case = runpy.run_path(str(path))
    with watch() as report:
        case["fixed"]()
    assert report.findings == []
