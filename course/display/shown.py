"""Show a result at once: rich in a notebook, as plain text anywhere else."""

import sys
from typing import Any


def notebook_shell() -> Any:
    """The IPython shell of the running notebook kernel, or None outside one."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell if hasattr(shell, "kernel") else None


class Shown:
    """A result that shows itself. Subclasses give `__str__`, and `html` or `views`."""

    _shown_in_cell: int | None = None

    def html(self) -> str:
        raise NotImplementedError

    def views(self) -> dict[str, Any]:
        """What a notebook receives, by MIME type."""
        return {"text/plain": str(self), "text/html": self.html()}

    def show(self) -> None:
        shell = notebook_shell()
        if shell is None:
            # A console that is not UTF-8 gets question marks rather than an exception.
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(str(self).encode(encoding, "replace").decode(encoding))
            return
        shell.display_pub.publish(self.views())
        self._shown_in_cell = shell.execution_count

    def _ipython_display_(self) -> None:
        # As the last line of the cell that made it, the result would appear twice.
        shell = notebook_shell()
        if shell is not None and self._shown_in_cell != shell.execution_count:
            self.show()
