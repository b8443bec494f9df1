"""Run chapters under five seeds, and try what their prose says about trained results.

python benchmarks/claims.py [NN]...
"""

import contextlib
import io
import os
import re
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

from course import packs

CLAIMS = Path(__file__).with_suffix("")
SEEDS = range(5)


def run_chapter(number: int, seed: int) -> dict[str, Any]:
    """The chapter's variables after its last cell."""
    import matplotlib.pyplot as plt
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.reset()
    sources = [cell.source for cell in packs.built_in().cells("notebooks", number) if cell.is_code]
    if not any(re.search(r"(?m)^SEED = 0\b", source) for source in sources):
        sys.exit(f"Chapter {number:02} has no line `SEED = 0`.")
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        for source in sources:
            shell.run_cell(re.sub(r"(?m)^SEED = 0\b", f"SEED = {seed}", source)).raise_error()
            plt.close("all")
    return shell.user_ns


def main(numbers: list[int]) -> int:
    failures = 0
    for number in numbers or sorted(int(path.stem) for path in CLAIMS.glob("*.toml")):
        claims = tomllib.loads((CLAIMS / f"{number:02}.toml").read_text(encoding="utf-8"))
        failed: dict[str, list[int]] = {claim: [] for claim in claims}
        started = time.process_time()
        for seed in SEEDS:
            names = run_chapter(number, seed)
            for claim, expression in claims.items():
                if not eval(expression, names):
                    failed[claim].append(seed)
                    used = [name for name in re.findall(r"\w+", expression) if name in names]
                    print(f"  seed {seed}:", {name: repr(names[name])[:300] for name in used})
        print(f"Chapter {number:02}: {(time.process_time() - started) / len(SEEDS):.0f} CPU s")
        for claim, seeds in failed.items():
            print(f"  {len(SEEDS) - len(seeds)}/{len(SEEDS)}  {claim}", flush=True)
            failures += bool(seeds)
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(COURSE_WORKSPACE=scratch, MPLBACKEND="agg")
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        sys.exit(main([int(number) for number in sys.argv[1:]]))
