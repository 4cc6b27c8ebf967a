"""MLIR's bindings look for this module by name, to learn what every context holds."""

from ._vpto import register_dialects

__all__ = ["disable_multithreading", "register_dialects"]

# A kernel is too small to repay a thread pool, and threads do not survive a fork.
disable_multithreading = True
