"""How both audits show their results."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill, indent

from course.display.cards import card, paragraphs
from course.display.finding import Finding
from course.display.shown import Shown
from course.language import _


def _wrapped(line: str) -> str:
    return fill(line, 88, break_on_hyphens=False)


@dataclass(repr=False)
class Report(Shown):
    """`findings` holds the faults. `notes` holds remarks, and what could not be checked."""

    findings: Sequence[Finding]
    notes: Sequence[Finding]
    summary: str = ""

    def title(self) -> str:
        raise NotImplementedError

    def tone(self) -> str:
        return "bad" if self.findings else "good"

    def illustration(self) -> str:
        return ""

    def closing(self) -> str:
        return ""

    def _sections(self) -> list[tuple[str, str, str]]:
        """Each a heading, a paragraph and some code."""
        faults = [(f"{n}. {f.kind}", f.message, f.fix) for n, f in enumerate(self.findings, 1)]
        notes = [("" if n else _("Notes"), f.message, f.fix) for n, f in enumerate(self.notes)]
        return [*faults, ("", self.closing(), ""), *notes]

    def __repr__(self) -> str:
        return f"<{self.title()}>"

    def __str__(self) -> str:
        blocks = (
            [heading, *map(_wrapped, text.split("\n")), indent(code, "    ")]
            for heading, text, code in [(self.title(), self.summary, ""), *self._sections()]
        )
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks if any(block))

    def html(self) -> str:
        body = paragraphs(self.summary) + self.illustration()
        for heading, text, code in self._sections():
            if heading:
                body += f'<div style="margin-top:10px;font-weight:600">{heading}</div>'
            body += paragraphs(f"{text}\n\n{indent(code, '    ')}")
        return card(self.title(), body, self.tone())
