"""Stops and variables for a compiled kernel. `debug_info` is the entry point."""
