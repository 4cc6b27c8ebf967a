"""Abbreviates printed IR for the editor. The LSP process imports this too, so it must not import the analysis."""

import itertools
import re
from collections.abc import Sequence

from vpto_lsp.ide.model import FileDiagnostic
from vpto_lsp.workspace.values import describe_line

# These ops add nothing to what the source shows.
STRUCTURAL_OPS = ("module", "func.func", "return", "func.return", "scf.yield", "arith.constant")

_MAX_LINES = 8
_MAX_HINT_LENGTH = 60
_OP_NAME = re.compile(r'\s*(?:%[^=]*= )?"?([\w.]+)')
_SHORT_TYPES = (
    (re.compile(r"!pto\.tile_buf<(\w+, [^,<>]+)(?:[^<>]|<[^<>]*>)*>"), r"!pto.tile_buf<\1>"),
    (re.compile(r"memref<([^<>,]+)(?:, (?:strided<[^<>]*>|#pto\.address_space<\w+>))+>"), r"memref<\1>"),
)
# Tile ops have their types beside their operands.
_GROUP_TYPES = re.compile(r"(\b(?:ins|outs)\([^():]*) : [^()]*\)")
_RESULT = re.compile(r" (?:->|to) (?!.* (?:->|to) )")


def op_on_line(line: str) -> str:
    """Return the name of the op that starts on a line of IR, or "" if none does."""
    return match[1] if (match := _OP_NAME.match(line)) else ""


def compact_ir(text: str) -> str:
    """Abbreviate tile and buffer types to their shape and element type. Line numbers are preserved."""
    for pattern, short in _SHORT_TYPES:
        text = pattern.sub(short, text)
    return text


def short_op(line: str) -> str:
    """Abbreviate one line of IR by dropping its operand types."""
    text = _GROUP_TYPES.sub(r"\1)", compact_ir(line.strip().removesuffix(" {")))
    head, colon, types = text.rpartition(" : ")
    if not colon or head.count("{") > head.count("}"):  # The type of an attribute is not the op's.
        return text
    return f"{head} : {_RESULT.split(types)[-1]}" if head.startswith("%") else head


def inline_label(names: Sequence[str]) -> str:
    """Summarise the ops of one source line."""
    # Address arithmetic would crowd out the instructions.
    instructions = [name for name in names if name.startswith("pto.") and name != "pto.tile_buf_addr"] or names
    runs = [(name, len(list(run))) for name, run in itertools.groupby(instructions)]
    return "; ".join(name if count == 1 else f"{count} x {name}" for name, count in runs)


def stale_reason(diagnostic: FileDiagnostic, path: str) -> str:
    """Say which error keeps a kernel of the file `path` from having IR."""
    return f"{describe_line(diagnostic.location, path)}: {diagnostic.editor_message}"


def shorten(text: str, length: int = _MAX_HINT_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def first_lines(lines: Sequence[str], count: int = _MAX_LINES) -> str:
    more = len(lines) - count
    return "\n".join([*lines[:count], f"... and {more} more"] if more > 1 else lines)
