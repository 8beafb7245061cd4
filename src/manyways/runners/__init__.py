"""The Experiment protocol, and the two loops that run any domain."""
