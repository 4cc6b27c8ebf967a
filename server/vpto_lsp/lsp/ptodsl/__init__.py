"""Has PTODSL documents traced, if the user allows that, and gives their results to the other features."""
