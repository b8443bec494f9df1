"""Finding what is wrong with a model's shapes or a table's rows. Nothing here draws."""
