"""Every diagnostic code, with its reason and examples. Each TOML file beside this one holds the rules of one topic."""

import textwrap
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

from vpto_frontend.diagnostics import Severity

__all__ = ["EXAMPLE_KERNEL", "IMPORT", "RULES", "Rule", "example_file"]

IMPORT = "import tilelang_dsl as pto\n"
# An example that defines no function is the body of this kernel.
EXAMPLE_KERNEL = """\
@pto.vkernel(op="example", dtypes=[(pto.f32, pto.f32, pto.i32)], advanced=True)
def example(x: pto.Tile, y: pto.Tile, n: pto.i32):
"""


class Rule(NamedTuple):
    code: str
    topic: str
    summary: str
    reason: str
    severity: Severity = "error"
    # What reports it: analysis, importing the file, the simulator, the VPTO parser, or `--execute` on PTODSL.
    source: Literal["check", "library", "run", "ir", "ptodsl"] = "check"
    # Empty if no source text can cause the diagnostic.
    wrong: str = ""
    right: str = ""


def example_file(example: str) -> str:
    """Expand an example into a whole file."""
    if IMPORT in example:
        return example
    is_body = not any(line.startswith(("@", "def ")) for line in example.splitlines())
    return f"{IMPORT}\n\n" + (EXAMPLE_KERNEL + textwrap.indent(example, "    ") if is_body else example)


def _read(file: Path) -> dict[str, Rule]:
    tables = tomllib.loads(file.read_text(encoding="utf-8"))
    topic = tables.pop("topic")
    return {code: Rule(code, topic, **fields) for code, fields in tables.items()}


RULES = {code: rule for file in sorted(Path(__file__).parent.glob("*.toml")) for code, rule in _read(file).items()}
