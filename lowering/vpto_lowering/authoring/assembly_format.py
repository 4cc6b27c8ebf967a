"""Compiles an ODS assembly format into a function that prints an op of the `pto` dialect."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from vpto_frontend.dialect import InstructionDef
from vpto_lowering.authoring.formatting import format_attribute, format_dictionary, format_type
from vpto_lowering.authoring.plan import PlannedBlock, PlannedOp, SsaValue

_ELEMENT = re.compile(r"`[^`]*`|[\w<>-]+\((?:[^()]|\([^()]*\))*\)\^?|\$\w+\^?|attr-dict|\(|\)\?")
_ARGUMENT = re.compile(r"attr-dict|(?:type\()?\$\w+")


class Writer(Protocol):
    names: dict[SsaValue, str]

    def declare(self, values: Sequence[SsaValue]) -> list[str]:
        """Give names to values, and return them."""

    def region(self, block: PlannedBlock, *, label: bool = False) -> str:
        """Return a block in braces. With `label`, it starts by declaring its arguments."""


# Returns the text of an op after its name, or a part of that text.
Printer = Callable[[PlannedOp, Writer], str]
# A `custom<...>` directive. It receives an attribute's value or None, and a list of strings for operands or types.
Directive = Callable[..., str]


def operands(op: PlannedOp, *names: str) -> list[SsaValue]:
    """Return the values of the named operands as one list."""
    groups = [op.operands.get(name, ()) for name in names]
    return [value for group in groups for value in (group if isinstance(group, tuple) else (group,))]


def format_values(values: Sequence[SsaValue], writer: Writer) -> str:
    return ", ".join([writer.names[value] for value in values])


def format_types(values: Sequence[SsaValue]) -> str:
    return ", ".join([format_type(value.type) for value in values])


class FormatCompiler:
    def __init__(self, definition: InstructionDef, directives: Mapping[str, Directive]) -> None:
        self.definition = definition
        self.directives = directives
        self.format = definition.format or ""

    def compile(self) -> Printer:
        return self.sequence(iter(_ELEMENT.findall(self.format)))

    def sequence(self, elements: Iterator[str]) -> Printer:
        """Compile the elements up to the end of the format or of an optional group. Spacing follows MLIR's."""
        template, printers, anchor, space = "", [], None, " "
        for element in elements:
            if element == ")?":
                break
            if element.startswith("`"):
                literal = element.strip("`")
                template += literal if literal in ("", ",", "(", ")", "[", "]") else space + literal
                space = "" if literal in ("", "(", "[") else " "
                continue
            # These two may print nothing, so they print their own leading space.
            template += "{}" if element in ("(", "attr-dict") else space + "{}"
            printers.append(self.sequence(elements) if element == "(" else self.element(element))
            space = " "
            if element.endswith("^"):
                anchor = self.variable(_ARGUMENT.findall(element)[0])

        def print_sequence(op: PlannedOp, writer: Writer) -> str:
            if anchor and not anchor(op, writer):
                return ""
            return template.format(*[printer(op, writer) for printer in printers]).rstrip()

        return print_sequence

    def element(self, element: str) -> Printer:
        variables = _ARGUMENT.findall(element)
        name, getters = variables[0].partition("$")[2], [self.variable(variable) for variable in variables]
        first = getters[0]
        if element.startswith("custom<"):
            directive = self.directives[element.removeprefix("custom<").partition(">")[0]]
            return lambda op, writer: directive(*[getter(op, writer) for getter in getters])
        if element == "attr-dict":
            return first
        if element.startswith("functional-type"):
            return lambda op, writer: f"({format_types(operands(op, name))}) -> ({format_types(op.results)})"
        if name in self.definition.attributes:
            # A unit attribute is only the anchor of its group.
            is_unit = self.definition.attributes[name].kind == "unit"
            return lambda op, writer: "" if is_unit else format_attribute(first(op, writer))
        if name in self.definition.operands and name not in (*self.definition.optional, *self.definition.variadic):
            return self.single_operand(name, as_type=element.startswith("type("))
        return lambda op, writer: ", ".join(first(op, writer))

    @staticmethod
    def single_operand(name: str, *, as_type: bool) -> Callable[[Any, Writer], str]:
        """The fast path for most elements. It raises `KeyError` if the operand is missing."""
        if as_type:
            return lambda op, writer: format_type(op.operands[name].type)
        return lambda op, writer: writer.names[op.operands[name]]

    def variable(self, variable: str) -> Callable[[PlannedOp, Writer], Any]:
        """Compile `$name`, `type($name` or `attr-dict` into a function that returns what a directive receives."""
        definition, name = self.definition, variable.partition("$")[2]
        if variable == "attr-dict":
            printed = set(re.findall(r"\$(\w+)", self.format))
            return lambda op, writer: format_dictionary({k: v for k, v in op.attributes.items() if k not in printed})
        if name in definition.attributes:
            if definition.attributes[name].kind == "unit":
                return lambda op, writer: name in op.attributes
            return lambda op, writer: op.attributes.get(name)
        if name in definition.results:
            index = definition.results.index(name)
            return lambda op, writer: [format_type(result.type) for result in op.results[index : index + 1]]
        if name == "body":
            return lambda op, writer: [writer.region(op.blocks[0], label=bool(op.blocks[0].arguments))]
        if variable.startswith("type("):
            return lambda op, writer: [format_type(value.type) for value in operands(op, name)]
        return lambda op, writer: [writer.names[value] for value in operands(op, name)]
