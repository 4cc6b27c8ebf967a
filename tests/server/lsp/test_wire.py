"""Messages that no well-behaved client library would send, and the ways in which a server exits."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

URI = "untitled:kernel"


class Wire:
    def __init__(self):
        command = [sys.executable, "-m", "vpto_lsp", "serve", "--stdio"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def write(self, *bodies, header=b"Content-Length"):
        bodies = [
            body if isinstance(body, bytes) else json.dumps({"jsonrpc": "2.0", **body}).encode() for body in bodies
        ]
        self.process.stdin.write(b"".join(b"%s: %d\r\n\r\n%s" % (header, len(body), body) for body in bodies))
        self.process.stdin.flush()

    def read(self):
        name, length = self.process.stdout.readline().split(b": ")
        assert name == b"Content-Length"
        while self.process.stdout.readline().strip():
            pass
        return json.loads(self.process.stdout.read(int(length)))

    def response(self):
        """Return the next response. Every message before it must be well framed too."""
        while "method" in (message := self.read()):
            pass
        return message

    def request(self, method, params=None):
        self.write({"id": 1, "method": method, "params": params})
        return self.response()

    def start(self, editor=None):
        self.request("initialize", {"processId": editor, "capabilities": {}})
        return self.request("vpto/settle")["result"]["worker"]

    def open(self, text):
        item = {"uri": URI, "languageId": "python", "version": 1, "text": text}
        self.write({"method": "textDocument/didOpen", "params": {"textDocument": item}})


@pytest.fixture
def wire():
    wire = Wire()
    with wire.process:
        yield wire
        wire.process.kill()


def has_ended(pid):
    """An orphan may wait a while to be reaped."""
    for _ in range(3000):
        try:
            os.kill(pid, 0)
            if sys.platform == "linux" and ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except (ProcessLookupError, FileNotFoundError):
            return True
        time.sleep(0.01)
    return False


def test_every_request_gets_a_response(wire, source):
    assert wire.request("textDocument/hover", {})["error"]["code"] == -32002
    wire.start()
    assert wire.request("initialize", {})["error"]["code"] == -32600
    for body, code in [
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'{"id": 2}', -32600),
    ]:
        wire.write(body)
        assert wire.response()["error"]["code"] == code
    assert wire.request("no/suchMethod")["error"]["code"] == -32601
    assert wire.request("textDocument/hover", {"position": "here"})["error"]["code"] == -32602
    wire.write({"method": "textDocument/didChange", "params": 7}, {"method": "no/suchNotification"})

    where = {"textDocument": {"uri": URI}, "position": {"line": 14, "character": 9}}
    assert wire.request("textDocument/hover", where) == {"jsonrpc": "2.0", "id": 1, "result": None}
    wire.open(source)
    wire.write({"id": "lower", "method": "textDocument/hover", "params": where}, header=b"content-length")
    assert "vreg(f32)" in wire.response()["result"]["contents"]["value"]

    assert wire.request("shutdown")["result"] is None
    assert wire.request("textDocument/hover", where)["error"]["code"] == -32600
    wire.write({"method": "exit"})
    assert wire.process.wait(30) == 0


def test_stray_messages_are_ignored_quietly(capfd):
    wire = Wire()
    with wire.process:
        worker = wire.start()
        wire.process.stdin.write(b"\r\n")
        wire.write(
            {"method": "$/cancelRequest", "params": {"id": 1}},
            {"method": "$/cancelRequest", "params": {"id": []}},
            {"id": "unknown", "result": 1},
            {"id": None, "error": "malformed"},
        )
        assert wire.request("vpto/settle")["result"] == {"worker": worker}
    assert capfd.readouterr().err == ""


def test_an_error_response_from_the_client_ends_the_wait_for_it(wire, source):
    wire.start()
    wire.open(source)
    argument = {"textDocument": {"uri": URI}, "position": {"line": 14, "character": 9}}
    params = {"command": "vpto.server.chooseInstance", "arguments": [argument]}
    wire.write({"id": 2, "method": "workspace/executeCommand", "params": params})
    while (message := wire.read()).get("method") != "window/showMessageRequest":
        pass
    wire.write({"id": message["id"], "error": {"code": "wrong type"}})
    assert wire.response() == {"jsonrpc": "2.0", "id": 2, "result": None}


def test_a_request_can_be_cancelled(wire, source):
    worker = wire.start()
    wire.open(source)
    os.kill(worker, signal.SIGSTOP)
    try:
        request = {"id": 5, "method": "textDocument/documentSymbol", "params": {"textDocument": {"uri": URI}}}
        wire.write(request, {"method": "$/cancelRequest", "params": {"id": 5}})
        assert wire.response()["error"]["code"] == -32800
    finally:
        os.kill(worker, signal.SIGCONT)
    assert wire.request("vpto/settle")["result"] == {"worker": worker}


@pytest.mark.parametrize(
    "how", ["exit without shutdown", "end of input", "server killed", "editor killed", "client gone"]
)
def test_no_process_is_left_behind(wire, how):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        worker = wire.start(editor.pid)
        if how == "exit without shutdown":
            wire.write({"method": "exit"})
        elif how == "end of input":
            wire.process.stdin.close()
        elif how == "client gone":
            wire.process.stdout.close()
            wire.write({"id": 2, "method": "no/suchMethod"}, {"id": 3, "method": "initialize"})
            wire.process.stdin.close()
        elif how == "server killed":
            wire.process.kill()
        if how != "editor killed":
            wire.process.wait(30)
        editor.kill()
    assert wire.process.wait(30) == (-signal.SIGKILL if how == "server killed" else 1)
    assert has_ended(worker)
