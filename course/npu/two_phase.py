"""The operator's two phases, and the executor that passes between them."""

from dataclasses import replace
from itertools import product

from course.language import _
from course.npu import calls, codes, tiling
from course.npu.calls import logged
from course.npu.device import Device
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Executor, Ref, Stream, Task, Tensor, row_major
from course.npu.memory import Pointer, Span
from course.npu.tensors import aligned_address
from course.npu.tiling import AXES, INPUTS, OUTPUTS


@logged
def aclnnBidirectionLSTMGetWorkspaceSize(
    x: Tensor | None,
    initH: Tensor | None,
    initC: Tensor | None,
    wIh: Tensor | None,
    wHh: Tensor | None,
    bIhOptional: Tensor | None,
    bHhOptional: Tensor | None,
    wIhReverseOptional: Tensor | None,
    wHhReverseOptional: Tensor | None,
    bIhReverseOptional: Tensor | None,
    bHhReverseOptional: Tensor | None,
    numLayers: int,
    isbias: bool,
    batchFirst: bool,
    bidirection: bool,
    yOut: Tensor | None,
    outputHOut: Tensor | None,
    outputCOut: Tensor | None,
    workspaceSize: Ref | None,
    executor: Ref | None,
) -> int:
    """Phase 1: check the shapes, then fill in `workspaceSize.value` and `executor.value`."""
    arguments = dict(locals())
    device = calls.ready_device()
    tensors = {
        name: tensor for name in AXES if (tensor := calls.handle(name, arguments[name], Tensor))
    }
    layers = calls.integer("numLayers", numLayers)
    switches = [
        calls.switch(name, arguments[name]) for name in ("isbias", "batchFirst", "bidirection")
    ]
    workspaceSize = calls.out_parameter("workspaceSize", workspaceSize)
    executor = calls.out_parameter("executor", executor)

    for name in AXES:
        if name not in tensors and not name.endswith("Optional"):
            text = _("{name} is null, but is always needed.", name=name)
            raise Rejected(codes.ACLNN_ERR_PARAM_NULLPTR, text)
    if workspaceSize is None or executor is None:
        name = "executor" if executor is None else "workspaceSize"
        text = _("{name} is null. Pass a Ref() for the call to fill in.", name=name)
        raise Rejected(codes.ACLNN_ERR_PARAM_NULLPTR, text)
    views = {name: tensor.view for name, tensor in tensors.items()}
    used, size = tiling.plan(views, layers, *switches)

    for name, tensor in tensors.items():
        tensor.role = name
        if tensor.view.data:
            tensor.view.data.allocation.role = name
    device.executors.append(Executor(device.key, len(device.executors) + 1, views, used, size))
    workspaceSize.value, executor.value = size, device.executors[-1]
    return codes.ACL_SUCCESS


@logged
def aclnnBidirectionLSTM(
    workspace: Pointer | None, workspaceSize: int, executor: Executor | None, stream: Stream | None
) -> int:
    """Phase 2: queue the work. Success does not mean that it has run."""
    device = calls.ready_device()
    executor = calls.handle("executor", executor, Executor)
    # Before the size's type, because a failed phase 1 leaves both results unset.
    if executor is None:
        raise Rejected(codes.ACLNN_ERR_PARAM_NULLPTR, _("executor is null. Did phase 1 succeed?"))
    workspace = calls.handle("workspace", workspace, Pointer)
    size = calls.unsigned("workspaceSize", workspaceSize)
    stream = calls.stream_or_default(stream)
    if size > 0 and workspace is None:
        raise Rejected(codes.ACLNN_ERR_PARAM_NULLPTR, _("{name} is null.", name="workspace"))
    if size < (asked := executor.workspace_size):
        text = _("workspaceSize is {size}, but phase 1 asked for {asked}.", size=size, asked=asked)
        raise Rejected(codes.ACLNN_ERR_PARAM_INVALID, text)

    if executor.used and workspace:
        _refuse_strides(executor)
        spans = {name: executor.views[name].span(name) for name in executor.used}
        results = [spans.pop(name) for name in OUTPUTS]
        scratch = Span("workspace", workspace, executor.workspace_size)
        task = Task(executor.number, executor.used, tuple(spans.values()), (*results, scratch))
        _refuse_overlaps(device, task, stream)
        workspace.allocation.role = "workspace"
        stream.queue.append(task)
        executor.launches += 1
    executor.released = not executor.repeatable
    return codes.ACL_SUCCESS


def _refuse_strides(executor: Executor) -> None:
    for name, view in executor.views.items():
        if view.contiguous:
            continue
        text = _("{name} has strides {strides}.", name=name, strides=view.strides) + " "
        text += _("Make it contiguous, with strides {strides}.", strides=row_major(view.shape))
        if name in INPUTS:
            executor.released = not executor.repeatable  # only the first three rejections spare it
            raise Rejected(codes.ACLNN_ERR_INNER, text)
        raise ModelDiagnostic("strided-output", text)


def _refuse_overlaps(device: Device, task: Task, stream: Stream) -> None:
    spans = task.reads + task.writes
    for written in task.writes:
        for span in spans:
            if span is not written and span.overlaps(written):
                text = _("{one} and {other} share bytes.", one=span.name, other=written.name) + " "
                text += _("Each output and the workspace need their own memory.")
                raise ModelDiagnostic("overlap", text)
    others = [other for other in device.streams if other is not stream]
    for other, span in product(others, spans):
        if any(queued.clash(span, writing=span in task.writes) for queued in other.queue):
            text = _(
                "Work queued on {stream} still uses the bytes of {name}. Streams do not wait for "
                "each other, so synchronise that one first.",
                stream=other,
                name=span.name,
            )
            raise ModelDiagnostic("stream-race", text)


@logged
def aclSetAclOpExecutorRepeatable(executor: Executor | None) -> int:
    """Straight after phase 1, keep the executor for many runs. It must then be destroyed."""
    _not_null(executor).repeatable = True
    return codes.ACL_SUCCESS


@logged
def aclDestroyAclOpExecutor(executor: Executor | None) -> int:
    """Release a repeatable executor."""
    _repeatable(_not_null(executor)).released = True
    return codes.ACL_SUCCESS


@logged
def aclSetInputTensorAddr(
    executor: Executor | None, index: int, tensor: Tensor | None, addr: Pointer | None
) -> int:
    """Point input `index` (0 to 10) of a repeatable executor at other memory."""
    return _repoint(INPUTS, executor, index, tensor, addr)


@logged
def aclSetOutputTensorAddr(
    executor: Executor | None, index: int, tensor: Tensor | None, addr: Pointer | None
) -> int:
    """Point output `index` (0 to 2) of a repeatable executor at other memory."""
    return _repoint(OUTPUTS, executor, index, tensor, addr)


def _repoint(
    slots: tuple[str, ...], executor: object, index: int, tensor: object, addr: object
) -> int:
    live = _not_null(executor)
    if calls.handle("tensor", tensor, Tensor) is None:
        raise Rejected(codes.ACLNN_ERR_INNER_NULLPTR, _("{name} is null.", name="tensor"))
    views = _repeatable(live).views
    if not 0 <= calls.integer("index", index) < len(slots):
        text = _("index is {index}, but must be 0 to {last}.", index=index, last=len(slots) - 1)
        raise Rejected(codes.ACLNN_ERR_PARAM_INVALID, text)
    name = slots[index]
    if name not in views:
        text = _("index {index} is {name}, which was null in phase 1.", index=index, name=name)
        raise Rejected(codes.ACLNN_ERR_PARAM_INVALID, text)
    pointer = aligned_address("addr", addr)
    views[name] = replace(views[name], data=pointer)
    if pointer:
        pointer.allocation.role = name
    return codes.ACL_SUCCESS


def _not_null(executor: object) -> Executor:
    live = calls.handle("executor", executor, Executor)
    if live is None:
        raise Rejected(codes.ACLNN_ERR_INNER_NULLPTR, _("{name} is null.", name="executor"))
    return live


def _repeatable(executor: Executor) -> Executor:
    if not executor.repeatable:
        text = _("This call needs a repeatable executor. Call aclSetAclOpExecutorRepeatable first.")
        raise ModelDiagnostic("undocumented", text)
    return executor
