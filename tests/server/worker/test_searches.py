"""A search shares the worker with other requests. The loop runs in this process, one task at a time."""

import socket
import tempfile

import pytest

from vpto_lsp.ide.model import Cursor, LineChange, Position
from vpto_lsp.ipc.channel import Channel, encode
from vpto_lsp.worker import messages
from vpto_lsp.worker.crash_context import SIZE, CrashContext
from vpto_lsp.worker.loop import Worker

PATH = "untitled:kernel"
LINES = ["import tilelang_dsl as pto", '@pto.vkernel(op="k")', "def k(x: pto.Tile):", "    return", ""]
SEARCH = messages.WorkerRequest(1, "workspace_symbols", ("k",))
HOVER = messages.WorkerRequest(2, "hover", (Cursor(PATH, Position(2, 6)),))


@pytest.fixture
def during_search(tmp_path, monkeypatch):
    """Send messages once a search has begun, and return the responses until the worker is idle."""
    for index in range(30):
        (tmp_path / str(index)).mkdir()
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as page:
        page.truncate(SIZE)
        worker, sent = Worker(Channel(theirs.detach()), CrashContext(page.fileno())), []
        monkeypatch.setattr(worker, "_send", sent.append)

        def run(*meanwhile):
            start = messages.Configure((str(tmp_path),), {}, {}, {}), messages.OpenDocument(PATH, 0, [*LINES], False)
            ours.sendall(b"".join(map(encode, (*start, SEARCH))))
            for _ in range(10):
                worker.run_once()
            ours.sendall(b"".join(map(encode, meanwhile)))
            while not any(isinstance(message, messages.Idle) for message in sent):
                worker.run_once()
            return [message[:2] for message in sent if isinstance(message, messages.WorkerResponse)]

        yield run


def test_a_hover_overtakes_a_search(during_search):
    assert during_search(HOVER) == [(2, "ok"), (1, "ok")]


def test_a_cancelled_search_stops(during_search):
    assert during_search(messages.CancelRequest(1), HOVER) == [(2, "ok")]


def test_an_edit_outdates_a_search(during_search):
    assert during_search(messages.ChangeDocument(PATH, 1, [LineChange(3, 3, [""])])) == [(1, "outdated")]
