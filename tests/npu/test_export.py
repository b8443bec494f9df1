"""Exporting a case, and copying the program."""

import numpy as np
import pytest
import torch

from course import npu
from course.errors import CourseError


def test_a_case_holds_the_sizes_and_one_file_for_each_tensor_in_use(tmp_path):
    lstm, x = torch.nn.LSTM(2, 4, bias=False), torch.randn(5, 3, 2)
    folder = npu.export_case(lstm, x, str(tmp_path / "new" / "case"))
    assert (folder / "case.txt").read_text(encoding="ascii") == "5 3 2 4 0 0\n"
    files = {path.stem: np.fromfile(path, "<f2") for path in folder.glob("*.bin")}
    assert set(files) == {"x", "initH", "initC", "wIh", "wHh", "yOut", "outputHOut", "outputCOut"}
    assert (files["x"] == x.half().numpy().ravel()).all()
    np.testing.assert_allclose(files["yOut"], lstm(x)[0].detach().ravel(), rtol=0, atol=2e-3)


def test_copying_the_program_keeps_an_edited_file(tmp_path):
    edited = tmp_path / "program" / "lstm_call.cpp"
    edited.parent.mkdir()
    edited.write_text("// mine", encoding="utf-8")
    names = {path.name for path in npu.copy_program(edited.parent).iterdir()}
    assert names == {"CMakeLists.txt", "case.h", "lstm_call.cpp"}
    assert edited.read_text(encoding="utf-8") == "// mine"
    with pytest.raises(CourseError, match="Choose another folder"):
        npu.copy_program(edited)
