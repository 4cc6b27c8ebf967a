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


def find_unknown_op(diagnostic: Diagnostic, source: bytes) -> str | None:
    """Return the name of the op that `diagnostic` reports as unknown, or None if it reports something else."""
    if diagnostic.range and diagnostic.message.startswith(_UNKNOWN_DIALECT_MESSAGE):
        before = source.split(b"\n")[diagnostic.range.line - 1][: diagnostic.range.column - 1]
        match = re.search(rf'"{_OP_NAME}"\s*$', before.decode(errors="replace"))
    else:
        match = re.match("|".join(_UNKNOWN_OP_MESSAGES), diagnostic.message)
    return match[match.lastindex or 0] if match else None
