"""The course's notebooks, as the tests need them."""

import ast
import contextlib
import io
import json
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent


def read(folder, chapter):
    return json.loads((ROOT / folder / chapter.notebook).read_bytes())


def source(cell):
    return "".join(cell["source"])


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def printed(cell):
    texts = [out.get("text") or out["data"]["text/plain"] for out in cell["outputs"]]
    return "\n".join("".join(text) for text in texts)


@cache
def definitions(folder, notebook_name):
    """What a sheet or a solution defines, with its top-level calls left out."""
    namespace = {"__name__": "__main__"}
    for cell in code_cells(json.loads((ROOT / folder / notebook_name).read_bytes())):
        tree = ast.parse(source(cell))
        tree.body = [node for node in tree.body if not isinstance(node, ast.Expr)]
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(tree, notebook_name, "exec"), namespace)
    return namespace
