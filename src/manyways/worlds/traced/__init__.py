"""A user's `World`: its Python functions, traced into a simulator."""
