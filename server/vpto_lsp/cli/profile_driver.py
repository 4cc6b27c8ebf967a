"""Runs the simulations of `vpto-lsp profile`, and writes their reports."""

import argparse
import json
import linecache
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_lowering import profiler
from vpto_lowering.profiler import Locator, ParameterError, Profile, SourceLine
from vpto_lsp.cli import CommandError, text
from vpto_lsp.cli.files import existing_path, require_valid
from vpto_lsp.cli.outputs import STDOUT, protect_source
from vpto_lsp.workspace.ir_files import is_ir_file
from vpto_lsp.workspace.run_config import RunConfig
from vpto_lsp.workspace.settings import SettingsCache
from vpto_lsp.workspace.values import Location


class _Side(NamedTuple):
    title: str
    profile: Profile
    locate: Locator


def list_parameters(options: argparse.Namespace) -> int:
    parameters = profiler.load_parameters(_overrides(options))
    if options.format == "json":
        keys = ("value", "basis", "note")
        print(json.dumps({name: {key: getattr(it, key) for key in keys} for name, it in parameters.items()}, indent=2))
    else:
        _print_lines(profiler.format_parameters(parameters))
    return 0


def profile(options: argparse.Namespace) -> int:
    from vpto_lsp.cli.run_driver import run_from_options, write_results

    _check_paths(options)
    timing, sides, sizes = _overrides(options), list[_Side](), dict[str, object]()
    compares = any(each is not None for each in (options.compare, options.compare_kernel, options.compare_instance))
    flags = options
    for _ in range(1 + compares):
        # What the kernel prints must not end up in the JSON.
        with redirect_stdout(sys.stderr) if options.format == "json" else nullcontext():
            done = run_from_options(flags, profile=True, timing=timing, sizes=sizes)
            # The second run reads these files again, and a comment may have named them.
            for key, path in done.config.files.items():
                _protect(options, str(path), f"the {key} arrays")
            write_results(done, flags)
        if done.status or not done.run.profile:
            hidden = ", which comments or settings hide" * (not done.status)
            text.log(f"vpto-lsp: no estimate, since the run of {flags.file} has errors{hidden}")
            return done.status or 1
        sides.append(_Side(_title(flags), done.run.profile, _locator(done.locate)))
        flags = _second_run(options, done.config)
        # A tile's shape belongs to the instance, so only scalars and views carry over.
        sizes = {name.removesuffix(".shape"): value for name, value in done.run.profile.sizes.items()}
    if options.timeline:
        _write_timeline(Path(options.timeline), sides)
    if options.format == "json":
        print(json.dumps(_to_json(sides), indent=2))
    else:
        _print_lines(profiler.format_comparison(*sides) if compares else profiler.format_report(*sides[0][1:]))
    return 0


def _check_paths(options: argparse.Namespace) -> None:
    if options.file is None:
        raise CommandError("name the FILE to profile")
    if STDOUT in (options.output, options.timeline):
        raise CommandError("the report goes to stdout, so -o and --timeline need the name of a file")
    for source in (each for each in (options.file, options.compare) if each is not None):
        _protect(options, existing_path(source), "the source")


def _protect(options: argparse.Namespace, path: str, what: str) -> None:
    for flag, output in (("--timeline", options.timeline), ("-o", options.output)):
        if output:
            protect_source(Path(output), path, flag, what)


def _overrides(options: argparse.Namespace) -> Mapping[str, object]:
    """Return the project's overrides, with those of the flags in place. Both sides of a comparison use these."""
    folder = Path.cwd() if options.file is None else Path(existing_path(options.file)).parent
    flags: dict[str, object] = {}
    for assignment in options.timing:
        name, _, value = map(str.strip, assignment.partition("="))
        try:
            flags[name] = float(value)
        except ValueError:
            raise CommandError(f"--timing: expected NAME=VALUE, as in `scalar.op=2`, found {assignment!r}") from None
    try:
        profiler.load_parameters(flags)
    except ParameterError as error:
        raise CommandError(text.printable(f"--timing: {error}")) from None
    return {**require_valid(SettingsCache().of_folder(folder)).timing, **flags}


def _second_run(options: argparse.Namespace, config: RunConfig) -> argparse.Namespace:
    """Return flags that give another kernel the inputs of the first run, whatever its own comment says."""
    file = options.compare or options.file
    changes = {
        "file": file,
        "kernel": options.compare_kernel or options.kernel,
        "instance": options.compare_instance or (None if is_ir_file(file) else config.instance),
        "scalar": list(config.scalars.items()),
        "no_run_comment": True,
        "output": None,
        "print": [],
    }
    same = {key: getattr(config, key) for key in ("input", "blocks", "expected", "rtol", "atol", "seed")}
    return argparse.Namespace(**vars(options) | same | changes)


def _title(options: argparse.Namespace) -> str:
    return " ".join(filter(None, (options.file, options.kernel, options.instance)))


def _locator(locate_span: Callable[[Span], Location | None]) -> Locator:
    linecache.checkcache()

    @cache
    def locate(span: Span) -> SourceLine:
        if (location := locate_span(span)) is None:
            return SourceLine("", span.line)
        line = location.range.start.line + 1
        return SourceLine(text.short_path(location.path), line, linecache.getline(location.path, line).strip())

    return locate


def _to_json(sides: list[_Side]) -> dict[str, object]:
    first, *others = (profiler.to_json(side.profile, side.locate) for side in sides)
    if not others:
        return first
    a, b = (side.profile for side in sides)
    ratio = b.cycles / a.cycles if a.cycles else None
    comparison = {"ratio": ratio, "summary": profiler.describe_difference(a, b), "other": others[0]}
    return first | {"comparison": comparison | {"differences": profiler.find_differences(a, b)}}


def _write_timeline(path: Path, sides: list[_Side]) -> None:
    labels = ("A: ", "B: ") if len(sides) > 1 else ("",)
    try:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(profiler.format_trace({label: it[1:] for label, it in zip(labels, sides, strict=True)}))
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None


def _print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{text.printable(line)}\n" for line in lines)
