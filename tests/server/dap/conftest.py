"""Drives the real adapter over stdio. With $DAP_SCHEMA, the protocol's JSON schema, each message is validated too."""

import json
import os
import queue
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

TIMEOUT_SECONDS = 120
DEFAULT_FILTERS = ["race", "bounds", "assertion", "error", "mismatch"]


@cache
def _definitions():
    return json.loads(Path(os.environ["DAP_SCHEMA"]).read_text())["definitions"]


def _validate(message):
    import jsonschema

    name = message.get("event") or (message["command"] if message["success"] else "error")
    name = name[0].upper() + name[1:] + message["type"].title()
    name = name if name in _definitions() else message["type"].title()
    jsonschema.Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": _definitions()}).validate(message)


class Client:
    def __init__(self, command=("-m", "vpto_lsp", "debug")):
        self.process = subprocess.Popen([sys.executable, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # What has been received, and not yet consumed by `event`.
        self.events = []
        self.thread = None
        self._responses, self._inbox, self._seq, self._received = {}, queue.Queue(), 0, 0
        self._sources, self._is_launched, self._is_batching = set(), False, False
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                stream.readline()
                self._inbox.put(stream.read(int(header.removeprefix(b"Content-Length: "))))
        self._inbox.put(None)

    def _receive(self):
        body = self._inbox.get(timeout=TIMEOUT_SECONDS)
        assert body, "the adapter has exited"
        message, self._received = json.loads(body), self._received + 1
        assert message["seq"] == self._received
        # A message that is not a request has no sequence number to echo, and the schema has no case for that.
        if "DAP_SCHEMA" in os.environ and message.get("request_seq") != 0:
            _validate(message)
        if message["type"] == "event":
            self.events.append(message)
        else:
            self._responses[message["request_seq"]] = message

    def write(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        if not self._is_batching:
            self.process.stdin.flush()

    @contextmanager
    def batch(self):
        """Send requests in one write, so that they arrive before the first of them is done."""
        self._is_batching = True
        yield
        self._is_batching = False
        self.process.stdin.flush()

    def send(self, command, arguments=None, /, **more):
        self._seq += 1
        arguments = more if arguments is None else arguments
        self.write(
            json.dumps({"seq": self._seq, "type": "request", "command": command, "arguments": arguments}).encode()
        )
        return self._seq

    def response(self, seq):
        while seq not in self._responses:
            self._receive()
        return self._responses.pop(seq)

    def request(self, command, /, **arguments):
        response = self.response(self.send(command, arguments))
        assert response["success"], response["message"]
        return response.get("body")

    def error(self, command, arguments=None, /, **more):
        """Return the message of a request that must fail."""
        response = self.response(self.send(command, arguments, **more))
        assert not response["success"], response
        error = response["body"]["error"]
        return error["format"].format(**error.get("variables", {}))

    def event(self, *names):
        """Consume the first event that has one of these names, and return its body."""
        while not (found := [each for each in self.events if each["event"] in names]):
            self._receive()
        self.events.remove(found[0])
        return {"event": found[0]["event"], **found[0]["body"]}

    def take(self, name):
        """Consume the events of this name that have arrived, and return their bodies."""
        taken = [each["body"] for each in self.events if each["event"] == name]
        self.events = [each for each in self.events if each["event"] != name]
        return taken

    def output(self, *categories):
        return "".join(
            each["output"] for each in self.take("output") if not categories or each["category"] in categories
        )

    def initialize(self, **arguments):
        capabilities = self.request("initialize", adapterID="vpto", **arguments)
        self.event("initialized")
        return capabilities

    def reset(self):
        """Prepare a shared adapter for another test."""
        if self._is_launched:
            self.request("terminate")
        for path in self._sources:
            self.request("setBreakpoints", source={"path": path}, breakpoints=[])
        self.request("setDataBreakpoints", breakpoints=[])
        self.request("setExceptionBreakpoints", filters=DEFAULT_FILTERS)
        self._sources.clear()
        self.events.clear()

    def start(self, program, **arguments):
        """Launch, or restart a shared adapter, and return the first stop."""
        arguments = {"program": str(program), **arguments}
        if self._is_launched:
            self.request("restart", arguments=arguments)
        else:
            self.request("launch", **arguments)
            self.request("configurationDone")
            self._is_launched = True
        return self.wait()

    def wait(self):
        stop = self.event("stopped", "terminated")
        self.thread = stop.get("threadId")
        return stop

    def go(self, command):
        self.request(command, threadId=self.thread)
        return self.wait()

    def break_at(self, file, *breakpoints):
        """Each breakpoint is a line, a marker, or a pair of either and its options."""
        self._sources.add(str(file))
        pairs = [each if isinstance(each, tuple) else (each, {}) for each in breakpoints]
        items = [{"line": line if isinstance(line, int) else file.line(line), **options} for line, options in pairs]
        return self.request("setBreakpoints", source={"path": str(file)}, breakpoints=items)["breakpoints"]

    def frames(self, thread=None):
        return self.request("stackTrace", threadId=thread or self.thread)["stackFrames"]

    @property
    def marker(self):
        """The comment on the line of the stop."""
        frame = self.frames()[0]
        return Path(frame["source"]["path"]).read_text().split("\n")[frame["line"] - 1].partition("  # ")[2]

    def evaluate(self, expression, frame=0, **arguments):
        return self.request("evaluate", expression=expression, frameId=self.frames()[frame]["id"], **arguments)

    def value(self, expression, frame=0):
        return self.evaluate(expression, frame)["result"]

    def children(self, parent, **arguments):
        found = self.request("variables", variablesReference=parent["variablesReference"], **arguments)["variables"]
        return {each["name"]: each for each in found}

    def scopes(self, frame=0):
        return {each["name"]: each for each in self.request("scopes", frameId=self.frames()[frame]["id"])["scopes"]}

    def close(self):
        self.process.stdin.close()
        try:
            return self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.process.kill()


class SourceFile:
    def __init__(self, path, text):
        self.path, self._lines = path, text.split("\n")
        path.write_text(text, encoding="utf-8")

    def __str__(self):
        return str(self.path)

    def line(self, marker):
        """Return the number of the line that ends with `# marker`."""
        (number,) = (number for number, line in enumerate(self._lines, 1) if line.endswith(f"# {marker}"))
        return number


@pytest.fixture(scope="session")
def shared_adapter():
    client = Client()
    client.initialize()
    yield client
    assert client.close() == 0


@pytest.fixture
def dap(shared_adapter):
    """An initialized adapter with no breakpoints. Tests share it, since starting one takes a second."""
    shared_adapter.reset()
    return shared_adapter


@pytest.fixture
def new_adapter():
    clients = []
    yield lambda *command: clients.append(Client(*command)) or clients[-1]
    for client in clients:
        client.close()


@pytest.fixture
def write(tmp_path):
    def write(text, name="kernel.py", header="import tilelang_dsl as pto\n"):
        return SourceFile(tmp_path / name, header + textwrap.dedent(text))

    return write


@pytest.fixture
def helpers(write):
    return write(
        """
        @pto.inline_proc
        def twice(vector, live):
            doubled = pto.vadd(vector, vector, live)  # double
            return doubled  # give
        """,
        "helpers.py",
    )


@pytest.fixture
def kernel(write, helpers):
    return write(
        """
        from helpers import twice

        FAST = True  # constant

        @pto.vkernel(op="demo.double", dtypes=[(pto.f32, pto.f32)])  # decorator
        def double(x: pto.Tile, y: pto.Tile):
            '''y = 2 * x'''  # docstring
            every = pto.make_mask(pto.f32, pto.PAT.ALL)  # first
            # comment
            for row in range(0, 4, 1):  # loop
                v = pto.vlds(x[row, 0:])  # load
                w = twice(v, every)  # call
                pto.vsts(  # store
                    w, y[row, 0:], every  # arguments
                )
                print("row", row)  # print
            if pto.constexpr(FAST):  # if
                done = 1  # taken
            else:  # else
                done = 2  # skipped
            print("done", done)  # last
        """
    )


@pytest.fixture
def inputs(tmp_path):
    """The arguments of `kernel`: x[row, column] is 64 * row + column."""
    import numpy as np

    np.savez(tmp_path / "in.npz", x=np.arange(256, dtype=np.float32).reshape(4, 64))
    return str(tmp_path / "in.npz")
