"""Prepares a kernel for the simulator, which runs in another process, and records the results for hover."""

import json
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import write_instance
from vpto_frontend.hir import Instruction, Loop, Operand, ProcedureCall, Value, walk
from vpto_lsp.ide.features.build import fingerprint_of
from vpto_lsp.ide.model import Cursor, MarkupBlock, RunInput
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.run_config import RunConfigError, read_comment
from vpto_lsp.workspace.values import Lanes

# For each compilation, the document's text at the time of its last run, and the lane values.
_LAST_RUNS: WeakKeyDictionary[Compilation, tuple[str, dict[Value, str]]] = WeakKeyDictionary()


def run_input(ide: Ide, cursor: Cursor) -> RunInput | None:
    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    chosen = ide.picked_instance(kernel)
    program = {
        "buffers": {path: buffer.text for path, buffer in ide.buffers.items() if not buffer.is_ir},
        "options": ide.workspace.options,
        "path": kernel.path,
        "name": kernel.name,
        # A factory makes several kernels of one name.
        "index": [each for each in ide.kernels(kernel.path) if each.name == kernel.name].index(kernel),
        "shown": write_instance(kernel.active_compilation().instance),
        "chosen": None if chosen is None else json.dumps(chosen),
    }
    return RunInput(kernel.name, fingerprint_of(kernel), program, run_version(ide, kernel))


def run_versions(ide: Ide, path: str) -> dict[str, object]:
    """Return the `RunInput.version` of each kernel."""
    return {kernel.name: run_version(ide, kernel) for kernel in filter(None, map(ide.kernel_for, ide.functions(path)))}


def kernel_name(ide: Ide, cursor: Cursor) -> str | None:
    kernel = ide.kernel_at(cursor)
    return kernel.name if kernel else None


def record_run(ide: Ide, cursor: Cursor, lanes: Lanes) -> None:
    """Store the lane values for hover."""
    if kernel := ide.kernel_at(cursor):
        shown = kernel.active_compilation()
        _LAST_RUNS[shown] = ide.module(kernel.path).document.text, _by_value(ide, shown.semantic, lanes)


def lanes_in_last_run(ide: Ide, kernel: Kernel, operand: Operand) -> Iterator[MarkupBlock]:
    text, lanes = _LAST_RUNS.get(kernel.active_compilation(), ("", {}))
    if lanes and text == ide.module(kernel.path).document.text:
        for value in operand if isinstance(operand, tuple) else (operand,):
            if isinstance(value, Value) and value in lanes:
                yield MarkupBlock("Lane values at the end of the last run:")
                yield MarkupBlock(lanes[value], "text")


def run_version(ide: Ide, kernel: Kernel) -> object:
    comments, times = ide.workspace.run_comments(kernel), []
    with suppress(RunConfigError, OSError):
        files = read_comment(comments, kernel.path, kernel.definition).files if comments else {}
        times = [path.stat().st_mtime_ns for path in files.values()]
    return fingerprint_of(kernel), [each.text for each in comments], times, repr(ide.workspace.settings(kernel.path))


def _by_value(ide: Ide, kernel: SemanticKernel, lanes: Lanes) -> dict[Value, str]:
    found: dict[Value, str] = {}
    # Maps each result of a loop or call to the value that its body yields.
    sources: dict[Value, Value] = {}
    for function in filter(None, (kernel.entry, *kernel.procedures)):
        for node in walk(function.body.nodes):
            if isinstance(node, Instruction) and (location := ide.locate(node.span)):
                keys = ((location, node.name.removeprefix("pto."), index) for index in range(len(node.results)))
                found |= {value: lanes[key] for value, key in zip(node.results, keys, strict=True) if key in lanes}
            elif isinstance(node, Loop | ProcedureCall):
                body = node.body if isinstance(node, Loop) else node.callee.body
                sources |= zip(node.results, body.yielded, strict=True)
    for value, source in sources.items():
        while source in sources:
            source = sources[source]
        if source in found:
            found[value] = found[source]
    return found
