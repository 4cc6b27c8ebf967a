"""Removes each flag pair and barrier in turn, and counts how many of the races that this causes `check` finds.

python benchmarks/missing_sync.py FILE [NAME=NUMBER...] [FILE [NAME=NUMBER...]]...

The simulator decides which removals race. The numbers after a file are the scalar arguments to run its kernels with,
and must be large enough to use each buffer twice.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vpto_lowering.simulator import Run, run_kernel
from vpto_lsp.workspace.state import Workspace
from vpto_lsp.workspace.values import FileDiagnostic

FLAGS = ("set_flag", "wait_flag")
BARRIERS = ("pipe_barrier", "barrier", "mem_bar")
HAZARDS = ("pipe-hazard", "missing-mem-bar")


class Result(NamedTuple):
    text: str
    diagnostics: list[FileDiagnostic]
    runs: list[Run]

    @property
    def races(self) -> bool:
        return any(each.code == "pipe-race" for run in self.runs for each in run.diagnostics)

    @property
    def hazards(self) -> list[FileDiagnostic]:
        return [each for each in self.diagnostics if each.code in HAZARDS]


def check_and_run(path: Path, text: str, arguments: Mapping[str, int]) -> Result:
    workspace, name = Workspace(), str(path.resolve())
    workspace.edit(name, text)
    diagnostics = workspace.diagnostics(name)
    runs = []
    for kernel in workspace.kernels(name):
        given = {each.name: arguments[each.name] for each in kernel.definition.parameters if each.name in arguments}
        runs.append(run_kernel(kernel.active_compilation().semantic, given))
    return Result(text, diagnostics, runs)


def callee(statement: ast.AST) -> str:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr=name) | ast.Name(name))):
            return name
    return ""


def call_arguments(statement: ast.stmt) -> tuple[str, ...]:
    assert isinstance(statement, ast.Expr)
    assert isinstance(statement.value, ast.Call)
    return tuple(ast.unparse(each).rpartition(".")[2] for each in statement.value.args)


def removable_groups(tree: ast.Module) -> Iterator[list[ast.stmt]]:
    """Yield each barrier, each call of a procedure that only synchronises, and each flag pair.

    A set that is not awaited in the same run of flag statements signals a later iteration. It goes together with all
    other such sets and waits of its flag, including those before and after the loop.
    """
    functions = [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]
    helpers = {
        function.name
        for function in functions
        if all(callee(each) in FLAGS + BARRIERS for each in function.body[bool(ast.get_docstring(function)) :])
    }
    unpaired: dict[tuple[str, ...], list[ast.stmt]] = {}
    for node in (each for function in functions if function.name not in helpers for each in ast.walk(function)):
        for block in (getattr(node, "body", []), getattr(node, "orelse", [])) if isinstance(node, ast.stmt) else ():
            open_sets: dict[tuple[str, ...], ast.stmt] = {}
            for statement in block:
                if callee(statement) not in FLAGS:
                    open_sets.clear()
                    yield from [[statement]] if callee(statement) in (*BARRIERS, *helpers) else ()
                elif callee(statement) == "wait_flag" and (flag := call_arguments(statement)) in open_sets:
                    unpaired[flag[:2]].remove(open_sets[flag])
                    yield [open_sets.pop(flag), statement]
                else:
                    unpaired.setdefault((flag := call_arguments(statement))[:2], []).append(statement)
                    open_sets |= {flag: statement} if callee(statement) == "set_flag" else {}
    for statements in unpaired.values():
        events = sorted({call_arguments(each)[2] for each in statements})
        if all(event.startswith("ID") for event in events):
            yield from ([each for each in statements if call_arguments(each)[2] == event] for event in events)
        else:
            yield statements


def mutants(text: str) -> Iterator[tuple[list[int], str]]:
    """Yield the lines of each removal, and the text without it."""
    for group in removable_groups(ast.parse(text)):
        lines = text.split("\n")
        for statement in group:
            first, last = statement.lineno, statement.end_lineno or statement.lineno
            lines[first - 1 : last] = [" " * statement.col_offset + "pass", *[""] * (last - first)]
        yield sorted(each.lineno for each in group), "\n".join(lines)


def main(words: Sequence[str]) -> None:
    files: dict[Path, dict[str, int]] = {}
    for word in words:
        name, is_argument, number = word.partition("=")
        if is_argument:
            files[next(reversed(files))][name] = int(number)
        else:
            files[Path(word)] = {}
    outcomes = []
    for path, arguments in files.items():
        removals = list(mutants(text := path.read_text(encoding="utf-8")))
        if removals and ((original := check_and_run(path, text, arguments)).races or original.diagnostics):
            sys.exit(f"{path} already has a race or a diagnostic")
        for lines, mutant in removals:
            result = check_and_run(path, mutant, arguments)
            outcomes.append((result.races, bool(result.hazards)))
            codes = ", ".join(sorted({each.code for each in result.diagnostics})) or "nothing"
            print(f"{path.name}:{','.join(map(str, lines))}: {'race' if result.races else 'no race'}; check: {codes}")
    found, missed = outcomes.count((True, True)), outcomes.count((True, False))
    print(f"{len(outcomes)} removals; {found + missed} race, and check finds {found} of those")
    print(f"check warns about {outcomes.count((False, True))} that the simulator accepts")


if __name__ == "__main__":
    main(sys.argv[1:])
