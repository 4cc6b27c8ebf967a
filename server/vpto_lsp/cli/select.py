"""`vpto-lsp select`: which kernel implements an op for given operands, and why the others are rejected."""

import argparse
import json

from vpto_lsp.cli import CommandError
from vpto_lsp.cli.files import source_files
from vpto_lsp.cli.text import printable, short_path
from vpto_lsp.ide.features.kernel_selection import OPERAND_SYNTAX, explain_selection
from vpto_lsp.ide.model import RequestError
from vpto_lsp.workspace.state import Workspace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or a folder of kernels")
    parser.add_argument("op", metavar="OP", help="such as pto.tadd")
    parser.add_argument("operands", metavar="OPERAND", nargs="*", help=OPERAND_SYNTAX)
    parser.add_argument("--context-attrs", metavar="JSON", default="{}", help="the op's attributes")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: %(default)s")


def run(options: argparse.Namespace) -> int:
    try:
        attributes = json.loads(options.context_attrs)
    except (ValueError, RecursionError) as error:
        raise CommandError(f"--context-attrs is not JSON: {error}") from None
    try:
        found = explain_selection(Workspace(), source_files([options.path]), options.op, options.operands, attributes)
    except RequestError as error:
        raise CommandError(printable(str(error))) from None
    rows = [
        {
            "name": name,
            "path": short_path(path),
            "line": range_.start.line + 1,
            "priority": priority,
            "selected": selected,
            "reason": reason,
        }
        for name, (path, range_), priority, selected, reason in found
    ]
    if options.format == "json":
        print(json.dumps(rows, indent=2))
    else:
        for row in rows:
            verdict = "selected" if row["selected"] else "rejected"
            print(printable(f"{verdict}  {row['name']}  {row['path']}:{row['line']}"))
            print(printable(f"          {row['reason']}"))
    return 0 if any(one.selected for one in found) else 1
