"""`vpto-lsp targets`: the formats that each target can emit on this machine, and why any are unavailable."""

import argparse
import json
from pathlib import Path
from typing import Any

from vpto_frontend.targets import Options, TargetError
from vpto_lowering.targets.builder import TARGETS, Builder, find_target
from vpto_lsp.cli.files import require_valid
from vpto_lsp.workspace.settings import SettingsCache

_PROBE_SECONDS = 20.0


def configure(parser: argparse.ArgumentParser) -> None:
    add_ptoas_option(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def add_ptoas_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ptoas", metavar="PATH", help="the default is the setting `ptoas`, then $PTOAS, then PATH")


def probe_options(options: argparse.Namespace, emit: str) -> Options:
    return Options(emit, options.ptoas or require_valid(SettingsCache().of_folder(Path.cwd())).ptoas, _PROBE_SECONDS)


def run(options: argparse.Namespace) -> int:
    reports = [_probe(name, options) for name in TARGETS.names()]
    print(json.dumps(reports, indent=2) if options.format == "json" else "\n\n".join(map(_as_text, reports)))
    return 0


def _probe(name: str, options: argparse.Namespace) -> dict[str, Any]:
    try:
        target = find_target(name)
    except TargetError as error:
        return {"name": name, "summary": str(error), "machine": None, "formats": {}}
    formats = {}
    for emit in target.formats:
        try:
            formats[emit] = {"usable": True, "detail": Builder(name, probe_options(options, emit)).tools}
        except TargetError as error:
            formats[emit] = {"usable": False, "detail": str(error)}
    memories = {space: memory._asdict() for space, memory in target.machine.memories.items()}
    machine = {**target.machine._asdict(), "memories": memories}
    return {"name": name, "summary": target.summary, "machine": machine, "formats": formats}


def _as_text(report: dict[str, Any]) -> str:
    lines = [f"{report['name']}: {report['summary']}"]
    if machine := report["machine"]:
        memories = ", ".join(f"{space} {each['size'] / 1024:g} KiB" for space, each in machine["memories"].items())
        lines.append(f"  {machine['name']}: vectors of {machine['vector_bytes']} bytes; {memories}")
    lines += [
        f"  {emit:<8}{'usable' if state['usable'] else 'not usable':<12}{state['detail']}"
        for emit, state in report["formats"].items()
    ]
    return "\n".join(lines)
