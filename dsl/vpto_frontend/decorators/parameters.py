"""The parameter lists of kernels and procedures."""

import ast
from collections.abc import Mapping

from vpto_frontend import language
from vpto_frontend.decorators.arguments import DiagnosticSink, Spanned
from vpto_frontend.definitions import UNKNOWN, FunctionSource, Parameter, ParameterKind, positional_parameters

_BARE_KINDS: dict[type, ParameterKind] = {
    language.Tile: "tile",
    language.TensorView: "tensorview",
    language.PartitionTensorView: "partition_tensor_view",
}
_KINDS: dict[type, ParameterKind] = {
    language.PointerType: "ptr",
    language.VectorType: "vector",
    language.MaskType: "mask",
    language.ScalarType: "scalar",
    language.WildcardType: "scalar",
    language.TypeVariable: "scalar",
}
_EXAMPLES = "such as `pto.Tile`, `pto.TensorView`, `pto.ptr(...)` or `pto.i32`"


def kernel_parameters(
    source: FunctionSource, annotations: Mapping[str, object], sink: DiagnosticSink
) -> tuple[Parameter, ...]:
    """One parameter for each name that the body can see, including invalid ones."""
    signature = source.node.args
    irregular = _irregular(signature)
    for node, description in irregular.items():
        sink.report("parameter-kind", f"a kernel cannot take {description}", Spanned(None, node, source.anchor))
    for default in signature.defaults:
        message = "a kernel's parameter cannot have a default; for an option, use `pto.get_op_attr(name, default)`"
        sink.report("parameter-kind", message, Spanned(None, default, source.anchor))

    parameters = []
    for node in positional_parameters(source):
        annotation = Spanned(annotations.get(node.arg, UNKNOWN), node.annotation or node, source.anchor)
        kind = _kind(annotation.value)
        if node.annotation is None:
            sink.report("parameter-annotation", f"`{node.arg}` needs a type, {_EXAMPLES}", annotation)
        elif kind == "unknown":
            sink.expected(f"a parameter type, {_EXAMPLES}", annotation, "parameter-annotation")
        parameters.append(Parameter(node.arg, kind, UNKNOWN if kind == "unknown" else annotation.value))
    return (*parameters, *(Parameter(node.arg, "unknown", UNKNOWN) for node in irregular))


def check_procedure_parameters(source: FunctionSource, sink: DiagnosticSink) -> None:
    signature = source.node.args
    unsupported = dict.fromkeys(signature.posonlyargs[:1], "positional-only parameters") | _irregular(signature)
    for node, description in unsupported.items():
        sink.report("parameter-kind", f"a procedure cannot take {description}", Spanned(None, node, source.anchor))


def has_regular_parameters(source: FunctionSource) -> bool:
    return not _irregular(source.node.args)


def _irregular(signature: ast.arguments) -> dict[ast.arg, str]:
    described = [(signature.vararg, "`*args`"), (signature.kwarg, "`**kwargs`")]
    described += [(node, "keyword-only parameters") for node in signature.kwonlyargs]
    return {node: description for node, description in described if node}


def _kind(annotation: object) -> ParameterKind:
    if isinstance(annotation, type):
        return _BARE_KINDS.get(annotation, "unknown")
    kind = "unknown" if language.is_malformed(annotation) else _KINDS.get(type(annotation), "unknown")
    return "mask" if kind == "scalar" and annotation == language.AnyMask else kind
