"""A released path to `course.display.palette`."""

from course.display.palette import TONES, colour, letter_of, tone_of

__all__ = ["TONES", "colour", "letter_of", "tone_of"]
