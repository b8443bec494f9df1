"""Chapter 12: the host and the device after each stage, from the NPU model's snapshots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from textwrap import wrap

import numpy as np
import torch

from course import npu
from course.display.drawing import Box, Cell, Picture
from course.npu.staged import STAGES, BadStatus, StagedCall
from course.npu.tiling import AXES, INPUTS, OUTPUTS
from course.widgets.explorer import Explorer, menu, slider, switch

T, B, F, H = 6, 3, 4, 5
ROW = 21
NAMES, TENSORS, ARRAYS, BUFFERS = 186, 488, 566, 700  # the left edge of each column

# Each stage's name in the list, its code, and what to notice.
_STORY = {
    "start": (
        "start",
        "aclInit(nullptr);  aclrtSetDevice(0);  aclrtCreateStream(stream)",
        "The arrays are on the host. The device has nothing but an empty queue.",
    ),
    "allocate": (
        "allocate",
        "aclrtMalloc(buffer, array.nbytes, ACL_MEM_MALLOC_HUGE_FIRST)",
        "Every tensor gets a buffer, the outputs too. A buffer has a size but no shape.",
    ),
    "copy_in": (
        "copy in",
        "aclrtMemcpy(buffer, array.nbytes, array, array.nbytes, ACL_MEMCPY_HOST_TO_DEVICE)",
        "The bytes of the inputs cross over. The outputs have nothing to send.",
    ),
    "describe": (
        "describe",
        "aclCreateTensor(shape, rank, ACL_FLOAT16, nullptr, 0, ACL_FORMAT_ND, shape, rank, buffer)",
        "An aclTensor says how to read a buffer. Nothing on the device changes.",
    ),
    "phase_1": (
        "phase 1",
        "aclnnBidirectionLSTMGetWorkspaceSize(x, initH, ..., outputCOut, size, executor)",
        "The descriptions are checked and a plan is made. No value is read.",
    ),
    "reserve": (
        "workspace",
        "aclrtMalloc(workspace, size.value, ACL_MEM_MALLOC_HUGE_FIRST)",
        "The caller allocates the scratch memory that phase 1 asked for.",
    ),
    "phase_2": (
        "phase 2",
        "aclnnBidirectionLSTM(workspace.value, size.value, executor.value, stream.value)",
        "The work joins the queue, and the executor is spent. The outputs are still unwritten.",
    ),
    "wait": (
        "wait",
        "aclrtSynchronizeStream(stream.value)",
        "The host waits for the queue to empty. Only then are the outputs sure to exist.",
    ),
    "copy_out": (
        "copy out",
        "aclrtMemcpy(array, array.nbytes, buffer, array.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)",
        "The three results cross back, as fp16.",
    ),
    "release": (
        "release",
        "aclDestroyTensor(t); aclrtFree(p); aclrtDestroyStream(s); aclrtResetDevice(0); "
        "aclFinalize()",
        "Everything that was created is given back.",
    ),
}


def _change(name: str, spoil: Callable[[np.ndarray], np.ndarray]) -> Callable[[StagedCall], None]:
    def start(call: StagedCall) -> None:
        call.host[name] = np.ascontiguousarray(spoil(call.host[name]))
        call.start()

    return start


def _drop(name: str) -> Callable[[StagedCall], None]:
    def start(call: StagedCall) -> None:
        call.host.pop(name, None)
        call.start()

    return start


def _halve_size(call: StagedCall) -> None:
    call.size.value //= 2
    call.reserve()


def _free_early(call: StagedCall) -> None:
    call.phase_2()
    npu.aclrtFree(call.buffers["workspace"])


def _keep_workspace(call: StagedCall) -> None:
    del call.buffers["workspace"]
    call.release()


# The stage that each fault spoils, and what runs in its place.
FAULTS: dict[str, tuple[str, Callable[[StagedCall], None]]] = {
    "nothing": ("", StagedCall.start),
    "pass null for initH": ("start", _drop("initH")),
    "pass null for bHhOptional": ("start", _drop("bHhOptional")),
    "leave x as float32": ("start", _change("x", lambda x: x.astype(np.float32))),
    "leave x batch-first": ("start", _change("x", lambda x: x.swapaxes(0, 1))),
    "reshape a batch-first x to (T, B, F)": (
        "start",
        _change("x", lambda x: x.swapaxes(0, 1).reshape(x.shape)),
    ),
    "forget to copy x in": ("copy_in", lambda call: call.copy_in(INPUTS[1:])),
    "halve the workspace size": ("reserve", _halve_size),
    "run phase 2 twice": ("phase_2", lambda call: call.run(["phase_2", "phase_2"])),
    "free the workspace after phase 2": ("phase_2", _free_early),
    "skip the wait": ("wait", lambda call: None),
    "never free the workspace": ("release", _keep_workspace),
}


@dataclass(frozen=True)
class Moment:
    """How things stand after one stage."""

    device: npu.Snapshot
    host: dict[str, np.ndarray]
    addresses: dict[str, int]
    failure: str  # a status, the kind of a diagnostic, or "" if the stage succeeded
    gap: float  # between the host's yOut and nn.LSTM's


@cache
def moments(fault: str, isbias: bool, bidirection: bool) -> list[Moment]:
    """Run the call with this fault, as far as it gets."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(12)
        lstm, x = torch.nn.LSTM(F, H, bias=isbias, bidirectional=bidirection), torch.randn(T, B, F)
        expected = lstm(x)[0].numpy()
    arrays = {name: a for name, a in npu.host_arrays(lstm, x).items() if a is not None}
    call, (spoilt, instead) = StagedCall(arrays, isbias, bidirection), FAULTS[fault]
    seen, failure = [], ""
    with npu.Device() as device:
        for stage in STAGES:
            try:
                (instead if stage == spoilt else getattr(StagedCall, stage))(call)
            except BadStatus as error:
                failure = str(error.status)
            except npu.ModelDiagnostic as error:
                failure = error.kind
            host = {name: array.copy() for name, array in call.host.items()}
            addresses = {name: pointer.address for name, pointer in call.buffers.items()}
            gap = float(np.abs(host["yOut"] - expected).max())
            seen.append(Moment(device.snapshot(), host, addresses, failure, gap))
            if failure:
                break
    return seen


def _draw_stages(picture: Picture, top: float, seen: list[Moment], spoilt: str) -> None:
    for index, stage in enumerate(STAGES):
        y, done = top + 38 * index, index < len(seen)
        failure = seen[index].failure if done else ""
        tone = "bad" if failure else "ink" if done else "muted"
        current = index == len(seen) - 1
        picture.rect(Box(0, y, 160, 32), tone, strength=0.12 * done, outline=2 * current)
        picture.text(8, y + 21, f"{index + 1} {_STORY[stage][0]}", tone, bold=current)
        if done:
            mark = "✗" if failure else "spoilt" if stage == spoilt else "✓"
            picture.text(152, y + 21, mark, "good" if mark == "✓" else "bad", anchor="end")


def _buffer_cell(name: str, now: Moment) -> Cell | None:
    blocks = {block.address: block for block in now.device.allocations}
    block = blocks.get(now.addresses.get(name, -1))
    if name == "workspace":  # still there when the caller has lost its address
        block = next((b for b in blocks.values() if b.role == name), block)
    if block is None:
        return None
    state = "scratch" if name == "workspace" else "unwritten"
    if block.written and name in now.host:
        state = f"{np.frombuffer(block.data, now.host[name].dtype)[0]:z.2f} …"
    note = f"The buffer of {name}: {block.size:,} bytes at {block.address:#x}."
    tone, strength = ("hidden" if name in OUTPUTS else "feature", 0.3)
    if not block.written:
        tone, strength = "muted", 0.04
    return Cell(f"{block.size:,} bytes: {state}", tone, strength, name, note=note)


def _draw_row(picture: Picture, y: float, name: str, now: Moment, stage: str) -> None:
    if buffer := _buffer_cell(name, now):
        picture.cell(Box(BUFFERS, y, 165, ROW - 2), buffer)
    if name == "workspace":
        return
    if name not in now.host:
        picture.text(NAMES, y + 14, f"{name} = nullptr", "muted", mono=True)
        return
    array = now.host[name]
    letters = AXES[name].replace("I", "F").replace("*", "").strip("(,)").split(", ")
    if name == "x" and array.shape[0] == B:
        letters = ["B", "T", "F"]
    picture.shape(NAMES, y + 14, name, list(zip(letters, array.shape)))
    waiting = name in OUTPUTS and not array.any()
    sums = f"{' × '.join(map(str, array.shape))} numbers × {array.itemsize} bytes = {array.nbytes}"
    text = "empty" if waiting else f"{array.flat[0]:z.2f} …"
    tone = "muted" if waiting else "hidden" if name in OUTPUTS else "feature"
    note = f"{name} on the host: {sums} bytes."
    picture.cell(
        Box(ARRAYS, y, 70, ROW - 2), Cell(text, tone, 0.04 if waiting else 0.3, name, note=note)
    )
    for tensor in now.device.tensors:
        if tensor.address == now.addresses.get(name):
            kind = "fp16" if tensor.data_type == npu.ACL_FLOAT16 else "fp32"
            note = (
                f"Read the bytes at {tensor.address:#x} as {kind}, with shape {tensor.shape} and "
                f"strides {tensor.strides}."
            )
            picture.cell(Box(TENSORS, y, 70, ROW - 2), Cell(kind, "layer", 0.2, name, note=note))
    ends = [(ARRAYS + 78, y + 10), (BUFFERS - 6, y + 10)]
    if stage == "copy_in" and buffer and buffer.tone != "muted":
        picture.line(ends, "ink", arrow=True)
    if stage == "copy_out" and name in OUTPUTS and not waiting:
        picture.line(ends[::-1], "ink", arrow=True)


def _draw_plan_and_queue(picture: Picture, y: float, now: Moment) -> None:
    for executor in now.device.executors:
        state = "spent" if executor.released else "ready"
        text = f"executor: {state}; asked for {executor.workspace_size:,} bytes"
        note = "The plan holds the shapes, the switches and the address of each tensor."
        plan = Cell(text, "layer", 0.04 if executor.released else 0.3, "plan", [*now.host], note)
        picture.cell(Box(NAMES, y, ARRAYS + 70 - NAMES, 26), plan)
    if now.device.streams:
        queue = Cell("stream: empty", "muted", 0.04, "queue", note="No work is waiting.")
        for task in now.device.queued:
            note = f"The task will read {len(task.reads)} buffers and write {len(task.writes)}."
            links = [*task.reads, *task.writes]
            queue = Cell("stream: 1 task waiting", "time", 0.35, "queue", links, note, marked=True)
        picture.cell(Box(BUFFERS, y, 165, 26), queue)


def _outcome(now: Moment, stage: str) -> tuple[str, str, str]:
    """A tone, a headline and the detail."""
    detail = now.device.calls[-1].message or ""
    if now.failure.isdigit():
        return "bad", f"Status {now.failure}, {npu.status_name(int(now.failure))}", detail
    if now.failure:
        return "bad", f"The model's own diagnostic, with no CANN status: {now.failure}", detail
    if stage not in ("copy_out", "release"):
        return "ink", "Every status so far is 0.", ""
    detail = f"The largest difference from nn.LSTM's output is {now.gap:.4f}."
    if now.gap > 2e-3:
        return "bad", "Every status is 0, and the answer is wrong.", detail
    return "good", "Every status is 0, and the answer is right.", detail


def draw_call(step: int, fault: str, isbias: bool, bidirection: bool) -> Picture:
    seen = moments(fault, isbias, bidirection)[:step]
    now, stage, spoilt = seen[-1], STAGES[len(seen) - 1], FAULTS[fault][0]
    title, code, lesson = _STORY[stage]
    if now.failure:
        lesson = f"The program stops here, at step {len(seen)}. The fault: {fault}."
    elif stage == spoilt:
        lesson = f"The fault goes in here: {fault}. Step on to see whether anything notices."
    tone, headline, detail = _outcome(now, stage)
    picture = Picture(f"The two-phase call at step {len(seen)}, {title}. {lesson} {headline}")
    picture.text(0, picture.code(0, 0, code).bottom + 20, lesson)

    top = 64
    _draw_stages(picture, top + 6, seen, spoilt)
    picture.rect(Box(NAMES - 10, top, ARRAYS + 90 - NAMES, 386))
    picture.rect(Box(BUFFERS - 10, top, 185, 386))
    picture.text(NAMES, top + 19, "Host", bold=True)
    picture.text(TENSORS + 35, top + 19, "aclTensor", "muted", size=12, anchor="middle")
    picture.text(ARRAYS + 35, top + 19, "array", "muted", size=12, anchor="middle")
    picture.text(BUFFERS, top + 19, "Device (modelled)", bold=True)
    for index, name in enumerate([*AXES, "workspace"]):
        _draw_row(picture, top + 29 + index * ROW, name, now, stage)
    _draw_plan_and_queue(picture, top + 351, now)

    picture.text(0, top + 410, headline, tone, bold=True)
    for index, line in enumerate(wrap(detail, 118)):
        picture.text(0, top + 430 + 18 * index, line)
    return picture


def npu_explorer() -> Explorer:
    """Step through the two-phase call on the CPU model, and break it on purpose."""
    return Explorer(
        draw_call,
        step=slider("step", 1, len(STAGES), 7),
        fault=menu("break", list(FAULTS)),
        isbias=switch("isbias", True),
        bidirection=switch("bidirection", True),
    )
