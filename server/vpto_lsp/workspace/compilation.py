"""Compiles one instance of a kernel: semantic analysis, IR construction and the native passes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from vpto_frontend.analysis import SemanticKernel, StatementCache, analyse, for_simulator
from vpto_frontend.definitions import Instance, KernelDefinition
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.search import CompiledInstance
from vpto_lsp.workspace.values import Stage

if TYPE_CHECKING:
    from vpto_native import ir
    from vpto_native.lowered import Lowered
    from vpto_native.pipeline import Printed


class NoIrError(Exception):
    """The instance has errors, or something in it is unknown."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics[0].message if diagnostics else "some of the kernel's types or values are unknown")
        self.diagnostics = diagnostics


class Compilation(CompiledInstance):
    """The front end runs at once, and the later stages on demand. Printed IR is cached, but MLIR modules are not."""

    def __init__(
        self,
        definition: KernelDefinition,
        instance: Instance,
        pause: Callable[[], None] | None = None,
        statements: StatementCache | None = None,
    ) -> None:
        super().__init__(analyse(definition, instance, pause, statements))
        self._printed: dict[tuple[Stage, bool], Printed] = {}
        # Modules that are already built, and that the next call of `module` can hand out.
        self._prebuilt: dict[Stage, ir.Module] = {}

    @property
    def needs_lowering(self) -> bool:
        return self.semantic.entry is not None and "lowered" not in vars(self)

    def build_ahead(self) -> None:
        self._prebuilt["authoring"] = _builder()(self.semantic)

    @cached_property
    def lowered(self) -> Lowered | None:
        if self.semantic.entry is None:
            return None
        if not self._prebuilt:
            self.build_ahead()
        module = self._prebuilt.pop("authoring")
        if self.keep_ir and self.semantic.complete:
            from vpto_native.pipeline import clone

            self._prebuilt = {"authoring": clone(module), "lowered": module}
        return self._lower(module)

    @cached_property
    def native_diagnostics(self) -> list[Diagnostic]:
        from vpto_lsp.workspace.native import translate

        return translate(self.lowered.diagnostics, self.semantic) if self.lowered else []

    def survives_lowering(self, span: Span) -> bool:
        ranges = (each for line in self.render("lowered").lines for each in line)
        return any(each.file == span.anchor and span.line <= each.line <= span.end_line for each in ranges)

    def module(self, stage: Stage = "authoring") -> ir.Module:
        """Return a new module, which the caller may change."""
        if not self.has_ir:
            raise NoIrError(self.errors)
        prebuilt, self._prebuilt = self._prebuilt, {}
        if stage in prebuilt:
            return prebuilt[stage]
        module = _builder()(self.semantic)
        if stage == "lowered":
            self._lower(module)
        return module

    def module_for_simulator(self) -> ir.Module:
        """Return a new authoring module that also has the kernel's `print` and `assert` statements."""
        if not (self.has_ir and self.semantic.info.debug_statements):
            return self.module()
        simulated = for_simulator(self.semantic)
        if simulated.errors:
            raise NoIrError(simulated.errors)
        return _builder()(simulated)

    def render(self, stage: Stage = "authoring", generic: bool = False) -> Printed:
        from vpto_native.pipeline import render

        if (stage, generic) not in self._printed:
            module, verified = self.module(stage), self.lowered is not None and self.lowered.ok
            self._printed[stage, generic] = render(module, generic=generic, assume_verified=verified)
        return self._printed[stage, generic]

    def _lower(self, module: ir.Module) -> Lowered:
        from vpto_native.pipeline import lower

        # A statement that was dropped for an error may be the flag that would prevent a hazard.
        return lower(module, hazards=self.semantic.complete)


@cache
def _builder() -> Callable[[SemanticKernel], ir.Module]:
    from vpto_lowering.authoring.pybind import SharedContext, build_module

    return partial(build_module, shared=SharedContext())
