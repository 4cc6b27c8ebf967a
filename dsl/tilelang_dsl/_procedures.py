"""`InlineProcDescriptor`: a declared procedure."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from vpto_frontend.definitions import FunctionSource, Procedure

_PUBLISHED = "__tilelang_procedures__"


@dataclass(frozen=True)
class InlineProcDescriptor:
    """A function under `@pto.inline_proc`, which kernels and other procedures may call."""

    name: str
    py_fn: Callable[..., Any] = field(repr=False)
    procedure: Procedure = field(repr=False)

    @property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.py_fn)

    @property
    def source_info(self) -> FunctionSource:
        return self.procedure.source

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"`{self.name}` can only be called inside a kernel or an inline procedure")

    def __deepcopy__(self, _: object) -> Self:
        return self


def publish(descriptor: InlineProcDescriptor, module: dict[str, Any]) -> None:
    """As in upstream, a procedure is visible throughout its module, even if a class or a function defines it."""
    module.setdefault(_PUBLISHED, {})[descriptor.name] = descriptor


def published(module: Mapping[str, Any]) -> Mapping[str, InlineProcDescriptor]:
    procedures: Mapping[str, InlineProcDescriptor] = module.get(_PUBLISHED, {})
    return procedures
