"""Which rows the training or the test samples read, and which they forecast."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from course.table_audit.windows.labels import Labels
from course.table_audit.windows.locating import Located


@dataclass(frozen=True)
class Split:
    """The training or the test samples, as found in the table."""

    name: str
    found: Located
    labels: list[Labels]
    meant: int | None  # the horizon that the caller stated

    def ahead(self, labels: Labels) -> np.ndarray:
        """The offsets that are forecast. Of a label at every step, that is only the last."""
        offsets, meant = labels.offsets, self.meant or 1
        every_step = len(offsets) == self.found.x.shape[1] and offsets[0] <= 0
        # Labels that start at the window's last row are more likely one row early.
        return offsets[-1:] if every_step and (offsets[0] or offsets[-1] == meant) else offsets

    def label_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Samples and the rows of their labels, for each offset in turn."""
        found = self.found
        for labels in self.labels:
            samples = labels.group.samples[labels.agree & labels.group.sure]
            for offset in self.ahead(labels):
                yield samples, found.starts[samples] + found.span + offset
        if not self.labels:
            rows = found.starts + found.span + (1 if self.meant is None else self.meant)
            samples = np.flatnonzero((found.starts >= 0) & (rows < len(found.table.rows)))
            yield samples, rows[samples]

    @cached_property
    def input_uses(self) -> np.ndarray:
        """How many windows hold each row, by its number in the caller's table."""
        found, rows = self.found, self.found.table.rows
        starts = np.bincount(found.starts[found.starts >= 0], minlength=len(rows))
        comb = (np.arange(found.span + 1) % found.gap == 0).astype(float)
        uses = np.empty(len(rows))
        uses[rows] = np.convolve(starts, comb)[: len(rows)]
        return uses

    @cached_property
    def is_label(self) -> np.ndarray:
        marked = np.zeros(len(self.found.table.rows), bool)
        for _samples, rows in self.label_rows():
            marked[self.found.table.rows[rows]] = True
        return marked

    @property
    def used(self) -> np.ndarray:
        return (self.input_uses > 0) | self.is_label
