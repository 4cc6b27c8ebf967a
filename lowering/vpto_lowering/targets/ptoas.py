"""The target that runs ptoas, the assembler of the PTO toolchain."""

import errno
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from vpto_frontend.targets import Message, Options, Refused, Target, TargetError
from vpto_lowering.targets import A5
from vpto_lowering.targets.process import run, summarise

_COMMON_FLAGS = ("--pto-arch=a5", "--pto-backend=vpto")
_FLAGS = {"object": (), "llvm": ("--emit-vpto-llvm-ir",), "vpto": ("--emit-vpto",)}
_INPUT = "kernel.pto"
# The programs under ASCEND_HOME_PATH that ptoas runs to build a device object.
_CANN_PROGRAMS = ("bin/bisheng", "tools/bisheng_compiler/bin/bisheng", "bin/cce-ld")
_WITHOUT_CANN = "`--emit llvm` needs no CANN"

# MLIR prints a location as `loc("FILE":LINE:COLUMN)` or as `FILE:LINE:COLUMN`, and omits an unknown one.
_DIAGNOSTIC = re.compile(
    rf"^(?:(?:loc\(.*?)?{re.escape(_INPUT)}\"?:(?P<line>\d+):\d+.*?: |loc\(.*?\): |<unknown>:0: )?"
    r"(?P<severity>error|warning): (?P<text>.*)",
    re.MULTILINE,
)
_FULL_DISK = tuple(os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


class Ptoas(Target):
    summary = "device objects, LLVM IR or VPTO, through the PTO toolchain's assembler"
    machine = A5
    formats: Mapping[str, str] = {"object": ".o", "llvm": ".ll", "vpto": ".mlir"}

    def probe(self, options: Options) -> str:
        tools = describe(options)
        if options.emit == "object":
            tools += f", {describe_cann()}"
        # ptoas queries this compiler for the attributes of the functions that it emits.
        if options.emit != "vpto" and (compiler := shutil.which("bisheng")):
            tools += f", {compiler} ({_fingerprint(Path(compiler))})"
        return f"{tools}, with {' '.join(_flags(options))}"

    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        (output.parent / _INPUT).write_text(vpto, encoding="utf-8")
        status, log = run([_find(options.ptoas), *_flags(options), _INPUT, "-o", str(output)], options, output.parent)
        messages = _parse_messages(log)
        if status == 0:
            return [message for message in messages if message.severity == "warning"]
        if reason := next((reason for reason in _FULL_DISK if reason in log), None):
            raise TargetError(f"ptoas cannot write in {output.parent.parent}: {reason}")
        if any(message.severity == "error" for message in messages):
            raise Refused(*messages)
        raise TargetError(f"ptoas failed with status {status}: {summarise(log)}")


def describe(options: Options) -> str:
    """Describe the ptoas that would run. Raises `TargetError` if it is missing, or lacks the VPTO backend."""
    program = _find(options.ptoas)
    status, usage = run([program, "--help"], options)
    if status != 0:
        raise TargetError(f"{program} does not run: {summarise(usage)}")
    version = re.search(r"^ptoas (?:version )?(\S+)", run([program, "--version"], options)[1], re.MULTILINE)
    name = f"ptoas {version[1] if version else 'of unknown version'} at {program}"
    if missing := [flag for flag in _flags(options) if flag.partition("=")[0] not in usage]:
        raise TargetError(f"{name} is too old for VPTO: it has no {missing[0]}; version 0.49 is known to work")
    return f"{name} ({_fingerprint(Path(program))})"


def describe_cann() -> str:
    """Describe the CANN installation that ptoas would use. Raises `TargetError` if there is none."""
    home = os.environ.get("ASCEND_HOME_PATH")
    if not home:
        raise TargetError(f"a device object needs CANN, and ASCEND_HOME_PATH is not set; {_WITHOUT_CANN}")
    if not Path(home).is_absolute():
        raise TargetError(f"ASCEND_HOME_PATH must be an absolute path, not {home}; {_WITHOUT_CANN}")
    if missing := [name for name in _CANN_PROGRAMS if not os.access(Path(home, name), os.X_OK)]:
        raise TargetError(f"ASCEND_HOME_PATH is {home}, which has no {missing[0]}; {_WITHOUT_CANN}")
    return f"CANN at {home} ({_fingerprint(Path(home, _CANN_PROGRAMS[0]))})"


def _flags(options: Options) -> tuple[str, ...]:
    return (*_COMMON_FLAGS, *_FLAGS[options.emit])


def _find(chosen: str | None) -> str:
    """Return the path of ptoas. An explicit choice that is wrong is an error, with no fallback to the next source."""
    name = chosen or os.environ.get("PTOAS")
    # Skip relative entries of PATH: they would run a program from whichever folder the user has open.
    search = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    if program := shutil.which(os.path.expanduser(name or "ptoas"), path=search):  # noqa: PTH111
        return str(Path(program).absolute())
    if name:
        raise TargetError(f"cannot run ptoas: {name}{'' if chosen else ' (from $PTOAS)'} is not an executable file")
    raise TargetError("cannot find ptoas: put it on PATH, or name it with --ptoas, the settings or $PTOAS")


def _fingerprint(program: Path) -> str:
    """Return a fingerprint that distinguishes two builds with the same version."""
    status = program.stat()
    return f"build {hash((status.st_size, status.st_mtime_ns)) & 0xFFFFFFFF:08x}"


def _parse_messages(log: str) -> list[Message]:
    messages = (
        Message(
            match["text"].strip(),
            int(match["line"]) if match["line"] else None,
            "error" if match["severity"] == "error" else "warning",
        )
        for match in _DIAGNOSTIC.finditer(log)
    )
    return list(dict.fromkeys(messages))
