"""Builds a file from a lowered kernel. Plug-ins may use the machine description `A5`, and `run` to start programs."""

from vpto_lowering.targets.machines import A5
from vpto_lowering.targets.process import run

__all__ = ["A5", "run"]
