"""From source text to kernel definitions and procedures, without running it.

A small interpreter evaluates the top-level code within a budget. It has no way to reach a file, a process or a
real module, and what it cannot follow is unknown.
"""

from vpto_frontend.evaluation.module import Module
from vpto_frontend.evaluation.observation import Comparison, Observation, observe
from vpto_frontend.evaluation.project import Project
from vpto_frontend.evaluation.values import Declaration, FunctionValue, ModuleValue

__all__ = ["Comparison", "Declaration", "FunctionValue", "Module", "ModuleValue", "Observation", "Project", "observe"]
