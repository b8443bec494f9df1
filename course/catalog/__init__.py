"""Every chapter's exercises and predictions. Each module here defines one `CHAPTER`."""

import pkgutil
from importlib import import_module

from course.checking import Chapter

CHAPTERS: dict[int, Chapter] = {
    chapter.number: chapter
    for chapter in (
        import_module(f"{__name__}.{module.name}").CHAPTER
        for module in pkgutil.iter_modules(__path__)
    )
}
EXERCISES = {item.id: item for chapter in CHAPTERS.values() for item in chapter.exercises}
PREDICTIONS = {item.id: item for chapter in CHAPTERS.values() for item in chapter.predictions}
