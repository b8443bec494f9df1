"""Writing docs/errors.md: `python -m course.shape_doctor.error_index docs/errors.md`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from course.language import _
from course.shape_doctor.wording import data_file


def page() -> str:
    """The index. It has no links, because it is also read alone in a workspace."""
    known = data_file("known_errors")
    lines = [_(known["page"]["opening"])]
    for topic, title in known["topics"].items():
        lines += ["", f"## {_(title)}", "", _(known["page"]["columns"]), "| --- " * 5 + "|"]
        for error in (error for error in known["error"] if error["topic"] == topic):
            for cause in error["cause"]:
                code = (f"`{text.replace('`', '')}`" for text in (error["words"], cause["example"]))
                cells = [*code, _(cause["cause"]), _(cause["fix"]), f"{error['chapter']:02}"]
                lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", _(known["page"]["closing"]), ""])


def messages() -> Iterator[str]:
    """Every text of the doctor's two data files that a translator must see."""
    known = data_file("known_errors")
    yield from (*known["page"].values(), *known["topics"].values())
    for error in known["error"]:
        yield from [error["reading"]] if "reading" in error else []
        yield from (cause[key] for cause in error["cause"] for key in ("cause", "fix"))
    for entry in data_file("findings").values():
        yield from (entry[key] for key in ("message", "fix") if key in entry)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8", newline="\n")
