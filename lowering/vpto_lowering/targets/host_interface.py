"""The C interface of a built instance, and its description in JSON."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from vpto_frontend.definitions import Instance, KernelDefinition, write_instance
from vpto_lowering.targets.identifiers import LAUNCHER_PREFIX, to_parameter
from vpto_lowering.targets.signature import BUFFER_KINDS, Argument, Signature

JSON_VERSION = 1


class CType(NamedTuple):
    # In the header, and in the host stub that ptoas compiles into the device object.
    host: str
    stub: str


_STUB_INTEGERS = {8: "signed char", 16: "short", 32: "int", 64: "long long"}
_SCALARS = {
    "i1": CType("bool", "signed char"),
    **{
        f"{sign}{bits}": CType(f"{'u' * (sign == 'ui')}int{bits}_t", stub)
        for bits, stub in _STUB_INTEGERS.items()
        for sign in ("i", "si", "ui")
    },
    "f16": CType("uint16_t", "short"),
    "bf16": CType("uint16_t", "short"),
    "f32": CType("float", "float"),
}
PASSED_AS_BITS = ("f16", "bf16")


class CParameter(NamedTuple):
    name: str
    type: CType
    argument: Argument


class BuiltInstance(NamedTuple):
    definition: KernelDefinition
    instance: Instance
    signature: Signature
    # The paths of the kernel's file and of the target's output, which is None on stdout.
    source: str
    output: str | None

    @property
    def launcher(self) -> str:
        return LAUNCHER_PREFIX + self.signature.symbol

    @property
    def guessed(self) -> list[str]:
        return [field for field, origin in self.instance.origins.items() if origin == "guessed"]

    def c_parameters(self) -> list[CParameter]:
        """Return the launcher's parameters after `blocks` and `stream`. The instance must be launchable."""
        taken = {"blocks", "stream"}
        return [
            CParameter(to_parameter(_c_name(each), taken), _c_type(each), each) for each in self.signature.arguments
        ]


def format_json(instances: Sequence[BuiltInstance]) -> str:
    return json.dumps({"version": JSON_VERSION, "instances": list(map(_instance_json, instances))}, indent=2) + "\n"


def _c_name(argument: Argument) -> str:
    is_bits = argument.kind == "scalar" and argument.dtype in PASSED_AS_BITS
    return argument.name.removesuffix("]") + "_bits" * is_bits


def _c_type(argument: Argument) -> CType:
    if argument.kind not in BUFFER_KINDS:
        return _SCALARS[argument.dtype]
    return CType("const void *" if argument.tile and not argument.tile.written else "void *", "VPTO_GM void *")


def _instance_json(built: BuiltInstance) -> dict[str, object]:
    signature, error = built.signature, built.signature.launch_error
    return {
        "symbol": signature.symbol,
        "kernel": built.definition.name,
        "unit": built.definition.unit,
        "source": built.source,
        "output": built.output,
        # JSON has no NaN or infinity, so an attribute with such a value becomes a string.
        "instance": json.loads(json.dumps(write_instance(built.instance)), parse_constant=str),
        "guessed": built.guessed,
        "launcher": None if error else built.launcher,
        "launch_error": error,
        "max_blocks": 1 if signature.needs_one_block else None,
        "reads_block_index": signature.reads_block_index,
        "arguments": None if error else list(map(_argument_json, built.c_parameters())),
    }


def _argument_json(parameter: CParameter) -> dict[str, object]:
    argument, tile = parameter.argument, parameter.argument.tile
    fields: dict[str, object] = {
        "name": argument.name,
        "parameter": argument.parameter,
        "kind": argument.kind,
        "dtype": argument.dtype,
        "c_name": parameter.name,
        "c_type": parameter.type.host,
    }
    if argument.axis is not None:
        fields["axis"] = argument.axis
    elif tile:
        config = tile.config
        fields |= {
            "shape": tile.shape,
            "valid_shape": tile.valid_shape,
            "bytes": tile.size,
            "written": tile.written,
            "b_layout": config.b_layout.value,
            "s_layout": config.s_layout.value,
            "s_fractal_size": config.s_fractal_size,
        }
    return fields
