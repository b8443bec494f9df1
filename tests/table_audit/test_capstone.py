"""Chapter 13's own cells, run on files as people really have them."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from course.errors import CourseError
from course.widgets.forecasts import forecast_plot

CHAPTER = Path(__file__).parents[2] / "notebooks" / "13_capstone.ipynb"
AUDIT, WINDOWS, RELOAD = "c13-004", "c13-113", "c13-134"


def sales(times, growth=0.0):
    day = np.arange(len(times))
    noise = np.random.default_rng(0).normal(0, 100, (2, len(times)))
    amount = 20_000 + growth * day + 600 * np.sin(2 * np.pi * day / 7) + noise[0]
    return pd.DataFrame({"time": times, "sales": amount.round(), "temp": noise[1].round() / 10})


def days(count):
    return pd.date_range("2022-01-13", periods=count)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the chapter up to a cell, with the table's cell changed as a learner would change it."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    plt.switch_backend("agg")

    def run_until(last, frame, options="", pasted="", encoding="utf-8"):
        path = tmp_path / "table.csv"
        frame.to_csv(path, index=False, encoding=encoding)
        time, *measured = frame
        scope = {}
        for cell in nbformat.read(CHAPTER, 4).cells:
            source = cell.source
            if cell.id == "c13-003":
                source = f"path = {str(path)!r}\nframe = read_table(path, {options})\n"
                source += f"TIME, MEASURED, T, ACCEPTED = {time!r}, {measured}, 24, []\n{pasted}"
            if cell.cell_type == "code" and not source.startswith("predict("):
                # From a file, because the chapter asks for the source of its own functions.
                file = tmp_path / f"{cell.id}.py"
                file.write_text(source, encoding="utf-8")
                exec(compile(source, file, "exec"), scope)
            if cell.id == last:
                return scope

    yield run_until
    plt.close("all")


CHINESE = sales(days(400), growth=15).set_axis(["日期", "销量", "气温"], axis=1)


def test_a_gbk_file_is_told_which_argument_to_add(run):
    with pytest.raises(CourseError, match='encoding="gb18030"'):
        run(AUDIT, CHINESE, encoding="gbk")


def test_growing_daily_sales_with_chinese_names_go_all_the_way(run, capsys):
    scope = run(RELOAD, CHINESE, 'encoding="gb18030"', encoding="gbk")
    assert (scope["period"], scope["trending"]) == (7, ["销量"])
    assert scope["checked"].checked and not scope["checked"].findings
    assert scope["model_error"] < scope["baseline_error"] and scope["same"]
    assert abs(scope["description"]["known_forecast"] - 26_470) < 300  # day 400, without noise
    assert "e+0" not in capsys.readouterr().out

    plot = forecast_plot(scope["actual"], scope["forecasts"], scope["TARGET"]).svg()
    assert "销量</text>" in plot and re.search(r">2\d,\d00</text>", plot)


def test_negative_values_are_drawn_below_zero():
    heights = {text: box.y for text, box in forecast_plot([-40, 40], [-30, 20], "temp").labels}
    assert heights["-40"] > heights["-20"] > heights["20"] > heights["40"]


def test_a_short_table_runs_or_is_told_how_many_rows_it_needs(run):
    with pytest.raises(CourseError, match="we need 66 rows, but only 65"):
        run(WINDOWS, sales(days(65)))
    scope = run("c13-020", sales(days(66)))
    assert scope["read"] == list(range(41, 65))


LATE = pd.to_timedelta(np.random.default_rng(0).integers(0, 3, 120), "s")
CLOCKS = {
    "month ends": (pd.date_range("2010", periods=120, freq="ME"), 12),
    "late logger": (pd.date_range("2024", periods=120, freq="h") + LATE, 24),
    "late by a fifth of a step": (pd.date_range("2024", periods=120, freq="10s") + LATE, 0),
    "business days": (pd.bdate_range("2024", periods=120), 5),
    "summer time": (pd.date_range("2024-03-29", periods=120, freq="h", tz="Europe/Berlin"), 24),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_what_the_audit_accepts_the_chapter_accepts(run, name):
    times, period = CLOCKS[name]
    scope = run(WINDOWS, sales(times)[::-1])
    assert scope["table"]["sales"].tolist() == sales(times)["sales"].tolist()
    assert scope["period"] == period and scope["checked"].findings == []


def test_filled_values_are_never_labels_even_after_the_fix_is_pasted(run):
    frame, holes = sales(days(160)), [30, *range(60, 75), 140, 150, 151]
    frame.loc[holes, "sales"] = np.nan
    plain = run(WINDOWS, frame)
    pasted = run(WINDOWS, frame, pasted=plain["report"].findings[0].fix)
    assert pasted["report"].findings == []
    assert plain["rows"].tolist() == pasted["rows"].tolist() == sorted({*range(25, 160)} - {*holes})


def test_a_finding_that_needs_a_decision_stops_the_chapter(run):
    frame = sales(days(100))
    frame.loc[[5, 9], "temp"] = -9999
    with pytest.raises(CourseError, match="Paste the fix for sentinel"):
        run(WINDOWS, frame)
