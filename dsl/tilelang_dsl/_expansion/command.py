"""Shared by the three commands. It imports little, since ptoas starts one of them for each tile op."""

import argparse
import sys
from collections.abc import Callable

# Raised by a bad request, an invalid template or the system. Anything else is our bug, and keeps its traceback.
FAILURES = (ValueError, TypeError, LookupError, OSError)


def add_request_flags(parser: argparse.ArgumentParser, *, specs_required: bool) -> None:
    parser.add_argument("--target", default="a5", help="the architecture (default: a5)")
    parser.add_argument("--op", required=True, help="the tile op, such as pto.tadd")
    parser.add_argument("--operand-specs", required=specs_required, metavar="JSON", help="an array of its operands")
    parser.add_argument("--context-attrs", default="{}", metavar="JSON", help="an object of its attributes")


def run(program: str, work: Callable[[], str]) -> int:
    """Print the result of `work`, or else its error, and return the exit status."""
    try:
        sys.stdout.buffer.write(work().encode())
        sys.stdout.flush()
    except FAILURES as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        return 1
    return 0
