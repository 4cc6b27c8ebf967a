"""The stand-in's language: `jit`, and functions that emit lines of IR. A value is its name in the IR, as a string."""

import inspect
from types import SimpleNamespace

from ptodsl.mlir import ir

i1, i32, i64, f16, f32 = "i1", "i32", "i64", "f16", "f32"
const_expr = bool


def ptr(element, space):
    return f"!pto.ptr<{element}, {space}>"


def op(text):
    """Emit this line of IR."""
    ir.Operation.create(text)


def region(header):
    """Emit an op with a region, such as `scf.if %arg0`, for use in a `with` statement."""
    return ir.Operation.create(header, has_region=True)


class Kernel:
    def __init__(self, function, name, target, backend):
        self._function, self._name, self._target, self._backend = function, name, target, backend
        parameters = inspect.signature(function).parameters.values()
        self._parameters = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
        for each in self._parameters:
            if each.annotation is each.empty:
                raise TypeError(f"parameter '{each.name}' has no type")

    def compile(self, **constants):
        arguments = {f"%arg{index}": each.annotation for index, each in enumerate(self._parameters)}
        signature = ", ".join(f"{name}: {kind}" for name, kind in arguments.items())
        target = f'pto.target_arch = "{self._target}"'
        with (
            region(f"module attributes {{{target}}}") as outer,
            region(f'module attributes {{pto.backend = "{self._backend}", {target}}}'),
            region(f"func.func @{self._name}({signature}) attributes {{pto.entry}}"),
        ):
            self._function(*arguments, **constants)
            op("return")
        module = ir.Module(outer)
        outer.verify()
        return SimpleNamespace(mlir_module=lambda: module, mlir_text=outer.get_asm)


def jit(name=None, *, target="a5", backend="vpto", entry=True, mode="auto", insert_sync=None):
    return lambda function: Kernel(function, name or function.__name__, target, backend) if entry else function
