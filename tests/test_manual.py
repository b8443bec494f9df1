"""The manual's tables are run, and its links are followed."""

import re
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from torch import nn

import course
from course import npu, packs
from course.camp.plan import Camp
from course.catalog import CHAPTERS, EXERCISES
from course.frameworks import keras, run_onnx
from course.widgets import explorers
from tests.material import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LIBRARIES = {"torch": torch, "nn": nn, "keras": keras, "pd": pd, "run_onnx": run_onnx}
LIBRARIES |= vars(nn.utils.rnn)
SIZES = {"B": 3, "T": 11, "F": 6, "H": 5, "D": 2, "L": 4, "N": 29, "V": 13, "E": 9, "K": 7}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def code_rows(name):
    """The first two cells of each table row that begins with code."""
    rows = [line.split(" | ") for line in page(name).splitlines() if line.startswith("| `")]
    assert rows
    return [(row[0][2:].strip("`"), row[1].strip("`")) for row in rows]


@pytest.fixture(scope="module")
def cheat_sheet_names():
    s = SimpleNamespace(**SIZES)
    x = torch.randn(s.B, s.T, s.F)
    lstm = nn.LSTM(s.F, s.H, s.L, bidirectional=True, batch_first=True)
    output, (h_n, _) = lstm(x)
    layer = keras.layers.LSTM(s.H)
    layer.build(x.shape)
    weights = [torch.randn(s.D, 4 * s.H, width) for width in (s.F, s.H)]
    Y, Y_h, _ = run_onnx("LSTM", x.transpose(0, 1), *weights, torch.zeros(s.D, 8 * s.H))
    given = {"x": x, "lstm": lstm, "output": output, "h_n": h_n, "layer": layer, "Y": Y, "Y_h": Y_h}
    return given | {
        "cell": nn.LSTMCell(s.F, s.H),
        "ids": torch.randint(s.V, (s.B, s.T)),
        "lengths": torch.arange(1, s.B + 1),
        "weights": torch.ones(s.B, s.K, s.T),
        "series": torch.randn(s.N, s.F),
        "sequences": [sample[k:] for k, sample in enumerate(x)],
        "npu": npu.host_arrays(nn.LSTM(s.F, s.H, bidirectional=True), x.transpose(0, 1)),
    }


@pytest.mark.parametrize(("code", "shape"), code_rows("cheat-sheet.md"))
def test_the_cheat_sheet_gives_the_real_shape(code, shape, cheat_sheet_names):
    result = eval(code, LIBRARIES | SIZES | cheat_sheet_names)
    expected = eval(re.sub(r"(?<=\d)(?=[A-Z])|·", "*", shape), dict(SIZES))
    assert tuple(result.shape) == expected


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_readme_lists_every_chapter_and_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    links = [f"notebooks/{chapter.notebook}" for chapter in CHAPTERS.values()]
    assert f"{len(EXERCISES)} checked exercises" in readme
    links += [f"docs/{path.name}" for path in PAGES[1:]]
    assert [link for link in links if f"]({link})" not in readme] == []


def test_the_reference_names_everything_that_a_learner_imports():
    names = [*course.__all__, *explorers()]
    assert [name for name in names if f"`{name}(" not in page("reference.md")] == []


def timetables():
    """Each plan's rows, as (start, minutes, what is taught, what is set)."""
    row = r"^\| (\d\d:\d\d) \| (\d+) \|(.*)\|(.*)\|$"
    tables = page("instructors.md").split("| Start | Minutes |")[1:]
    return [re.findall(row, table, flags=re.MULTILINE) for table in tables]


def test_each_slot_of_a_plan_starts_when_the_last_one_ends():
    assert len(timetables()) == 1 + 3
    for rows in timetables():
        starts = [pd.Timestamp(start) for start, *_ in rows]
        ends = [start + pd.Timedelta(minutes=int(row[1])) for start, row in zip(starts, rows)]
        assert starts[1:] == ends[:-1]


def test_a_plan_sets_exercises_of_the_chapter_just_taught():
    for rows in timetables():
        for _, _, taught, exercises in rows:
            for id in re.findall(r"`(\w+)`", exercises):
                assert taught.strip().startswith(f"{EXERCISES[id].chapter:02}"), id


def test_the_plans_set_what_their_camp_files_do():
    one_day, *three_days = timetables()
    for name, rows in (("one-day", one_day), ("three-day", sum(three_days, []))):
        listed = [id for row in rows for id in re.findall(r"`(\w+)`", row[3])]
        assert listed == Camp.read(ROOT / f"camps/{name}.toml", packs.built_in()).exercises


def test_every_chapter_has_teaching_notes():
    for number, chapter in CHAPTERS.items():
        _, notes = page("instructors.md").split(f"### {number:02} {chapter.title}\n")
        notes = notes.split("###")[0]
        assert all(f"**{heading}" in notes for heading in ("Show", "Ask", "Stumbles"))
        assert any(f"`{each.id}`" in page("instructors.md") for each in chapter.exercises)
