"""`doctor` and `%%doctor`: watch a block of PyTorch code, then show what is wrong with its axes."""

import ast
import sys
from types import TracebackType
from typing import Any

from course.errors import CourseError
from course.language import _
from course.shape_doctor.axis_path import Diagnosis
from course.shape_doctor.watcher import watch


class doctor(watch):
    """`with doctor() as report:` finds shape bugs in the block, the silent ones included.

    Each argument names a tensor's axes: `doctor((x, "batch time feature"))`.
    """

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, traceback)
        # "Found nothing" beside an exception would suggest that the code is right.
        if error is None or self.report.findings:
            Diagnosis(self.report.findings + self.report.notes, str(self.report)).show()


def _register_magic(shell: Any) -> None:
    def doctor_magic(line: str, cell: str) -> Any:
        """Run the cell under the shape doctor. Name axes with `%%doctor (x, "batch time")`."""
        __tracebackhide__ = True
        # The first line stays, as a comment, so that line numbers match the editor's.
        source = shell.transform_cell(f"# %%doctor\n{cell}")
        filename = shell.compile.cache(source, shell.execution_count)
        tree = ast.parse(source, filename)
        last = tree.body[-1] if tree.body else None
        value = ast.Expression(ast.Constant(None, lineno=1, col_offset=0))
        if isinstance(last, ast.Expr):
            value = ast.Expression(last.value)
            tree.body.pop()
        try:
            named = eval(f"[{line}]", shell.user_ns)
        except SyntaxError:
            advice = _('Name axes like this: %%doctor (x, "batch time feature")')
            raise CourseError(advice) from None
        with doctor(*named):
            exec(compile(tree, filename, "exec"), shell.user_ns)
            return eval(compile(value, filename, "eval"), shell.user_ns)

    shell.register_magic_function(doctor_magic, "cell", "doctor")


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    _register_magic(_shell)
