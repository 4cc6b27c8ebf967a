"""Drives the real server through pytest-lsp, which also checks each message against the client's capabilities."""

import asyncio
import itertools
import os
import re
import sys
import textwrap

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient as BaseClient
from pygls.protocol import default_converter
from pytest_lsp import LanguageClient, client_capabilities
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features
from pytest_lsp.protocol import LanguageClientProtocol

TIMEOUT_SECONDS = 120
CONVERTER = default_converter()
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
ACKNOWLEDGED = [
    "client/registerCapability",
    "workspace/codeLens/refresh",
    "workspace/inlayHint/refresh",
    "workspace/semanticTokens/refresh",
    "vpto/pins",
    "vpto/showMessage",
    "vpto/status",
]


class Recorder(LanguageClientProtocol):
    """Records the server's messages as JSON, since `wait_for_notification` misses those that came earlier."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.results, self.received, self.arrived = {}, [], asyncio.Event()

    def structure_message(self, data):
        if "jsonrpc" in data and "method" in data:
            self.received.append(dict(data))
            self.arrived.set()
        elif "jsonrpc" in data:
            self.results[data["id"]] = data.get("result")
        return super().structure_message(data)


class Editor:
    def __init__(self, folder):
        self.folder = folder
        self.client = LanguageClient(protocol_cls=Recorder, converter_factory=lambda: CONVERTER)
        handlers = {method: lambda _params: None for method in ACKNOWLEDGED}
        handlers["window/showMessageRequest"] = lambda params: self.choose(params.actions)
        handlers["workspace/applyEdit"] = lambda _params: types.ApplyWorkspaceEditResult(applied=True)
        register_lsp_features(self.client, DEFAULT_CLIENT_FEATURES | handlers)
        self.choose = lambda _actions: None
        self.log = ""
        self.expected_status = 0
        self._ids = itertools.count()

    async def start(self, capabilities="visual-studio-code", *, encoding="utf-16", folders=None, **options):
        await BaseClient.start_io(self.client, sys.executable, "-m", "vpto_lsp", "serve")
        self.process = self.client._server
        self._logging = asyncio.create_task(self._collect_log())
        if isinstance(capabilities, str):
            capabilities = CONVERTER.unstructure(client_capabilities(capabilities))
            capabilities["textDocument"].pop("diagnostic", None)
        capabilities = capabilities | {"general": {"positionEncodings": [encoding]}}
        self.encoding = encoding
        params = {
            "processId": os.getpid(),
            "capabilities": capabilities,
            "workspaceFolders": [{"uri": one.as_uri(), "name": one.name} for one in folders or [self.folder]],
            "initializationOptions": options,
        }
        result = await self.client.initialize_session(CONVERTER.structure(params, types.InitializeParams))
        self.provides = CONVERTER.unstructure(result.capabilities)
        return self

    async def stop(self):
        if self.process.returncode is None:
            await asyncio.wait_for(self.client.shutdown_session(), TIMEOUT_SECONDS)
        await self._logging
        await self.client.stop()
        sys.stderr.write(self.log)

    async def _collect_log(self):
        while line := await self.process.stderr.readline():
            self.log += line.decode(errors="replace")

    async def request(self, method, params=None):
        identifier = f"test-{next(self._ids)}"
        if kind := types.METHOD_TO_TYPES.get(method):
            params = CONVERTER.structure(params, kind[2])
        await asyncio.wait_for(self.client.protocol.send_request_async(method, params, identifier), TIMEOUT_SECONDS)
        return self.client.protocol.results.pop(identifier)

    def notify(self, method, params):
        self.client.protocol.notify(method, CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2]))

    async def settle(self):
        """Wait until everything has been checked, and return the worker's process id."""
        return (await self.request("vpto/settle"))["worker"]

    def received(self, method):
        return [message.get("params") for message in self.client.protocol.received if message["method"] == method]

    async def wait_for_message(self, method, wanted=lambda _params: True):
        """Wait for a matching message, and return the params of the latest one."""
        while not (found := [params for params in self.received(method) if wanted(params)]):
            self.client.protocol.arrived.clear()
            await asyncio.wait_for(self.client.protocol.arrived.wait(), TIMEOUT_SECONDS)
        return found[-1]

    async def configure(self, settings):
        self.client.set_configuration(settings, section="vpto")
        before = len(self.received("workspace/configuration"))
        self.notify("workspace/didChangeConfiguration", {"settings": None})
        await self.wait_for_message(
            "workspace/configuration", lambda _: len(self.received("workspace/configuration")) > before
        )
        await self.settle()
        await self.settle()

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(textwrap.dedent(text).encode())
        return file.as_uri()

    async def open(self, text, name="kernel.py", *, uri=None, language="python"):
        document = Document(self, uri or self.write(name, text), textwrap.dedent(text))
        item = {"uri": document.uri, "languageId": language, "version": 1, "text": document.text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return document


class Document:
    def __init__(self, editor, uri, text):
        self.editor, self.uri, self.text, self.version = editor, uri, text, 1
        self.id = {"uri": uri}

    def position(self, offset):
        lines = re.split(r"\r\n|\r|\n", self.text[:offset])
        codec, unit = UNITS[self.editor.encoding]
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // unit}

    def at(self, needle):
        """Return the position of `needle`, or of the `$` in it."""
        return self.position(self.text.index(needle.replace("$", "")) + max(needle.find("$"), 0))

    def range(self, needle, within=None):
        start = self.text.index(needle, self.text.index(within) if within else 0)
        return {"start": self.position(start), "end": self.position(start + len(needle))}

    @property
    def whole(self):
        return {"start": self.position(0), "end": self.position(len(self.text))}

    async def replace(self, old, new):
        await self.edit([{"range": self.range(old), "newText": new}])

    async def edit(self, edits):
        starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", self.text))]
        changes = []
        for edit in sorted(edits, key=lambda edit: tuple(edit["range"]["start"].values()), reverse=True):
            start, end = (self._offset(starts, **edit["range"][side]) for side in ("start", "end"))
            self.text = self.text[:start] + edit["newText"] + self.text[end:]
            changes.append({"range": edit["range"], "text": edit["newText"]})
        self.version += 1
        params = {"textDocument": self.id | {"version": self.version}, "contentChanges": changes}
        self.editor.notify("textDocument/didChange", params)

    def _offset(self, starts, line, character):
        codec, unit = UNITS[self.editor.encoding]
        return starts[line] + len(self.text[starts[line] :].encode(codec)[: character * unit].decode(codec))

    async def save(self):
        self.editor.notify("textDocument/didSave", {"textDocument": self.id})

    async def close(self):
        self.editor.notify("textDocument/didClose", {"textDocument": self.id})

    async def diagnostics(self):
        """Return the diagnostics of this version, once every instance has been checked."""
        await self.editor.settle()
        published = await self.editor.wait_for_message(
            "textDocument/publishDiagnostics",
            lambda params: (params["uri"], params.get("version")) == (self.uri, self.version),
        )
        return published["diagnostics"]

    async def errors(self):
        return [(item["code"], item["range"]) for item in await self.diagnostics() if item["severity"] == 1]

    async def request(self, method, at=None, **params):
        position = {} if at is None else {"position": self.at(at)}
        return await self.editor.request(method, {"textDocument": self.id, **position, **params})


@pytest.fixture
async def launch(tmp_path):
    """Starts a server with the arguments of `Editor.start`. It must log no traceback."""
    editors = []

    async def start(*arguments, **options):
        editors.append(Editor(tmp_path))
        return await editors[-1].start(*arguments, **options)

    yield start
    for editor in editors:
        await editor.stop()
        assert "Traceback" not in editor.log
        assert editor.process.returncode == editor.expected_status


@pytest.fixture
async def editor(launch):
    return await launch()


@pytest.fixture
def source():
    return """\
import tilelang_dsl as pto

ROWS = 4


@pto.inline_proc
def double(v, live):
    return pto.vadd(v, v, live)


@pto.vkernel(op="pto.tdouble", dtypes=[(pto.f32, pto.f32), (pto.f16, pto.f16)])
def doubled(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(x.element_type, pto.PAT.ALL)
    for row in range(0, ROWS, 1):
        chunk = pto.vlds(x[row, 0:])
        pto.vsts(double(chunk, every), y[row, 0:], every)
"""
