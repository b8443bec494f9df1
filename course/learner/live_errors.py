"""`raises`: let a lesson cause a real error, show it briefly, and carry on."""

from collections.abc import Iterator
from contextlib import contextmanager

from course.display.cards import Card
from course.display.text import without_colours
from course.language import _

LONGEST_MESSAGE = 600


@contextmanager
def raises(kind: type[BaseException], fragment: str = "") -> Iterator[None]:
    """Expect the block to raise `kind` with `fragment` in its message. Anything else fails."""
    try:
        yield
    except kind as error:
        message = without_colours(str(error)).strip()
        if fragment not in message:
            raise AssertionError(
                _(
                    "Expected {words} in the {kind}, which says: {message}",
                    words=repr(fragment),
                    kind=kind.__name__,
                    message=message,
                )
            ) from error
        if len(message) > LONGEST_MESSAGE:
            message = message[:LONGEST_MESSAGE] + " ..."
        lines = [f"    {line}" for line in message.splitlines() if line.strip()]
        Card(_("It raises {kind}", kind=type(error).__name__), "\n".join(lines), "bad").show()
    else:
        raise AssertionError(
            _("Expected this code to raise {kind}, but it ran.", kind=kind.__name__)
        )
