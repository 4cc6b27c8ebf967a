"""The parameter lists of kernels and procedures."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from vpto_frontend.decorators.arguments import Faults, Written
from vpto_frontend.definitions import UNKNOWN, FunctionSource, Parameter, ParameterKind, positional_parameters
from vpto_frontend.language import (
    AnyMask,
    MaskType,
    PartitionTensorView,
    PointerType,
    ScalarType,
    TensorView,
    Tile,
    TypeVariable,
    VectorType,
    WildcardType,
    is_malformed,
)

_BARE_KINDS: dict[type, ParameterKind] = {
    Tile: "tile",
    TensorView: "tensorview",
    PartitionTensorView: "partition_tensor_view",
}
_KINDS: dict[type, ParameterKind] = {
    PointerType: "ptr",
    VectorType: "vector",
    MaskType: "mask",
    ScalarType: "scalar",
    WildcardType: "scalar",
    TypeVariable: "scalar",
}
_EXAMPLES = "such as `pto.Tile`, `pto.TensorView`, `pto.ptr(...)` or `pto.i32`"


def kernel_parameters(
    source: FunctionSource, annotations: Mapping[str, object], faults: Faults
) -> tuple[Parameter, ...]:
    """One for each name that the body can see, refused ones too."""
    signature = source.node.args
    irregular = _irregular(signature)
    for node, form in irregular.items():
        faults.report("parameter-kind", f"a kernel cannot take {form}", Written(None, node, source.anchor))
    for default in signature.defaults:
        message = "a kernel's parameter cannot have a default; for an option, use `pto.get_op_attr(name, default)`"
        faults.report("parameter-kind", message, Written(None, default, source.anchor))

    parameters = []
    for node in positional_parameters(source):
        annotation = Written(annotations.get(node.arg, UNKNOWN), node.annotation or node, source.anchor)
        kind = _kind(annotation.value)
        if node.annotation is None:
            faults.report("parameter-annotation", f"`{node.arg}` needs a type, {_EXAMPLES}", annotation)
        elif kind == "unknown":
            faults.expected(f"a parameter type, {_EXAMPLES}", annotation, "parameter-annotation")
        parameters.append(Parameter(node.arg, kind, UNKNOWN if kind == "unknown" else annotation.value))
    return (*parameters, *(Parameter(node.arg, "unknown", UNKNOWN) for node in irregular))


def check_procedure_parameters(source: FunctionSource, faults: Faults) -> None:
    signature = source.node.args
    refused = dict.fromkeys(signature.posonlyargs[:1], "positional-only parameters") | _irregular(signature)
    for node, form in refused.items():
        faults.report("parameter-kind", f"a procedure cannot take {form}", Written(None, node, source.anchor))


def has_regular_parameters(source: FunctionSource) -> bool:
    return not _irregular(source.node.args)


def _irregular(signature: ast.arguments) -> dict[ast.arg, str]:
    forms = [(signature.vararg, "`*args`"), (signature.kwarg, "`**kwargs`")]
    forms += [(node, "keyword-only parameters") for node in signature.kwonlyargs]
    return {node: form for node, form in forms if node}


def _kind(annotation: object) -> ParameterKind:
    if isinstance(annotation, type):
        return _BARE_KINDS.get(annotation, "unknown")
    kind = "unknown" if is_malformed(annotation) else _KINDS.get(type(annotation), "unknown")
    return "mask" if kind == "scalar" and annotation == AnyMask else kind
