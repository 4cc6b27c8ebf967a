"""Semantic analysis: from a definition and an instance to a `SemanticKernel`. Errors are reported, never raised."""

from vpto_frontend.analysis.calls import op_of
from vpto_frontend.analysis.driver import analyse, analyse_procedure, check_surface
from vpto_frontend.analysis.fixes import enable_advanced
from vpto_frontend.analysis.names import Builtin, members, outer_value
from vpto_frontend.analysis.outline import root_name
from vpto_frontend.analysis.results import Application, Choice, Findings, SemanticKernel
from vpto_frontend.analysis.unused import unused_names

__all__ = [
    "Application",
    "Builtin",
    "Choice",
    "Findings",
    "SemanticKernel",
    "analyse",
    "analyse_procedure",
    "check_surface",
    "enable_advanced",
    "members",
    "op_of",
    "outer_value",
    "root_name",
    "unused_names",
]
