"""From a lowered kernel to a file. Public, for plug-ins: the machine `A5`, and `run`, which runs a program."""

from vpto_lowering.targets.machines import A5
from vpto_lowering.targets.process import run

__all__ = ["A5", "run"]
