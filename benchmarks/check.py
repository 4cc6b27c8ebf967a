"""Times `vpto-lsp check` and `ir` from a cold start, and prints one JSON object of seconds and ratios.

    python benchmarks/check.py [FOLDER] [--rival "basedpyright"] [--baseline "python -c 'import json'"]

The folder is checked as it is and in ten copies. The single-file commands run on its smallest file with a kernel.
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "vpto_lsp"]
COPIES = 10


def seconds(command: list[str | Path], repeats: int) -> float:
    """The best of several runs, since noise only adds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - started)
        if done.returncode not in (0, 1):
            sys.exit(f"{shlex.join(map(str, command))} failed with status {done.returncode}:\n{done.stderr}")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples")
    parser.add_argument("--file", type=Path, help="for the single-file commands")
    parser.add_argument("--rival", type=shlex.split, help="a checker to run on the same folder")
    parser.add_argument("--baseline", type=shlex.split, help="a command to compare start-up with")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    kernels = [path for path in options.folder.rglob("*.py") if b"kernel(" in path.read_bytes()]
    if not (options.file or kernels):
        parser.error(f"{options.folder} holds no kernel")
    small = options.file or min(kernels, key=lambda path: path.stat().st_size)

    figures = {f"{name}_file": seconds([*COMMAND, name, small], 5 * options.repeats) for name in ("ir", "check")}
    if options.baseline:
        figures["baseline"] = seconds(options.baseline, 5 * options.repeats)
        figures |= {f"{name}_over_baseline": figures[f"{name}_file"] / figures["baseline"] for name in ("ir", "check")}
    figures["folder"] = seconds([*COMMAND, "check", options.folder], options.repeats)
    if options.rival:
        figures["rival"] = seconds([*options.rival, options.folder], options.repeats)
        figures["folder_over_rival"] = figures["folder"] / figures["rival"]
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(COPIES):
            shutil.copytree(options.folder, Path(scratch, f"copy{number}"))
        figures["ten_copies"] = seconds([*COMMAND, "check", scratch], 1)
    figures["ten_copies_over_one"] = figures["ten_copies"] / figures["folder"]
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}))


if __name__ == "__main__":
    main()
