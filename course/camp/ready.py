"""`course ready`: try on this machine what the chapters need, and sum it up in one line."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from course.language import _

SECONDS = 50
LEAST_MEMORY, LEAST_DISK = 3 * 2**30, 2**28
# Each runs in a real kernel, which also shows that Jupyter can reach one.
TRIALS = {
    "JupyterLab": "import jupyterlab.labapp",
    "PyTorch": "import torch; torch.nn.LSTM(2, 3)(torch.ones(4, 1, 2))[0].sum().backward()",
    "widgets": "from course.widgets.slicing import slice_explorer; slice_explorer()",
    "matplotlib": "from course.plots import figure; figure().plot([0, 1])",
    "Keras": "from course.frameworks import keras; keras.layers.LSTM(3)(torch.ones(1, 4, 2))",
    "ONNX Runtime": "from course.frameworks import run_onnx\n"
    "run_onnx('LSTM', *map(torch.ones, [(4, 1, 2), (1, 12, 2), (1, 12, 3), (1, 24)]))",
}


def _kernel_faults(deadline: float) -> Iterator[str]:
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, TRIALS.values())))
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        startup_timeout=SECONDS // 2,
        timeout_func=lambda cell: max(1, int(deadline - time.monotonic())),
        shutdown_kernel="immediate",
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
    )
    trial = "Jupyter"
    try:
        with client.setup_kernel(env={"OMP_NUM_THREADS": "1", **os.environ}):
            for index, trial in enumerate(TRIALS):
                try:
                    client.execute_cell(notebook.cells[index], index)
                except CellExecutionError as error:
                    yield f"{trial}: {error.ename}: {error.evalue[:120]}"
    except TimeoutError:
        yield _(
            "{trial} was too slow. Run this again, as the first start is the slowest.", trial=trial
        )
    except (RuntimeError, OSError, KeyError) as error:
        yield f"{trial}: {type(error).__name__}: {str(error)[:120]}"


def _machine_faults(folder: Path) -> Iterator[str]:
    if psutil.virtual_memory().total < LEAST_MEMORY:
        yield _("The course needs 4 GB of memory.")
    if shutil.disk_usage(folder).free < LEAST_DISK:
        yield _("The disk is almost full.")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        yield _("This folder cannot be written to.")


def report(folder: Path) -> tuple[bool, str]:
    """Whether the machine will do, and the line to send."""
    started = time.monotonic()
    faults = [*_machine_faults(folder), *_kernel_faults(started + SECONDS)]
    facts = [
        "NOT READY" if faults else "READY",
        *faults,
        f"course {version('tensor-shapes-course')}",
        f"Python {platform.python_version()}",
        f"{platform.system()} {platform.machine()}",
        f"{os.cpu_count()} CPU",
        f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        f"{time.monotonic() - started:.0f} s",
    ]
    return not faults, " ".join(" | ".join(facts).split())
