"""What results look like: cards, drawings and plots, in one palette."""
