"""Keras, from the outside: what goes into a model, and what reaches its loss."""

from course.shape_doctor.axes import without_ones
from course.shape_doctor.call import TorchCall, explains, follows
from course.shape_doctor.evidence import Suspicion
from course.shape_doctor.explaining import recognise
from course.shape_doctor.places import Place
from course.shape_doctor.wording import wording


def _own_line(call: TorchCall) -> Place:
    return call.place._replace(through_library=False)


@follows("keras_layer")
def keras_layer(call: TorchCall) -> None:
    call.case.saw_keras = True


@explains("keras_layer")
def explain_layer(call: TorchCall) -> Suspicion | None:
    x, model = call.arg(0, "inputs"), call.layer
    given = tuple(x.shape)
    if None not in given:
        # A Sequential model does not check its input, and fails somewhere inside.
        wanted = getattr(model, "input_shape", given)
        fits = len(given) == len(wanted) and all(n in (m, None) for n, m in zip(wanted, given))
        known = None if fits else recognise(f"expected shape={wanted}, found shape={given}")
        return known and Suspicion(*known, _own_line(call))
    while len(given) == 2 and not hasattr(maker := x._keras_history.operation, "return_sequences"):
        if hasattr(maker, "batch_shape"):  # the Input, with no recurrent layer on the way
            facts = {"layer": call.title, "sizes": given}
            return Suspicion(wording("keras-flat-input"), facts, _own_line(call))
        x = maker.input
    return None


@follows("keras_loss")
def keras_loss(call: TorchCall) -> None:
    call.accuse(compare(call))


@explains("keras_loss")
def compare(call: TorchCall) -> Suspicion | None:
    """Keras broadcasts a prediction against its target, and gives no warning."""
    function = getattr(call.layer, "fn", None)
    if len(call.inputs) < 2 or not getattr(function, "__module__", "").startswith("keras."):
        return None  # a loss of the author's own may take any shapes
    target, prediction = call.inputs[:2]
    name = getattr(function, "__name__", "")
    rows = prediction.shape[:-1] if "sparse" in name else prediction.shape
    if name == "ctc" or without_ones(rows) == without_ones(target.shape):
        return None
    ours, theirs = (t.shape[1] if len(t.axes) == 3 else 1 for t in (prediction, target))
    if "sparse" in name and len(target.axes) == 2:
        theirs = target.shape[1]
    code = "target" if ours == theirs else "target-length"
    if ours != theirs and 1 in (ours, theirs):
        code = "keras-steps-against-target"
    return call.suspect(code, prediction, place=_own_line(call), other=target.axes)
