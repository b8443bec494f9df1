import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """What the first release left on disk: workspace/, a class/, and its grading folder graded/."""
    with tarfile.open(Path(__file__).with_name("files.tar.xz")) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"
