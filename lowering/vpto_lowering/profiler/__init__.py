"""The profiler: the timing model's parameters, and its estimate for a run. See docs/profiler.md."""

from vpto_lowering.profiler.parameters import Parameter, ParameterError, flatten, load_parameters
from vpto_lowering.profiler.results import (
    EventKind,
    InstructionCost,
    LineCost,
    PathShare,
    PipeUsage,
    Profile,
    Timeline,
    WaitCost,
)

__all__ = [
    "EventKind",
    "InstructionCost",
    "LineCost",
    "Parameter",
    "ParameterError",
    "PathShare",
    "PipeUsage",
    "Profile",
    "Timeline",
    "WaitCost",
    "flatten",
    "load_parameters",
]
