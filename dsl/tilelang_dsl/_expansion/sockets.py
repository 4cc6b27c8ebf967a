"""The daemon's socket. A connection carries one JSON value each way, ended by shutting down the write side."""

import json
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# ruff: noqa: PTH108, PTH116 (importing pathlib would slow every request)

RESPONSE_SECONDS = 120


def send(connection: socket.socket, message: object) -> None:
    connection.sendall(json.dumps(message).encode())
    connection.shutdown(socket.SHUT_WR)


def receive(connection: socket.socket) -> Any:
    with connection.makefile("rb") as stream:
        return json.loads(stream.read())


def request(path: str, flags: list[str]) -> str:
    """Send the flags of a request to the daemon, and return its IR."""
    try:
        # ptoas puts the socket in a folder that all users share, under a name that they can guess.
        if os.stat(path).st_uid != os.geteuid():
            raise PermissionError("it belongs to another user")
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(RESPONSE_SECONDS)
            connection.connect(path)
            send(connection, flags)
            response = receive(connection)
    except (OSError, ValueError) as error:
        raise OSError(f"no answer from the daemon at {path}: {error}") from None
    if "error" in response:
        raise ValueError(response["error"])
    return str(response["text"])


@contextmanager
def listening(path: str) -> Iterator[socket.socket]:
    """A socket that only its owner can open, and that is removed afterwards."""
    _remove_stale(path)
    with socket.socket(socket.AF_UNIX) as listener:
        mask = os.umask(0o177)
        try:
            listener.bind(path)
        except OSError as error:
            raise OSError(f"cannot listen at {path}: {error}") from None
        finally:
            os.umask(mask)
        try:
            listener.listen()
            yield listener
        finally:
            with suppress(FileNotFoundError):
                os.unlink(path)


def _remove_stale(path: str) -> None:
    """Remove a socket that a killed daemon left behind, and nothing else."""
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise OSError(f"{path} exists, and is not a socket")
    with socket.socket(socket.AF_UNIX) as client:
        try:
            client.connect(path)
        except ConnectionRefusedError:
            os.unlink(path)
            return
    raise OSError(f"another process listens at {path}")
