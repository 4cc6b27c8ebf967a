"""`VKernelDescriptor`: a declared kernel, with the part of its instance that has been bound so far."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Self, cast

from tilelang_dsl._backends import MaterializedMLIRModule, get_backend, require_ir
from tilelang_dsl._namespaces import FunctionNamespace
from tilelang_dsl._procedures import InlineProcDescriptor
from vpto_frontend import definitions
from vpto_frontend.analysis import SemanticKernel, analyse
from vpto_frontend.definitions import ConstraintResult, Instance, KernelDefinition, OperandType, TypePattern
from vpto_frontend.diagnostics import Diagnostic, KernelError, span_of
from vpto_frontend.language import ScalarType, TileSpecialization


@dataclass(frozen=True)
class BoundKernelParameter:
    """A parameter, with its entry in the selected signature."""

    name: str
    kind: str
    annotation: Any
    dtype: Any

    @property
    def element_dtype(self) -> ScalarType | None:
        """The type of the elements, for a parameter that has elements."""
        return None if self.kind in ("scalar", "mask") else cast(ScalarType, self.dtype)


@dataclass(frozen=True, repr=False)
class VKernelDescriptor:
    """A kernel. It is immutable: `select_kernel` and `specialize` return new descriptors."""

    definition: KernelDefinition
    instance: Instance = field(hash=False)
    py_fn: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def target(self) -> str:
        return self.definition.target

    @property
    def kernel_family(self) -> str:
        return self.definition.unit

    @property
    def match_ops(self) -> tuple[str, ...]:
        return self.definition.ops or ()

    @property
    def dtypes(self) -> tuple[tuple[TypePattern, ...], ...]:
        return self.definition.dtypes or ()

    @property
    def verify_enabled(self) -> bool:
        return self.definition.verify

    @property
    def advanced_enabled(self) -> bool:
        return bool(self.definition.advanced)

    @property
    def constraints(self) -> tuple[Any, ...]:
        return self.definition.constraints

    @property
    def priority(self) -> int:
        return self.definition.priority

    @property
    def templates(self) -> dict[str, dict[str, str | None]]:
        return {slot: dict(calls) for slot, calls in (self.definition.templates or {}).items()}

    @property
    def inline_procs(self) -> dict[str, InlineProcDescriptor]:
        """The procedures that the kernel can call by a plain name."""
        namespace = cast(FunctionNamespace, self.definition.source.namespace)
        values = {name: namespace.value(name) for name in sorted(namespace.names())}
        return {name: value for name, value in values.items() if isinstance(value, InlineProcDescriptor)}

    @property
    def internal_inline_procs(self) -> dict[str, InlineProcDescriptor]:
        """Always empty: composed calls are expanded in place, with no procedures of the library's own."""
        return {}

    @property
    def selected_op(self) -> str | None:
        return self.instance.op

    @property
    def op(self) -> str:
        if self.instance.op is None:
            raise ValueError(f"kernel {self.name!r} has several ops: bind a concrete op with pto.select_kernel(...)")
        return self.instance.op

    @property
    def dtype_signature(self) -> tuple[OperandType, ...]:
        if len(self.instance.dtypes) != len(self.definition.parameters):
            raise ValueError(f"kernel {self.name!r} is generic: bind concrete dtypes with pto.select_kernel(...)")
        return cast(tuple[OperandType, ...], self.instance.dtypes)

    @property
    def parameters(self) -> tuple[BoundKernelParameter, ...]:
        pairs = zip(self.definition.parameters, self.dtype_signature, strict=True)
        return tuple(BoundKernelParameter(each.name, each.kind, each.annotation, dtype) for each, dtype in pairs)

    @property
    def tile_parameters(self) -> tuple[BoundKernelParameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.kind == "tile")

    @property
    def specializations(self) -> tuple[tuple[str, TileSpecialization], ...]:
        return tuple(self.instance.tiles.items())

    @property
    def specializations_by_name(self) -> dict[str, TileSpecialization]:
        return dict(self.instance.tiles)

    @property
    def constraint_context_attrs(self) -> dict[str, Any]:
        return dict(self.instance.context_attrs or {})

    @property
    def metadata(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "op": self.selected_op,
            "match_ops": self.match_ops,
            "selected_op": self.selected_op,
            "dtypes": self.dtypes,
            "name": self.name,
            "verify": self.verify_enabled,
            "advanced": self.advanced_enabled,
            "constraints": self.constraints,
            "priority": self.priority,
            "templates": self.templates,
            "inline_procs": tuple(self.inline_procs),
        }

    def specialize(self, /, **bindings: TileSpecialization | Mapping[str, Any]) -> VKernelDescriptor:
        """Give tile parameters their shape, memory space and configuration."""
        tiles, known = dict(self.instance.tiles), self._tile_names()
        for name, given in bindings.items():
            if name not in known:
                message = f"`{name}` is not a tile parameter of `{self.name}` (its tiles: {', '.join(known) or 'none'})"
                raise self._instance_error(name, message)
            try:
                tiles[name] = definitions.tile_specialization(given)
            except definitions.InstanceError as error:
                raise self._instance_error(name, f"tile `{name}`: {error}") from None
        return self._bind(tiles=dict(sorted(tiles.items())))

    def _bind(self, **fields: Any) -> VKernelDescriptor:
        """Return the kernel with these instance fields set, or `self` if they already are."""
        instance = replace(self.instance, **fields)
        return self if instance == self.instance and not instance.context_attrs else replace(self, instance=instance)

    def semantic_kernel(self) -> SemanticKernel:
        """The input of a backend. Raises unless the instance is complete, allowed and free of errors."""
        _ = self.dtype_signature, self.op  # Each raises if it has not been selected yet.
        if missing := [name for name in self._tile_names() if name not in self.instance.tiles]:
            message = f"lowering requires specialize() bindings for the tiles: {', '.join(missing)}"
            raise self._instance_error(missing[0], message)
        result = definitions.check_constraints(self.definition, self.instance)
        raise_constraint_error(result)
        if result.outcome == "failed":
            raise LookupError(f"constraint evaluation rejected this specialization: {result.reason}")
        return require_ir(analyse(self.definition, self.instance))

    def mlir_text(self, backend: str = "text") -> str:
        """The kernel as authoring VPTO."""
        return get_backend(backend).lower(self.semantic_kernel()).as_text()

    def mlir_module(self) -> MaterializedMLIRModule:
        """The kernel as text, and as a verified MLIR module."""
        kernel = self.semantic_kernel()
        text, module = get_backend("text").lower(kernel).as_text(), get_backend("pybind").lower(kernel).as_module()
        return MaterializedMLIRModule(text, self.target, module)

    def simulate(self, /, **arguments: Any) -> Any:
        """Run the kernel on the CPU, on arrays or tensors and numbers named after its parameters, and return the `Run`.

        Results are written into the arrays. These also give the dtypes and tile shapes that are not bound yet.
        Other keywords: `op`, `blocks`, `seed`, `step_limit`, `check_finite`, `block`, `threads`, `trials`, `profile`
        and `timing`. It raises if a check fails.
        """
        return import_module("vpto_lowering.simulator").simulate(self, arguments)

    def emit(self, path: str | os.PathLike[str]) -> None:
        """Write `mlir_text()` to a file. An error in the kernel leaves the file unchanged."""
        from pathlib import Path

        Path(path).write_text(self.mlir_text(), encoding="utf-8")

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{self.kernel_family} kernel {self.name} for {', '.join(self.match_ops)}>"

    def _tile_names(self) -> list[str]:
        return [parameter.name for parameter in self.definition.parameters if parameter.kind == "tile"]

    def _instance_error(self, parameter: str, message: str) -> KernelError:
        source = self.definition.source
        node = next((node for node in definitions.positional_parameters(source) if node.arg == parameter), None)
        span = span_of(node, source.anchor) if node else definitions.def_line(source)
        return KernelError([Diagnostic("invalid-instance", message, span)])


def describe(definition: KernelDefinition, function: Callable[..., Any]) -> VKernelDescriptor:
    """Make a descriptor, binding the op and the dtypes if the declaration allows only one of each."""
    ops, signatures = definition.ops or (), definition.dtypes or ()
    dtypes = tuple(pattern for pattern in signatures[0] if isinstance(pattern, OperandType))
    fixed = len(signatures) == 1 and len(dtypes) == len(signatures[0]) == len(definition.parameters)
    instance = Instance(ops[0] if len(ops) == 1 else None, dtypes if fixed else (), context_attrs={})
    return VKernelDescriptor(definition, instance, function)


def raise_constraint_error(result: ConstraintResult | None) -> None:
    if result and result.error:
        raise TypeError(result.reason) from result.error
