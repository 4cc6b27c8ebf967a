"""What the editor shows of a traced PTODSL file. Locations refer to the texts that were traced."""

import json
import pickle
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vpto_lsp.ide.model import FileDiagnostic, Json, Location, Stage


class Pickled(NamedTuple):
    """A value that the LSP process passes on to a job, without importing its class."""

    data: bytes

    def for_job(self) -> object:
        """Return an object that the job's process unpickles as the value."""
        return _Unpickling(self.data)


class _Unpickling:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return pickle.loads, (self._data,)


class MappedIr(NamedTuple):
    text: str
    # For each line, its source location and then the calls that lead to it. Empty if unknown.
    stacks: Sequence[tuple[Location, ...]]


class InstanceResult(NamedTuple):
    kernel: str
    label: str
    # The constants that were asked for.
    stated: Json
    # Whether `check` has it too: it is the default, or is in a `# vpto: instance` comment.
    is_checked: bool
    # The names of the kernel's `const_expr` parameters, if they are known.
    constant_names: Sequence[str] | None
    ir: Mapping[Stage, MappedIr]
    diagnostics: Sequence[FileDiagnostic]
    # Why a stage has no IR, or the kernel cannot be run or built.
    errors: Sequence[FileDiagnostic]
    # The `PtodslFile` and the `CompiledKernel`. None until ptoas has finished, and if tracing failed.
    program: Pickled | None = None


class KernelResult(NamedTuple):
    name: str
    # The name of its built file, without the suffix.
    stem: str
    # The definition with its decorators, and the name after `def`.
    extent: Location
    name_location: Location
    # The texts of its `# vpto: instance` comments.
    comments: tuple[str, ...]
    # The constants and the files that its `# vpto: run` comment names.
    run_constants: Json | None
    run_files: Sequence[str]


class FileResult(NamedTuple):
    # The text of the file and of the user's modules that it imported.
    texts: Mapping[str, str]
    kernels: Sequence[KernelResult]
    instances: list[InstanceResult]
    # Those of tracing the checked instances, and of the comments.
    diagnostics: Sequence[FileDiagnostic]
    # Changes with the settings that a run or a build depends on.
    settings: str
    # What the user's code printed.
    output: str


def same_constants(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Unlike `==`, this tells 1 from 1.0 and `True`, which can trace differently."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
