"""The only code that reads the text of a diagnostic. MLIR's parser reports unknown ops in no other way."""

import re

from vpto_native._values import Diagnostic

_OP_NAME = r"(\w+\.[\w.]+)"
_UNKNOWN_OP_MESSAGES = (
    rf"custom op '{_OP_NAME}' is unknown",
    rf"Dialect `\w+' not found for custom op '{_OP_NAME}'",
    rf"unregistered operation '{_OP_NAME}' found in dialect",
)
# For a generic op of an unknown dialect the message has no op name, but its location is just after the name.
_UNKNOWN_DIALECT_MESSAGE = "operation being parsed with an unregistered dialect"
_UNKNOWN_TYPE_MESSAGE = r"unknown +(type|attribute) `([\w.]+)` in dialect `(\w+)`"
_UNKNOWN_DIALECT_TYPE_MESSAGE = r'`?([!#]"\w+")<"([\w.]*).* created with unregistered dialect'


def find_unknown_op(diagnostic: Diagnostic, source: bytes) -> str | None:
    """Return the name of the op that `diagnostic` reports as unknown, or None if it reports something else."""
    if diagnostic.range and diagnostic.message.startswith(_UNKNOWN_DIALECT_MESSAGE):
        before = source.split(b"\n")[diagnostic.range.line - 1][: diagnostic.range.column - 1]
        match = re.search(rf'"{_OP_NAME}"\s*$', before.decode(errors="replace"))
    else:
        match = re.match("|".join(_UNKNOWN_OP_MESSAGES), diagnostic.message)
    return match[match.lastindex or 0] if match else None


def find_unknown_type(diagnostic: Diagnostic) -> str | None:
    """Return the type or attribute that `diagnostic` reports as unknown, such as `!llvm.ptr`, or None."""
    if match := re.match(_UNKNOWN_TYPE_MESSAGE, diagnostic.message):
        return f"{'!' if match[1] == 'type' else '#'}{match[3]}.{match[2]}"
    match = re.match(_UNKNOWN_DIALECT_TYPE_MESSAGE, diagnostic.message)
    return f"{match[1]}.{match[2]}".replace('"', "") if match else None
