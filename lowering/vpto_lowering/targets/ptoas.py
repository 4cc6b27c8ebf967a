"""The target that runs ptoas, the assembler of the PTO toolchain."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Message, Options, Refused, Target, TargetError
from vpto_lowering.targets import A5
from vpto_lowering.targets.process import Runner, run, summarise, which
from vpto_native.profiles import NEWEST, OLDEST, SUPPORTED, Profile, Selection, select_profile

_COMMON_FLAGS = ("--pto-arch=a5", "--pto-backend=vpto")
_FLAGS = {"object": (), "llvm": ("--emit-vpto-llvm-ir",), "vpto": ("--emit-vpto",)}
# ptoas has two LLVM emitters. Device objects use this one, but LLVM IR defaults to the one for a beta of CANN.
_CANN_9_EMITTER = "--cann-output-version=9.0.0"
INPUT_NAME = "kernel.pto"
# The programs under ASCEND_HOME_PATH that ptoas runs to build a device object.
_CANN_PROGRAMS = ("bin/bisheng", "tools/bisheng_compiler/bin/bisheng", "bin/cce-ld")

# MLIR prints a location as `loc("FILE":LINE:COLUMN)` or as `FILE:LINE:COLUMN`, and omits an unknown one.
_DIAGNOSTIC = re.compile(
    rf"^(?:(?:loc\(.*?)?{re.escape(INPUT_NAME)}\"?:(?P<line>\d+):\d+.*?: |loc\(.*?\): |<unknown>:0: )?"
    r"(?P<severity>error|warning): (?P<text>.*)",
    re.MULTILINE,
)
_VERSION = re.compile(r"^ptoas (?:version )?((?:vmi )?\S+)", re.MULTILINE)
# When a program of CANN fails, ptoas prints the step, the whole command line, and then that program's output.
_FAILED_STEP = re.compile(
    r"^Error: (?P<name>.*) failed\nCommand: (?P<program>\S+).*\n?(?P<output>(?:(?!Error: ).*\n?)*)", re.MULTILINE
)
_FULL_DISK = tuple(os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


class Installation(NamedTuple):
    """A ptoas that runs, and that has the VPTO backend."""

    program: str
    # Its version, path and build.
    description: str
    profile: Profile
    # Why the profile may not fit, unless this is a supported release.
    note: str
    flags: tuple[str, ...]


class Ptoas(Target):
    summary = "device objects, LLVM IR or VPTO, through the PTO toolchain's assembler"
    machine = A5
    formats: Mapping[str, str] = {"object": ".o", "llvm": ".ll", "vpto": ".mlir"}

    def __init__(self, runner: Runner = run) -> None:
        self._run = runner
        self._probed: dict[tuple[str, str], Installation] = {}

    def installation(self, options: Options) -> Installation:
        """Return what the last probe with these options found, since ptoas is slow to start."""
        return self._probed.get((find_program(options.ptoas), options.emit)) or self._examine(options)

    def _examine(self, options: Options) -> Installation:
        found = examine(options, self._run)
        self._probed[found.program, options.emit] = found
        return found

    def probe(self, options: Options) -> str:
        from importlib import metadata

        found = self._examine(options)
        tools = found.description
        if options.emit == "object":
            tools += f", {describe_cann()}"
        # ptoas queries this compiler for the attributes of the functions that it emits.
        if options.emit != "vpto" and (compiler := shutil.which("bisheng")):
            tools += f", {compiler} ({fingerprint(Path(compiler))})"
        # The cache is keyed by the text before export, which another version of ours may export differently.
        return (
            f"{tools}, with {' '.join(found.flags)}, profile {found.profile} of vpto-lsp {metadata.version('vpto-lsp')}"
        )

    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        from vpto_lowering.targets.export import export_text

        exported = export_text(vpto, self.installation(options).profile)
        return self.assemble(exported.text, output, options, exported.relocate)

    def assemble(
        self, text: str, output: Path, options: Options, relocate: Callable[[Message], Message] = lambda each: each
    ) -> Sequence[Message]:
        """Like `build`, for a text that is already exported."""
        found = self.installation(options)
        (output.parent / INPUT_NAME).write_text(text, encoding="utf-8")
        status, log = self._run([found.program, *found.flags, INPUT_NAME, "-o", str(output)], options, output.parent)
        messages = list(dict.fromkeys(map(relocate, _parse_messages(log))))
        if status == 0:
            return [message for message in messages if message.severity == "warning"]
        if reason := next((reason for reason in _FULL_DISK if reason in log), None):
            raise TargetError(f"ptoas cannot write in {output.parent.parent}: {reason}")
        step = _FAILED_STEP.search(log)
        # The host stub holds none of the kernel's code, so an error in it is not the kernel's.
        if any(message.severity == "error" for message in messages) and not (step and "host stub" in step["name"]):
            raise Refused(*messages)
        if step:
            raise TargetError(f"ptoas's {step['name']} failed in {step['program']}: {summarise(step['output'])}")
        raise TargetError(f"ptoas failed with status {status}: {summarise(log)}")


def examine(options: Options, run: Runner = run) -> Installation:
    """Examine the ptoas that would run. Raises `TargetError` if it is missing, or lacks the VPTO backend."""
    program = find_program(options.ptoas)
    status, usage = run([program, "--help"], options)
    if status != 0:
        raise unusable_ptoas(f"{program} does not run: {summarise(usage)}")
    match = _VERSION.search(run([program, "--version"], options)[1])
    name = f"ptoas {match[1] if match else 'of unknown version'}"
    flags = (*_COMMON_FLAGS, *_FLAGS[options.emit])
    if missing := [flag for flag in flags if not _accepts(usage, flag)]:
        working = " and ".join(map(str, SUPPORTED))
        raise unusable_ptoas(
            f"{name} at {program} is too old for VPTO: it has no {missing[0]}; {working} are supported"
        )
    if options.emit == "llvm" and _accepts(usage, _CANN_9_EMITTER):
        flags += (_CANN_9_EMITTER,)
    profile, note = _select_profile(match[1] if match else "", name, usage)
    return Installation(program, f"{name} at {program} ({fingerprint(Path(program))})", profile, note, flags)


def _select_profile(version: str, name: str, usage: str) -> Selection:
    try:
        return select_profile(version)
    except ValueError:
        # A development build may print no usable version. Only the earlier releases have this flag.
        is_old = "--tilelang-pkg-path" in usage or version[:1].isdigit()
        profile = OLDEST if is_old else NEWEST
        return Selection(profile, f"{name} is not a supported version, and is treated as {profile}")


def _accepts(usage: str, flag: str) -> bool:
    return flag.partition("=")[0] in usage


def describe_cann() -> str:
    """Describe the CANN installation that ptoas would use. Raises `TargetError` if there is none."""
    home = os.environ.get("ASCEND_HOME_PATH")
    if not home:
        raise _no_cann("a device object needs CANN, and ASCEND_HOME_PATH is not set")
    if not Path(home).is_absolute():
        raise _no_cann(f"ASCEND_HOME_PATH must be an absolute path, not {home}")
    if missing := [name for name in _CANN_PROGRAMS if not os.access(Path(home, name), os.X_OK)]:
        raise _no_cann(f"ASCEND_HOME_PATH is {home}, which has no {missing[0]}")
    return f"CANN at {home} ({fingerprint(Path(home, _CANN_PROGRAMS[0]))})"


def find_program(chosen: str | None) -> str:
    """Return the path of ptoas. An explicit choice that is wrong is an error, with no fallback to the next source."""
    name = chosen or os.environ.get("PTOAS")
    if program := which(name or "ptoas"):
        return program
    if name:
        raise unusable_ptoas(f"cannot run ptoas: {name}{'' if chosen else ' (from $PTOAS)'} is not an executable file")
    raise unusable_ptoas("cannot find ptoas", "put it on PATH, or name it with --ptoas, the settings or $PTOAS")


def unusable_ptoas(cause: str, hint: str = "") -> TargetError:
    return TargetError(Advice(cause, hint, f"set {{setting}} to the path of ptoas {NEWEST}", "vpto.build.ptoas"))


def _no_cann(cause: str) -> TargetError:
    remedy = "set {setting} to `llvm` or `vpto`, which need no CANN"
    return TargetError(Advice(cause, "`--emit llvm` needs no CANN", remedy, "vpto.build.emit"))


def fingerprint(program: Path) -> str:
    """Return a fingerprint that distinguishes two builds with the same version."""
    status = program.stat()
    return f"build {hash((status.st_size, status.st_mtime_ns)) & 0xFFFFFFFF:08x}"


def _parse_messages(log: str) -> Iterator[Message]:
    for match in _DIAGNOSTIC.finditer(log):
        line = int(match["line"]) if match["line"] else None
        yield Message(match["text"].strip(), line, "error" if match["severity"] == "error" else "warning")
