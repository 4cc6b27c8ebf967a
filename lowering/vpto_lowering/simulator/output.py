"""The output of a kernel's `print` statements."""

from vpto_native.simulation import Outcome, Position


def output_line(position: Position, text: str, blocks: int) -> str:
    """The line names its block if there are several, and its core if a block has several."""
    origin = ", ".join(filter(None, (f"block {position.block}" * (blocks > 1), position.core.removeprefix("the "))))
    return f"[{origin}] " * bool(origin) + escape(text)


def output_lines(outcome: Outcome, blocks: int) -> tuple[str, ...]:
    lines = [output_line(position, text, blocks) for position, text in outcome.printed]
    if outcome.unprinted:
        lines.append(
            f"(at least {outcome.unprinted:,} more {'line is' if outcome.unprinted == 1 else 'lines are'} left out)"
        )
    return tuple(lines)


def escape(text: str) -> str:
    """Escape the characters that could control a terminal."""
    return (
        text if text.isprintable() else "".join(it if it.isprintable() or it == "\t" else repr(it)[1:-1] for it in text)
    )
