"""From an exception to its root cause, which may lie well before the line that raised."""

import re
from traceback import walk_tb

from course.shape_doctor.axes import FEATURE, Trace
from course.shape_doctor.call import EXPLAINERS, Call
from course.shape_doctor.case import Case, Suspicion
from course.shape_doctor.places import learner_place
from course.shape_doctor.rules import arithmetic

_DTYPE = re.compile(
    r"dtype|scalar type|Input type|same type|have the type|not implemented for '", re.IGNORECASE
)
_TUPLE = re.compile(
    r"'(tuple|PackedSequence)'|not (tuple|PackedSequence)|got \(?(tuple|PackedSequence)"
    r"|tuple indices|concatenate tuple|multiply sequence"
)
_RANK = re.compile(r"values to unpack|tuple index out of range|0-d|not iterable|has no len")
# Suspicions that change a tensor's rank or rows, and so explain most failures further on.
_UPSTREAM = ("state unpacked", "squeezed", "unbatched", "recut")
_LAST_RESORT = ("unpacked", "state sample", "scrambled", "batch dropped", "features dropped")
_ROOT_KINDS = ("batch-first-mismatch", "view-instead-of-permute", "missing-input-axis")


def explain(case: Case, call: Call | None, error: Exception) -> Suspicion | None:
    """`call` is the operation that raised, or None if Python itself did."""
    if call is None or not call.inputs:
        return _outside_torch(case, error)
    if _DTYPE.search(str(error)):
        return _wrong_dtype(call, error)
    rule = EXPLAINERS.get(call.name)
    if rule is None and arithmetic.is_elementwise(call.name):
        rule = arithmetic.explain_elementwise
    try:
        own = rule(call) if rule else None
    except (IndexError, KeyError):  # too few axes even to ask the rule's question
        own = None
    if own is None and _TUPLE.search(str(error)):
        return _outside_torch(case, error)
    about_width = own and own.axes and all(axis.role == FEATURE for axis in own.axes)
    if own and (
        own.kind == "tuple-vs-tensor" or about_width and own.kind != "target-shape-mismatch"
    ):
        return own
    cause = _carried(call.inputs, _UPSTREAM) or own or _carried(call.inputs, _LAST_RESORT)
    return cause or arithmetic.plain_misfit(call)


def _carried(traces: list[Trace], names: tuple[str, ...]) -> Suspicion | None:
    return next((t.marks[name] for name in names for t in traces if name in t.marks), None)


def _wrong_dtype(call: Call, error: Exception) -> Suspicion:
    found = [tensor.dtype for tensor in call.tensors]
    if call.layer is not None:
        found = [*found, next(call.layer.parameters()).dtype]
    types = " and ".join(str(dtype).removeprefix("torch.") for dtype in dict.fromkeys(found))
    message = f"{call.title} cannot work with {types}" + " together." * (len(set(found)) > 1)
    if call.name == "backward":
        message = f"The loss was computed from tensors of different types ({error})"
    if call.name in ("embedding", "one_hot", "cross_entropy", "nll_loss", "gather"):
        fix = "Token ids and class labels must be whole numbers: convert them with .long()."
    else:
        fix = "Convert the data with .float(). NumPy makes float64, and weights are float32."
    return call.suspect("dtype-mismatch", message.removesuffix(".") + ".", fix, call.first)


def _outside_torch(case: Case, error: Exception) -> Suspicion | None:
    text, latest = str(error), case.latest
    if case.pair_maker and isinstance(error, TypeError | AttributeError) and _TUPLE.search(text):
        packed = "PackedSequence" in text
        return Suspicion(
            "tuple-vs-tensor",
            f"{case.pair_maker} returns a {'packed sequence' if packed else 'tuple'}, and here "
            "it is used where a tensor is needed.",
            "Unpack it with pad_packed_sequence first."
            if packed
            else "Unpack it first, as in out, _ = layer(...). nn.Sequential cannot do that.",
            learner_place(reversed(list(walk_tb(error.__traceback__)))),
            latest.path if latest else (),
        )
    if latest is None or not _RANK.search(text):
        return None
    if cause := _carried([latest], _UPSTREAM):
        return cause
    place = learner_place(reversed(list(walk_tb(error.__traceback__))))
    if "unpack" in text and latest.run and latest.run.place == place:
        return Suspicion(
            "tuple-vs-tensor",
            f"What {latest.run.name} returns does not fit the names on the left.",
            "An LSTM returns out, (h, c), and a GRU or RNN out, h. An LSTMCell returns h, c, and "
            "the other cells h alone.",
            place,
            latest.path,
        )
    return None


def root_cause_first(silent: list[Suspicion], cause: Suspicion | None) -> list[Suspicion]:
    """A wrong layout explains what fails after it; otherwise the failure's own cause leads."""
    if cause is None:
        return silent
    roots = [suspicion for suspicion in silent if suspicion.kind in _ROOT_KINDS]
    # The program stopped early, so what it left unread proves nothing.
    rest = [s for s in silent if s not in roots and s.kind != cause.kind and s.holds is None]
    return [*roots, *[cause] * all(root.kind != cause.kind for root in roots), *rest]
