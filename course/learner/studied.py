"""Which course a learner is studying."""

import os
from pathlib import Path

from course import packs, workspace


def studied_pack(folder: Path | None = None) -> packs.Pack:
    """The pack that `COURSE_PACK` names, or else that of this or the nearest workspace."""
    folder = None if os.environ.get("COURSE_PACK") else folder or workspace.find()
    return packs.named(folder and workspace.source(folder))
