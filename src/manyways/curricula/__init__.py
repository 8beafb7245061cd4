"""Which tasks each generation of a search meets."""
