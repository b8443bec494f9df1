"""Run a copy of a model, and write down the shapes that each of its layers takes and gives."""

import linecache
import random
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from itertools import takewhile
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from course.display.text import without_colours
from course.errors import CourseError
from course.language import _
from course.shape_doctor import layer_kinds
from course.shape_doctor.axes import BATCH, TIME
from course.shape_doctor.layer_inputs import LETTERS, Inputs, Names, labelled_tensors
from course.shape_doctor.layer_table import LayerCall, LayerTable, SeenTensor, folded
from course.shape_doctor.watcher import replaced, roles_in


@contextmanager
def _random_state_kept() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.accelerator.device_count())):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _own_line(frames: Iterable[tuple[FrameType, int]]) -> tuple[str, Mapping[str, Any]]:
    """The text and the variables of the first frame that is neither a framework's nor ours."""
    for frame, lineno in frames:
        home = frame.f_globals.get("__name__", "")
        if home != __name__ and home.partition(".")[0] not in ("torch", "keras"):
            return linecache.getline(frame.f_code.co_filename, lineno).strip(), frame.f_locals
    return "", {}


class _Recording:
    """One call of a throw-away model. `root` is the tree of the calls that it made."""

    def __init__(self, model: nn.Module, inputs: tuple[Any, ...], axes: list[list[str]]) -> None:
        outside = LayerCall("", "", -1, [])
        self._open = [outside]
        self._calls: Counter[str] = Counter()
        self._raised: list[tuple[Exception, LayerCall]] = []
        # Holding each tensor stops its id from being used again.
        self._known: dict[int, tuple[Tensor, list[str], int]] = {}
        for (_path, tensor), names in zip(labelled_tensors(inputs), axes):
            if isinstance(tensor, Tensor):
                self._known[id(tensor)] = tensor, list(names), len(self._known)
        self.error = ""
        try:
            with _random_state_kept(), self._watching(model):
                model(*inputs)
        except Exception as error:
            if not outside.inner:  # one of the model's hooks failed before its forward began
                outside.inner.append(
                    LayerCall("", type(model).__name__, 0, self._arguments(inputs))
                )
            self._blame(error, outside.inner[0])
        self.root = outside.inner[0]
        self._known.clear()
        self._raised.clear()

    def _shapes(self, value: Any, label: str = "") -> list[SeenTensor]:
        shapes = []
        for path, item in labelled_tensors(value, label):
            tensor = item.data if isinstance(item, PackedSequence) else item
            if tensor.is_nested:
                tensor = tensor.to_padded_tensor(0.0)
            packed, known = isinstance(item, PackedSequence), self._known.get(id(tensor))
            if known is None or len(known[1]) != tensor.ndim:
                names = [""] * tensor.ndim
                known = self._known[id(tensor)] = tensor, names, len(self._known)
            dtype = str(tensor.dtype).removeprefix("torch.")
            shapes.append(SeenTensor(path, tuple(tensor.shape), known[1], dtype, known[2], packed))
        return shapes

    def _arguments(self, args: tuple[Any, ...]) -> list[SeenTensor]:
        return self._shapes(args[0] if len(args) == 1 else args)

    @contextmanager
    def _watching(self, model: nn.Module) -> Iterator[None]:
        keras = layer_kinds.keras_of(model)
        if keras is None:
            for name, layer in model.named_modules():
                layer.forward = self._watched(name, layer, layer.forward)
            yield
            return
        # Keras checks a layer's input in `__call__`, before `forward` is reached.
        call = keras.Layer.__call__

        def watched(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
            forward = call.__get__(layer)
            real = any(not t.data.is_meta for _path, t in labelled_tensors((args, kwargs)))
            is_cell = hasattr(layer, "state_size") and not isinstance(layer, keras.layers.RNN)
            if real and not is_cell:
                forward = self._watched("" if layer is model else layer.name, layer, forward)
            return forward(*args, **kwargs)

        with keras.StatelessScope(), replaced(keras.Layer, "__call__", watched):
            yield

    def _watched(self, name: str, layer: nn.Module, forward: Callable) -> Callable[..., Any]:
        @wraps(forward)
        def watched(*args: Any, **kwargs: Any) -> Any:
            takes = self._arguments(args)
            takes += [shape for key, value in kwargs.items() for shape in self._shapes(value, key)]
            stack = traceback.walk_stack(sys._getframe())
            inside = takewhile(
                lambda pair: pair[0].f_code is not _Recording.__init__.__code__, stack
            )
            self._calls[name] += 1
            step = LayerCall(name, type(layer).__name__, len(self._open) - 1, takes)
            step.settings, step.call = layer.extra_repr(), self._calls[name]
            step.line = _own_line(inside)[0]
            self._open[-1].inner.append(step)
            self._open.append(step)
            try:
                result = forward(*args, **kwargs)
            except Exception as error:
                self._raised.append((error, step))
                raise
            finally:
                self._open.pop()
                step.weights, step.parameters = layer_kinds.weights_of(layer)
            step.gives, step.finished = self._shapes(result), True
            for shape in step.gives:
                layer_kinds.name_new_axes(layer, takes, shape)
            return result

        return watched

    def _blame(self, error: Exception, root: LayerCall) -> None:
        """Mark the layer that raised or, if the model's own code did, add a step for that line."""
        self.error = without_colours(f"{type(error).__name__}: {error}").removesuffix(": ")
        first: Any = error
        while first.__suppress_context__ and first.__context__ and not first.__cause__:
            first = first.__context__  # Keras raises the error anew in each layer that it leaves
        step = next((step for raised, step in self._raised if raised in (first, error)), root)
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
        # Only frames inside the innermost layer count: one further out merely called it.
        line, variables = _own_line(takewhile(lambda f: f[0].f_globals is not globals(), frames))
        if not variables and not line:
            step.failed = True
            return
        used = dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*", line))
        takes = [shape for word in used for shape in self._shapes(variables.get(word), word)]
        step.inner.append(LayerCall("", "", step.depth + 1, takes, line=line, failed=True))


def _follow(
    root: LayerCall, size: Mapping[str, int], probes: Mapping[str, tuple[int, LayerCall]]
) -> None:
    """Name each axis that grows in proportion to B or T. Equal sizes alone would prove nothing."""
    others = {
        letter: {(step.name, step.call): step for step in probe.walk()}
        for letter, (_size, probe) in probes.items()
    }
    for step in root.walk():
        for side in ("takes", "gives"):
            for place, shape in enumerate(getattr(step, side)):
                letters: list[list[str]] = [[] for _size in shape.sizes]
                for letter, (changed, _root) in probes.items():
                    twins = getattr(others[letter].get((step.name, step.call)), side, [])
                    if place < len(twins) and len(twins[place].sizes) == len(shape.sizes):
                        for axis, (n, m) in enumerate(zip(shape.sizes, twins[place].sizes)):
                            if n and n * changed == m * size[letter]:
                                letters[axis].append(letter)
                for axis, found in enumerate(letters):
                    factor, rest = divmod(shape.sizes[axis], int(np.prod([size[k] for k in found])))
                    if found and not rest and not shape.packed:
                        shape.names[axis] = "*".join([str(factor)] * (factor > 1) + found)


class LayerTracer:
    """Traces a model at any batch size. It works on copies, so the model is left as it was.

    `names` names the axes of the first input, or is a list with a string for each input tensor.
    Without it, axis 0 of the first input is the batch, unless the model's layers read it as time.
    """

    def __init__(self, model: nn.Module, *inputs: Any, names: Names = None) -> None:
        if isinstance(model, type):
            raise CourseError(_("Build the model first: pass {name}(...).", name=model.__name__))
        if not isinstance(model, nn.Module):
            raise CourseError(
                _("Give the model first: a PyTorch model, or a Keras model on the torch backend.")
            )
        if any(isinstance(layer, torch.jit.ScriptModule) for layer in model.modules()):
            raise CourseError(_("TorchScript hides its layers. Pass the model it was made from."))
        if layer_kinds.keras_of(model):
            inputs = layer_kinds.keras_inputs(model, inputs)
        self._inputs = Inputs(inputs, names)
        # torch.compile wraps a model, and would try to compile the tracing too.
        self._model = layer_kinds.copy_of(getattr(model, "_orig_mod", model))
        if self._inputs.assumed and (time_first := self._time_first_names()):
            self._inputs = Inputs(inputs, time_first)
            self._inputs.assumed = True
        self.batch = self._inputs.sizes.get("B")  # as given; None if there is no batch axis
        self._traces: dict[int | None, LayerTable] = {}
        self._given = self._run({})

    def _time_first_names(self) -> str | None:
        """The first input's axes, if the doctor sees a layer step along axis 0."""
        values = self._inputs.resized({})
        first: Any = next(labelled_tensors(values))[1]
        model = layer_kinds.copy_of(self._model)
        roles = roles_in(lambda: _Recording(model, values, self._inputs.axes), first)
        letters = [LETTERS[role] if role in (BATCH, TIME) else "?" for role in roles]
        return " ".join(letters) if letters[:1] == ["T"] and letters.count("B") < 2 else None

    def _run(self, sizes: Mapping[str, int]) -> _Recording:
        return _Recording(
            layer_kinds.copy_of(self._model), self._inputs.resized(sizes), self._inputs.axes
        )

    def trace(self, batch: int | None = None) -> LayerTable:
        """The shapes at this batch size, or at that of the inputs."""
        batch = self.batch if batch is None else batch
        if batch != self.batch and (self.batch is None or batch is None or batch < 1):
            raise CourseError(
                _("The batch size must be 1 or more, and the input needs a batch axis.")
            )
        if batch not in self._traces:
            sizes = {k: n for k, n in self._inputs.sizes.items() if n}
            sizes |= {"B": batch} if batch else {}
            run = self._given if batch == self.batch else self._run(sizes)
            probes = {}
            for letter, size in sizes.items():
                given = self._inputs.sizes[letter]
                if size != given > 1 and not self._given.error:
                    probes[letter] = given, self._given.root
                else:
                    probes[letter] = size + 1, self._run({**sizes, letter: size + 1}).root
            _follow(run.root, sizes, probes)
            self._traces[batch] = LayerTable(
                list(folded([run.root])), run.error, self._inputs.assumed
            )
        return self._traces[batch]
