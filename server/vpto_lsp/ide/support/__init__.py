"""Analyses and formatting that the features share. Nothing here imports a feature."""
