"""From an exception to its root cause, which may lie well before the line that raised."""

import re
from traceback import walk_tb

from course.shape_doctor.axes import FEATURE
from course.shape_doctor.call import EARLIER_DOUBTS, TorchCall, explains
from course.shape_doctor.evidence import Casebook, Suspicion, Trail
from course.shape_doctor.explaining import recognise
from course.shape_doctor.places import Place, learner_place
from course.shape_doctor.wording import wording

_RANK = re.compile(r"values to unpack|tuple index out of range|0-d|not iterable|has no len")
# Suspicions that change a tensor's rank or rows, and so explain most failures further on.
_UPSTREAM = ("state unpacked", "squeezed", "unbatched", "recut")
_KEPT_GRAPH = "graph-kept-between-batches"
# Errors whose message says all that there is to say.
_SELF_EVIDENT = ("view-after-transpose", "window-too-short", "dtype-mismatch", _KEPT_GRAPH)
_RANK_KINDS = ("target-shape-mismatch", "missing-input-axis")
_ROOT_KINDS = ("batch-first-mismatch", "view-instead-of-permute", "missing-input-axis", _KEPT_GRAPH)


def explain(case: Casebook, call: TorchCall | None, error: Exception) -> Suspicion | None:
    """`call` is the operation that raised, or None if Python or a library did."""
    text, place = str(error), learner_place(reversed(list(walk_tb(error.__traceback__))))
    known = recognise(text)
    path = call.path(call.first) if call and call.inputs else ()
    if known and known[0].kind == "tuple-vs-tensor" and case.latest:
        path = case.latest.path  # the call never got a tensor, so show where the tuple came from
    listed = known and Suspicion(*known, place, path)
    if listed and listed.kind in _SELF_EVIDENT:
        return listed
    if call is None or call.place.through_library and call.layer is None:
        return _too_few_values(case.latest, text, place) or listed
    try:
        own = explains.ask(call)
    except (IndexError, KeyError, AttributeError):  # not even the inputs that the rule asks about
        own = None
    own = own if isinstance(own, Suspicion) else None
    about_width = own and own.axes and all(axis.role == FEATURE for axis in own.axes)
    if own and about_width and own.kind not in _RANK_KINDS:
        return own
    for cause in (own, listed):
        if cause and cause.kind == "tuple-vs-tensor":
            return cause
    return call.carried(*_UPSTREAM) or own or call.carried(*EARLIER_DOUBTS) or listed


def _too_few_values(latest: Trail | None, text: str, place: Place) -> Suspicion | None:
    """Python itself refused to take a result apart."""
    if latest is None or not _RANK.search(text):
        return None
    cause = next((latest.marks[name] for name in _UPSTREAM if name in latest.marks), None)
    if cause is None and "unpack" in text and latest.run and latest.run.place == place:
        return Suspicion(wording("results-miscounted"), {"maker": latest.run.name}, place)
    return cause


def conclude(case: Casebook, cause: Suspicion | None, finished: bool) -> list[Suspicion]:
    """The faults, with the root cause first. A block that ends without any gets the notes."""
    confirmed = case.close()
    faults = [suspicion for suspicion in confirmed if not suspicion.wording.note]
    if cause is not None:
        # A wrong layout explains what fails after it, and so does a state with its history.
        roots = [suspicion for suspicion in faults if suspicion.kind in _ROOT_KINDS]
        # The program stopped early, so what it left unread proves nothing.
        rest = [s for s in faults if s not in roots and s.kind != cause.kind and s.holds is None]
        return [*roots, *[cause] * all(root.kind != cause.kind for root in roots), *rest]
    if faults or not finished:
        return faults or [Suspicion(wording("stopped"), {}, Place())]
    if case.saw_keras or not case.saw_loss:
        code = "keras-inside" if case.saw_keras else "no-loss" if case.latest else "nothing-ran"
        confirmed.append(Suspicion(wording(code), {}, Place()))
    return confirmed
