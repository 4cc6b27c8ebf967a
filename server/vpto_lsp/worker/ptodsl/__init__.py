"""The subprocesses that trace, compile and build PTODSL files for the editor."""
