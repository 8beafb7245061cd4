"""A problem to evolve networks for, as a value, and playing its episodes."""
