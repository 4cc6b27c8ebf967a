"""The descriptions of the machines that our targets build for."""

from vpto_frontend.language import VREG_BYTES
from vpto_frontend.targets import Machine, Memory
from vpto_native import lowered

A5 = Machine("Ascend A5", {space: Memory(*memory) for space, memory in lowered.A5.memories.items()}, VREG_BYTES)
