"""Run a copy of a model, and write down the shapes that each of its layers takes and gives."""

import copy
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
from torch.nn.parameter import is_lazy
from torch.nn.utils.rnn import PackedSequence
from torch.overrides import TorchFunctionMode

from course.errors import CourseError
from course.shape_doctor.layer_inputs import Inputs, Names, tensors_in
from course.shape_doctor.layer_table import Shape, Step, Trace, folded

# PyTorch's families of layers that leave every axis where it is.
_KEEP_AXES = {
    f"torch.nn.modules.{family}"
    for family in ("activation", "batchnorm", "dropout", "normalization", "pooling")
}


class _DetachComputed(TorchFunctionMode):
    """deepcopy refuses a tensor with a history, such as a state kept from the last batch."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def _copy_of(model: nn.Module) -> nn.Module:
    try:
        with _DetachComputed():
            return copy.deepcopy(model)
    except (TypeError, RuntimeError, copy.Error) as error:
        raise CourseError(
            f"The trace runs on a copy, and this model cannot be copied: {error}. "
            "Take that attribute off the model, or trace one of its parts."
        ) from error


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
    """The text and the variables of the first frame that is neither PyTorch's nor ours."""
    for frame, lineno in frames:
        home = frame.f_globals.get("__name__", "")
        if home != __name__ and home.partition(".")[0] != "torch":
            return linecache.getline(frame.f_code.co_filename, lineno).strip(), frame.f_locals
    return "", {}


def _name_new_axes(layer: nn.Module, takes: list[Shape], shape: Shape) -> None:
    """Name those axes of a result whose meaning follows from the kind of layer."""
    if not type(layer).__module__.startswith("torch.nn."):
        return  # a subclass may return anything
    if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d):
        shape.names[-len(layer.kernel_size) - 1] = "C"
    elif isinstance(layer, nn.Embedding):
        shape.names[-1] = "E"
    elif isinstance(layer, nn.RNNBase | nn.RNNCellBase):
        widths = {layer.hidden_size: "H"}
        if getattr(layer, "bidirectional", False):
            widths[2 * layer.hidden_size] = "D*H"
        shape.names[-1] = widths.get(shape.sizes[-1], "")
    elif type(layer).__module__ in _KEEP_AXES and len(takes) == 1:
        for axis, (name, size) in enumerate(zip(takes[0].names, takes[0].sizes)):
            if shape.sizes[axis : axis + 1] == (size,) and name in ("C", "E", "H", "D*H"):
                shape.names[axis] = name


class _Run:
    """One call of a throw-away model. `root` is the tree of the calls that it made."""

    def __init__(self, model: nn.Module, inputs: tuple[Any, ...], axes: list[list[str]]) -> None:
        outside = Step("", "", -1, [])
        self._open = [outside]
        self._calls: Counter[str] = Counter()
        self._raised: list[tuple[Exception, Step]] = []
        # Holding each tensor stops its id from being used again.
        self._known: dict[int, tuple[Tensor, list[str], int]] = {}
        for (_, tensor), names in zip(tensors_in(inputs), axes):
            if isinstance(tensor, Tensor):
                self._known[id(tensor)] = tensor, list(names), len(self._known)
        for name, layer in model.named_modules():
            layer.forward = self._watched(name, layer)
        self.error = ""
        try:
            with _random_state_kept():
                model(*inputs)
        except Exception as error:
            if not outside.inner:  # one of the model's hooks failed before its forward began
                outside.inner.append(Step("", type(model).__name__, 0, self._arguments(inputs)))
            self._blame(error, outside.inner[0])
        self.root = outside.inner[0]
        self._known.clear()
        self._raised.clear()

    def _shapes(self, value: Any, label: str = "") -> list[Shape]:
        shapes = []
        for path, item in tensors_in(value, label):
            tensor = item.data if isinstance(item, PackedSequence) else item
            if tensor.is_nested:
                tensor = tensor.to_padded_tensor(0.0)
            packed, known = isinstance(item, PackedSequence), self._known.get(id(tensor))
            if known is None or len(known[1]) != tensor.ndim:
                names = ["steps"] * packed + [""] * (tensor.ndim - packed)
                known = self._known[id(tensor)] = tensor, names, len(self._known)
            dtype = str(tensor.dtype).removeprefix("torch.")
            shapes.append(Shape(path, tuple(tensor.shape), known[1], dtype, known[2], packed))
        return shapes

    def _arguments(self, args: tuple[Any, ...]) -> list[Shape]:
        return self._shapes(args[0] if len(args) == 1 else args)

    def _watched(self, name: str, layer: nn.Module) -> Callable[..., Any]:
        forward = layer.forward

        @wraps(forward)
        def watched(*args: Any, **kwargs: Any) -> Any:
            takes = self._arguments(args)
            takes += [shape for key, value in kwargs.items() for shape in self._shapes(value, key)]
            stack = traceback.walk_stack(sys._getframe())
            inside = takewhile(lambda pair: pair[0].f_code is not _Run.__init__.__code__, stack)
            self._calls[name] += 1
            step = Step(name, type(layer).__name__, len(self._open) - 1, takes)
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
                own = layer.named_parameters(recurse=False)
                step.weights = {key: tuple(p.shape) for key, p in own if not is_lazy(p)}
                step.parameters = sum(p.numel() for p in layer.parameters() if not is_lazy(p))
            step.gives, step.finished = self._shapes(result), True
            for shape in step.gives:
                _name_new_axes(layer, takes, shape)
            return result

        return watched

    def _blame(self, error: Exception, root: Step) -> None:
        """Mark the layer that raised or, if the model's own code did, add a step for that line."""
        self.error = f"{type(error).__name__}: {error}".removesuffix(": ")
        step = next((step for raised, step in self._raised if raised is error), root)
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
        # Only frames inside the innermost layer count: one further out merely called it.
        line, variables = _own_line(takewhile(lambda f: f[0].f_globals is not globals(), frames))
        if not variables and not line:
            step.failed = True
            return
        used = dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d]\w*", line))
        takes = [shape for word in used for shape in self._shapes(variables.get(word), word)]
        step.inner.append(Step("a line of code", "", step.depth + 1, takes, line=line, failed=True))


def _follow(root: Step, size: Mapping[str, int], probes: Mapping[str, tuple[int, Step]]) -> None:
    """Name each axis that grows in proportion to B or T. Equal sizes alone would prove nothing."""
    others = {
        letter: {(step.name, step.call): step for step in probe.walk()}
        for letter, (_, probe) in probes.items()
    }
    for step in root.walk():
        for side in ("takes", "gives"):
            for place, shape in enumerate(getattr(step, side)):
                letters: list[list[str]] = [[] for _ in shape.sizes]
                for letter, (changed, _) in probes.items():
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
    Without it, axis 0 of the first input is taken for the batch.
    """

    def __init__(self, model: nn.Module, *inputs: Any, names: Names = None) -> None:
        if isinstance(model, type) and issubclass(model, nn.Module):
            raise CourseError(f"Build the model first: pass {model.__name__}(...), not the class.")
        if not isinstance(model, nn.Module):
            raise CourseError(
                f"The first argument must be an nn.Module, not a {type(model).__name__}. "
                "Give the model first, and then its input."
            )
        if any(isinstance(layer, torch.jit.ScriptModule) for layer in model.modules()):
            raise CourseError("TorchScript hides its layers. Pass the model it was made from.")
        self._inputs = Inputs(inputs, names)
        # torch.compile wraps a model, and would try to compile the tracing too.
        self._model = _copy_of(getattr(model, "_orig_mod", model))
        self.batch = self._inputs.sizes.get("B")  # as given; None if there is no batch axis
        self._traces: dict[int | None, Trace] = {}
        self._given = self._run({})

    def _run(self, sizes: Mapping[str, int]) -> _Run:
        return _Run(_copy_of(self._model), self._inputs.resized(sizes), self._inputs.axes)

    def trace(self, batch: int | None = None) -> Trace:
        """The shapes at this batch size, or at that of the inputs."""
        batch = self.batch if batch is None else batch
        if batch != self.batch and (self.batch is None or batch is None or batch < 1):
            raise CourseError("The batch size must be at least 1, and an input needs a batch axis.")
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
            self._traces[batch] = Trace(list(folded([run.root])), run.error, self._inputs.assumed)
        return self._traces[batch]
