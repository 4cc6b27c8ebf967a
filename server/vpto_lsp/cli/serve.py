"""`vpto-lsp serve`: the language server, on stdio."""

import argparse
import gc
import os
import sys

from vpto_lsp.worker.process import WorkerProcess


def configure(parser: argparse.ArgumentParser) -> None:
    # Some clients pass these options unasked.
    parser.add_argument("--stdio", action="store_true", help="talk on stdin and stdout, as is the default")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)


def run(_options: argparse.Namespace) -> int:
    # Only the protocol may write to the real stdout: one stray `print` would disconnect the client.
    sink = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # The worker loads the analysis on one core while we load pygls on another.
    worker = WorkerProcess()
    gc.disable()
    import logging

    from vpto_lsp.cli import version
    from vpto_lsp.lsp.server import Server

    logging.basicConfig(format="vpto-lsp: %(levelname)s: %(message)s")
    server = Server(worker, version(), sink)
    gc.freeze()
    gc.enable()
    return server.run(sys.stdin.fileno())
