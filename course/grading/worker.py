"""The worker process: import torch once, then fork a clean child for each notebook.

Only the child reads a notebook from the pipe, so no later child can inherit another learner's
code. The parent ends each turn by sending a token, which comes back once all is clean again.
"""

import ctypes
import gc
import json
import os
import select
import shutil
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NoReturn

from course import language
from course.grading import execution, limits, sandbox, seam
from course.grading.execution import send

_PR_SET_DUMPABLE = 4


def _read_line() -> bytes:
    with open(0, "rb", closefd=False) as orders:  # noqa: PTH123
        return orders.readline()


def _silence(*descriptors: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nothing, descriptor)
    os.close(nothing)


def _restrict(job: dict[str, Any]) -> None:
    if sys.platform == "win32":
        return
    import resource

    bounds = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.SCRATCH_BYTES,
        resource.RLIMIT_CPU: int(limits.for_a_notebook(job["seconds"])),  # if it outlives us
    }
    if sys.platform == "linux":
        mapped = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        bounds[resource.RLIMIT_AS] = mapped + job["megabytes"] * limits.MB
    for kind, bound in bounds.items():
        with suppress(ValueError):  # the system's own limit is lower already
            resource.setrlimit(kind, (bound, bound))


def _be_the_child(channel: IO[bytes], taken: int | None = None) -> NoReturn:
    try:
        job = json.loads(_read_line())
        _silence(0, 2)
        if taken is not None:
            os.close(taken)
        _restrict(job)
        gc.enable()
        execution.run(job, channel)
    finally:
        os._exit(0)


def _take_a_turn(channel: IO[bytes]) -> list[str]:
    """Fork a child, and kill it when the parent's token comes, with any modules to import."""
    waiting, taken = os.pipe()
    child = os.fork()
    if child == 0:
        os.setsid()
        os.close(waiting)
        _be_the_child(channel, taken)
    os.close(taken)
    os.read(waiting, 1)  # returns when the child has let go of standard input
    os.close(waiting)
    ended = 0
    while not select.select([0], [], [], None if ended else 0.02)[0]:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            send(channel, ended=os.waitstatus_to_exitcode(status))
    order = _read_line().decode().split()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)
    return order


def _has_strays() -> bool:
    """In a sandbox this is process 1, which inherits whatever left the child's group."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _wipe(folder: Path) -> None:
    folder.chmod(0o700)
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def main() -> None:
    setup = json.loads(_read_line())
    channel = os.fdopen(os.dup(1), "wb")
    _silence(1)
    seam.shut_away(setup["keys"])
    language.use_catalogues_of(sandbox.MESSAGES)
    for statement in setup["imports"]:
        exec(statement, seam.notebook_names(seam.idle))
    if not setup["fork"]:
        send(channel, ready=setup["token"])
        _be_the_child(channel)
    if sys.platform == "linux":
        # A child may then neither trace this process nor reach its pipes through /proc.
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    order = [setup["token"]]
    # Whatever cannot be cleaned ends this process, and the parent starts a new one.
    while order and not _has_strays():
        token, *modules = order
        for folder in setup["scratch"]:
            _wipe(Path(folder))
        for module in modules:
            import_module(module)
        gc.freeze()  # or each child's collector would touch, and so copy, every page
        send(channel, ready=token)
        order = _take_a_turn(channel)
    os._exit(0)
