"""docs/npu.md tells the truth."""

import re
from pathlib import Path

from course import npu

MANUAL = (Path(__file__).parents[2] / "docs" / "npu.md").read_text(encoding="utf-8")


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
    assert names["device"].snapshot().leaks == ()
    assert (names["host"]["yOut"] == names["y"].numpy()).all()


def test_every_call_and_diagnostic_is_listed():
    modules = Path(npu.__file__).parent.glob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in modules)
    kinds = set(re.findall(r'ModelDiagnostic\(\s*"([a-z-]+)"', source))
    functions = {name for name in npu.__all__ if callable(getattr(npu, name))}
    assert len(kinds) > 10
    assert [name for name in kinds | functions if f"`{name}" not in MANUAL] == []
