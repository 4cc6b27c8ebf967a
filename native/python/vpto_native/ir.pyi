# MLIR's stubs, and what its bindings add in Python.

from ._mlir_libs._mlir.ir import *  # noqa: F403
from ._mlir_libs._mlir.ir import DiagnosticInfo

class MLIRError(Exception):
    message: str
    error_diagnostics: list[DiagnosticInfo]
