"""Messages as HTML cards. Styles are inline and translucent, so they suit either theme."""

import re
from html import escape

from course.display.palette import TONES, tone_of
from course.display.shown import Shown

_SIZED_AXIS = re.compile(r"(?<![\w*+/-])(\d*[A-Z](?:[*+-]\d*[A-Z0-9])*)=(\d+)", re.ASCII)
# Sentences are joined with a space, which Chinese does not write.
_SPACE_AFTER_WIDE_STOP = re.compile("(?<=[。！？：]) ")


def chip(text: str, tone: str) -> str:
    """A short label underlined in a tone."""
    shade = TONES[tone][0]
    return (
        f'<span style="background:{shade}22;border-bottom:2px solid {shade};border-radius:3px;'
        f'padding:0 3px;white-space:nowrap">{escape(text)}</span>'
    )


def prose(text: str) -> str:
    """Plain text as safe HTML, with `code` in its font and sized axes (B=3) in their colours."""
    pieces = re.split(r"`([^`\n]+)`", text)
    for index, piece in enumerate(pieces):
        if index % 2:
            pieces[index] = f"<code>{escape(piece)}</code>"
        else:
            piece = _SPACE_AFTER_WIDE_STOP.sub("", piece)
            pieces[index] = _SIZED_AXIS.sub(lambda m: chip(m[0], tone_of(m[1])), escape(piece))
    return "".join(pieces)


def paragraphs(text: str) -> str:
    """Text whose paragraphs are parted by blank lines. An indented one is shown as code."""
    blocks = []
    for block in filter(str.strip, text.split("\n\n")):
        if block.startswith("    "):
            code = escape(re.sub(r"(?m)^    ", "", block))
            style = "margin:6px 0;padding:6px 10px;background:#8882;white-space:pre-wrap"
            style += ";word-break:normal"  # JupyterLab would break a line in mid-word
            blocks.append(f'<pre style="{style}">{code}</pre>')
        else:
            blocks.append(f'<div style="margin:4px 0;white-space:pre-line">{prose(block)}</div>')
    return "".join(blocks)


def card(title: str, body_html: str, tone: str = "muted") -> str:
    """A titled box. The title is plain text; the body must already be safe HTML."""
    shade = TONES[tone][0]
    return (
        f'<div class="course-card" style="border-left:4px solid {shade};background:{shade}14;'
        "padding:8px 14px;margin:2px 0;max-width:820px;box-sizing:border-box;line-height:1.55;"
        'font-size:14px;border-radius:0 6px 6px 0;overflow-wrap:anywhere">'
        f'<div style="font-weight:600">{prose(title)}</div>{body_html}</div>'
    )


class Card(Shown):
    """A title and some paragraphs of plain text."""

    def __init__(self, title: str, text: str, tone: str = "muted") -> None:
        self.title, self.text, self.tone = title, text, tone

    def __str__(self) -> str:
        return f"{self.title}\n{self.text}".rstrip()

    def html(self) -> str:
        return card(self.title, paragraphs(self.text), self.tone)
