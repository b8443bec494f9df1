"""Each paper's own solutions earn everything, and nobody else's earn much."""

import json
import shutil
from itertools import product

import pytest
import torch

from course import try_cases
from course.camp import running
from course.camp.tasks import Exam, Variant
from course.checking.judging import Judge
from course.packs import Pack, keys
from course.packs.pack import EXAM_TASKS
from tests.grading.handing_in import SHEETS, grade, table, write

TASKS = keys.run(SHEETS.pack.folder / EXAM_TASKS).TASKS
CAMP = 'class_list = "class.csv"\n[[assignment]]\nname = "all"\nchapters = [1, 4, 7]\n'


def solution(question):
    names = {"torch": torch}
    exec(question.task.signature + "\n    " + question.solution.replace("\n", "\n    "), names)
    return names[question.task.id]


def test_the_tasks_are_many_and_spread_over_the_course():
    assert len({task.id for task in TASKS}) >= 12 and len({task.chapter for task in TASKS}) >= 8
    assert not {task.id for task in TASKS} & SHEETS.chapter_of.keys()
    assert all(len(task.choices) >= 2 for task in TASKS)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
def test_every_variants_solution_agrees_with_its_oracle(task):
    for values in product(*task.choices.values()):
        question = Variant(task, dict(zip(task.choices, values)))
        assert all(f"{{{name}}}" in task.statement for name in task.choices)
        assert Judge(question.exercise()).accepts(solution(question)), question.chosen


def test_over_60_papers_a_neighbours_answers_earn_under_a_quarter():
    exam = Exam("a seed", TASKS)
    papers = [exam.questions(str(number)) for number in range(60)]
    earned = [
        Judge(mine.exercise()).accepts(solution(theirs))
        for paper, neighbour in zip(papers, papers[1:] + papers[:1])
        for mine, theirs in zip(paper, neighbour)
    ]
    assert sum(earned) / len(earned) < 0.25
    assert all(sum(earned[k :: len(TASKS)]) < 15 for k in range(len(TASKS)))


@pytest.fixture
def exam(tmp_path):
    listed = "id,name\n" + "".join(f"00{n},Name{'abcde'[n]}\n" for n in range(5))
    write(tmp_path, {"camp.toml": CAMP.encode(), "class.csv": listed.encode()})
    running.set_exam(tmp_path / "camp.toml", tmp_path / "exam", SHEETS.pack, 8, "utf-8")
    return tmp_path / "exam"


def run(path):
    names = {}
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec(cell["source"], names)


def test_a_paper_runs_and_its_worked_cases_tell_right_from_wrong(exam, capsys):
    run(exam / "papers/000.ipynb")
    assert capsys.readouterr().out.count("Not attempted") == 5
    run(exam / "pack/solutions/papers/000.ipynb")
    assert capsys.readouterr().out.count("✓") == 5
    try_cases(lambda x: x[None], [([torch.ones(2)], torch.ones(2))])
    assert "case 1 fails" in capsys.readouterr().out
    seed = json.loads((exam / "pack/solutions/keys/exam.json").read_bytes())["seed"]
    assert seed not in (exam / "papers/000.ipynb").read_text(encoding="utf-8")


def test_a_late_joiner_gets_a_paper_and_the_others_keep_theirs(exam):
    before = (exam / "pack/solutions/keys/exam.json").read_bytes()
    write(exam, {"papers/000.ipynb": b"answered", "../class.csv": b"id,name\n000,Namea\n9,Late"})
    running.set_exam(exam / "../camp.toml", exam, SHEETS.pack, 8, "utf-8")
    assert (exam / "papers/9.ipynb").exists() and (
        exam / "papers/000.ipynb"
    ).read_bytes() == b"answered"
    assert (exam / "pack/solutions/keys/exam.json").read_bytes() == before


def test_each_learner_is_marked_on_their_own_paper(exam, tmp_path, capsys):
    solved, handed_in = exam / "pack/solutions/papers", tmp_path / "in"
    handed_in.mkdir()
    shutil.copy(solved / "000.ipynb", handed_in / "000.ipynb")
    shutil.copy(solved / "001.ipynb", handed_in / "renamed.ipynb")
    shutil.copy(solved / "000.ipynb", handed_in / "002.ipynb")
    shutil.copy(exam / "papers/003.ipynb", handed_in)
    grade(handed_in, tmp_path / "out", pack=Pack(exam / "pack"))
    totals = [row["total"] for row in table(tmp_path / "out/grades.csv")]
    assert totals[:2] == ["5", "5"] and int(totals[2]) < 5 and totals[3:] == ["0", ""]
    assert "It is the paper of 000, and was marked as that of 002" in capsys.readouterr().out
