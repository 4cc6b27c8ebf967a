"""The worker's entry point: `python -m vpto_lsp.worker SOCKET CRASH_CONTEXT`, with two inherited descriptors."""

import faulthandler
import fcntl
import logging
import os
import signal
import sys


def _exit_with_server() -> None:
    """Have the OS kill this process when stdin closes, which works even while native code holds the interpreter lock.

    On systems where SIGIO is not fatal, the main loop stops at the end of the socket instead.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)


def main() -> None:
    _exit_with_server()
    faulthandler.enable()
    logging.basicConfig(format="vpto-lsp worker: %(levelname)s: %(message)s")

    from vpto_lsp.ipc.channel import Channel
    from vpto_lsp.worker.crash_context import CrashContext
    from vpto_lsp.worker.loop import Worker

    connection, page = map(int, sys.argv[1:])
    Worker(Channel(connection), CrashContext(page)).run()


if __name__ == "__main__":
    main()
