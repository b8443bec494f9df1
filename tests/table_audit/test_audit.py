"""Each fault is found, and running the fixes leads to the table that was meant."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import course
from course.errors import CourseError
from course.table_audit import audit, read_table

pytestmark = pytest.mark.filterwarnings("error")
DATA = Path(course.__file__).parent / "data"


def table(times=None, **columns):
    times = pd.date_range("2024-03-05", periods=40) if times is None else times
    rng = np.random.default_rng(0)
    sales, temp = rng.uniform(1, 3000, len(times)).round(2), rng.normal(0, 5, len(times)).round(1)
    return pd.DataFrame({"Date": times, "sales": sales, "temp": temp, **columns})


def kinds(frame, time="Date", entity=None):
    return [finding.kind for finding in audit(frame, time, entity).findings]


def fix_all(frame, time="Date", entity=None, path=None):
    """Run every fix and audit again until clean. Gives the table and the kinds that were met."""
    met = []
    for _ in range(6):
        before = frame.copy()
        findings = audit(frame, time, entity).findings
        pd.testing.assert_frame_equal(frame, before)
        if not findings:
            return frame, met
        scope = {"frame": before, "pd": pd, "path": path}
        for finding in findings:
            met.append(finding.kind)
            exec(finding.fix, scope)
        frame = scope["frame"]
    raise AssertionError(f"The fixes never ended: {met}")


def reread(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


CSV = table().to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
GERMAN = table().to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
GROUPED = table().assign(sales=lambda f: f.sales.map("{:_.2f}".format))
FILES = {
    "semicolons": (CSV.replace(",", ";"), "wrong-separator"),
    "tabs": (CSV.replace(",", "\t"), "wrong-separator"),
    "bars": (CSV.replace(",", "|"), "wrong-separator"),
    "spaces": (CSV.replace(",", "  "), "wrong-separator"),
    "decimal commas": (GERMAN, "wrong-separator"),
    "thousands points": (
        GROUPED.to_csv(index=False, sep=";", date_format="%d!%m!%Y").translate(
            str.maketrans("._!", ",..")
        ),
        "wrong-separator",
    ),
    "title and semicolons": ("Shop report\n\n" + CSV.replace(",", ";"), "wrong-separator"),
    "title and decimal commas": ("Shop, York, 2024;;\n" + GERMAN, "wrong-separator"),
    "sep line": ("sep=;\n" + CSV.replace(",", ";"), "wrong-separator"),
    "trailing separator": (HEADER + "\n" + BODY.replace("\n", ",\n"), "wrong-separator"),
    "bare title": ("Shop report\n\n" + CSV, "header-not-first"),
    "title with a comma": ("Shop, 2024\n" + CSV, "header-not-first"),
    "padded title": ("Shop,,\nExported,2024-05-01,\n,,\n" + CSV, "header-not-first"),
    "blank rows": (",,\n,,\n" + CSV, "header-not-first"),
    "stacked header": ("Price,sales,temp\nTicker,A,A\nDate,,\n" + BODY, "header-not-first"),
    "units": (f"{HEADER}\n,EUR,°C\n{BODY}", "numbers-as-text"),
    "total": (CSV + "Total,61000,3\nSource: the till\n", "missing-values"),
    "repeated header": (CSV + HEADER + "\n", "missing-values"),
    "empty rows": (CSV + ",,\n,,\n", "missing-values"),
    "empty column": (CSV.replace("\n", ",\n"), "missing-values"),
    "saved index": (table().to_csv(), "row-counter"),
    "newest first": (table()[::-1].to_csv(index=False), "unsorted"),
}


@pytest.mark.parametrize("time", ["date ", None])
@pytest.mark.parametrize("name", FILES)
def test_a_file_is_fixed_to_the_table_that_was_meant(name, time, tmp_path):
    text, kind = FILES[name]
    path = tmp_path / "table.csv"
    path.write_text(text, encoding="utf-8")
    frame, met = fix_all(pd.read_csv(path), time, path=path)
    assert met[0] == kind
    assert list(frame) == ["Date", "sales", "temp"]
    np.testing.assert_allclose(frame[["sales", "temp"]], table()[["sales", "temp"]])


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(BODY, encoding="utf-8")
    frame, met = fix_all(pd.read_csv(path), path=path)
    assert (met, len(frame)) == (["header-not-first"], 40)


def test_a_file_of_bare_numbers_keeps_its_first_row(tmp_path):
    path = tmp_path / "table.csv"
    table()[["sales", "temp"]].to_csv(path, index=False, header=False)
    frame, met = fix_all(pd.read_csv(path), None, path=path)
    assert (met, len(frame)) == (["header-not-first"], 40)


def test_a_fix_that_reads_again_says_to_keep_arguments():
    (finding,) = audit(pd.read_csv(io.StringIO(GERMAN)), "Date").findings
    assert "sep=';', decimal=','" in finding.fix and "encoding=" in finding.fix


SPELLINGS = {
    "D": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]
    + ["%a, %d %b %Y", "%Y%m%d", "%Y/%m/%d", "%d%b%Y", "%Y年%m月%d日", "%Y-%m-%d 00:00:00+09:00"],
    "7h": ["%m/%d/%Y %I:%M %p", "%d/%m/%Y %H.%M.%S", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d%H", "%Y%m%d%H%M"]
    + ["%Y-%m-%d %I%p", "%d/%b/%Y:%H:%M:%S +0100", "%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M UTC"],
    "MS": ["%Y-%m", "%b %Y", "%b-%y", "%B %Y", "%m/%Y", "%Y%m", "%YM%m", "%Y-%m-15"],
    "W-MON": ["%G-W%V", "%Y-%m-%d"],
    "YS": ["%Y", "%d/%m/%Y"],
    **{frequency: ["%Y-%m-%d"] for frequency in ["B", "ME", "BME", "QS", "QE", "YE", "28D"]},
}


def check_times(frame, time="Date", entity=None):
    """A regular table is clean; a lost row, a repeat and a shuffle are found and fixed."""
    assert kinds(frame, time, entity) == []
    broken = pd.concat([frame.drop(frame.index[7]), frame.iloc[[3]]]).sample(frac=1, random_state=0)
    fixed, met = fix_all(broken, time, entity)
    assert met == ["unsorted", "duplicate-times", "gaps", "missing-values"]
    expected = frame["sales"].to_numpy().copy()
    expected[7] = expected[6]
    if entity is None:
        np.testing.assert_array_equal(fixed["sales"], expected)
    assert sorted(fixed["sales"]) == sorted(expected)


@pytest.mark.parametrize(("step", "layout"), [(s, f) for s in SPELLINGS for f in SPELLINGS[s]])
def test_spellings_and_calendars(step, layout):
    check_times(reread(table(pd.date_range("2019-06-20", periods=40, freq=step).strftime(layout))))


HOURS = pd.date_range("2024-03-29", periods=96, freq="h")
MONTHS = pd.date_range("2019-01-01", periods=40, freq="MS")
EPOCH = (HOURS - pd.Timestamp(0)) // pd.Timedelta("1s")
HOUR_ENDING = [f"{t:%Y-%m-%d} {t.hour + 1:02d}:00" for t in HOURS]
BERLIN = HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")
TIMES = {
    "datetimes": HOURS,
    "zoned": BERLIN,
    "offsets": BERLIN.astype(str),
    "zone names": BERLIN.strftime("%Y-%m-%d %H:%M %Z"),
    "zoned days": pd.date_range("2024-03-10", periods=40, tz="Europe/Berlin"),
    "seconds": EPOCH,
    "milliseconds": EPOCH * 1000,
    "hour 24": HOUR_ENDING,
    "bare midnight": [t.removesuffix(" 00:00") for t in HOURS.strftime("%d/%m/%Y %H:%M")],
    "quarters": pd.period_range("2010Q1", periods=40, freq="Q").astype(str),
    "periods": MONTHS.to_period("M"),
    "date objects": MONTHS.date,
    "categories": pd.Categorical(MONTHS.astype(str)),
    "across 1969": pd.date_range("1967-01-01", periods=40, freq="MS").strftime("%b-%y"),
    "spreadsheet days": np.arange(45000, 45040),
    "steps": np.arange(40),
    "fractions": np.arange(40) * 0.1,
    "unsteady clock": HOURS + pd.to_timedelta(np.random.default_rng(0).integers(-9, 9, 96), "s"),
}


@pytest.mark.parametrize("name", TIMES)
def test_kinds_of_time_column(name):
    check_times(table(TIMES[name]))


DAYS = HOURS.strftime("%d/%m/%Y")
PARTS = [
    {"day": DAYS, "hour": HOURS.hour},
    {"Hour": HOURS.hour + 1, "Day": DAYS},
    {"d": DAYS, "t": HOURS.strftime("%H.%M.%S")},
    {"d": DAYS, "t": HOURS.strftime("%I:%M %p")},
    {"d": DAYS, "t": [text[-5:] for text in HOUR_ENDING]},
    {"d": DAYS, "t": [f"{hour:02d}:00 - {hour + 1:02d}:00" for hour in HOURS.hour]},
    {"d": HOURS.strftime("%Y%m%d").astype(int), "t": HOURS.hour * 100},
    {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
    {"a": HOURS.year, "b": HOURS.month, "c": HOURS.day, "d": HOURS.hour},
    {"YEAR": HOURS.year, "DOY": HOURS.day_of_year, "HR": HOURS.hour},
    {"year": MONTHS.year, "month": MONTHS.month},
    {"Month": MONTHS.month_name(), "Year": MONTHS.year},
    {"year": 2000 + np.arange(40) // 4, "quarter": [f"Q{n % 4 + 1}" for n in range(40)]},
    {"year": [2020] * 53 + [2021] * 7, "week": [*range(1, 54), *range(1, 8)]},
]


@pytest.mark.parametrize("parts", PARTS, ids=lambda parts: "+".join(parts))
def test_time_in_several_columns(parts):
    check_times(table(next(iter(parts.values())), **parts).drop(columns="Date"), list(parts))


def test_year_month_and_day_are_found_without_being_named():
    frame = table(HOURS, Year=2024, Month=HOURS.month, Day=HOURS.day, Hour=HOURS.hour)
    check_times(frame.drop(columns="Date"), None)


def test_a_clock_that_passes_midnight_is_in_order():
    clock = pd.date_range("2024-01-01 23:59:40", periods=40, freq="s").strftime("%H:%M:%S")
    assert kinds(table(clock)) == []
    assert fix_all(table(clock).drop(30))[0]["sales"][:30].equals(table(clock)["sales"][:30])


def test_merged_cells_are_filled_and_no_row_is_dropped():
    frame = table(MONTHS, year=MONTHS.year, month=MONTHS.month).drop(columns="Date")
    merged = frame.assign(year=frame["year"].where(frame["month"] == 1))
    assert fix_all(merged, ["year", "month"])[0]["year"].tolist() == frame["year"].tolist()
    panel = table(np.tile(MONTHS[:4], 2), shop=["a", None, None, None, "b", None, None, None])
    assert "".join(fix_all(panel, entity="shop")[0]["shop"]) == "aaaabbbb"


def test_time_across_the_columns_is_pointed_out():
    assert "melt" in str(audit(table().set_index("Date").T.reset_index()))


def test_time_in_the_index():
    check_times(table().set_index("Date"), None)
    check_times(table().set_index("Date").rename_axis(None), None)
    check_times(reread(table()).set_index("Date"), "Date")


def test_panels():
    frame = table(np.tile(MONTHS, 2), shop=np.repeat(["a", "b"], 40))
    check_times(frame, entity="Shop")
    check_times(frame.set_index(["shop", "Date"]), None, "shop")
    assert kinds(frame.sort_values("Date"), entity="shop") == []
    (finding,) = audit(frame, "Date").findings
    assert finding.kind == "duplicate-times" and "entity='shop'" in finding.message
    assert len(fix_all(frame)[0]) == 40


def test_a_forgotten_hour_is_named_and_no_row_is_dropped():
    frame = table(DAYS, Hour=HOURS.hour)
    assert "time=['Date', 'Hour']" in audit(frame, "Date").findings[0].message
    assert list(fix_all(frame)[0]["Date"]) == list(HOURS)


@pytest.mark.parametrize(("layout", "order"), [("%d/%m/%Y", "day"), ("%m/%d/%y", "month")])
def test_ambiguous_dates_come_with_evidence_and_both_fixes(layout, order):
    days = pd.date_range("2024-06-01", periods=12)
    frame = table(days.strftime(layout))
    (finding,) = audit(frame, "Date").findings
    assert finding.kind == "ambiguous-dates"
    assert "# day-first" in finding.fix and "# month-first" in finding.fix
    assert "1 day" in finding.message and "1 month" in finding.message
    assert "cannot settle" in finding.message  # twelve days, or the 6th of twelve months
    hours = pd.date_range("2024-06-09", periods=72, freq="h")
    frame = table(hours.strftime(layout + " %H:%M"))
    assert f"points to {order}-first" in audit(frame, "Date").findings[0].message
    assert list(fix_all(frame)[0]["Date"]) == list(hours)


def test_ambiguous_dates_are_sorted_before_anything_is_filled():
    days = pd.date_range("2024-06-01", periods=4).strftime("%d/%m/%Y")
    frame = table(days, x=[1.5, np.nan, 3.5, 9.5])[::-1]
    assert fix_all(frame)[0]["x"].tolist() == [1.5, 1.5, 3.5, 9.5]


def test_a_long_table_is_parsed_like_a_short_one():
    times = pd.date_range("2024-01-01", periods=21_000, freq="min").strftime("%m/%d/%Y %I:%M %p")
    (finding,) = audit(table(times).drop(20_000), "Date").findings
    assert "row 20000 (2024-01-14 21:21:00)" in finding.message


def test_holidays_are_not_gaps():
    days = pd.bdate_range("2023-12-01", "2024-02-01")
    assert kinds(table(days.drop(pd.to_datetime(["2023-12-25", "2024-01-01"])))) == []


def test_local_clocks_get_a_word_on_daylight_saving():
    (finding,) = audit(table(BERLIN.tz_localize(None)), "Date").findings
    assert finding.kind == "gaps" and "daylight-saving" in finding.message


def test_an_absurd_gap_is_cut_and_not_filled():
    frame = table(HOURS.insert(0, pd.Timestamp("1900-01-01")))
    assert list(fix_all(frame)[0]["Date"]) == list(HOURS)


def test_a_mistyped_year_costs_one_row():
    days = table()["Date"].astype(str).replace("2024-03-20", "2042-03-20")
    assert fix_all(table(days))[0].shape == (40, 4)


def test_opening_hours_keep_their_features():
    frame = table(HOURS[HOURS.hour < 8])
    fixed = fix_all(frame)[0]
    assert fixed["sales"].tolist() == frame["sales"].tolist()
    assert fixed["unbroken_run"].tolist() == np.repeat(range(4), 8).tolist()


def test_points_between_thousands_that_pandas_took_for_decimals():
    meant = [*np.random.default_rng(0).integers(300, 3000, 39), 2000]
    frame, met = fix_all(reread(table(x=[f"{n:,}".replace(",", ".") for n in meant])))
    assert (met, frame["x"].tolist()) == (["numbers-as-text"], meant)


def test_a_word_in_half_of_a_column_of_numbers():
    cells = ["offline" if n % 2 else f"{n}.5" for n in range(40)]
    assert kinds(table(x=cells)) == ["numbers-as-text"]


NUMBERS = [
    (["1,5", "20,25", "-3"], [1.5, 20.25, -3]),
    (["1,234.5", "20", "1,000,000"], [1234.5, 20, 1e6]),
    (["1.234,5", "20", "1.000"], [1234.5, 20, 1000]),
    (["1\xa0234,5", "20", "3 000"], [1234.5, 20, 3000]),
    (["1'234.5", "20", "3"], [1234.5, 20, 3]),
    (["$1,200.50", "-$3.00", "($4.00)"], [1200.5, -3, -4]),
    (["12,5 €", "3 €", "−4 €"], [12.5, 3, -4]),
    (["12%", "3.5%", "-1%"], [12, 3.5, -1]),
    (["12 m/s", "3 m/s", "4.5 m/s"], [12, 3, 4.5]),
    (["1.5K", "2M", "300"], [1500, 2e6, 300]),
    (["1.5", "?", "3"], [1.5, 1.5, 3]),
    (["1.5", "#DIV/0!", "3-"], [1.5, 1.5, -3]),
    ([1.5, "-", 3], [1.5, 1.5, 3]),
    (["１２", "2", "3"], [12, 2, 3]),
]


@pytest.mark.parametrize(("cells", "meant"), NUMBERS)
def test_numbers_as_text(cells, meant):
    name = 'it\'s "odd"\n{x} \\ cells'
    frame, met = fix_all(table(MONTHS[:3], **{name: cells}))
    assert met[0] == "numbers-as-text"
    assert frame[name].tolist() == meant


def test_a_comma_that_could_be_either_gets_both_fixes():
    (finding,) = audit(table(MONTHS[:3], x=["1,234", "2,500", "7,125"]), "Date").findings
    scope = {"pd": pd, "frame": pd.DataFrame({"x": ["1,234"]})}
    exec(finding.fix.splitlines()[-1].removeprefix("# "), scope)
    assert scope["frame"]["x"].tolist() == [1.234]


@pytest.mark.parametrize(
    "cells",
    [["NW", "SE"], ["A1", "B2"], ["3A", "12B"], ["01234", "00987"], ["a;b;c", "d;e;f"], ["x", "x"]]
    + [["06:12", "06:14"], ["2024-01-01", "2024-02-01"], ["1st", "2nd"], ["10-20", "20-30"]]
    + [[0, 1], [True, False], [-1, 1], [0.0, 5.2], [998, 999], [9.99, 99.99], [-200, -150]],
)
def test_correct_columns(cells):
    assert kinds(reread(table()).assign(x=cells * 20)) == []


@pytest.mark.parametrize("code", [-200, -999, -9999, -99.9, 9999, 999.9, 1e20])
def test_sentinels(code):
    frame = table()
    frame.loc[[4, 9], "temp"] = code
    (finding,) = audit(frame, "Date").findings
    assert (finding.kind, finding.columns) == ("sentinel", ("temp",))
    assert "rows 4 and 9" in finding.message
    assert fix_all(frame)[0]["temp"].abs().max() < 20


def test_negative_values_among_their_like_are_no_sentinels():
    assert (
        kinds(table(a=np.r_[-200, -200, np.linspace(-190, 300, 38)], b=np.arange(40) % 20 - 1))
        == []
    )


def test_missing_values_are_filled_from_the_past_of_the_same_series():
    frame = table(np.tile(MONTHS[:4], 2), shop=list("aaaabbbb"))
    frame["x"] = [1, np.inf, 3, 4, np.nan, 6, np.nan, 8]
    assert fix_all(frame, entity="shop")[0]["x"].tolist() == [1, 1, 3, 4, 6, 6, 8]


def test_columns_that_are_no_feature():
    frame, met = fix_all(table(No=range(1, 41), rain=0.0))
    assert (met, list(frame)) == (["constant-column", "row-counter"], ["Date", "sales", "temp"])


def test_tiny_and_odd_tables():
    assert kinds(table()[:0]) == kinds(pd.DataFrame()) == ["missing-values"]
    assert kinds(table()[:1]) == kinds(reread(table()[:1])) == kinds(table()[:2]) == []
    assert kinds(table()[["Date"]].astype(str)) == kinds(table().convert_dtypes()) == []
    assert kinds(table().set_axis(range(3), axis=1), 0) == []
    frame, met = fix_all(table().set_axis(["Date", "x", "x"], axis=1))
    assert (met, list(frame)) == (["duplicate-columns"], ["Date", "x", "x.1"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("table.csv",), "pd.read_csv"),
        ((table(), "Dat"), "Did you mean 'Date'"),
        ((table(), "Date", "shop"), "entity='shop' is not a column"),
        ((table(), "Date", "Date"), "both time and entity"),
        ((table(), table()["Date"]), "the column's name"),
        ((table(town="York"), "town"), "cannot be read as times"),
    ],
)
def test_bad_calls_say_what_to_do(arguments, words):
    with pytest.raises(CourseError, match=words):
        audit(*arguments)


def test_the_report_shows_itself_and_keeps_text_as_text(capsys):
    report = course.audit(table(**{"<b>rain</b>": 0}), "Date")
    assert "constant-column" in capsys.readouterr().out
    assert "&lt;b&gt;rain" in report.html() and "<b>" not in report.html()


def test_the_shipped_tables():
    (gaps,) = audit(pd.read_csv(DATA / "bike_hourly.csv"), "time").findings
    assert "60 gaps, with 115 steps absent. The longest lacks 22" in gaps.message
    weather = pd.read_csv(DATA / "airport_weather.csv")
    assert kinds(weather, "time", "airport") == ["gaps", "missing-values"]
    assert kinds(pd.read_csv(DATA / "japanese_vowels.csv"), "step", "utterance") == []
    (constant,) = audit(pd.read_csv(DATA / "digits_8x8.csv")).findings
    assert (constant.kind, len(constant.columns)) == ("constant-column", 3)


def test_a_long_gap_is_marked_and_never_filled():
    frame = table(HOURS).drop([5, *range(30, 60)])
    frame.loc[[70, 71], ["sales", "temp"]] = np.nan
    fixed, met = fix_all(frame)
    assert met == ["gaps", "missing-values"]
    assert list(fixed["Date"]) == list(HOURS.delete(range(30, 60)))
    assert list(fixed["Date"][fixed["was_filled"]]) == list(HOURS[[5, 70, 71]])
    (note,) = audit(fixed, "Date").notes
    scope = {"frame": fixed}
    exec(note.fix, scope)
    assert [len(run) for run in scope["runs"]] == [30, 36]


def test_a_long_hole_in_one_series_costs_the_others_nothing():
    frame = table(np.repeat(MONTHS, 2), shop=["a", "b"] * 40)
    frame.loc[20:38:2, "sales"] = np.nan
    assert fix_all(frame, entity="shop")[0]["shop"].value_counts().to_dict() == {"a": 30, "b": 40}


PRICES = (80 + np.random.default_rng(1).normal(size=96).cumsum()).round(2)


@pytest.mark.parametrize(
    ("value", "rows", "kind"),
    [(0, 3, "sentinel"), (0, 20, "sentinel"), (PRICES[39], 12, "stuck-values")],
)
def test_blocks_of_zeros_and_stuck_values(value, rows, kind):
    frame = table(HOURS, price=PRICES)
    frame.loc[40 : 39 + rows, "price"] = value
    (finding,) = audit(frame, "Date").findings
    assert (finding.kind, finding.columns) == (kind, ("price",))
    fixed = fix_all(frame)[0]
    assert fixed["price"][~fixed["was_filled"]].tolist() == [*PRICES[:40], *PRICES[40 + rows :]]


def test_nights_dry_days_and_daily_values_are_not_stuck():
    sun = (np.sin((HOURS.hour.to_numpy() - 5) * np.pi / 14).clip(0) * PRICES).round(1)
    rain, daily = np.where(np.arange(96) % 40 < 5, PRICES, 0), PRICES[:4].repeat(24)
    assert kinds(table(HOURS, sun=sun, rain=rain, daily=daily)) == []


def test_one_closure_does_not_turn_holidays_into_gaps():
    days = pd.bdate_range("2023-11-01", "2024-03-01").drop(["2023-11-23", "2023-12-25"])
    frame = table(days.drop(pd.bdate_range("2024-02-05", "2024-02-08")))
    report = audit(frame, "Date")
    assert "1 gap, before row 66 (2024-02-09). Steps absent: 4." in report.findings[0].message
    assert [note.kind for note in report.notes] == ["holidays"]
    assert list(fix_all(frame)[0]["Date"]) == list(days)


@pytest.mark.parametrize(
    "layout",
    ["%Y年%m月%d日 %H时", "%Y年%m月%d日%H点", "%Y年%m月%d日 %H时%M分%S秒", "%Y/%m/%d 星期一 %H:%M"],
)
def test_chinese_times(layout):
    frame = table([f"{time.to_pydatetime():{layout}}" for time in HOURS])
    assert list(audit(frame, "Date").times) == list(HOURS)
    check_times(frame)


def test_dates_of_two_fields():
    fixed, met = fix_all(table([f"{1 + n // 12}-{1 + n % 12:02}" for n in range(36)]))
    assert met == ["ambiguous-dates"]
    assert list(fixed["Date"]) == list(pd.date_range("2001-01-01", periods=36, freq="MS"))
    days = pd.date_range("2023-12-01", "2024-03-10")
    report = audit(table([f"{day.month}-{day.day:02}" for day in days]), "Date")
    assert (report.findings, report.step, len(report.times)) == ([], "1D", len(days))


@pytest.mark.parametrize(
    ("name", "saved", "read"),
    [("销量", "gbk", "latin-1"), ("销量", "utf-8", "latin-1"), ("温度", "utf-8", "gbk")]
    + [("T (°C)", "utf-8", "cp1252")],
)
def test_garbled_names(name, saved, read):
    frame = table().rename(columns={"temp": name.encode(saved).decode(read)})
    fixed, met = fix_all(frame)
    assert (met, list(fixed)) == (["garbled-names"], ["Date", "sales", name])


def test_a_garbled_time_column_is_explained_and_foreign_names_are_not_garbled():
    frame = table().rename(columns={"Date": "日期".encode("gbk").decode("latin-1")})
    assert kinds(frame, "日期") == kinds(table(**{"T (\ufffdC)": PRICES[:40]})) == ["garbled-names"]
    for name in ["Größe", "Température", "µg/m³", "时", "销量", "Цена", "气温(℃)"]:
        assert kinds(table(**{name: PRICES[:40]})) == []


@pytest.mark.parametrize(
    ("start", "step"), [("00:00", "10s"), ("00:00", "1min"), ("00:30", "1h"), ("12:00", "1D")]
)
def test_the_times_of_a_late_logger_land_on_whole_steps(start, step):
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 3, 60), "s")
    report = audit(table(pd.date_range(f"2024-01-01 {start}", periods=60, freq=step) + late))
    assert report.step == step
    assert (report.times.diff().dropna() == pd.Timedelta(step)).all()


@pytest.mark.parametrize(
    ("content", "words"),
    [("日期,销量\n".encode("gbk"), "gb18030"), (b"a\nb\nc,d,e\n", "skiprows"), (None, "no file")],
)
def test_read_table_names_the_argument_to_add(content, words, tmp_path):
    if content:
        (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(CourseError, match=words):
        read_table(tmp_path / "table.csv")
