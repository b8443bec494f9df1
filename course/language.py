"""Sentences for the reader. Each is one whole message with named placeholders."""

import gettext

_catalogue = gettext.NullTranslations()


def _(message: str, /, **facts: object) -> str:
    """The message in the reader's language, with its placeholders filled."""
    text = _catalogue.gettext(message)
    # Without facts a brace is only a brace, as in a hint that shows a dict.
    return text.format(**facts) if facts else text


def plural(one: str, many: str, n: int, /, **facts: object) -> str:
    """The form of a message that suits the count, which fills `{n}`."""
    return _catalogue.ngettext(one, many, n).format(n=n, **facts)


def later(message: str) -> str:
    """Mark a message in a table. It goes through `_` when it is shown."""
    return message
