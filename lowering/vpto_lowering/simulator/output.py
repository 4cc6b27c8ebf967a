"""The output of a kernel's `print` statements."""

from vpto_native.simulation import Outcome


def output_lines(outcome: Outcome, blocks: int) -> tuple[str, ...]:
    """Return the printed lines. Each names its block if there are several, and its core if a block has several."""
    lines = []
    for position, text in outcome.printed:
        origin = ", ".join(filter(None, (f"block {position.block}" * (blocks > 1), position.core.removeprefix("the "))))
        lines.append(f"[{origin}] " * bool(origin) + escape(text))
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
