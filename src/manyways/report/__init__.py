"""Figures and the HTML page, made from the files in a run's or study's folder."""
