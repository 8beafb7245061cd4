"""Maze files, in and out."""
