"""Times the language server as an editor sees it, and prints one JSON object for each part.

    python benchmarks/editor.py [FOLDER] [--only PART...] [--rival "ty server"]

keystrokes  a new line in a file's last loop, until its diagnostics and until its verified IR; for a small file, the
            largest one, and ten copies of the largest in one file
requests    hover, completion and signature help across the largest file; the last two just after a keystroke
startup     until the small file's first diagnostics, beside a pygls server that does nothing
memory      both processes, with every file open and checked, and again after many edits (Linux only)

Times are in milliseconds, and memory is in megabytes.
"""

from __future__ import annotations

import argparse
import itertools
import json
import re
import shlex
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lsp_client import Client, Json

SERVER = [sys.executable, "-m", "vpto_lsp", "serve"]
BARE_PYGLS = """
from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("bare", "0")

@server.feature("textDocument/didOpen")
def opened(params):
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, [], 0))

server.start_io()
"""
LOOP = re.compile(r"^( +)for .* in range\(.*:\n", re.MULTILINE)
# A fast typist's.
SECONDS_BETWEEN_KEYS = 0.03


class Typist:
    """Opens a text with an empty line at the start of its last loop, and types there."""

    def __init__(self, client: Client, file: Path, text: str) -> None:
        loop = list(LOOP.finditer(text))[-1]
        self.text = f"{text[: loop.end()]}\n{text[loop.end() :]}"
        self.document = client.open(file, self.text)
        self.line = text.count("\n", 0, loop.end())
        self.version = 0
        self._client, self._indent, self._typed = client, loop[1] + "    ", ""

    @property
    def cursor(self) -> Json:
        return {"line": self.line, "character": len(self._typed)}

    def type(self, statement: str) -> None:
        self.version += 1
        change = {"range": {"start": self.cursor | {"character": 0}, "end": self.cursor}}
        self._typed = self._indent + statement
        self._client.tell(
            "textDocument/didChange",
            textDocument=self.document | {"version": self.version},
            contentChanges=[change | {"text": self._typed}],
        )

    def type_loop(self, *, invalid: bool) -> str:
        """Type what was never typed before, and wait for its diagnostics. Gives a word that its IR must have."""
        bound = str(100_000 + self.version)
        self.type(f"for _typed in range(0, {'undefined_' * invalid}{bound}, 1): pass")
        while invalid != any(map(self._is_new_error, self._client.diagnostics(self.document, self.version))):
            pass
        return bound

    def _is_new_error(self, diagnostic: Json) -> bool:
        return bool(diagnostic.get("severity") == 1 and diagnostic["range"]["start"]["line"] == self.line)


class Stopwatch:
    def __init__(self) -> None:
        self._times: dict[str, list[float]] = {}

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._times.setdefault(name, []).append((time.perf_counter() - started) * 1000)

    def percentile(self, name: str, percent: int) -> float:
        return statistics.quantiles(self._times[name], n=100, method="inclusive")[percent - 1]

    def summary(self) -> dict[str, float]:
        return {f"{name}_p{percent}": self.percentile(name, percent) for name in self._times for percent in (50, 95)}


def type_in(command: Sequence[str], file: Path, text: str, edits: int) -> dict[str, float]:
    watch = Stopwatch()
    with Client(command, file.parent) as client:
        typist = Typist(client, file, text)
        client.diagnostics(typist.document, 0)
        for _ in range(edits // 2):
            time.sleep(SECONDS_BETWEEN_KEYS)
            with watch.timing("error"):
                typist.type_loop(invalid=True)
            time.sleep(SECONDS_BETWEEN_KEYS)
            with watch.timing("ir" if command is SERVER else "repair"):
                word = typist.type_loop(invalid=False)
                if command is SERVER:
                    ir = client.ask("vpto/ir", textDocument=typist.document, position=typist.cursor)
                    if word not in ir["text"]:
                        sys.exit(f"{file}: the IR is not that of the newest text: {ir['problem']}")
    return watch.summary()


def tenfold(text: str) -> str:
    """Ten copies, whose kernels have names and ops of their own."""
    kernel = re.compile(r"^(@[\w.]*kernel\(.*?^def \w+)", re.MULTILINE | re.DOTALL)
    return (
        "\n".join(kernel.sub(rf"\1_{copy}", text).replace('"pto.', f'"copy{copy}.') for copy in range(9)) + "\n" + text
    )


def keystrokes(options: argparse.Namespace) -> Iterator[Json]:
    for name, file in (("small", options.small), ("large", options.large)):
        text = file.read_text(encoding="utf-8")
        figures = type_in(SERVER, file, text, options.edits)
        if options.rival:
            rival = type_in(options.rival, file, text, options.edits)["repair_p95"]
            figures |= {"rival_p95": rival, "ir_over_rival": figures["ir_p95"] / rival}
            figures["error_over_rival"] = figures["error_p95"] / rival
        yield {"file": name, "lines": text.count("\n")} | figures
    larger = type_in(SERVER, file, tenfold(text), options.edits)
    yield {
        "file": "tenfold",
        "lines": tenfold(text).count("\n"),
        "ir_over_large": larger["ir_p95"] / figures["ir_p95"],
    } | larger


def requests(options: argparse.Namespace) -> Iterator[Json]:
    watch = Stopwatch()
    with Client(SERVER, options.folder) as client:
        typist = Typist(client, options.large, options.large.read_text(encoding="utf-8"))
        client.ask("vpto/settle")
        lines = enumerate(typist.text.split("\n"))
        calls = [(line, call) for line, text in lines for call in re.finditer(r"(?<=pto\.)v\w+\(", text)]
        for line, call in itertools.islice(itertools.cycle(calls[:: 1 + len(calls) // options.edits]), options.edits):
            for method, column in ("hover", call.start()), ("completion", call.start()), ("signatureHelp", call.end()):
                position = {"line": line, "character": column}
                with watch.timing(method):
                    client.ask(f"textDocument/{method}", textDocument=typist.document, position=position)
        for number in range(options.edits // 2):
            for method, statement in ("completion", "pto."), ("signatureHelp", "pto.vbr("):
                time.sleep(SECONDS_BETWEEN_KEYS)
                with watch.timing(f"typed_{method}"):
                    typist.type(f"typed_{number} = {statement}")
                    if not client.ask(f"textDocument/{method}", textDocument=typist.document, position=typist.cursor):
                        sys.exit(f"no {method} after `{statement}`")
    yield watch.summary()


def startup(options: argparse.Namespace) -> Iterator[Json]:
    watch, text = Stopwatch(), options.small.read_text(encoding="utf-8")
    for name, command in [("server", SERVER), ("bare_pygls", [sys.executable, "-c", BARE_PYGLS])] * 7:
        with watch.timing(name):
            client = Client(command, options.folder)
            client.diagnostics(client.open(options.small, text), 0)
        client.__exit__()
    ours, bare = watch.percentile("server", 50), watch.percentile("bare_pygls", 50)
    yield {"server": ours, "bare_pygls": bare, "server_over_bare": ours / bare}


def memory(options: argparse.Namespace) -> Iterator[Json]:
    with Client(SERVER, options.folder) as client:

        def resident() -> float:
            processes = (client.process.pid, client.ask("vpto/settle")["worker"])
            states = (Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2] for pid in processes)
            return sum(int(state.split()[0]) for state in states) * 1024 / 1e6

        others = [file for file in options.files if file != options.small]
        for file in others:
            client.open(file, file.read_text(encoding="utf-8"))
        typist = Typist(client, options.small, options.small.read_text(encoding="utf-8"))
        figures = {"files": len(others) + 1, "opened": resident()}
        for edit in range(1, options.long_edits + 1):
            typist.type_loop(invalid=edit % 2 == 1)
            client.ask("vpto/ir", textDocument=typist.document, position=typist.cursor)
            if edit in (options.long_edits // 10, options.long_edits):
                figures[f"after_{edit}_edits"] = resident()
    yield figures


PARTS = {part.__name__: part for part in (keystrokes, requests, startup, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    parser.add_argument("--small", type=Path, help="the default is the folder's smallest file with a kernel and a loop")
    parser.add_argument("--large", type=Path, help="the default is its largest")
    parser.add_argument("--rival", type=shlex.split, help="another language server, to time on the same keystrokes")
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--long-edits", type=int, default=10_000, help="for `memory`")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    options.files = sorted(options.folder.glob("*.py"), key=lambda file: file.stat().st_size)
    texts = {file: file.read_text(encoding="utf-8") for file in options.files}
    editable = [file for file, text in texts.items() if "kernel(" in text and LOOP.search(text)]
    if not editable:
        parser.error(f"{options.folder} holds no kernel with a loop")
    options.small, options.large = (options.small or editable[0]).resolve(), (options.large or editable[-1]).resolve()
    for name in options.only:
        for figures in PARTS[name](options):
            rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}
            print(json.dumps({"part": name} | rounded), flush=True)


if __name__ == "__main__":
    main()
