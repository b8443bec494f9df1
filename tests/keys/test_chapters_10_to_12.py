"""What the lessons on frameworks, debugging and the NPU must get right, and answers to refuse."""

import ast
import re

import numpy as np
import pytest
import torch
from torch import nn

from course import npu
from course.catalog import CHAPTERS, EXERCISES
from course.checking.judging import Judge
from course.npu.staged import StagedCall, call_operator
from course.npu.tiling import OUTPUTS
from tests import material


def lesson_code(number):
    cells = material.code_cells(material.read("notebooks", CHAPTERS[number]))
    return "\n".join(map(material.source, cells))


def solution(name):
    return material.definitions("solutions", CHAPTERS[EXERCISES[name].chapter].notebook)[name]


def test_ch10_names_the_backend_before_it_imports_keras():
    code = lesson_code(10)
    assert code.index('os.environ["KERAS_BACKEND"] = "torch"') < code.index("import keras")


def test_ch10_exports_an_opset_that_huaweis_parser_takes():
    code = lesson_code(10)
    assert re.findall(r"opset_version=(\d+)", code) == ["17"] * code.count("torch.onnx.export(")


@pytest.mark.parametrize("steps", [12, 240, 600])
def test_ch11_examine_tells_right_from_wrong_on_windows_of_any_length(steps):
    tree = ast.parse(lesson_code(11))
    tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    names = {"torch": torch, "nn": nn, "T": steps, "F": 6, "H": 32}
    exec(compile(tree, "chapter 11", "exec"), names)
    for seed in range(3):
        torch.manual_seed(seed)
        x, y = torch.randn(5, steps, 6), torch.randn(5)
        names["examine"](names["ModelC"](), x, y)
    for wrong in "ADE":
        with pytest.raises(AssertionError):
            names["examine"](names[f"Model{wrong}"](), x, y)


def padding_only_at_the_end(x, mean, std):
    real = x.ne(0).any(2, keepdim=True).flip(1).cumsum(1).flip(1) > 0
    return (x - mean) / std * real


def last_feature_only(model, x):
    changes = torch.zeros(x.shape[1], *x.shape)
    changes[..., -1] = torch.eye(x.shape[1])[:, None]
    return torch.stack([(model(x + c) - model(x)).abs().amax((0, 2)) > 1e-3 for c in changes], 1)


def stack_in_torch(lstm, x, h_0, c_0):
    y, (h_n, _) = lstm.forward(x, (h_0, c_0))
    return y.detach(), h_n.detach()


def frees_the_workspace(pieces, H, buffers, *plan):
    result = solution("feed_in_pieces")(pieces, H, buffers, *plan)
    npu.aclrtFree(buffers["workspace"])
    return result


def clears_the_buffer(buffer, shape):
    result, zeros = solution("fetch_result")(buffer, shape), np.zeros(shape, np.float16)
    npu.aclrtMemcpy(buffer, zeros.nbytes, zeros, zeros.nbytes, npu.ACL_MEMCPY_HOST_TO_DEVICE)
    return result


WRONG = [
    ("scale_for_masking", padding_only_at_the_end),
    ("scale_for_masking", lambda x, mean, std: (x - mean) / std * (x > 0).any(2, keepdim=True)),
    ("scale_for_masking", lambda x, m, s: (x - m) / s * (x.abs() > 1e-6).any(2, keepdim=True)),
    ("centre_windows", lambda x: x - x.mean(1, keepdim=True).detach()),
    ("add_positions", lambda x, table: x + table[: x.shape[1]].detach()),
    ("tagging_loss", lambda logits, tags: solution("tagging_loss")(logits, tags).detach()),
    (
        "tagging_loss",
        lambda logits, tags: -logits.softmax(2).gather(2, tags.T[..., None]).log().mean(),
    ),
    ("step_dependence", last_feature_only),
    ("operator_shapes", lambda *sizes: npu.tensor_shapes(*sizes)),
    ("fetch_result", clears_the_buffer),
    ("stack_on_npu", stack_in_torch),
    ("feed_in_pieces", frees_the_workspace),
]


@pytest.mark.parametrize(("name", "answer"), WRONG, ids=[name for name, _ in WRONG])
def test_ch10_ch11_ch12_refuse_an_answer_that_is_nearly_right(name, answer):
    verdict = Judge(EXERCISES[name]).judge(answer)
    assert not verdict.passed and not verdict.raised_on, verdict.message


@pytest.mark.parametrize(
    "helper",
    [
        lambda host, **switches: StagedCall(host, **switches).run(),
        call_operator,
        lambda host, **switches: npu.run_lstm(nn.LSTM(2, 3), torch.ones(1, 1, 2)),
    ],
    ids=["StagedCall", "call_operator", "run_lstm"],
)
def test_ch12_refuses_a_whole_call_that_a_helper_makes(helper):
    def answer(x, h_0, c_0, weights):
        D, B, H = h_0.shape
        results = np.zeros((len(x), B, D * H), np.float16), h_0.copy(), c_0.copy()
        host = {"x": x, "initH": h_0, "initC": c_0, **weights, **dict(zip(OUTPUTS, results))}
        helper(host, isbias="bIhOptional" in weights, bidirection=D == 2)
        return results

    exercise = EXERCISES["two_phase_call"]
    verdict = Judge(exercise).judge(answer)
    assert not verdict.passed and exercise.rules["used-a-helper"] in verdict.message


def test_ch11_tries_a_table_of_positions_with_no_spare_row():
    verdict = Judge(EXERCISES["add_positions"]).judge(lambda x, p: x + p[: x.shape[1] - len(p)])
    assert verdict.raised_on.sizes["P"] == verdict.raised_on.sizes["T"]


def test_ch11_accepts_a_table_of_dependence_made_from_gradients():
    def from_the_jacobian(model, x):
        return torch.autograd.functional.jacobian(model, x).ne(0).any(dim=(0, 2, 3, 5))

    assert Judge(EXERCISES["step_dependence"]).judge(from_the_jacobian).passed
