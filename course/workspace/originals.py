"""The files that a workspace should hold, as its pack gives them today."""

import json
from pathlib import Path
from typing import Any

from course.errors import CourseError
from course.language import _, edition
from course.workspace import links, settings

# Each folder of notebooks, and the role that their metadata gives them.
ROLES = {"notebooks": "chapter", "exercises": "exercise", "solutions": "solution"}
FOLDERS = tuple(ROLES)


def material() -> Path:
    """The folder of the original notebooks: inside an installed wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "material" if (package / "material").is_dir() else package.parent


def source(workspace: Path) -> Path:
    """The folder of the pack that a workspace was made from."""
    remembered = settings.read(workspace).pack
    if remembered and not Path(remembered).is_dir():
        raise CourseError(
            _(
                "This workspace uses the pack in {pack}, which is not there. Say where it is now: "
                "`course start {workspace} --pack FOLDER`.",
                pack=remembered,
                workspace=workspace,
            )
        )
    return Path(remembered) if remembered else material()


def parsed(name: str, contents: bytes) -> dict[str, Any]:
    """A notebook's JSON. A markdown page is read as a notebook of one cell."""
    try:
        if name.endswith(".md"):
            return {"cells": [{"cell_type": "markdown", "source": contents.decode()}]}
        notebook = json.loads(contents)
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"])
            cell.setdefault("metadata", {})
            cell.setdefault("cell_type", "raw")
        return notebook
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CourseError(_("{name} is damaged, and cannot be read.", name=name)) from None


def serialised(name: str, notebook: dict[str, Any]) -> bytes:
    if name.endswith(".md"):
        return notebook["cells"][0]["source"].encode()
    return json.dumps(notebook, indent=1).encode()


def _prose(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]


def originals(workspace: Path) -> dict[str, bytes]:
    """By place: the notebooks, and the pages that they link to. No link leads out of these."""
    pack, chosen = source(workspace), settings.read(workspace)
    prefixes = tuple(f"{number:02}_" for number in chosen.chapters) or ""

    def read(path: Path) -> bytes:
        translated = edition(pack, chosen.language) / path.relative_to(pack)
        return (translated if translated.is_file() else path).read_bytes()

    files = {
        f"{folder}/{path.name}": read(path)
        for folder in (FOLDERS if chosen.solutions else FOLDERS[:2])
        for path in sorted((pack / folder).glob("[!.]*.ipynb"))
        if path.name.startswith(prefixes)
    }
    documents = {name: parsed(str(pack / name), contents) for name, contents in files.items()}
    linked = {
        target
        for name, notebook in documents.items()
        for cell in _prose(notebook)
        for target in links.targets(name, cell["source"])
    }
    for path in sorted(pack.glob("docs/*.md")):
        if (name := f"docs/{path.name}") in linked:
            files[name] = read(path)
            documents[name] = parsed(str(path), files[name])
    for name, document in documents.items():
        for cell in _prose(document):
            row = cell.get("id") == links.NAVIGATION
            if (kept := links.without_dead(name, cell["source"], files, row)) != cell["source"]:
                cell["source"] = kept
                files[name] = serialised(name, document)
    return files
