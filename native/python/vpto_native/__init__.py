"""The `pto` dialect and its passes, with a private copy of MLIR's Python bindings.

Importing this package loads nothing; MLIR is loaded by its submodules.
"""
