"""The simulator as a build target. NumPy is imported only when a kernel is run."""

from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from vpto_frontend.targets import Message, Options, Refused, Target
from vpto_lowering.targets import A5


class Sim(Target):
    summary = "runs the kernel on the CPU, on random inputs, and writes its arrays"
    machine = A5
    formats: Mapping[str, str] = {"npz": ".npz"}

    def probe(self, options: Options) -> str:
        return ", ".join(f"{name} {metadata.version(name)}" for name in ("vpto-lsp", "numpy", "ml-dtypes"))

    def build(self, vpto: str, output: Path, options: Options) -> list[Message]:
        from vpto_lowering.simulator import pack_arrays, run_module

        run = run_module(vpto)
        messages = [
            Message(each.message, each.span.line, "error" if each.severity == "error" else "warning")
            for each in run.diagnostics
        ]
        if run.errors:
            raise Refused(*messages)
        output.write_bytes(pack_arrays(run.arrays))
        return messages
