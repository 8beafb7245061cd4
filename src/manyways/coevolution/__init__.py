"""Minimal criterion coevolution, for any two kinds of genome."""
