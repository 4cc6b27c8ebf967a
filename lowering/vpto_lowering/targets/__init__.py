"""Builds a file from a lowered kernel. Plug-ins may use the machine description `A5`, and `run` to start programs."""

from vpto_frontend.language import VREG_BYTES
from vpto_frontend.targets import Machine, Memory
from vpto_lowering.targets.process import run
from vpto_native import lowered

__all__ = ["A5", "run"]

A5 = Machine("Ascend A5", {space: Memory(*memory) for space, memory in lowered.A5.memories.items()}, VREG_BYTES)
