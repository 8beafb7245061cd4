"""Three kinds of maze that evolve: divided, expanding and winding."""
