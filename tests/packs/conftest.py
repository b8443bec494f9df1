import shutil

import pytest

from course.packs import scaffolding


@pytest.fixture(scope="session")
def new_pack(tmp_path_factory):
    return scaffolding.new_pack(tmp_path_factory.mktemp("packs") / "我的 course").folder


@pytest.fixture
def folder(new_pack, tmp_path):
    """A pack as `course new` writes it, for one test to change."""
    return shutil.copytree(
        new_pack, tmp_path / "pack", ignore=shutil.ignore_patterns("__pycache__")
    )
