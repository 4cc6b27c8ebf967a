"""What is known of one file's kernels and procedures, carried from each version of the file to the next."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import cached_property

from vpto_frontend.analysis import analyse_procedure, unused_names
from vpto_frontend.definitions import KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation import Declaration, Module
from vpto_frontend.search import ShouldYield
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.kernels import Guard, Kernel
from vpto_lsp.workspace.places import extent_of
from vpto_lsp.workspace.rivals import shadowed

_LOG = logging.getLogger(__name__)


class Function:
    """The findings on a kernel or a procedure that need no instance."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """A procedure's own, whatever its arguments are."""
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


class File:
    def __init__(self, module: Module, guard: Guard) -> None:
        self.module, self._guard = module, guard
        self.functions: dict[Declaration, Function] = {}
        self.kernels: dict[Declaration, Kernel] = {}
        # The workspace's count of changes when this was last brought up to date.
        self.revision = -1
        self.shadowed: dict[Kernel, Diagnostic] = {}
        # The last is next.
        self._unsettled: list[Kernel] = []
        self._rivals_judged = False

    def update(self, module: Module) -> None:
        """Keep whatever belongs to a declaration that is still the same object."""
        self.module, old, functions = module, self.kernels, self.functions
        self.functions = {each: functions.get(each) or Function(each) for each in module.declarations}
        marked = comments.MARK in module.document.text
        self.kernels, fresh = {}, []
        for declaration in module.declarations:
            if isinstance(definition := declaration.definition, KernelDefinition):
                pins = tuple(pin.text for pin in self.pins(definition)) if marked else ()
                kernel = old.get(declaration)
                if kernel and kernel.pins == pins:
                    del old[declaration]
                else:
                    fresh.append(kernel := Kernel(module.path, definition, declaration.span, pins, self._guard))
                self.kernels[declaration] = kernel
        gone: dict[str, list[Kernel]] = {}
        for kernel in reversed(old.values()):
            gone.setdefault(kernel.name, []).append(kernel)
        for kernel in fresh:
            if gone.get(kernel.name):
                kernel.succeed(gone[kernel.name].pop())
        if fresh or old:
            outdated = set(old.values())
            self._unsettled = [kernel for kernel in self._unsettled if kernel not in outdated]
            fresh.sort(key=lambda kernel: kernel.is_waiting)
            self._unsettled += reversed(fresh)
            self._rivals_judged = False

    def pins(self, definition: KernelDefinition) -> list[comments.Pin]:
        source, document = definition.source, self.module.document
        chunk = document.chunk(source.anchor)
        if chunk is None or not document.has_near(comments.MARK, chunk):
            return []
        return comments.pins_above(document.first_line(chunk) + extent_of(source).line - 1, document.line)

    def step(self, should_yield: ShouldYield | None = None) -> bool | None:
        """Do a little of what is left, and say whether there is news. None if nothing was left."""
        while self._unsettled and self._unsettled[-1].settled:
            self._unsettled.pop()
        if self._unsettled:
            return self._unsettled[-1].step(should_yield)
        if self._rivals_judged:
            return None
        before, self._rivals_judged = list(self.shadowed.items()), True
        self.shadowed = dict(shadowed(list(self.live_kernels())))
        return before != list(self.shadowed.items())

    def live_kernels(self) -> Iterator[Kernel]:
        """Those that importing the file would make."""
        return (kernel for declaration, kernel in self.kernels.items() if not declaration.dormant)
