"""Operand schemas: `op="NAME ins(a, b) -> outs(c)"`."""

import re
from collections.abc import Sequence

from vpto_frontend.decorators.arguments import DiagnosticSink, Spanned
from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, span_of

_SCHEMA = re.compile(r"\s*[^\s()]+\s+ins\s*\(([^()]*)\)\s*->\s*outs\s*\(([^()]*)\)\s*")
_OPERAND = re.compile(r"[^\s,]+(?:\s+[^\s,]+)*")


def is_schema(op: str) -> bool:
    """Whether the op string is meant as a schema, well formed or not."""
    return "(" in op and re.search(r"\b(ins|outs)\s*\(", op) is not None


def check_schema(op: Spanned, parameters: Sequence[str], sink: DiagnosticSink) -> None:
    """Check that the schema names the kernel's parameters, in order."""
    text = str(op.value)
    schema = _SCHEMA.fullmatch(text)
    if schema is None:
        sink.report("operand-schema", "an operand schema has the form `NAME ins(a, b) -> outs(c)`", op)
        return
    operands = [operand for group in (1, 2) for operand in _OPERAND.finditer(text, *schema.span(group))]
    if len(operands) != len(parameters):
        message = f"the schema names {len(operands)} of the operands, and the kernel takes {len(parameters)}"
        sink.report("operand-schema", f"{message}: ({', '.join(parameters)})", op)
        return
    wrong = [(operand, name) for operand, name in zip(operands, parameters, strict=True) if operand[0] != name]
    if wrong:
        operand, name = wrong[0]
        span = op.inside_quotes(*operand.span())
        message = f"the schema says `{operand[0]}` where the kernel's parameter is `{name}`"
        # With several mismatches the order may be wrong, and then either side could be the one to change.
        fixes = (Fix(f"Change to `{name}`", (Edit(span, name),)),) if span and len(wrong) == 1 else ()
        sink.add(Diagnostic("operand-schema", message, span or span_of(op.node, op.anchor), fixes=fixes))
