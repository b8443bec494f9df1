"""Chapter 00: one prediction and one exercise, to learn how they work."""

from course.checking import Exercise, Mistake, ShapePrediction, axes

LAST_HOUR = ShapePrediction(
    "00-last-hour",
    "`x` is (B, T, F): days, hours and features. `x[:, -1]` takes the last hour of every day. What "
    "is its shape?",
    {"B": 3, "T": 7, "F": 2},
    {"B": "the colon keeps every day", "F": "an axis that is not mentioned is kept whole"},
    "Picking a single hour leaves no time axis.",
    {
        "B 1 F": "A slice, `-1:`, would keep a time axis of size 1. An integer removes it.",
        "T F": "That is `x[-1]`, the last day.",
        "B T": "That is `x[:, :, -1]`, the last feature.",
    },
)

LATEST_RENTALS = Exercise(
    id="latest_rentals",
    kind="write",
    core=True,
    sizes=axes("B T F", values="negative ties large"),
    inputs=lambda draw: {"x": draw.randn("B T F")},
    oracle=lambda x: x[:, -1, 0],
    returns={"rentals": "B"},
    hints=[
        "Give one entry for each axis, in order: day, hour, feature.",
        "A colon keeps a whole axis. -1 picks its last position, and 0 picks its first.",
    ],
    mistakes=[
        Mistake(
            "every-reading-kept",
            lambda x: x[:, -1],
            "That is the last hour, with all of its features. Pick the rentals with a third index.",
            section="c00-006",
        ),
        Mistake(
            "last-sample-for-last-step",
            lambda x: x[-1, :, 0],
            "You took every hour of the last day. Days are axis 0, and hours are axis 1.",
            section="c00-106",
        ),
        Mistake(
            "slice-keeps-the-axis",
            lambda x: x[:, -1:, 0],
            "The numbers are right, but a slice keeps an axis of size 1. An integer removes it.",
            section="c00-006",
        ),
        Mistake(
            "last-hour-taken-for-six",
            lambda x: x[:, 6, 0],
            "Hour 6 is the last only when there are seven hours. The index -1 is always the last.",
            section="c00-006",
        ),
        Mistake(
            "temperature-for-rentals",
            lambda x: x[:, -1, 1],
            "Those are the temperatures. Positions are counted from 0, so the rentals are "
            "feature 0.",
            section="c00-006",
        ),
        Mistake(
            "second-brackets-pick-a-day",
            lambda x: x[:, -1][0],
            "A second pair of brackets starts again from the first axis, so your 0 picked a day. "
            "Put all three indices in one pair.",
            section="c00-006",
        ),
        Mistake(
            "hour-and-reading-swapped",
            lambda x: x[:, 0, -1],
            "You took the last feature of the first hour. The order is day, hour, feature.",
            section="c00-006",
        ),
    ],
)

PREDICTIONS = [LAST_HOUR]
EXERCISES = [LATEST_RENTALS]
