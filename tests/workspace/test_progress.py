import json
import subprocess
import sys

import pytest

from course.workspace import progress

# As the first release wrote it. Every later release must open it whole.
VERSION_1 = """{
 "version": 1,
 "exercises": {"lstm_step": {"passed": false, "attempts": 2, "mistake": "c-before-h"}},
 "predictions": {"04-gates": {"passed": true, "attempts": 1}}
}"""


def test_version_1_opens_whole_and_survives_a_write(workspace):
    (workspace / progress.FILE_NAME).write_text(VERSION_1)
    progress.record(workspace, "exercises", "make_windows", True)
    saved = progress.read(workspace)
    assert saved["exercises"].pop("make_windows")["passed"]
    assert saved == json.loads(VERSION_1)


def test_a_passed_exercise_stays_passed(workspace):
    progress.record(workspace, "exercises", "a", True)
    progress.record(workspace, "exercises", "a", False, "slip")
    assert progress.read(workspace)["exercises"]["a"]["passed"]


def test_several_kernels_lose_no_attempt(workspace):
    script = (
        "from course import workspace\nfrom course.workspace import progress\n"
        "progress.LOCK_SECONDS = 60\n"
        "for _ in range(20): progress.record(workspace.find(), 'exercises', 'a', False)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert progress.read(workspace)["exercises"]["a"]["attempts"] == 80


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is damaged"),
        (b"\xff\xfe\x00", "is damaged"),
        (b"[]", "is damaged"),
        (b'{"version": 1, "exercises": {"a": 1}, "predictions": {}}', "is damaged"),
        (b'{"version": 2}', "newer release"),
    ],
)
def test_an_unusable_file_is_named_and_left_alone(workspace, contents, cause):
    path = workspace / progress.FILE_NAME
    path.write_bytes(contents)
    with pytest.raises(progress.ProgressError, match=cause):
        progress.record(workspace, "exercises", "a", True)
    assert path.read_bytes() == contents


def test_a_read_only_file_is_honoured(workspace):
    path = workspace / progress.FILE_NAME
    path.write_text(VERSION_1)
    path.chmod(0o444)
    with pytest.raises(progress.ProgressError, match="read-only"):
        progress.record(workspace, "exercises", "a", True)
    assert path.read_text() == VERSION_1
