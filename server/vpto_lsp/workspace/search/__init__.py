"""Finds instances of a generic kernel to check it with, and judges which of their faults are the author's."""
