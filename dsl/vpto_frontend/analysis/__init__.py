"""Semantic analysis: from a definition and an instance to a `SemanticKernel`. Errors are reported, never raised."""

from vpto_frontend.analysis.calls import op_of
from vpto_frontend.analysis.driver import (
    add_checked_fixes, analyse, analyse_procedure, check_without_instance, for_debugger, for_simulator,
)  # fmt: skip
from vpto_frontend.analysis.fixes import enable_advanced
from vpto_frontend.analysis.names import Builtin, lookup_nonlocal, members
from vpto_frontend.analysis.results import ResolvedCall, SemanticInfo, SemanticKernel, StatementInfo, StaticBranch
from vpto_frontend.analysis.reuse import StatementCache
from vpto_frontend.analysis.stops import header_end
from vpto_frontend.analysis.summary import root_name, unused_names
from vpto_frontend.analysis.units import is_available

__all__ = [
    "Builtin", "ResolvedCall", "SemanticInfo", "SemanticKernel", "StatementCache", "StatementInfo", "StaticBranch",
    "add_checked_fixes", "analyse", "analyse_procedure", "check_without_instance", "enable_advanced", "for_debugger",
    "for_simulator", "header_end", "is_available", "lookup_nonlocal", "members", "op_of", "root_name", "unused_names",
]  # fmt: skip
