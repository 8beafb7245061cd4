"""The robot, and its trials in mazes."""
