"""The process that traces and compiles PTODSL files: `python -m vpto_lsp.worker.ptodsl SOCKET`.

It is separate from the worker, and has a low priority, so that the user's code and ptoas never delay a keystroke. The
main thread handles one file at a time. Another reads the socket, so that it can cancel that work. When the socket
closes, as it does however the server ends, this process stops its children and exits.
"""

import faulthandler
import logging
import os
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from queue import SimpleQueue

from vpto_lsp.ipc.channel import Channel
from vpto_lsp.worker.ptodsl.messages import Finished, Trace

_LOG = logging.getLogger(__name__)
# Less than that of jobs, since the user is waiting for these diagnostics.
_NICENESS = 5
# How long the main thread has to stop the interpreter and ptoas, and to remove their files.
_GRACE_SECONDS = 2.0

_Queue = SimpleQueue[tuple[Trace, threading.Event] | None]


def _read(channel: Channel, queue: _Queue, cancelled: dict[int, threading.Event]) -> None:
    with suppress(EOFError, ConnectionError):
        while True:
            message = channel.receive()
            if isinstance(message, Trace):
                queue.put((message, cancelled.setdefault(message.id, threading.Event())))
            elif event := cancelled.get(message.id):
                event.set()
    for event in list(cancelled.values()):
        event.set()
    queue.put(None)
    time.sleep(_GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    os.nice(_NICENESS)
    faulthandler.enable()
    logging.basicConfig(format="vpto-lsp tracer: %(levelname)s: %(message)s")
    channel = Channel(int(sys.argv[1]))
    queue: _Queue = SimpleQueue()
    cancelled: dict[int, threading.Event] = {}
    threading.Thread(target=_read, args=(channel, queue, cancelled), daemon=True).start()

    from vpto_lsp.worker.ptodsl.checker import PtodslChecker

    with closing(PtodslChecker()) as checker, suppress(ConnectionError):
        for request, event in iter(queue.get, None):
            try:
                for message in () if event.is_set() else checker.check(request, event):
                    channel.send(message)
            except ConnectionError:
                raise
            except Exception as error:
                _LOG.exception("checking %s failed", request.path)
                channel.send(Finished(request.id, f"checking this file failed with {error!r}"))
            del cancelled[request.id]


if __name__ == "__main__":
    main()
