"""From source text to kernel definitions and procedures, without running it.

A small interpreter evaluates the top-level code within a budget. It has no way to reach a file, a process or a
real module, and what it cannot follow is unknown.
"""

from tilelang_dsl._evaluation.module import Module
from tilelang_dsl._evaluation.observation import Comparison, Observation, observe
from tilelang_dsl._evaluation.project import Project
from tilelang_dsl._evaluation.values import Declaration, Function, ModuleValue

__all__ = ["Comparison", "Declaration", "Function", "Module", "ModuleValue", "Observation", "Project", "observe"]
