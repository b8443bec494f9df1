"""Settings for the whole test run, nbval's kernels included."""

import os
import tempfile
from typing import Any

import pytest
from nbval.kernel import RunningKernel

# The workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Running the notebooks must not touch the progress of someone who studies in this checkout.
_scratch = tempfile.TemporaryDirectory(prefix="course-tests-")
os.environ["COURSE_WORKSPACE"] = _scratch.name
os.environ["JUPYTER_DATA_DIR"] = _scratch.name
os.environ["IPYTHONDIR"] = _scratch.name


def _execute_with_history(kernel: RunningKernel, source: str, allow_stdin: bool = False) -> str:
    return kernel.kc.execute(source, allow_stdin=allow_stdin, stop_on_error=False)


# nbval keeps no history, and without it IPython shows the value of a line that ends in ";".
RunningKernel.execute_cell_input = _execute_with_history


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    # Before nbval starts a notebook's kernel, which must speak that notebook's language.
    os.environ["COURSE_LANG"] = "zh" if item.path.parts[-3] == "zh_CN" else "en"


def pytest_unconfigure() -> None:
    _scratch.cleanup()


def pytest_collectstart(collector: Any) -> None:
    # nbval compares the text of every output. A picture's numbers are tested with its widget.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("image/svg+xml", "text/html")
