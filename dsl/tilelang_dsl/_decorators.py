"""The kernel decorators and `inline_proc`. They raise for every error that can be found without an instance."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

from tilelang_dsl import _sources
from tilelang_dsl._descriptors import VKernelDescriptor, describe
from tilelang_dsl._procedures import InlineProcDescriptor, publish
from tilelang_dsl._selection import DEFAULT_REGISTRY
from vpto_frontend.analysis import check_without_instance
from vpto_frontend.decorators import declare_kernel, declare_procedure
from vpto_frontend.definitions import DECORATORS, Unit
from vpto_frontend.diagnostics import raise_errors

PyFunction = Callable[..., Any]
Templates = Mapping[str, Mapping[str, str]]


def vkernel(
    py_fn: PyFunction | None = None,
    *,
    target: str = "a5",
    op: str | None = None,
    ops: Sequence[str] | None = None,
    templates: Templates | None = None,
    dtypes: Sequence[Sequence[object]] | None = None,
    name: str | None = None,
    verify: bool = True,
    advanced: bool = False,
    constraints: Sequence[PyFunction] = (),
    priority: int = 0,
) -> Any:
    """Declare a kernel for the vector unit, and add it to the default registry."""
    return _kernel("vector", **locals())


def ckernel(
    py_fn: PyFunction | None = None,
    *,
    target: str = "a5",
    op: str | None = None,
    ops: Sequence[str] | None = None,
    templates: Templates | None = None,
    dtypes: Sequence[Sequence[object]] | None = None,
    name: str | None = None,
    constraints: Sequence[PyFunction] = (),
    priority: int = 0,
) -> Any:
    """Declare a kernel for the cube unit, and add it to the default registry."""
    return _kernel("cube", **locals())


def mkernel(
    py_fn: PyFunction | None = None,
    *,
    target: str = "a5",
    op: str | None = None,
    ops: Sequence[str] | None = None,
    templates: Templates | None = None,
    dtypes: Sequence[Sequence[object]] | None = None,
    name: str | None = None,
    verify: bool = True,
    advanced: bool = False,
    constraints: Sequence[PyFunction] = (),
    priority: int = 0,
) -> Any:
    """Declare a mixed kernel, for a cube core and its two vector cores, and add it to the default registry."""
    return _kernel("mixed", **locals())


def _kernel(unit: Unit, py_fn: PyFunction | None, **arguments: object) -> object:
    def decorate(decorated: PyFunction) -> VKernelDescriptor:
        function = _sources.plain_function(decorated, DECORATORS[unit])
        source = _sources.function_source(function)
        annotations = _sources.annotations_of(function, source)
        call = _sources.decorator_call(source, DECORATORS[unit])
        definition, diagnostics = declare_kernel(source, unit, arguments, annotations, call)
        raise_errors([*diagnostics, *check_without_instance(definition)])
        return DEFAULT_REGISTRY.register(describe(definition, decorated))

    return decorate if py_fn is None else decorate(py_fn)


@overload
def inline_proc(py_fn: PyFunction) -> InlineProcDescriptor: ...
@overload
def inline_proc(py_fn: None = None) -> Callable[[PyFunction], InlineProcDescriptor]: ...
def inline_proc(py_fn: PyFunction | None = None) -> InlineProcDescriptor | Callable[[PyFunction], InlineProcDescriptor]:
    """Declare a function that kernels may call."""
    if py_fn is None:
        return inline_proc
    function = _sources.plain_function(py_fn, "inline_proc")
    procedure, diagnostics = declare_procedure(_sources.function_source(function), _sources.defaults_of(function))
    raise_errors([*diagnostics, *check_without_instance(procedure)])
    descriptor = InlineProcDescriptor(function.__name__, py_fn, procedure)
    publish(descriptor, function.__globals__)
    return descriptor
