"""Chapter 01's exercises and predictions. `course build` checks them."""

from course.checking import Exercise, Mistake, ShapePrediction, axes

PREDICTIONS = [
    ShapePrediction(
        "01-one-step",
        "`x` is (B, T, F). What is the shape of `x[:, 2]`?",
        {"B": 2, "T": 5, "F": 3},
        {"B": "the colon keeps every sample", "F": "an axis that is not mentioned stays whole"},
        "An index removes its axis.",
    ),
]

FIRST_STEP = Exercise(
    id="first_step",
    kind="write",
    core=True,
    sizes=axes("B T F"),
    inputs=lambda draw: {"x": draw.randn("B T F")},
    oracle=lambda x: x[:, 0],
    returns={"step": "B F"},
    hints=["Which axis is time?", "A colon keeps an axis, and an index removes it."],
    mistakes=[
        Mistake(
            "first-sample",
            lambda x: x[0],
            "You took the first sample. Time is axis 1.",
            section="indexing",
        ),
        Mistake(
            "axis-kept",
            lambda x: x[:, :1],
            "A slice keeps the time axis. Use an index.",
            section="indexing",
        ),
    ],
)

EXERCISES = [FIRST_STEP]
