"""NEAT genomes and networks: mutation, crossover, distance, activation and the controller file."""
