"""Ask a running `tilelang_dsl.daemon` for the IR of a tile op, and print it."""

import argparse
import sys
from collections.abc import Sequence

from tilelang_dsl._expansion.command import add_request_flags, run
from tilelang_dsl._expansion.sockets import request


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m tilelang_dsl.daemon_helper", description=__doc__)
    parser.add_argument("--socket", required=True, metavar="PATH", help="where the daemon listens")
    add_request_flags(parser, specs_required=True)
    options = parser.parse_args(argv)
    flags = [options.target, options.op, options.operand_specs, options.context_attrs]
    return run("daemon_helper", lambda: request(options.socket, flags))


if __name__ == "__main__":
    sys.exit(main())
