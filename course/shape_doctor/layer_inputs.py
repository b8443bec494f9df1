"""A model's example inputs: what their axes are called, and the same inputs at another size."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_sequence, unpack_sequence

from course.errors import CourseError
from course.language import _
from course.shape_doctor.axes import BATCH, FEATURE, LAYERS, TIME
from course.shape_doctor.naming import axis_words, role_of

LETTERS: dict[str | None, str] = {BATCH: "B", TIME: "T", FEATURE: "F", LAYERS: "L"}
LETTERS |= {"hidden": "H", "channel": "C", "embedding": "E"}

Names = str | Sequence[str | None] | None


def labelled_tensors(value: Any, path: str = "") -> Iterator[tuple[str, Tensor | PackedSequence]]:
    """Each tensor or packed sequence, with the indexing that reaches it, such as `[1][0]`."""
    if isinstance(value, Tensor | PackedSequence):
        yield path, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from labelled_tensors(item, f"{path}[{key!r}]")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from labelled_tensors(item, f"{path}[{index}]")


def _named_axes(text: str, tensor: Tensor) -> list[str]:
    axes = [
        LETTERS.get(word.lower().removesuffix("s")) or LETTERS.get(role_of(word), word)
        for word in axis_words(text, tuple(tensor.shape))
    ]
    if axes.count("B") > 1:
        raise CourseError(_("{names!r} names the batch axis twice. Name it once.", names=text))
    return [axis.strip("?") for axis in axes]


class Inputs:
    """The arguments of one call. `axes` names each tensor's axes, and `sizes` holds B and T."""

    def __init__(self, values: tuple[Any, ...], names: Names) -> None:
        found = [tensor for _path, tensor in labelled_tensors(values)]
        if not found:
            advice = _("Give the input after the model, as a tensor: torch.tensor(array).")
            raise CourseError(advice)
        texts = [names] if names is None or isinstance(names, str) else names
        if not isinstance(texts, list | tuple) or not all(isinstance(t, str | None) for t in texts):
            raise CourseError(_('Give names as a string, such as "time batch feature", or a list.'))
        if len(texts) > len(found):
            raise CourseError(
                _('Write the axes of one tensor in one string: "time batch feature".')
            )
        self.values = values
        self.sizes: dict[str, int] = {}
        self.assumed = not texts or texts[0] is None
        padded = [*texts, *[None] * (len(found) - len(texts))]
        self.axes = [self._read(*triple) for triple in zip(found, padded, range(len(found)))]
        if self.sizes.get("B") == 0:
            raise CourseError(_("The batch is empty. Give at least one sample."))
        self.assumed &= not isinstance(found[0], PackedSequence)

    def _read(self, tensor: Tensor | PackedSequence, text: str | None, place: int) -> list[str]:
        if isinstance(tensor, PackedSequence):
            self.sizes.setdefault("B", int(tensor.batch_sizes[0]))
            return []
        axes = [""] * tensor.ndim if text is None else _named_axes(text, tensor)
        if text is None and place == 0 and axes:
            axes[0] = "B"
        elif text is None:
            # A mask, a list of lengths or a state shares sizes with the first input.
            for letter, size in sorted(self.sizes.items()):
                if letter == "T" and tensor.is_floating_point():
                    continue  # a state's H may equal T by chance; masks and ids are not floats
                fits = [k for k, n in enumerate(tensor.shape) if n == size and not axes[k]]
                # Where both would fit, take it for a recurrent state: (layers, B, H).
                is_state = letter == "B" and tensor.ndim == 3 and 1 in fits
                if fits:
                    axes[1 if is_state else fits[0]] = letter
        for letter in ("B", "T"):
            if letter in axes:
                self.sizes.setdefault(letter, tensor.shape[axes.index(letter)])
        return axes

    def resized(self, wanted: Mapping[str, int]) -> tuple[Any, ...]:
        """A copy of the arguments, with real samples and steps dropped or repeated to fit."""
        axes = iter(self.axes)
        # Spread evenly and in order, so that lengths which were sorted stay sorted.
        picks = {
            letter: torch.arange(size) * self.sizes[letter] // size
            for letter, size in wanted.items()
        }

        def rebuild(value: Any) -> Any:
            if isinstance(value, PackedSequence):
                next(axes)
                sequences = [steps.detach() for steps in unpack_sequence(value)]
                if "B" in picks and len(sequences) == self.sizes["B"]:
                    sequences = [sequences[k] for k in picks["B"]]
                return pack_sequence(sequences, enforce_sorted=value.sorted_indices is None)
            if isinstance(value, Tensor):
                value = value.detach().clone()
                for axis, name in enumerate(next(axes)):
                    if name in picks and value.shape[axis] == self.sizes[name]:
                        value = value.index_select(axis, picks[name].to(value.device))
                return value
            if isinstance(value, Mapping):
                return {key: rebuild(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                items = [rebuild(item) for item in value]
                are_lengths = isinstance(value, list) and all(type(n) is int for n in value)
                if are_lengths and "B" in picks and len(items) == self.sizes["B"]:
                    items = [items[k] for k in picks["B"]]
                return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
            return value

        return tuple(map(rebuild, self.values))
