"""The profiler: the timing model's parameters, and its estimate for a run. See docs/profiler.md."""

from vpto_lowering.profiler.export import format_trace, to_json
from vpto_lowering.profiler.parameters import Parameter, ParameterError, flatten, load_parameters
from vpto_lowering.profiler.report import (
    describe_difference,
    find_differences,
    format_comparison,
    format_parameters,
    format_report,
)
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
from vpto_lowering.profiler.sources import Locator, SourceLine

__all__ = [
    "EventKind",
    "InstructionCost",
    "LineCost",
    "Locator",
    "Parameter",
    "ParameterError",
    "PathShare",
    "PipeUsage",
    "Profile",
    "SourceLine",
    "Timeline",
    "WaitCost",
    "describe_difference",
    "find_differences",
    "flatten",
    "format_comparison",
    "format_parameters",
    "format_report",
    "format_trace",
    "load_parameters",
    "to_json",
]
