from nbformat.v4 import new_code_cell

from course.workspace import merging


def cells(**sources):
    return [new_code_cell(source, id=id) for id, source in sources.items()]


def carried(given, theirs, new):
    base = merging.fingerprint(given)
    own = merging.own_cells(theirs, base, merging.fingerprint(new))
    result = merging.merged(theirs, merging.with_their_needs(own, theirs, new), new, base)
    assert len({cell["id"] for cell in result}) == len(result)
    return [cell["source"] for cell in result if cell["cell_type"] == "code"]


def test_a_change_replaces_our_cell_unless_we_changed_it_too():
    given, theirs = cells(a="1", b="2"), cells(a="mine", b="also mine")
    assert carried(given, theirs, cells(a="1", b="new")) == ["mine", "new", "also mine"]


def test_an_added_cell_follows_the_last_cell_above_it_that_survives():
    given, theirs = cells(a="1", b="2", c="3"), cells(a="1", b="2", copy="2", mine="x", c="3")
    assert carried(given, theirs, cells(c="3", a="1", d="4")) == ["3", "1", "2", "x", "4"]


def test_an_unfinished_answer_finds_its_exercise_and_keeps_the_import_that_it_uses():
    stub, answer = "def f(x): ...\ncheck(f)", "def f(x): return math.pi +\ncheck(f)"
    given, theirs = cells(a="import math", b=stub), cells(a="import math", b=answer)
    new = cells(a="import os", renamed=stub + "\n# new")
    assert carried(given, theirs, new) == ["import os", "import math", answer]
