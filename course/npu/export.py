"""What to carry to a machine with a card: the C++ program, and a case for it to run."""

from pathlib import Path
from typing import TYPE_CHECKING

from course.errors import CourseError
from course.language import _
from course.npu.layer import host_arrays
from course.npu.shortcuts import run_arrays

if TYPE_CHECKING:
    import torch

_PROGRAM = Path(__file__).with_name("cpp")


def export_case(lstm: "torch.nn.LSTM", x: "torch.Tensor", folder: str | Path) -> Path:
    """Write the call's inputs, and the simulator's outputs as the expected ones, to `folder`.

    The files of an earlier case in that folder are replaced.
    """
    arrays = run_arrays(host_arrays(lstm, x))
    numbers = (*x.shape, lstm.hidden_size, int(lstm.bias), int(lstm.bidirectional))
    files = {f"{name}.bin": array.astype("<f2").tobytes() for name, array in arrays.items()}
    files["case.txt"] = f"{' '.join(map(str, numbers))}\n".encode(encoding="ascii")
    return _write(Path(folder).expanduser(), files)


def copy_program(folder: str | Path) -> Path:
    """Copy the C++ program and its CMake file to `folder`. A file already there is kept."""
    target = Path(folder).expanduser()
    missing = [source for source in _PROGRAM.iterdir() if not (target / source.name).exists()]
    return _write(target, {source.name: source.read_bytes() for source in missing})


def _write(folder: Path, files: dict[str, bytes]) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        text = _("Cannot write to {folder}. Choose another folder.", folder=folder)
        raise CourseError(f"{text} ({error.strerror})") from None
    return folder
