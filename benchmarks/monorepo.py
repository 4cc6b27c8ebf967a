"""Measures searches beside many unrelated Python files, through the language server, and prints one JSON object.

    python benchmarks/monorepo.py [--files 20000] [--repeats 5] [--copy FOLDER...]

The unrelated files are generated, or copied from the folders as often as needed. Times are CPU milliseconds of the
server's two processes, except for the hovers, and memory is the worker's peak in megabytes. It prints the run
with the median ratio. Linux only.
"""

from __future__ import annotations

import argparse
import itertools
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lsp_client import Client, Json

SERVER = [sys.executable, "-m", "vpto_lsp", "serve"]
FILES_PER_FOLDER = 40
SHARED = """\
import tilelang_dsl as pto
ROWS = 8
@pto.inline_proc
def twice(v, m):
    return pto.vadd(v, v, m)
"""
KERNEL = """\
import tilelang_dsl as pto
from utils import ROWS, twice
@pto.vkernel(op="pto.tdouble", dtypes=[(pto.f32,)])
def double(x: pto.Tile):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(0, ROWS, 1):
        pto.vsts(twice(pto.vlds(x[row, 0:]), m=every), x[row, 0:], every)
"""
HEADER = "import os\nimport sys\nfrom collections import abc\nfrom package_{0} import module_{1}\n"
FUNCTION = '\n\ndef transform_{0}(m, rows):\n    """Scale the rows."""\n    return [m * row + {0} for row in rows]\n'


def populate(root: Path, count: int, sources: Sequence[Path]) -> None:
    real = itertools.cycle([file for source in sources for file in source.rglob("*.py") if file.is_file()] or [None])
    for index in range(count):
        folder = root / "unrelated" / f"package_{index // FILES_PER_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        if file := next(real):
            taken = (folder / file.name).exists()
            shutil.copyfile(file, folder / (f"{file.stem}_{index}.py" if taken else file.name))
        else:
            text = HEADER.format(index // FILES_PER_FOLDER, index + 1) + "".join(map(FUNCTION.format, range(40)))
            (folder / f"module_{index}.py").write_text(text)


class Session:
    def __init__(self, client: Client, root: Path) -> None:
        self.client, self._root = client, root
        (root / "kernels").mkdir(exist_ok=True)
        (root / "kernels/utils.py").write_text(SHARED)
        (root / "kernels/double.py").write_text(KERNEL)
        self._document = client.open(root / "kernels/double.py", KERNEL)
        self.worker = client.ask("vpto/settle")["worker"]

    def at(self, text: str) -> Json:
        before = KERNEL[: KERNEL.rindex(text)]
        position = {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
        return {"textDocument": self._document, "position": position}

    def searches(self) -> dict[str, Callable[[], Any]]:
        ask = self.client.ask
        (item,) = ask("textDocument/prepareCallHierarchy", **self.at("twice"))
        return {
            "references": partial(
                ask, "textDocument/references", **self.at("m="), context={"includeDeclaration": True}
            ),
            "rename": partial(ask, "textDocument/rename", **self.at("ROWS"), newName="HEIGHT"),
            "symbols": partial(ask, "workspace/symbol", query="double"),
            "callers": partial(ask, "callHierarchy/incomingCalls", item=item),
            "select": partial(ask, "vpto/select", op="pto.tdouble", operands=["f32:8x64"]),
        }

    def cpu(self, search: Callable[[], Any]) -> float:
        before = self._cpu_so_far()
        assert search()
        return round(self._cpu_so_far() - before, 1)

    def peak_memory(self) -> int:
        return int(Path(f"/proc/{self.worker}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024

    def _cpu_so_far(self) -> float:
        processes = self.worker, self.client.process.pid
        return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in processes) / 1e6


def measure(root: Path) -> Json:
    with Client(SERVER, root) as client:
        session = Session(client, root)
        searches, before = session.searches(), session.peak_memory()
        start = time.process_time()
        size = sum(len(file.read_bytes()) for file in root.rglob("*.py"))
        reading = round((time.process_time() - start) * 1000, 1)
        first = session.cpu(searches["references"])
        for search in searches.values():
            search()
        later = {name: statistics.median(session.cpu(each) for _ in range(9)) for name, each in searches.items()}
        memory = {"before": before, "after": session.peak_memory()}
    ratio = round(first / reading, 2)
    return {"megabytes": size >> 20, "reading": reading, "first/reading": ratio, "later": later, "memory": memory}


def hovers_during_first_search(root: Path) -> Json:
    with Client(SERVER, root) as client:
        session, times = Session(client, root), []
        client.ask("textDocument/hover", **session.at("every"))
        client.start("workspace/symbol", query="double")
        for _ in range(20):
            start = time.perf_counter()
            assert client.ask("textDocument/hover", **session.at("every"))
            times.append(round((time.perf_counter() - start) * 1000, 1))
    return {"median": statistics.median(times), "max": max(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--copy", nargs="+", type=Path, default=[], metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        alone = measure(root)["later"]
        populate(root, options.files, options.copy)
        runs = sorted((measure(root) for _ in range(options.repeats)), key=lambda run: run["first/reading"])
        extra = {"ratios": [run["first/reading"] for run in runs], "alone": alone}
        print(json.dumps(runs[len(runs) // 2] | extra | {"hover": hovers_during_first_search(root)}))


if __name__ == "__main__":
    main()
