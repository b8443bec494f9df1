import os
import subprocess
import sys
import zipfile

from course.catalog import CHAPTERS
from tests.material import ROOT

USE = """
import course, course.data, course.widgets.explorer
def latest_rentals(x): return x[:, -1, 0]
assert course.check(latest_rentals).passed
print(course.__file__, len(course.data.bikes()))
"""


def test_the_wheel_works_outside_the_checkout_in_an_ascii_locale(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    env = {**os.environ, **ascii_only, "PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=env)

    python("-m", "course", "start", "--no-launch")
    assert len(list(tmp_path.glob("workspace/*/*.ipynb"))) == 3 * len(CHAPTERS)
    assert f"{tmp_path / 'site/course/__init__.py'} 8645".encode() in python("-c", USE)
    assert (tmp_path / "site/course/npu/cpp/CMakeLists.txt").exists()
    assert (tmp_path / "workspace/docs/glossary.md").exists()
    extension = "jupyter/labextensions/tensor-shapes-course/static/extension.js"
    assert len(list(tmp_path.glob(f"site/*.data/data/share/{extension}"))) == 1
