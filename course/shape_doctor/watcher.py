"""Intercepting PyTorch's calls without changing what they do."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, wraps
from traceback import walk_stack
from types import FrameType, FunctionType, TracebackType
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode, _get_current_function_mode, _pop_mode_temporarily

from course.shape_doctor import rules
from course.shape_doctor.call import TorchCall
from course.shape_doctor.evidence import Casebook
from course.shape_doctor.places import Place, learner_place, owner
from course.shape_doctor.report import ShapeReport

_log = logging.getLogger(__name__)

# These layers are followed as one step. Their `forward` is wrapped, because a global hook
# sees neither keyword arguments nor a direct call of `forward`.
_LAYERS: dict[Any, str] = {
    **dict.fromkeys([nn.RNN, nn.GRU, nn.LSTM], "recurrent_layer"),
    **dict.fromkeys([nn.RNNCell, nn.GRUCell, nn.LSTMCell], "recurrent_cell"),
    **dict.fromkeys([nn.MultiheadAttention, nn.Transformer], "attention_layer"),
    **dict.fromkeys([nn.TransformerEncoderLayer, nn.TransformerEncoder], "attention_layer"),
    **dict.fromkeys([nn.TransformerDecoderLayer, nn.TransformerDecoder], "attention_layer"),
}
_TENSOR_PROPERTIES = {"T", "mT", "data"}
_QUESTIONS = {"dim", "numel", "stride", "is_contiguous", "is_floating_point", "has_names", "hash"}


@lru_cache(maxsize=4096)
def _operation(func: Any) -> str | None:
    """One name for `add`, `add_` and `__radd__`; None for a call that moves no values."""
    name = getattr(func, "__name__", "")
    if name in ("__get__", "__set__"):
        name = getattr(func.__self__, "__name__", "")
        return name if name in _TENSOR_PROPERTIES and func.__name__ == "__get__" else None
    name = name.strip("_")
    if name[1:] in ("add", "sub", "mul", "div", "truediv", "pow", "and", "or") and name[0] in "ri":
        name = name[1:]
    return None if name in _QUESTIONS else name


class _Watcher(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.case = Casebook()
        self.failure: tuple[TorchCall, Exception] | None = None
        self.thread: int | None = threading.get_ident()
        self.aside = False

    def __torch_function__(
        self, func: Any, types: Any, args: tuple = (), kwargs: Any = None
    ) -> Any:
        __tracebackhide__ = True
        name, caller, kwargs = _operation(func), sys._getframe(1), kwargs or {}
        if name is None or self.aside or owner(caller.f_code.co_filename) == "housekeeping":
            return func(*args, **kwargs)
        if name == "stack" and owner(caller.f_code.co_filename) == "loader":
            name = "DataLoader"
        return self.observe(name, func, args, kwargs, caller)

    def observe(
        self, name: str, func: Any, args: tuple, kwargs: dict, caller: FrameType, layer: Any = None
    ) -> Any:
        __tracebackhide__ = True
        # An exporter that traces would record our own questions about a tensor, and warn of each.
        if torch.jit.is_tracing():
            return func(*args, **kwargs)
        place = learner_place(walk_stack(caller))
        call = _safely(TorchCall, self.case, name, args, kwargs, place, layer)
        try:
            result = func(*args, **kwargs)
        except Exception as error:
            self.failure = call and (call, error)
            raise
        if call is not None:
            call.result, call.function = result, func
            _safely(rules.follow, call)
        return result

    @contextmanager
    def stepping_aside(self) -> Iterator[None]:
        """Leave the stack of modes, since any mode there turns off attention's fast path."""
        with ExitStack() as stack:
            if _get_current_function_mode() is self:
                stack.enter_context(_pop_mode_temporarily())
            stack.callback(setattr, self, "aside", self.aside)
            self.aside = True
            yield

    def wrap(self, forward: Callable, name: str) -> Callable:
        def run(layer: nn.Module, args: tuple, kwargs: dict) -> Any:
            __tracebackhide__ = True
            if self.aside or threading.get_ident() != self.thread:
                return forward(layer, *args, **kwargs)
            with self.stepping_aside():
                bound = forward.__get__(layer)
                return self.observe(name, bound, args, kwargs, sys._getframe(1), layer)

        def watched(layer: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return run(layer, args, kwargs)

        # TorchScript compiles the original's source, but seeks its names in the wrapper's globals.
        twin = FunctionType(watched.__code__, forward.__globals__, closure=watched.__closure__)
        return wraps(forward)(twin)

    def name(self, tensor: torch.Tensor, names: str) -> None:
        with self.stepping_aside():
            rules.name_axes(self.case, tensor, names, learner_place(walk_stack(sys._getframe())))


def _safely(rule: Callable, *args: Any) -> Any:
    """A call that a rule cannot follow loses the trail; it must never stop the program."""
    try:
        return rule(*args)
    except Exception:
        _log.debug("The doctor lost the trail.", exc_info=True)
        return None


@contextmanager
def replaced(cls: type, method: str, stand_in: Callable) -> Iterator[None]:
    original = getattr(cls, method)
    setattr(cls, method, stand_in)
    try:
        yield
    finally:
        setattr(cls, method, original)


def roles_in(program: Callable[[], object], tensor: torch.Tensor) -> list[str | None]:
    """What a program's layers take each axis of one of its inputs for."""
    watching = watch()
    with watching:
        axes = watching._watcher.case.trail(tensor, Place()).axes
        program()
    return [axis.role for axis in axes]


class watch:
    """`with watch() as report:` fills the report, annotates any exception, and shows nothing.

    Each argument names a tensor's axes: `watch((x, "batch time feature"))`.
    """

    def __init__(self, *named: tuple[torch.Tensor, str]) -> None:
        self._named = named

    def __enter__(self) -> ShapeReport:
        self._watcher = watcher = _Watcher()
        self.report = ShapeReport(watcher.name)
        for tensor, names in map(rules.named_pair, self._named):
            watcher.name(tensor, names)
        self._undo = ExitStack()
        methods = [(layer, "forward", name) for layer, name in _LAYERS.items()]
        if keras := sys.modules.get("keras"):
            methods += [(keras.Layer, "__call__", "keras_layer")]
            methods += [(keras.Loss, "__call__", "keras_loss")]
        for layer, method, name in methods:
            watched = watcher.wrap(getattr(layer, method), name)
            self._undo.enter_context(replaced(layer, method, watched))
        self._undo.enter_context(watcher)
        return self.report

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._undo.close()
        watcher = self._watcher
        failure, watcher.failure, watcher.thread = watcher.failure, None, None
        cause = None
        if isinstance(error, Exception):
            chain = (error, error.__cause__, error.__context__)
            call = failure[0] if failure and failure[1] in chain else None
            cause = _safely(rules.explain, watcher.case, call, error)
        self.report._fill(rules.conclude(watcher.case, cause, finished=error is None))
        note = str(self.report)
        if error and self.report.findings and note not in getattr(error, "__notes__", ()):
            error.add_note(note)
