"""An exercise's public half as bytes, for a process that must not see the keys."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import cloudpickle

from course.checking import Chapter, Exercise
from course.packs import keys
from course.packs.pack import KEYS, Pack


class _Packer(cloudpickle.Pickler):
    """Writes a key's functions out with only the names that they use, and notes each one."""

    def __init__(self, pack: Pack, exercise: Exercise) -> None:
        self.file, self.reached = io.BytesIO(), set[int]()
        super().__init__(self.file)
        cloudpickle.register_pickle_by_value(keys.package_of(pack.folder / KEYS))
        self.dump(exercise.public)

    def reducer_override(self, value: Any) -> Any:
        self.reached.add(id(value))
        return super().reducer_override(value)


def packed(pack: Pack, exercise: Exercise) -> bytes:
    return _Packer(pack, exercise).file.getvalue()


def given_away(pack: Pack, chapter: Chapter, exercise: Exercise) -> Iterator[str]:
    """The chapter's exercises whose oracle or mistakes this one's public half holds."""
    reached = _Packer(pack, exercise).reached
    package = keys.package_of(pack.folder / KEYS).__name__
    for other in chapter.exercises:
        oracle = other.oracle.func if isinstance(other.oracle, partial) else other.oracle
        private = [oracle, *(mistake.answer for mistake in other.mistakes)]
        ours = [f for f in private if isinstance(f, partial) or f.__module__.startswith(package)]
        if reached & set(map(id, ours)):
            yield other.id
