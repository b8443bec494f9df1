"""A second language comes from the one source, and cannot drift from it."""

import json

import pytest
from babel.messages import pofile

from course import language
from course.checking.judging import Judge
from course.errors import CourseError
from course.packs import Pack
from course.packs.translating import code, editions, prose, sources
from tests.packs.test_building import LESSON, NAME, rewrite

CELL = """%%time
x = table["rentals"]  # the last hour
y = x.sum()  # (B, T)
show(x, "batch time", "first batch")
ax = figure("Rentals by hour", "hour", "rentals")
with raises(ValueError, "cannot be done"):
    print(f"Row {k} has {x['n']:.1f} "
          "bikes.")"""


def test_only_what_a_reader_sees_in_code_is_a_message():
    assert [span.text for span in code.spans(CELL) if span.shown] == [
        *("the last hour", "first batch", "Rentals by hour", "hour", "rentals"),
        "Row {k} has {x['n']:.1f} bikes.",
    ]


def test_translated_code_is_otherwise_the_same():
    said = {
        "rentals": '租"车',
        "the last hour": "最后\n一小时",
        "Row {k} has {x['n']:.1f} bikes.": "{x['n']:.1f} 辆，第 {k} 行。",
    }
    lines = code.translated(CELL, said).splitlines()
    assert lines[1] == 'x = table["rentals"]  # 最后 一小时' and lines[4].endswith(
        '"hour", "租\\"车")'
    )
    assert lines[6] == """    print(f"{x['n']:.1f} 辆，第 {k} 行。")"""
    with pytest.raises(SyntaxError):
        code.translated(CELL, {"Row {k} has {x['n']:.1f} bikes.": "{k + 1} {x['n']:.1f}"})


@pytest.mark.parametrize(
    ("translation", "fault"),
    [
        ("## 2. 看 `x[1]`，$a+b$，[这里](a.md)，{n}", "code"),
        ("## 2. 看 `x[0]`，$a-b$，[这里](a.md)，{n}", "maths"),
        ("## 2. 看 `x[0]`，$a+b$，[这里](b.md)，{n}", "links"),
        ("## 3. 看 `x[0]`，$a+b$，[这里](a.md)，{n}", "headings"),
        ("## 2. 看 `x[0]`，$a+b$，[这里](a.md)", "placeholders"),
    ],
)
def test_what_must_not_change_in_prose_is_held(translation, fault):
    [said] = prose.faults("## 2. See `x[0]`, $a+b$, [here](a.md), {n}", translation)
    assert fault in said


def test_bold_works_beside_chinese_punctuation():
    text = "**门**和**状态（state）**是 `a**2 + b**（`"
    assert (
        prose.with_working_bold(text) == "**门**和<strong>状态（state）</strong>是 `a**2 + b**（`"
    )


def make(folder, later=False, **options):
    [edition] = editions.of(pack := Pack(folder), **options)
    edition.make(sources.catalogues(pack), later)
    return edition.report()


def translate_all(folder):
    for path in folder.glob("translations/zh_CN/*.po"):
        with path.open("rb") as file:
            messages = pofile.read_po(file)
        for message in filter(lambda each: each.id, messages):
            message.string = message.id.replace("The first", "The 第一").replace("Time", "时间")
        with path.open("wb") as file:
            pofile.write_po(file, messages)


def test_missing_and_stale_messages_fail_until_translated_or_marked(folder):
    (folder / "translations/zh_CN").mkdir(parents=True)
    with pytest.raises(CourseError, match="It has no translation"):
        make(folder)
    translate_all(folder)
    make(folder)
    assert make(folder, check=True) == ["Messages awaiting translation into zh_CN: 0."]
    sheet = json.loads((folder / "translations/zh_CN/exercises" / NAME).read_bytes())
    assert sheet["metadata"]["course"]["language"] == "zh" and "第一 step" in str(sheet)
    exercise = Pack(folder).exercises["first_step"]
    with language.speaking("zh"):
        assert "时间 is axis 1" in Judge(exercise).judge(lambda x: x[0]).message
        assert language._(exercise.title) == "The 第一 step"
    rewrite(folder / LESSON, "Give one index for", "Give first an index for")
    with pytest.raises(CourseError, match="Its English has changed"):
        make(folder, check=True)
    make(folder, later=True)
    assert make(folder, check=True) == ["Messages awaiting translation into zh_CN: 1."]
    assert "Give first an index" in (folder / "translations/zh_CN" / LESSON).read_text("utf-8")
