"""The kinds of argument and result that op records are written in."""
