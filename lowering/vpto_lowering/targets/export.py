"""Turns lowered VPTO text into the text for one release of ptoas."""

from typing import NamedTuple

from vpto_frontend.targets import Message, Refused
from vpto_native import ir, pipeline
from vpto_native.profiles import Profile


class Exported(NamedTuple):
    text: str
    # For each line of `text`, the line of the lowered text that its op came from.
    origins: tuple[int | None, ...]

    def relocate(self, message: Message) -> Message:
        """Move a message about the exported text to its line of the lowered text."""
        line = message.line or 0
        return message._replace(line=self.origins[line - 1] if 0 < line <= len(self.origins) else None)


def export_text(lowered: str, profile: Profile, *, generic: bool = False) -> Exported:
    """Raises `Refused` if the text is not valid VPTO."""
    try:
        # `pipeline.parse` forks to survive malformed text. This text is our own, and builds run in threads.
        module = ir.Module.parse(lowered, ir.Context())
        pipeline.export(module, profile)
    except ir.MLIRError as error:
        errors = error.error_diagnostics
        raise Refused(
            *(Message(each.message, _first_line(pipeline.source_ranges(each.location))) for each in errors)
        ) from None
    printed = pipeline.render(module, generic)
    return Exported(printed.text, tuple(map(_first_line, printed.lines)))


def _first_line(ranges: tuple[pipeline.SourceRange, ...]) -> int | None:
    return ranges[0].line if ranges else None
