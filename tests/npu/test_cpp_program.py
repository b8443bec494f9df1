"""The C++ program, built through its CMake file and run against the stand-in library."""

import os
import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import torch

from course import npu

STANDIN = Path(__file__).with_name("standin")


def execute(*command, **variables):
    return subprocess.run(
        [str(part) for part in command],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=200,
    )


def cmake(*arguments, **variables):
    done = execute("cmake", *arguments, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def build(sources, folder, *options, **variables):
    cmake("-S", sources, "-B", folder, *options, **variables)
    assert "warning:" not in cmake("--build", folder, "--config", "Debug")
    return next(path for path in folder.rglob("lstm_call*") if path.suffix in ("", ".exe"))


@pytest.fixture(scope="module")
def cann(tmp_path_factory):
    compilers = (os.environ.get("CXX", "c++"), "g++", "clang++", "cl")
    if not shutil.which("cmake") or not any(map(shutil.which, compilers)):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Building the C++ program needs CMake and a C++ compiler.")
    folder, prefix = tmp_path_factory.mktemp("standin"), tmp_path_factory.mktemp("cann")
    cmake("-S", STANDIN, "-B", folder, f"-DCMAKE_INSTALL_PREFIX={prefix}")
    cmake("--build", folder, "--config", "Debug", "--target", "install")
    return prefix


@pytest.fixture(scope="module")
def program(cann, tmp_path_factory):
    sources = npu.copy_program(tmp_path_factory.mktemp("my program"))
    flags = "" if os.name == "nt" else "-Wall -Wextra -Wpedantic"
    return build(sources, sources / "build", ASCEND_HOME_PATH=cann, CXXFLAGS=flags)


def export(folder, bias=True, both=True):
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(2, 4, bias=bias, bidirectional=both)
    npu.export_case(lstm, torch.randn(5, 3, 2), folder)
    # The two initial states are both zeros, which would hide a swap.
    np.ones(24 if both else 12, "<f2").tofile(folder / "initC.bin")
    return folder


@pytest.fixture
def case(tmp_path):
    return export(tmp_path / "case")


def run(program, case, *arguments, truth=None, fail=0, workspace=4321):
    settings = {"STANDIN_CASE": truth or case, "STANDIN_FAIL": fail, "STANDIN_WORKSPACE": workspace}
    done = execute(program, case, *arguments, **settings)
    assert done.returncode in (0, 1, 2), done.stderr
    assert done.stdout.splitlines()[-1] == "held 0"
    done.calls = [line[5:] for line in done.stdout.splitlines() if line.startswith("call ")]
    return done


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("both", [False, True])
def test_the_outputs_match_for_every_pair_of_switches(program, tmp_path, bias, both):
    done = run(program, export(tmp_path, bias, both))
    assert done.returncode == 0 and "The outputs match." in done.stdout


def test_the_calls_come_in_the_documented_order(program, case):
    names = [name for name, _ in groupby(run(program, case).calls)]
    assert names == [
        *["aclInit", "aclrtSetDevice", "aclrtCreateStream"],
        *["aclrtMalloc", "aclCreateTensor", "aclrtMemcpy"] * 11,
        *["aclrtMalloc", "aclCreateTensor"] * 3,
        *["aclnnBidirectionLSTMGetWorkspaceSize", "aclrtMalloc", "aclnnBidirectionLSTM"],
        *["aclrtSynchronizeStream", "aclrtMemcpy", "aclDestroyTensor", "aclrtFree"],
        *["aclrtDestroyStream", "aclrtResetDevice", "aclFinalize"],
    ]


def test_no_workspace_is_allocated_when_none_is_asked_for(program, case):
    done = run(program, case, workspace=0)
    assert (done.returncode, done.calls.count("aclrtMalloc")) == (0, 14)


@pytest.mark.parametrize("name", ["yOut", "outputHOut", "outputCOut"])
@pytest.mark.parametrize("error, status_if_lenient", [(0.01, 0), (np.nan, 1)])
def test_one_wrong_value_is_a_mismatch(program, case, tmp_path, name, error, status_if_lenient):
    truth = shutil.copytree(case, tmp_path / "truth")
    values = np.fromfile(truth / f"{name}.bin", "<f2")
    values[-1] += error
    values.tofile(truth / f"{name}.bin")
    done = run(program, case, truth=truth)
    assert done.returncode == 1 and f"{name}: 1 of {len(values)} values differ" in done.stdout
    assert run(program, case, "0.05", truth=truth).returncode == status_if_lenient


def test_every_call_can_fail_and_everything_is_still_freed(program, case):
    for number, name in enumerate(run(program, case).calls, start=1):
        done = run(program, case, fail=number)
        assert done.returncode == 2 and done.stderr.startswith(f"{name} failed"), number


def test_the_stand_in_notices_two_swapped_tensors(program, case, tmp_path):
    truth = shutil.copytree(case, tmp_path / "truth")
    shutil.copy(truth / "bIhOptional.bin", case / "bHhOptional.bin")
    shutil.copy(truth / "bHhOptional.bin", case / "bIhOptional.bin")
    with pytest.raises(AssertionError, match="broke the rule"):
        run(program, case, truth=truth)


@pytest.mark.parametrize(
    "name, content, fragment",
    [
        ("case.txt", b"5 3 two", "case.txt"),
        ("case.txt", b"2000000000 2000000000 2000000000 4 1 1", "x.bin has 60 bytes"),
        ("wHh.bin", b"\0\0", "wHh.bin has 2 bytes"),
        ("yOut.bin", None, "Cannot open"),
    ],
)
def test_a_damaged_case_is_refused_before_any_call(program, case, name, content, fragment):
    (case / name).unlink()
    if content:
        (case / name).write_bytes(content)
    done = run(program, case)
    assert (done.returncode, done.calls) == (2, []) and fragment in done.stderr


@pytest.mark.parametrize("tolerance", ["0,002", "-1", "nan", ""])
def test_a_bad_tolerance_gets_the_usage(program, case, tolerance):
    done = run(program, case, tolerance)
    assert done.returncode == 2 and done.stderr.startswith("Usage")


def test_the_build_explains_a_missing_cann_and_accepts_a_single_libopapi(cann, case, tmp_path):
    sources = npu.copy_program(tmp_path / "program")
    done = execute("cmake", "-S", sources, "-B", tmp_path / "build", ASCEND_HOME_PATH="")
    assert done.returncode != 0 and "set_env.sh" in done.stderr

    single = shutil.copytree(cann, tmp_path / "cann")
    for library in list((single / "lib64").glob("*opapi_*")):
        library.replace(library.with_name(library.name.replace("_nn", "").replace("_math", "")))
    assert run(build(sources, tmp_path / "build", f"-DCANN_ROOT={single}"), case).returncode == 0
