"""Submissions as learners hand them in."""

import csv
import io
import json
import zipfile

from course import packs, workspace
from course.catalog import CHAPTERS
from course.grading import grading
from course.grading.limits import Limits
from course.grading.sheets import Sheets
from tests import material

SHEETS = Sheets(packs.built_in())
GATES = CHAPTERS[4]
IDS = [exercise.id for exercise in GATES.exercises]


def shipped(folder, chapter=GATES):
    return (material.ROOT / folder / chapter.notebook).read_bytes()


def cell(source, kind="code"):
    return {"cell_type": kind, "source": source, "metadata": {}}


def notebook(*sources):
    return json.dumps({"cells": [cell(source) for source in sources]}).encode()


def answered(*after, before=(), edit=lambda cell: cell):
    """Chapter 04's sheet with every answer right, and further cells. `edit` may return None."""
    document = material.read("solutions", GATES)
    document["metadata"]["course"]["role"] = "exercise"
    kept = [edit(cell(material.source(c), c["cell_type"])) for c in document["cells"]]
    document["cells"] = [*map(cell, before), *filter(None, kept), *map(cell, after)]
    return json.dumps(document).encode()


def fresh_workspace(prefix="", chapters=(GATES,)):
    files = {
        f"{prefix}{folder}/{chapter.notebook}": shipped(folder, chapter)
        for folder in workspace.FOLDERS
        for chapter in chapters
    }
    return files | {f"{prefix}{workspace.MARKER}": b""}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def grade(submissions, out, chapters=(), **options):
    paths = submissions if isinstance(submissions, list) else [submissions]
    usual = {"limits": Limits(seconds=60), "workers": 1, "sandboxed": False}
    pack = options.pop("pack", SHEETS.pack)
    return grading.grade(grading.Request(paths, out, pack, chapters, **usual | options))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grades(out):
    return {row.pop("learner"): row for row in table(out / "grades.csv")}
