"""The entry point of a job: a low-priority child that makes one function call and sends back the result.

Closing the socket cancels the job, so it also ends when the server is killed.
"""

import os
import pkgutil
import signal
import sys
import threading
import time
from contextlib import suppress

from vpto_lsp.ipc.channel import Channel

_NICENESS = 10


def _exit_when_cancelled(channel: Channel, cancelled: threading.Event, grace_seconds: float) -> None:
    channel.poll(None)
    cancelled.set()
    time.sleep(grace_seconds)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    os.nice(_NICENESS)
    channel, cancelled = Channel(int(sys.argv[1])), threading.Event()
    try:
        function, arguments, grace_seconds = channel.receive()
    except (EOFError, ConnectionError):
        return
    threading.Thread(target=_exit_when_cancelled, args=(channel, cancelled, grace_seconds), daemon=True).start()
    result = pkgutil.resolve_name(function)(**arguments, **({"cancelled": cancelled} if grace_seconds else {}))
    with suppress(ConnectionError):
        channel.send(result)


if __name__ == "__main__":
    main()
