"""The backend interface, the two built-in backends, their results, and checks that they can run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import def_line
from vpto_frontend.diagnostics import Diagnostic, KernelError, raise_errors
from vpto_frontend.registry import Registry

# A `vpto_native.ir.Module`.
Module = Any


class Specialized(Protocol):
    """What a backend needs of a kernel descriptor."""

    def semantic_kernel(self) -> SemanticKernel: ...


@dataclass(frozen=True)
class LoweringResult:
    """VPTO as text, as an MLIR module, or as both. Each form converts to the other."""

    text: str | None = None
    module: Module | None = None

    def as_text(self) -> str:
        return lowering().print_module(self.as_module()) if self.text is None else self.text

    def as_module(self, context: Any = None) -> Module:
        """The module; or else the text, parsed and verified in `context` or a new context."""
        if self.module is not None:
            return self.module
        if self.text is None:
            raise ValueError("this result holds neither text nor a module")
        return lowering().parse_module(self.text, context)

    def __str__(self) -> str:
        return self.as_text()

    def __bool__(self) -> bool:
        return self.text is not None or self.module is not None


@dataclass(frozen=True)
class MaterializedMLIRModule:
    """The result of `mlir_module()`."""

    text: str
    target: str = "a5"
    _built: Module | None = field(default=None, compare=False, repr=False)

    @cached_property
    def module(self) -> Module:
        """A real `ir.Module`, whose ops carry their source ranges if it came from a kernel."""
        return LoweringResult(self.text, self._built).as_module()

    def __str__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[object, ...]:
        # MLIR's objects can be neither copied nor pickled, so a copy parses the text.
        return MaterializedMLIRModule, (self.text, self.target)


class LoweringBackend(ABC):
    """Turns an analysed kernel into VPTO. Another package adds one under the entry point `vpto_lsp.backends`."""

    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def lower(self, kernel: SemanticKernel) -> LoweringResult: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name()!r})"


class TextBackend(LoweringBackend):
    """Writes text, and never loads MLIR."""

    def name(self) -> str:
        return "text"

    def lower(self, kernel: SemanticKernel) -> LoweringResult:
        return LoweringResult(lowering().lower_to_text(analysed(kernel)))


class PybindBackend(LoweringBackend):
    """Builds a module through MLIR's Python bindings, and verifies it."""

    def name(self) -> str:
        return "pybind"

    def lower(self, kernel: SemanticKernel) -> LoweringResult:
        return LoweringResult(*lowering().lower_to_module(analysed(kernel)))

    def is_available(self) -> bool:
        return check_pto_dialect_available()


_BUILT_IN = {"text": "tilelang_dsl:TextBackend", "pybind": "tilelang_dsl:PybindBackend"}
BACKENDS: Registry[LoweringBackend] = Registry("backend", "vpto_lsp.backends", _BUILT_IN, LoweringBackend)


def get_backend(name: str = "text") -> LoweringBackend:
    """The backend of that name: `text`, `pybind` or a plug-in's."""
    return BACKENDS.get(name)


def lower_with_backend(kernel: SemanticKernel | Specialized, backend: str = "text") -> LoweringResult:
    """Lower a specialized kernel, or an analysed one."""
    return get_backend(backend).lower(analysed(kernel))


def analysed(kernel: SemanticKernel | Specialized) -> SemanticKernel:
    if isinstance(kernel, SemanticKernel):
        return require_ir(kernel)
    if not hasattr(kernel, "semantic_kernel"):
        raise TypeError(f"expected a kernel, found {kernel!r}")
    return kernel.semantic_kernel()


def require_ir(kernel: SemanticKernel) -> SemanticKernel:
    """Return the kernel, or raise unless all of it can be lowered."""
    raise_errors(kernel.info.diagnostics)
    if kernel.entry is None or not kernel.complete:
        message = f"`{kernel.definition.name}` cannot be lowered: a part of it is left out, or unknown in this instance"
        raise KernelError([Diagnostic("invalid-instance", message, def_line(kernel.definition.source))])
    return kernel


def lowering() -> ModuleType:
    """The built-in backends. They are found by name, since this package depends only on the front end."""
    return import_module("vpto_lowering.backends")


def check_mlir_bindings_available() -> bool:
    """Whether MLIR's Python bindings load. They are part of the distribution, so only a broken install lacks them."""
    return _native_error("module {}") is None


def check_pto_dialect_available() -> bool:
    """Whether they load, and know the `pto` dialect."""
    return _native_error() is None


def verify_environment() -> bool:
    """Whether both backends can run. If they cannot, it prints why."""
    if not (available := check_pto_dialect_available()):
        print_environment_help()
    return available


def print_environment_help() -> None:
    """Say whether anything is missing, and what to do about it."""
    if error := _native_error():
        print(f"The native module does not work: {error}\nReinstall vpto-lsp. The text backend works without it.")
    else:
        print("MLIR's bindings and the pto dialect are built into vpto-lsp, and work. There is nothing to set up.")


def _native_error(text: str = "func.func private @probe(!pto.align)") -> str | None:
    try:
        lowering().parse_module(text)
    except (ValueError, ImportError) as error:
        return str(error)
    return None
