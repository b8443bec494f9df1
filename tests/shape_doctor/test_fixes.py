"""A fix that names code is followed to the letter, and the program must then be right."""

import re
from string import Formatter

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from course.shape_doctor.watcher import watch
from course.shape_doctor.wording import data_file, wording
from tests.material import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")
B, T, H = 4, 7, 6


def run(source):
    """The report on some lines of code, and whether they ran to the end."""
    torch.manual_seed(0)
    names = {"torch": torch, "nn": nn, "F": F, "pack": pack_padded_sequence, "B": B, "T": T, "H": H}
    names |= {"x": torch.randn(B, T, H), "y": torch.randn(B, H)}
    names |= {"pad_packed_sequence": pad_packed_sequence}
    names |= {"gru": lambda *sizes, **more: nn.GRU(*sizes or (H, H), batch_first=True, **more)}
    watching = watch()
    try:
        with watching:
            exec(source, names)
    except Exception:
        return watching.report, False
    return watching.report, True


def code_in(report):
    return re.findall("`([^`]+)`", report.findings[0].fix)


@pytest.mark.parametrize(
    "layer",
    [
        "nn.LSTM(H, H)(x)[0]",
        "nn.MultiheadAttention(H, 2)(x, x, x)[0]",
        "nn.TransformerEncoderLayer(H, 2, 8)(x)",
        "nn.TransformerEncoder(nn.TransformerEncoderLayer(H, 2, 8), 2)(x)",
        "nn.TransformerDecoder(nn.TransformerDecoderLayer(H, 2, 8), 2)(x, x)",
        "nn.Transformer(H, 2, 1, 1, 8)(x, x)",
        "pad_packed_sequence(gru()(pack(x, [T] * B, True))[0])[0]",
    ],
)
def test_the_named_layer_takes_the_named_argument(layer):
    source = f"F.mse_loss({layer}[:, -1], y)"
    owner, argument = code_in(run(source)[0])[:2]
    fixed = re.sub(rf"\b{owner}\(([^()]*|.*True\)\)\[0\])\)", rf"{owner}(\1, {argument})", source)
    report, ran = run(fixed)
    assert ran and not report.findings, fixed


@pytest.mark.parametrize(
    "source",
    [
        "gru(1, H)(x[..., 0]§)",
        "nn.Conv1d(1, 2, 3)(x[..., 0]§)",
        "nn.Conv1d(H, 2, 3)(x§)",
        "nn.Conv2d(H, 2, 3)(x[:, None].expand(B, 3, T, H)§)",
        "nn.Linear(5, 1)(nn.Conv1d(T, 5, 3)(x)§)",
        "nn.Linear(H, 1)(nn.Conv1d(T, H, 1)(x)§.reshape(-1, H))",
        "gru()(y§, torch.zeros(1, B, H))",
        "nn.MultiheadAttention(H, 2, batch_first=True)(y§, x, x)",
        "F.cross_entropy(nn.Linear(H, 3)(x)§, torch.zeros(B, T).long())",
        "F.mse_loss(nn.Linear(H, 1)(y)§, y[:, 0])",
        "x - x.mean(1)§",
        "torch.cat([x, x[:, -1]§], 1)",
        "x§ + x.transpose(0, 1)",
        "y @ torch.randn(3, H)§",
        "gru()(x.double()§)",
        "nn.Embedding(3, 2)(torch.ones(B)§)",
    ],
)
def test_the_named_step_repairs_the_tensor(source):
    code = code_in(run(source.replace("§", ""))[0])[0]
    report, ran = run(source.replace("§", code if code[0] in "[." else f".{code}"))
    assert ran and not report.findings, code


@pytest.mark.parametrize(
    ("layer", "wrong", "choice"),
    [
        ("gru()", "out[:, 0]", 0),
        ("gru()", "out[-1]", 0),
        ("gru()", "out[..., -1]", 0),
        ("gru()", "out.reshape(-1, H)[-B:]", 0),
        ("nn.GRU(H, H)", "out[0]", 0),
        ("gru(num_layers=2)", "h[0]", 0),
        ("gru(num_layers=2)", "h.view(-1, H)", 0),
        ("gru(H, 3, num_layers=2, bidirectional=True)", "torch.cat([h[0], h[1]], 1)", 1),
        ("gru(H, 3, bidirectional=True)", "out[:, -1]", 0),
    ],
)
def test_the_named_summary_is_right(layer, wrong, choice):
    x = "x" if layer.startswith("gru") else "x.transpose(0, 1)"
    source = f"out, h = {layer}({x}); F.mse_loss(nn.Linear(H, H)(§), y)"
    code = code_in(run(source.replace("§", wrong))[0])[choice]
    report, ran = run(source.replace("§", code))
    assert ran and not report.findings, code


def test_every_entry_is_used_and_every_code_has_an_entry():
    entries = data_file("findings")
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("course/shape_doctor/**/*.py"))
    bases = {entry.get("extends") for entry in entries.values()}
    assert [code for code in entries if f'"{code}"' not in source and code not in bases] == []
    assert set(re.findall(r'(?:suspect|wording)\(\s*"([\w-]+)"', source)) <= set(entries)
    for code in set(entries) - bases:
        kind, sentences, fix = wording(code)[:3]
        assert kind and sentences and fix
        names = {field[1] for text in (*sentences, fix) for field in Formatter().parse(text)}
        assert all(f"{name}=" in source or f'"{name}"' in source for name in names - {None})
