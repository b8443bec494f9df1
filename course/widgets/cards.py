"""A released path to `course.display.cards`."""

from course.display.cards import Card, card, chip, paragraphs, prose

__all__ = ["Card", "card", "chip", "paragraphs", "prose"]
