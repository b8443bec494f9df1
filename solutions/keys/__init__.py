"""One file for each chapter: its exercises and predictions, as data."""
