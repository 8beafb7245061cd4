"""NEAT, novelty search and their blend, for any problem."""
