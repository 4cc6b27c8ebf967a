"""Traces, compiles and runs PTODSL files. This executes the user's code, so it is used only at their request."""
