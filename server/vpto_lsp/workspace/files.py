"""The analysis results for one file's kernels and procedures, which are reused from one version to the next."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property

from vpto_frontend.analysis import analyse_procedure, unused_names
from vpto_frontend.definitions import KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation import Declaration, Module
from vpto_frontend.search import ShouldYield, shadowed_kernels
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.kernels import AnalysisGuard, Kernel, definition_span

_LOG = logging.getLogger(__name__)


class FunctionChecks:
    """The diagnostics of a kernel or a procedure that need no instance."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The diagnostics that a procedure has for any arguments. Empty for a kernel."""
        definition = self.declaration.definition
        try:
            return analyse_procedure(definition).diagnostics if isinstance(definition, Procedure) else []
        except Exception as error:
            name = definition.source.node.name
            _LOG.exception("checking `%s` failed", name)
            return [Diagnostic("internal-error", f"checking `{name}` failed with {error!r}", self.declaration.span)]

    @cached_property
    def unused(self) -> list[Diagnostic]:
        return unused_names(self.declaration.definition.source)


class FileState:
    def __init__(self, module: Module, guard: AnalysisGuard) -> None:
        self.module, self._guard = module, guard
        self.functions: dict[Declaration, FunctionChecks] = {}
        self.kernels: dict[Declaration, Kernel] = {}
        # The workspace's revision at the last update.
        self.revision = -1
        self.shadowed: dict[Kernel, Diagnostic] = {}
        # A stack of the kernels whose search has not finished.
        self._pending: list[Kernel] = []
        self._shadowing_checked = False

    def update(self, module: Module) -> None:
        """Switch to a new version of the file. A declaration that is still the same object keeps its results."""
        self.module, old, functions = module, self.kernels, self.functions
        self.functions = {each: functions.get(each) or FunctionChecks(each) for each in module.declarations}
        has_directives = comments.PREFIX in module.document.text
        self.kernels, added = {}, []
        for declaration in module.declarations:
            if isinstance(definition := declaration.definition, KernelDefinition):
                pins = tuple(pin.text for pin in self.directives(definition, "instance")) if has_directives else ()
                kernel = old.get(declaration)
                if kernel and kernel.pins == pins:
                    del old[declaration]
                else:
                    chunk = module.document.chunk(definition.source.anchor)
                    added.append(kernel := Kernel(module.path, declaration, chunk, pins, self._guard))
                self.kernels[declaration] = kernel
        removed: dict[str, list[Kernel]] = {}
        for kernel in reversed(old.values()):
            removed.setdefault(kernel.name, []).append(kernel)
        for kernel in added:
            if removed.get(kernel.name):
                kernel.inherit(removed[kernel.name].pop())
        if added or old:
            outdated = set(old.values())
            self._pending = [kernel for kernel in self._pending if kernel not in outdated]
            added.sort(key=lambda kernel: kernel.is_stale)
            self._pending += reversed(added)
            self._shadowing_checked = False

    def directives(self, definition: KernelDefinition, name: str) -> list[comments.Directive]:
        source, document = definition.source, self.module.document
        chunk = document.chunk(source.anchor)
        if chunk is None or not document.has_word_near(comments.PREFIX, chunk):
            return []
        first_line = document.first_line(chunk) + definition_span(source).line - 1
        return comments.directives_above(first_line, document.line, name)

    def unfinished_kernels(self) -> Sequence[Kernel]:
        """Return the kernels whose search may not have finished."""
        return self._pending

    def step(self, should_yield: ShouldYield | None = None) -> bool | None:
        """Do one step of the pending work, and return whether any result changed. None if nothing was pending."""
        while self._pending and self._pending[-1].search_finished:
            self._pending.pop()
        if self._pending:
            return self._pending[-1].step(should_yield)
        if self._shadowing_checked:
            return None
        before, self._shadowing_checked = list(self.shadowed.items()), True
        self.shadowed = dict(shadowed_kernels(list(self.live_kernels())))
        return before != list(self.shadowed.items())

    def live_kernels(self) -> Iterator[Kernel]:
        """Return the kernels that importing the file would create."""
        return (kernel for declaration, kernel in self.kernels.items() if not declaration.in_uncalled_function)
