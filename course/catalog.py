"""A released path to the built-in pack's chapters, exercises and predictions."""

from course import packs

CHAPTERS = packs.built_in().chapters
EXERCISES = packs.built_in().exercises
PREDICTIONS = packs.built_in().predictions
