"""The IR parser, as the library's registry names it."""

from __future__ import annotations

from vpto_native import ir, pipeline


class NativeParser:
    def parse(self, text: str, context: ir.Context | None = None) -> ir.Module:
        module = pipeline.parse(text)
        # The first parse gives the errors, so that they are the same with a context as without.
        return module if context is None else ir.Module.parse(text, context)

    def print(self, module: ir.Module, *, generic: bool = False) -> str:
        return pipeline.render(module, generic=generic).text
