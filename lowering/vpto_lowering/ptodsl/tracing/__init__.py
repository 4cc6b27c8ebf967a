"""From a Python file to traced IR and diagnostics. `tracer` is the entry point. Nothing here loads MLIR."""
