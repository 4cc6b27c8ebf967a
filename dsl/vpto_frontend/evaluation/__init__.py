"""Constant evaluation: finds the kernels and procedures that a file defines, without running it.

An abstract interpreter evaluates the top-level code within a step budget. It cannot reach a file, a process or a real
module. Each result is either Python's value or UNKNOWN.
"""

from vpto_frontend.evaluation.context import observe
from vpto_frontend.evaluation.definitions import origin_of_default
from vpto_frontend.evaluation.module import Module
from vpto_frontend.evaluation.origins import origin_of
from vpto_frontend.evaluation.project import Project
from vpto_frontend.evaluation.undeclared import KernelCandidate
from vpto_frontend.evaluation.unknown import Unknown
from vpto_frontend.evaluation.values import Declaration, Decorator, FunctionValue, ModuleValue
from vpto_frontend.evaluation.watch import Charge, Environment, Expression, ExpressionError, RuntimeValue, builtin_names

__all__ = [
    "Charge", "Declaration", "Decorator", "Environment", "Expression", "ExpressionError", "FunctionValue",
    "KernelCandidate", "Module", "ModuleValue", "Project", "RuntimeValue", "Unknown", "builtin_names", "observe",
    "origin_of", "origin_of_default",
]  # fmt: skip
