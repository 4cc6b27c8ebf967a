"""Time the library from source to text, alone or beside another implementation of `tilelang_dsl`.

A file's instances come from NAME.json beside it, a list of `{kernel, op, dtypes, tiles, context_attrs}`;
without one, each kernel has the instance that the editor would show. Figures are CPU time, the best of the rounds.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Plan = dict[str, list[dict[str, Any]]]
# Seconds, by step: a file's import, or one of its instances.
Times = dict[str, float]

TILE = {"kind": "tile", "dtype": "f32", "shape": [16, 64], "valid_shape": [16, 64], "memory_space": "ub"}


def find_instances(folder: Path) -> Plan:
    from vpto_frontend.definitions.instances import write_instance
    from vpto_lsp.workspace.state import Workspace

    workspace, plan = Workspace(), {}
    for source in sorted(folder.glob("*.py")):
        if source.with_suffix(".json").exists():
            plan[source.stem] = json.loads(source.with_suffix(".json").read_text(encoding="utf-8"))
        else:
            kernels = workspace.kernels(str(source))
            plan[source.stem] = [
                {"kernel": each.name, **write_instance(each.active_compilation().instance)} for each in kernels
            ]
    return {name: instances for name, instances in plan.items() if instances}


def lower(module: object, instance: dict[str, Any]) -> None:
    import tilelang_dsl as pto

    registry = pto.KernelRegistry((getattr(module, instance["kernel"]),))
    dtypes = [getattr(pto, name) for name in instance.get("dtypes", ())]
    kernel = pto.select_kernel("a5", instance["op"], dtypes, instance.get("context_attrs"), registry)
    tiles = {name: {"memory_space": "ub", **tile} for name, tile in instance.get("tiles", {}).items()}
    kernel.specialize(**tiles).mlir_text()


def time_round(folder: Path, plan: Plan) -> Times:
    """One pass over a copy with new text, so that no cache of a file or of its syntax helps."""
    times = {}
    with tempfile.TemporaryDirectory() as copy:
        for source in folder.glob("*.py"):
            Path(copy, source.name).write_bytes(source.read_bytes() + f"\n# {copy}\n".encode())
        sys.path.append(copy)
        for name, instances in plan.items():
            module = None
            for index, instance in enumerate([None, *instances]):
                start = time.process_time()
                try:
                    if instance is None:
                        module = importlib.import_module(name)
                    else:
                        lower(module, instance)
                except Exception:  # What either side cannot lower is left out of both totals.
                    continue
                times[f"{name}/{index}"] = time.process_time() - start
        sys.path.remove(copy)
        for name, loaded in list(sys.modules.items()):
            if (getattr(loaded, "__file__", None) or "").startswith(copy):
                del sys.modules[name]
    return times


def run(package: Path | None, *arguments: str, given: str = "") -> str:
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    # Without `site`, since the import hook of our editable install would outrank the other package's path.
    command = [sys.executable, *(["-S"] if package else []), *arguments]
    return subprocess.run(command, env=environment, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def time_expansion(package: Path | None, templates: Path) -> float:
    flags = ["--template-dir", str(templates), "--op", "pto.tadd", "--operand-specs", json.dumps([TILE] * 3)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(package, "-m", "tilelang_dsl.expand_helper", *flags)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report(label: str, ours: float, other: float | None = None) -> None:
    beside = f"   other {other * 1000:8.1f} ms   {other / ours:4.1f} times as fast" if other else ""
    print(f"{label:32} {ours * 1000:8.1f} ms{beside}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples")
    parser.add_argument("--against", type=Path, metavar="DIR", help="a folder that holds another tilelang_dsl")
    parser.add_argument("--templates", type=Path, metavar="DIR", help="also time expand_helper for pto.tadd there")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder, rounds = options.folder.resolve(), range(options.rounds)
    if options.measure:
        plan = json.load(sys.stdin)
        # The extra round pays for the imports of the library itself.
        _, *timed = (time_round(folder, plan) for _ in range(options.rounds + 1))
        print(json.dumps({step: min(times[step] for times in timed) for step in timed[0]}))
        return
    if options.against and not (options.against / "tilelang_dsl").is_dir():
        parser.error(f"{options.against} holds no tilelang_dsl")
    if options.rounds < 1 or not (plan := find_instances(folder)):
        parser.error(f"there is nothing to time in {folder}")

    packages = [None, options.against] if options.against else [None]
    flags = (__file__, str(folder), "--measure", f"--rounds={options.rounds}")
    sides = [json.loads(run(package, *flags, given=json.dumps(plan)).splitlines()[-1]) for package in packages]
    shared = set.intersection(*map(set, sides))
    imports = {step for step in shared if step.endswith("/0")}
    print(f"{len(shared - imports)} of {sum(map(len, plan.values()))} instances, in {len(imports)} files")
    for label, steps in (("import and decorate", imports), ("select and lower", shared - imports), ("in all", shared)):
        report(label, *(sum(times[step] for step in steps) for times in sides))
    if options.templates:
        best = (min(time_expansion(package, options.templates) for _ in rounds) for package in packages)
        report("one expand_helper process", *best)


if __name__ == "__main__":
    main()
