"""Breaking a picture's text into lines, by its width on the screen."""

import re

from course.display.drawing import text_width

# A line may end after a word or a Chinese character, but not before closing punctuation.
_PIECE = re.compile(r"[（“]*(?:[\u4e00-\u9fff]|[^\s\u4e00-\u9fff]+)[，。、；：？！）”]*\s*")


def wrap(text: str, width: float) -> list[str]:
    """Lines of at most `width` pixels. A single word that is wider stays whole."""
    lines: list[str] = []
    for piece in _PIECE.findall(" ".join(text.split())):
        if lines and text_width(lines[-1] + piece.rstrip()) <= width:
            lines[-1] += piece
        else:
            lines.append(piece)
    return [line.rstrip() for line in lines]
