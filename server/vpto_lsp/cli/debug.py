"""`vpto-lsp debug`: the debug adapter, on stdio."""

import argparse
import os
import signal
import sys
from typing import NoReturn


def configure(parser: argparse.ArgumentParser) -> None:
    """The `launch` request has all the options."""


def run(_options: argparse.Namespace) -> NoReturn:
    # Only the protocol may write to the real stdout: one stray `print` would disconnect the client.
    source, sink = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for descriptor in (source, sink):
        os.set_blocking(descriptor, True)
    # The kernel may still be running on another thread, which an orderly exit would wait for or crash. So exit at once,
    # also on SIGINT, which is how nvim-dap ends every session.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    from vpto_lsp.dap.connection import Connection
    from vpto_lsp.dap.server import Server

    Server(Connection(os.fdopen(source, "rb"), os.fdopen(sink, "wb"))).serve()
    os._exit(0)
