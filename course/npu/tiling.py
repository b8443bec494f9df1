"""Phase 1's arithmetic on shapes: which tensors are needed, their shapes, and the workspace."""

from course.language import _
from course.npu import calls, codes
from course.npu.failures import ModelDiagnostic, Rejected
from course.npu.handles import Shape, View

# The 14 tensors in the order of the signature, with their axes.
AXES = {
    "x": "(T, B, I)",
    "initH": "(D, B, H)",
    "initC": "(D, B, H)",
    "wIh": "(4H, I)",
    "wHh": "(4H, H)",
    "bIhOptional": "(4H,)",
    "bHhOptional": "(4H,)",
    "wIhReverseOptional": "(4H, I)",
    "wHhReverseOptional": "(4H, H)",
    "bIhReverseOptional": "(4H,)",
    "bHhReverseOptional": "(4H,)",
    "yOut": "(T, B, D*H)",
    "outputHOut": "(D, B, H)",
    "outputCOut": "(D, B, H)",
}
INPUTS, OUTPUTS = tuple(AXES)[:11], tuple(AXES)[11:]
WEIGHTS = INPUTS[3:]


def tensor_shapes(
    time_steps: int, batch: int, input_size: int, hidden_size: int, bias: bool, bidirectional: bool
) -> dict[str, Shape | None]:
    """The 14 tensors' shapes in the order of the signature, with None where one is not needed."""
    directions, gates = 2 if bidirectional else 1, 4 * hidden_size
    by_axes = {
        "(T, B, I)": (time_steps, batch, input_size),
        "(D, B, H)": (directions, batch, hidden_size),
        "(4H, I)": (gates, input_size),
        "(4H, H)": (gates, hidden_size),
        "(4H,)": (gates,),
        "(T, B, D*H)": (time_steps, batch, directions * hidden_size),
    }
    switches = {"isbias": bias, "bidirection": bidirectional}
    return {
        name: by_axes[axes] if all(switches[each] for each in _needed_when(name)) else None
        for name, axes in AXES.items()
    }


def _needed_when(name: str) -> list[str]:
    return ["isbias"] * name.startswith("b") + ["bidirection"] * ("Reverse" in name)


def plan(
    views: dict[str, View], layers: int, bias: bool, batch_first: bool, bidirectional: bool
) -> tuple[dict[str, Shape], int]:
    """The shapes of the tensors to use and the workspace size, or the first check to fail."""
    for name, view in views.items():
        if view.data_type != codes.ACL_FLOAT16:
            found = calls.name_of(view.data_type, "ACL_FLOAT", "ACL_INT", "ACL_BF")
            text = _(
                "{name} has data type {found}, but must be ACL_FLOAT16.", name=name, found=found
            )
            raise Rejected(codes.ACLNN_ERR_PARAM_INVALID, text)
    if not any(views[name].elements for name in OUTPUTS):
        return {}, 0
    if layers != 1:
        raise _tiling_error(_("numLayers is {layers}, but must be 1.", layers=layers))
    if batch_first:
        raise _tiling_error(_("batchFirst is true, but must be false, with x as (T, B, I)."))
    given = {name: view.shape for name, view in views.items()}
    for name in ("x", "initH"):
        if len(given[name]) != 3:
            raise _tiling_error(_wrong_shape(name, given[name], AXES[name]))

    (steps, features), (batch, hidden) = given["x"][::2], given["initH"][1:]
    shapes = tensor_shapes(steps, batch, features, hidden, bias, bidirectional)
    used = {name: shape for name, shape in shapes.items() if shape is not None}
    for name, shape in used.items():
        if name not in given:
            switches = ", ".join(f"{switch}=true" for switch in _needed_when(name))
            text = _("{name} is null, but is needed with {switches}.", name=name, switches=switches)
            raise _tiling_error(text)
        if given[name] != shape:
            raise _tiling_error(_mismatch(name, given, used))
    if 0 in (steps, batch, features, hidden):
        text = _("x or initH has a size of 0. Huawei documents no result for that.")
        raise ModelDiagnostic("undocumented", text)
    return used, workspace_bytes(steps, batch, features, hidden, bias)


def _wrong_shape(name: str, shape: Shape, right: str) -> str:
    return _("{name} has shape {shape}, but must be {right}.", name=name, shape=shape, right=right)


def _mismatch(name: str, given: dict[str, Shape], right: dict[str, Shape]) -> str:
    """Say what is wrong with this tensor, and whether swapping two axes would put it right."""
    shape, state = given[name], given["initH"]
    # B is read from initH, so a batch-first x and a batch-first initH are both found at x.
    if name == "x" and state[:2] == (shape[1], right["initH"][0]):
        name, shape, swapped = "initH", state, True
    elif name == "x":
        swapped = shape[0] == state[1]
    else:
        swapped = len(shape) == 3 and (shape[1], shape[0], shape[2]) == right[name]
    if swapped:
        cause = _("{name} looks batch-first. Swap its first two axes.", name=name)
        return f"{_wrong_shape(name, shape, AXES[name])} {cause}"
    cause = _("T and I are read from x, B and H from initH, and D from bidirection.")
    return f"{_wrong_shape(name, shape, f'{AXES[name]} = {right[name]}')} {cause}"


def _tiling_error(message: str) -> Rejected:
    return Rejected(codes.ACLNN_ERR_INNER_TILING_ERROR, message)


def workspace_bytes(steps: int, batch: int, features: int, hidden: int, bias: bool) -> int:
    """The size by the published tiling source. The two directions share one workspace."""
    b, i, h = (-(-size // 16) * 16 for size in (batch, features, hidden))
    sequence = (steps + 1) * b * max(i, h)
    gates_and_cell = 20 * b * h
    weights = 8 * h * (i + h)
    biases = 256 * h if bias else 0
    scratch = 2 * max(4 * h * max(i, h), sequence)
    fixed = 256 + 2 * 2**20
    return gates_and_cell + weights + biases + 2 * sequence + scratch + fixed
