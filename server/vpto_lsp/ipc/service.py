"""The entry point of a service: a child that loads something once, and then answers requests about it.

It exits when its socket closes, so it also ends when the server is killed.
"""

import pkgutil
import sys
from contextlib import suppress

from vpto_lsp.ipc.channel import Channel


def main() -> None:
    channel = Channel(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        respond = pkgutil.resolve_name(channel.receive())(int(sys.argv[2]))
        while True:
            channel.send(respond(*channel.receive()))


if __name__ == "__main__":
    main()
