"""The messages in a code cell: its comments, and the strings that a reader sees."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

# Calls that display their strings, and keywords that do so in any call.
_SHOWING = re.compile(
    r"print|figure|text|annotate|legend|(set_)?([xy]?label|[xy]ticklabels|(sup)?title)"
)
_SHOWN_KEYWORDS = (
    "label",
    "labels",
    "tick_label",
    "title",
    "xlabel",
    "ylabel",
    "desc",
    "description",
)
# Calls whose strings name axes or quote an error. Only the title of `show` is a message.
_NAMING = ("raises", "explain", "show", "doctor", "layer_explorer", "einsum")
_WORD = re.compile(r"(?<![\w.%])[A-Za-z][a-z]{2,}(?![\w(])")
_PHRASE = re.compile(r"[A-Za-z]{2,},? [A-Za-z{]|[a-z}],? [a-z]{2,}")
_MARKER = re.compile(r"(BEGIN|END) SOLUTION|noqa\b.*")
FIELD = re.compile(r"(?<!\{)\{(?:[^{}]|\{[^{}]*\})+\}")

Literal = ast.Constant | ast.JoinedStr


@dataclass(frozen=True)
class Passage:
    """A comment or a string: where it lies in the cell's bytes, and its text as a message."""

    start: int
    end: int
    text: str
    kind: str  # "comment", "docstring", "string" or "f-string"
    shown: bool


def _python(source: str) -> str:
    """The cell with each magic hidden in a comment of the same length."""
    return re.sub(r"(?m)^([ \t]*)[%!].", r"\1#%", source)


def _template(node: Literal) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value)
    return "".join(
        str(part.value).replace("{", "{{").replace("}", "}}")
        if isinstance(part, ast.Constant)
        else _field(part)
        for part in node.values
    )


def _field(part: ast.expr) -> str:
    assert isinstance(part, ast.FormattedValue)
    conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
    spec = f":{_template(part.format_spec)}" if isinstance(part.format_spec, ast.JoinedStr) else ""
    return f"{{{ast.unparse(part.value)}{conversion}{spec}}}"


def _literals(node: ast.AST, shown: bool | None = None) -> Iterator[tuple[Literal, bool | None]]:
    """Each string, and whether its place says that it is displayed: yes, no or neither."""
    match node:
        case ast.JoinedStr() | ast.Constant(value=str()):
            yield node, shown
        case ast.Expr(ast.Constant(value=str()) as docstring):
            yield docstring, True
        case ast.Call(function, arguments, keywords):
            name = getattr(function, "id", None) or getattr(function, "attr", "")
            usual = False if name in _NAMING else bool(_SHOWING.fullmatch(name)) or None
            yield from _literals(function)
            for place, argument in enumerate(arguments):
                yield from _literals(argument, (name, place) == ("show", 2) or usual)
            for keyword in keywords:
                axis_title = name in ("figure", "set") and keyword.arg in ("x", "y")
                other = False if name in _NAMING or keyword.arg == "loc" else None
                yield from _literals(
                    keyword.value, keyword.arg in _SHOWN_KEYWORDS or axis_title or other
                )
        case _:
            passes_on = isinstance(node, ast.List | ast.Tuple | ast.IfExp | ast.BinOp)
            for child in ast.iter_child_nodes(node):
                yield from _literals(child, shown if passes_on else None)


def spans(source: str) -> list[Passage]:
    python, lines = _python(source), source.encode().splitlines(keepends=True)
    starts = [sum(map(len, lines[:number])) for number in range(len(lines) + 1)]
    found = []
    for token in tokenize.generate_tokens(io.StringIO(python).readline):
        text = token.string.lstrip("# ").rstrip()
        if token.type == tokenize.COMMENT and token.string[:2] != "#%":
            end = starts[token.start[0] - 1] + len(lines[token.start[0] - 1].rstrip())
            is_message = bool(_WORD.search(text)) and not _MARKER.fullmatch(text)
            found.append(Passage(end - len(text.encode()), end, text, "comment", is_message))
    for node, shown in _literals(ast.parse(python)):
        if shown is False:
            continue
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        text, kind = _template(node), "f-string" if isinstance(node, ast.JoinedStr) else "string"
        words = FIELD.sub("{}", text) if kind == "f-string" else text
        is_message = bool(_WORD.search(words) and (shown or _PHRASE.search(words)))
        kind = "docstring" if source.encode()[start:].startswith(b'"""') else kind
        found.append(Passage(start, end, text, kind, is_message))
    return sorted(found, key=lambda span: span.start)


def _written(span: Passage, text: str) -> str:
    if span.kind == "comment":
        return " ".join(text.splitlines())
    # Spaces that indent a printed line are layout, which a translation does not repeat.
    text = " " * (len(span.text) - len(span.text.lstrip(" "))) + text.lstrip(" ")
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    if span.kind == "docstring":
        return f'"""{text}"""'
    return "f" * (span.kind == "f-string") + '"' + text.replace("\n", "\\n") + '"'


def _skeleton(source: str) -> str:
    """The code without its strings' words. A translation may reorder an f-string's fields."""
    tree = ast.parse(_python(source))
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
            node.values = [*sorted(fields, key=ast.dump)]
    for node, shown in _literals(tree):
        if isinstance(node, ast.Constant) and shown is not False:
            node.value = ""
    return ast.dump(tree)


def translated(source: str, translations: Mapping[str, str]) -> str:
    """The cell in another language. Raises SyntaxError unless its code is otherwise the same."""
    result = source.encode()
    for span in reversed(spans(source)):
        if span.shown and translations.get(span.text, span.text) != span.text:
            text = _written(span, translations[span.text]).encode()
            result = result[: span.start] + text + result[span.end :]
    if _skeleton(result.decode()) != _skeleton(source):
        raise SyntaxError(source)
    return result.decode()
