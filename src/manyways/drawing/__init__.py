"""Scenes, and their rendering as picture files."""
