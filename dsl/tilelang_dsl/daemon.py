"""Keep a folder of templates loaded, and answer `tilelang_dsl.daemon_helper`. It ends when its parent does."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from tilelang_dsl._expansion import sockets
from tilelang_dsl._expansion.command import run

_PARENT_POLL_SECONDS = 0.2
_CLEAN_UP_SECONDS = 1
# Requests are served one at a time, so a client that says nothing must not hold the rest for long.
_REQUEST_SECONDS = 5


class _Stop(KeyboardInterrupt):
    """A subclass, since a KeyboardInterrupt that has passed through `exec` ends Python by SIGINT even if caught."""


def main(argv: Sequence[str] | None = None) -> int:
    parent, terminated = os.getppid(), False
    parser = argparse.ArgumentParser("python -m tilelang_dsl.daemon", description=__doc__)
    parser.add_argument("--socket", required=True, metavar="PATH", help="where to listen")
    parser.add_argument("--template-dir", required=True, metavar="DIR", help="the folder of templates")
    parser.add_argument("--max-entries", type=int, default=1000, metavar="N", help="how many answers to remember")
    parser.add_argument("--verbose", action="store_true", help="log each request to stderr")
    options = parser.parse_args(argv)

    # Raised wherever the main thread is, so that even a template that never returns cannot keep the daemon alive.
    # The timer raises it again if a finalizer swallows it.
    def watch(number: int, _frame: object) -> None:
        nonlocal terminated
        terminated |= number == signal.SIGTERM
        if terminated or os.getppid() != parent:
            signal.setitimer(signal.ITIMER_REAL, _CLEAN_UP_SECONDS)
            raise _Stop

    signal.signal(signal.SIGTERM, watch)
    signal.signal(signal.SIGALRM, watch)
    signal.setitimer(signal.ITIMER_REAL, _PARENT_POLL_SECONDS, _PARENT_POLL_SECONDS)
    try:
        return run("daemon", lambda: _serve(options))
    except KeyboardInterrupt:
        return 0
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _serve(options: argparse.Namespace) -> str:
    with sockets.listening(options.socket) as listener:
        # ptoas waits one second for the socket, so the front end loads after it is there.
        from tilelang_dsl._expansion.folder import Service

        service = Service(options.template_dir, options.max_entries)
        while True:
            with listener.accept()[0] as connection:
                connection.settimeout(_REQUEST_SECONDS)
                try:
                    flags = sockets.receive(connection)
                    response = service.respond(flags)
                    sockets.send(connection, response)
                    outcome = f"{flags}: {response.get('error', 'answered')}"
                except (OSError, ValueError, RecursionError) as error:
                    outcome = f"dropped a connection: {error}"
            if options.verbose:
                print(f"daemon: {outcome}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
