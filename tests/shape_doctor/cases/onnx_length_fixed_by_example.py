"""The export lists no dynamic axes, so the model accepts only the length of its example input."""

import io

import onnxruntime
import torch
import torch.nn as nn

KIND = "fixed-export-size"
SILENT = False


def broken():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(20, 6), nn.GRU(6, 8, batch_first=True)).eval()
    file = io.BytesIO()
    torch.onnx.export(
        model,
        (torch.randint(0, 20, (1, 10)),),
        file,
        input_names=["tokens"],
        dynamo=False,
    )
    session = onnxruntime.InferenceSession(file.getvalue())
    return session.run(None, {"tokens": torch.randint(0, 20, (1, 7)).numpy()})


def fixed():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(20, 6), nn.GRU(6, 8, batch_first=True)).eval()
    file = io.BytesIO()
    torch.onnx.export(
        model,
        (torch.randint(0, 20, (1, 10)),),
        file,
        input_names=["tokens"],
        dynamic_axes={"tokens": {1: "time"}},
        dynamo=False,
    )
    session = onnxruntime.InferenceSession(file.getvalue())
    return session.run(None, {"tokens": torch.randint(0, 20, (1, 7)).numpy()})
