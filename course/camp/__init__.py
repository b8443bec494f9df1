"""`course grade`: mark a class's notebooks, and report what to teach again."""
