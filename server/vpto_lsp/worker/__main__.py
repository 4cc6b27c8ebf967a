"""The worker's entry point: `python -m vpto_lsp.worker SOCKET BREADCRUMB`, with two inherited descriptors."""

from __future__ import annotations

import faulthandler
import fcntl
import logging
import os
import signal
import socket
import sys


def _end_with_the_server() -> None:
    """Have the kernel end us when stdin closes, which works even while native code holds the interpreter.

    Where SIGIO is not fatal, the end of the socket stops the loop instead.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)


def main() -> None:
    _end_with_the_server()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    logging.basicConfig(format="vpto-lsp worker: %(levelname)s: %(message)s")

    from vpto_lsp.worker.breadcrumb import Breadcrumb
    from vpto_lsp.worker.loop import Worker

    connection, page = map(int, sys.argv[1:])
    Worker(socket.socket(fileno=connection), Breadcrumb(page)).run()


if __name__ == "__main__":
    main()
