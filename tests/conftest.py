import os

import pytest

from course.learner import answering as learner


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has a workspace of its own, and a learner who has just arrived."""
    folder = tmp_path / "own-workspace"
    folder.mkdir()
    monkeypatch.setenv("COURSE_WORKSPACE", str(folder))
    monkeypatch.setattr(learner, "_strict", False)
    learner._hints_given.clear()
    learner._warnings_given.clear()
    return folder


@pytest.fixture(scope="session")
def needs():
    """`needs(found, "a compiler")` skips without it, except in CI, where it fails."""

    def require(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")

    return require
