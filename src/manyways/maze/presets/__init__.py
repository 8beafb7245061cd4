"""The experiments that come with the maze domain."""
