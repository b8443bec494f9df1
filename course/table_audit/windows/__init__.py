"""How windows were cut from a table, worked out by finding them in it."""
