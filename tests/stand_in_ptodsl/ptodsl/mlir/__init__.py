"""A stand-in for the Python bindings of MLIR."""
