"""What an exercise and a prediction are, and how an answer is judged."""

from course.checking.cases import Draw, axes
from course.checking.exercise import Chapter, Exercise, Mistake, require
from course.checking.prediction import ChoicePrediction, NumberPrediction, ShapePrediction

__all__ = [
    "Chapter",
    "ChoicePrediction",
    "Draw",
    "Exercise",
    "Mistake",
    "NumberPrediction",
    "ShapePrediction",
    "axes",
    "require",
]
