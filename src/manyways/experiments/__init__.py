"""Domains, the Experiment protocol, the two experiments and their history."""
