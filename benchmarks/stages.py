"""Where the worker's time goes on one keystroke in a file's last loop. Prints medians, in milliseconds.

python benchmarks/stages.py [FILE]
"""

from __future__ import annotations

import argparse
import gc
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from editor import LOOP, SECONDS_BETWEEN_KEYS

from vpto_frontend.evaluation import Project
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace import compilation, files
from vpto_native import pipeline

STAGES: dict[str, tuple[object, str]] = {
    "parse_and_evaluate": (Project, "module"),
    "analyse": (compilation, "analyse"),
    "find_unused": (files, "unused_names"),
    "build_module": (compilation.Compilation, "build_ahead"),
    "verify_and_lower": (pipeline, "lower"),
    "print_and_map": (queries, "preview"),
}
EDITS = 100


def timed(work: Callable[..., Any], stage: str, spent: Counter[str]) -> Callable[..., Any]:
    def timing(*arguments: Any, **keywords: Any) -> Any:
        started = time.perf_counter_ns()
        try:
            return work(*arguments, **keywords)
        finally:
            spent[stage] += time.perf_counter_ns() - started

    return timing


def front_end(ide: Ide, path: str, text: str) -> None:
    ide.workspace.edit(path, text)
    ide.workspace.check_front_end(path, lambda: False)
    ide.workspace.diagnostics(path, finish_search=False, fixes=False, lower=False)


def keystroke(ide: Ide, cursor: Cursor, text: str, spent: Counter[str]) -> None:
    timed(front_end, "to_front_end_diagnostics", spent)(ide, cursor.path, text)
    ide.diagnostics(cursor.path, fixes=False)
    ide.collect_changed_kernels(cursor.path)
    queries.preview(ide, cursor, "authoring", None, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples" / "tail_loop.py")
    file = parser.parse_args().file.resolve()
    text, ide, spent = file.read_text(encoding="utf-8"), Ide(), Counter[str]()
    for stage, (owner, name) in STAGES.items():
        setattr(owner, name, timed(getattr(owner, name), stage, spent))
    loop = list(LOOP.finditer(text))[-1]
    ide.open(str(file), text.split("\n"))
    cursor = Cursor(str(file), Position(text.count("\n", 0, loop.end()), len(loop[1]) + 4))
    gc.disable()
    samples = []
    for edit in range(EDITS):
        # The pause lets the processor's caches go cold, as they do between real keystrokes.
        time.sleep(SECONDS_BETWEEN_KEYS)
        spent.clear()
        typed = f"{loop[1]}    for _typed in range(0, {100_000 + edit}, 1): pass\n"
        timed(keystroke, "all", spent)(ide, cursor, text[: loop.end()] + typed + text[loop.end() :], spent)
        samples.append(spent.copy())
    stages = (*STAGES, "to_front_end_diagnostics", "all")
    medians = {stage: statistics.median(sample[stage] for sample in samples) for stage in stages}
    print(json.dumps({stage: round(nanoseconds / 1e6, 2) for stage, nanoseconds in medians.items()}))


if __name__ == "__main__":
    main()
