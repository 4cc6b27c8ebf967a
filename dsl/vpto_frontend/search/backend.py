"""What the search needs from the backend. The caller supplies it, so the front end never imports MLIR."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import Instance, KernelDefinition
from vpto_frontend.diagnostics import Diagnostic, Span


class CompiledInstance(ABC):
    """One instance of a kernel after semantic analysis. A subclass lowers it on demand."""

    def __init__(self, semantic: SemanticKernel) -> None:
        self.semantic, self.instance = semantic, semantic.instance
        # The search sets this if the IR is likely to be printed next, so that lowering can keep it.
        self.keep_ir = False

    @property
    @abstractmethod
    def native_diagnostics(self) -> list[Diagnostic]:
        """The diagnostics of the verifier and the lowering passes. Empty if there is no function to lower."""

    @abstractmethod
    def survives_lowering(self, span: Span) -> bool:
        """Whether any op of the lowered IR comes from the lines of `span`. Requires `has_ir`."""

    @property
    @abstractmethod
    def needs_lowering(self) -> bool:
        """Whether reading `native_diagnostics` would still have to build and lower the IR."""

    @abstractmethod
    def build_ahead(self) -> None:
        """Build the IR without lowering it, so that the search can yield between the two."""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.semantic.info.diagnostics + self.native_diagnostics

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    @property
    def has_ir(self) -> bool:
        return self.semantic.entry is not None and self.semantic.complete and not self.errors


class FrontEndOnly(CompiledInstance):
    """An instance as it is known before its IR is built."""

    @property
    def native_diagnostics(self) -> list[Diagnostic]:
        return []

    def survives_lowering(self, span: Span) -> bool:
        return True

    @property
    def needs_lowering(self) -> bool:
        return False

    def build_ahead(self) -> None:
        pass


# Analyses one instance. It passes its last argument to `analyse`, which calls it at intervals; it may raise to cancel.
Backend = Callable[[KernelDefinition, Instance, Callable[[], None] | None], CompiledInstance]
