"""Chapter 12: the host and the device after each stage, from the simulator's snapshots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from course import npu
from course.display.drawing import Box, Cell, Picture
from course.display.wrapping import wrap
from course.language import _, current, later
from course.npu.staged import STAGES, BadStatus, StagedCall
from course.npu.tiling import AXES, INPUTS, OUTPUTS
from course.widgets.explorer import Explorer, menu, slider, switch
from course.widgets.npu_steps import STEPS

T, B, F, H = 6, 3, 4, 5
ROW = 21
NAMES, TENSORS, ARRAYS, BUFFERS = 186, 488, 566, 700  # the left edge of each column

# Each stage's code, and what to notice.
_STORY = {
    "start": (
        "aclInit(nullptr);  aclrtSetDevice(0);  aclrtCreateStream(stream)",
        later("The arrays are on the host. The device has only an empty queue."),
    ),
    "allocate": (
        "aclrtMalloc(buffer, array.nbytes, ACL_MEM_MALLOC_HUGE_FIRST)",
        later("Every tensor gets a buffer, the outputs too. A buffer has a size but no shape."),
    ),
    "copy_in": (
        "aclrtMemcpy(buffer, array.nbytes, array, array.nbytes, ACL_MEMCPY_HOST_TO_DEVICE)",
        later("The bytes of the inputs go to the device. The outputs have nothing to send."),
    ),
    "describe": (
        "aclCreateTensor(shape, ndim, ACL_FLOAT16, nullptr, 0, ACL_FORMAT_ND, shape, ndim, buffer)",
        later("An aclTensor says how to read a buffer. Nothing on the device changes."),
    ),
    "phase_1": (
        "aclnnBidirectionLSTMGetWorkspaceSize(x, initH, ..., outputCOut, size, executor)",
        later("Phase 1 checks the descriptions and makes a plan. It reads no values."),
    ),
    "reserve": (
        "aclrtMalloc(workspace, size.value, ACL_MEM_MALLOC_HUGE_FIRST)",
        later("We allocate the workspace that phase 1 asked for."),
    ),
    "phase_2": (
        "aclnnBidirectionLSTM(workspace.value, size.value, executor.value, stream.value)",
        later("The task joins the queue, and the executor is released. The outputs are empty."),
    ),
    "wait": (
        "aclrtSynchronizeStream(stream.value)",
        later("The host waits until the queue is empty. Now the outputs are sure to exist."),
    ),
    "copy_out": (
        "aclrtMemcpy(array, array.nbytes, buffer, array.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)",
        later("The three results come back to the host, as fp16."),
    ),
    "release": (
        "aclDestroyTensor(t); aclrtFree(p); aclrtDestroyStream(s); aclrtResetDevice(0); "
        "aclFinalize()",
        later("We give back everything that we created."),
    ),
}
Stage = Callable[[StagedCall], None]


def _start_with(name: str, change: Callable[[np.ndarray], np.ndarray] | None = None) -> Stage:
    """Start with one array changed, or else null."""

    def start(call: StagedCall) -> None:
        if change:
            call.host[name] = np.ascontiguousarray(change(call.host[name]))
        else:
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


# Each fault's label, the stage that it changes, and what runs in that stage's place.
FAULTS: dict[str, tuple[str, str, Stage]] = {
    "none": (later("none"), "", StagedCall.start),
    "null-state": (later("pass null for initH"), "start", _start_with("initH")),
    "null-bias": (later("pass null for bHhOptional"), "start", _start_with("bHhOptional")),
    "fp32": (later("leave x as float32"), "start", _start_with("x", lambda x: x.astype("f4"))),
    "batch-first": (
        later("leave x batch-first"),
        "start",
        _start_with("x", lambda x: x.swapaxes(0, 1)),
    ),
    "reshaped": (
        later("reshape a batch-first x"),
        "start",
        _start_with("x", lambda x: x.swapaxes(0, 1).reshape(x.shape)),
    ),
    "no-copy": (later("forget to copy x in"), "copy_in", lambda call: call.copy_in(INPUTS[1:])),
    "half-size": (later("halve the workspace size"), "reserve", _halve_size),
    "twice": (later("run phase 2 twice"), "phase_2", lambda call: call.run(["phase_2"] * 2)),
    "early-free": (later("free the workspace after phase 2"), "phase_2", _free_early),
    "no-wait": (later("skip the wait"), "wait", lambda call: None),
    "no-free": (later("never free the workspace"), "release", _keep_workspace),
}


@dataclass(frozen=True)
class Moment:
    """How things stand after one stage."""

    device: npu.Snapshot
    host: dict[str, np.ndarray]
    addresses: dict[str, int]
    failure: str  # a status, the kind of a diagnostic, or "" if the stage succeeded
    gap: float  # between the host's yOut and nn.LSTM's


def moments(fault: str, isbias: bool, bidirection: bool) -> list[Moment]:
    """Run the call with this fault, as far as it gets."""
    # The snapshots hold the simulator's messages, so each language has its own.
    return _moments(fault, isbias, bidirection, current())


@cache
def _moments(fault: str, isbias: bool, bidirection: bool, language: str) -> list[Moment]:
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(12)
        lstm, x = torch.nn.LSTM(F, H, bias=isbias, bidirectional=bidirection), torch.randn(T, B, F)
        expected = lstm(x)[0].numpy()
    arrays = {name: a for name, a in npu.host_arrays(lstm, x).items() if a is not None}
    call, (changed, instead) = StagedCall(arrays, isbias, bidirection), FAULTS[fault][1:]
    seen, failure = [], ""
    with npu.Device() as device:
        for stage in STAGES:
            try:
                (instead if stage == changed else getattr(StagedCall, stage))(call)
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


def _draw_stages(picture: Picture, top: float, seen: list[Moment], changed: str) -> None:
    for index, stage in enumerate(STAGES):
        y, done = top + 38 * index, index < len(seen)
        failure = seen[index].failure if done else ""
        tone = "bad" if failure else "ink" if done else "muted"
        latest = index == len(seen) - 1
        picture.rect(Box(0, y, 160, 32), tone, strength=0.12 * done, outline=2 * latest)
        picture.text(8, y + 21, f"{index + 1} {_(STEPS[stage][0])}", tone, bold=latest)
        if done:
            mark = "✗" if failure else "!" if stage == changed else "✓"
            picture.text(152, y + 21, mark, "good" if mark == "✓" else "bad", anchor="end")


def _buffer_cell(name: str, now: Moment) -> Cell | None:
    blocks = {block.address: block for block in now.device.allocations}
    block = blocks.get(now.addresses.get(name, -1))
    if name == "workspace":  # still there when the caller has lost its address
        block = next((b for b in blocks.values() if b.role == name), block)
    if block is None:
        return None
    size = f"{block.size:,} B"
    text = size if name == "workspace" else _("{size}: empty", size=size)
    if block.written and name in now.host:
        text = f"{size}: {np.frombuffer(block.data, now.host[name].dtype)[0]:z.2f} …"
    note = _("The buffer of {name} has {size} bytes.", name=name, size=format(block.size, ","))
    tone, strength = ("hidden" if name in OUTPUTS else "feature", 0.3)
    if not block.written:
        tone, strength = "muted", 0.04
    return Cell(text, tone, strength, name, note=note)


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
    sums = f"{' × '.join(map(str, array.shape))} × {array.itemsize} = {array.nbytes}"
    text = _("empty") if waiting else f"{array.flat[0]:z.2f} …"
    tone = "muted" if waiting else "hidden" if name in OUTPUTS else "feature"
    note = _("On the host, {name} takes {product} bytes.", name=name, product=sums)
    picture.cell(
        Box(ARRAYS, y, 70, ROW - 2), Cell(text, tone, 0.04 if waiting else 0.3, name, note=note)
    )
    for tensor in now.device.tensors:
        if tensor.address == now.addresses.get(name):
            kind = "fp16" if tensor.data_type == npu.ACL_FLOAT16 else "fp32"
            note = _("Read the buffer as {dtype} of shape {shape}.", dtype=kind, shape=tensor.shape)
            picture.cell(Box(TENSORS, y, 70, ROW - 2), Cell(kind, "layer", 0.2, name, note=note))
    ends = [(ARRAYS + 78, y + 10), (BUFFERS - 6, y + 10)]
    if stage == "copy_in" and buffer and buffer.tone != "muted":
        picture.line(ends, "ink", arrow=True)
    if stage == "copy_out" and name in OUTPUTS and not waiting:
        picture.line(ends[::-1], "ink", arrow=True)


def _draw_plan_and_queue(picture: Picture, y: float, now: Moment) -> None:
    for executor in now.device.executors:
        text = _("executor: released") if executor.released else _("executor: ready")
        note = _("The plan holds the shapes, the switches and the address of each tensor.")
        plan = Cell(text, "layer", 0.04 if executor.released else 0.3, "plan", [*now.host], note)
        picture.cell(Box(NAMES, y, ARRAYS + 70 - NAMES, 26), plan)
    if now.device.streams:
        queue = Cell(_("stream: empty"), "muted", 0.04, "queue", note=_("No work is waiting."))
        for task in now.device.queued:
            note = _("The task will read or write each of the marked buffers.")
            links = [*task.reads, *task.writes]
            queue = Cell(_("stream: 1 task"), "time", 0.35, "queue", links, note, marked=True)
        picture.cell(Box(BUFFERS, y, 165, 26), queue)


def _outcome(now: Moment, stage: str) -> tuple[str, str, str]:
    """A tone, a headline and the detail."""
    detail = now.device.calls[-1].message or ""
    if now.failure.isdigit():
        name = npu.status_name(int(now.failure))
        return "bad", _("The status is {code}, {name}.", code=now.failure, name=name), detail
    if now.failure:
        return "bad", _("The simulator raises a diagnostic: {kind}.", kind=now.failure), detail
    if stage not in ("copy_out", "release"):
        return "ink", _("Every status so far is 0."), ""
    detail = _("The largest difference from nn.LSTM's output is {gap}.", gap=format(now.gap, ".4f"))
    if now.gap > 2e-3:
        return "bad", _("Every status is 0, and the answer is wrong."), detail
    return "good", _("Every status is 0, and the answer is right."), detail


def draw_call(step: int, fault: str, isbias: bool, bidirection: bool) -> Picture:
    seen = moments(fault, isbias, bidirection)[:step]
    now, stage, changed = seen[-1], STAGES[len(seen) - 1], FAULTS[fault][1]
    code, lesson = _STORY[stage][0], _(_STORY[stage][1])
    if now.failure:
        lesson = _("The program stops here.")
    elif stage == changed:
        lesson = _("The mistake is made here. Go to the next steps to see whether it is found.")
    tone, headline, detail = _outcome(now, stage)
    picture = Picture(" ".join([_("The call is at step {n}.", n=len(seen)), lesson, headline]))
    picture.text(0, picture.code(0, 0, code).bottom + 20, lesson)

    top = 64
    _draw_stages(picture, top + 6, seen, changed)
    picture.rect(Box(NAMES - 10, top, ARRAYS + 90 - NAMES, 386))
    picture.rect(Box(BUFFERS - 10, top, 185, 386))
    picture.text(NAMES, top + 19, _("Host"), bold=True)
    picture.text(TENSORS + 35, top + 19, "aclTensor", "muted", size=12, anchor="middle")
    picture.text(ARRAYS + 35, top + 19, _("array"), "muted", size=12, anchor="middle")
    picture.text(BUFFERS, top + 19, _("Device (simulated)"), bold=True)
    for index, name in enumerate([*AXES, "workspace"]):
        _draw_row(picture, top + 29 + index * ROW, name, now, stage)
    _draw_plan_and_queue(picture, top + 351, now)

    picture.text(0, top + 410, headline, tone, bold=True)
    for index, line in enumerate(wrap(detail, 860)):
        picture.text(0, top + 430 + 18 * index, line)
    return picture


def npu_explorer() -> Explorer:
    """Step through the two-phase call in the simulator, and make mistakes on purpose."""
    return Explorer(
        draw_call,
        step=slider(_("step"), 1, len(STAGES), 7),
        fault=menu(_("mistake"), [(_(fault[0]), key) for key, fault in FAULTS.items()]),
        isbias=switch("isbias", True),
        bidirection=switch("bidirection", True),
    )
