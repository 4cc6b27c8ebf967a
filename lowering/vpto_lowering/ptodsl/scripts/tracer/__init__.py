"""Runs the user's file and traces its kernels. It reports JSON, which `ptodsl.tracing` turns into diagnostics."""
