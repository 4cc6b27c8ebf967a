"""The results of tracing and compiling. They are plain values: they can be pickled, and load neither MLIR nor NumPy.

In a `Span` here, the anchor is the file's absolute path, and lines count from the start of the file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Advice, Diagnostic, Span

# An op's source range, followed by the calls that lead to it, innermost first. It is empty if unknown.
Origin = tuple[Span, ...]
# The values of a kernel's `const_expr` parameters, as JSON.
Constants = Mapping[str, Any]


class ToolchainError(Exception):
    """The interpreter does not run, or has no usable `ptodsl`. The message is one line, and says what to do."""


def unusable_python(cause: str, alternative: str = "") -> ToolchainError:
    """`alternative` is a remedy besides choosing another interpreter."""
    first = f"{alternative}, or " if alternative else ""
    hint = f"{first}name the interpreter that has ptoas's `ptodsl` with --python"
    remedy = "set {setting} to the interpreter that has ptoas's `ptodsl`" + f", or {alternative}" * bool(alternative)
    return ToolchainError(Advice(cause, hint, remedy, "vpto.ptodsl.python"))


class CancelledError(Exception):
    """The caller no longer wants the result."""


class Listing(NamedTuple):
    """IR without locations, and the origin of each of its lines."""

    text: str
    origins: tuple[Origin, ...]


@dataclass(frozen=True)
class TracedKernel:
    """One instance of an entry kernel."""

    # The name by which the user selects it, which is unique in its file.
    name: str
    # The definition with its decorators, and the name after `def`.
    span: Span
    name_span: Span
    # The names of the run-time parameters.
    parameters: tuple[str, ...] = ()
    # What was asked for, and then the value of every `const_expr` parameter. One that is not JSON is given as its repr.
    stated: Constants = field(default_factory=dict)
    constants: Constants = field(default_factory=dict)
    diagnostics: tuple[Diagnostic, ...] = ()
    # The traced module. It is None after an error, and if a constant has no value.
    ir: Listing | None = None
    # The entry function's name in `ir`.
    symbol: str = ""
    # The decorator's options, with their defaults applied.
    target: str = "a5"
    backend: str = "vpto"
    mode: str = "auto"
    insert_sync: bool = True
    # The interpreter that traced it.
    python: str = ""
    # What scripts/tracer/names.py recorded, if the kernel was traced for the debugger.
    debug_info: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class TracedFile:
    path: str
    # The text of the file, and of each of the user's modules that it imported, as they were executed.
    texts: Mapping[str, str]
    kernels: tuple[TracedKernel, ...]
    # Those that belong to no kernel: syntax errors, and exceptions from top-level statements and decorators.
    diagnostics: tuple[Diagnostic, ...]
    # What the user's code printed, cut off at a limit.
    output: str = ""


@dataclass(frozen=True)
class CompiledKernel:
    traced: TracedKernel
    # Those of ptoas and of our checks on its output. They do not repeat `traced.diagnostics`.
    diagnostics: tuple[Diagnostic, ...] = ()
    # What `ptoas --emit-vpto` printed. It is None if ptoas is missing or has rejected the kernel.
    output: Listing | None = None
    # The version of that ptoas, as the simulator's option `from_ptoas` takes it.
    version: str = ""
    # If the kernel has no error and still cannot be simulated, the diagnostic that says why.
    unsupported: Diagnostic | None = None
