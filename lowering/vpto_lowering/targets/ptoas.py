"""The target that runs ptoas, the assembler of the PTO toolchain."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from vpto_frontend.targets import Message, Options, Refused, Target, TargetError
from vpto_lowering.targets.machines import A5
from vpto_lowering.targets.process import gist, run

_COMMON_FLAGS = ("--pto-arch=a5", "--pto-backend=vpto")
_FLAGS = {"object": (), "llvm": ("--emit-vpto-llvm-ir",), "vpto": ("--emit-vpto",)}
_INPUT = "kernel.pto"
# What ptoas runs for a device object, under ASCEND_HOME_PATH.
_CANN_PROGRAMS = ("bin/bisheng", "tools/bisheng_compiler/bin/bisheng", "bin/cce-ld")
_WITHOUT_CANN = "`--emit llvm` needs no CANN"

# MLIR prints a place as `loc("FILE":LINE:COLUMN)` or as `FILE:LINE:COLUMN`, and leaves out an unknown one.
_DIAGNOSTIC = re.compile(
    rf"^(?:(?:loc\(.*?)?{re.escape(_INPUT)}\"?:(?P<line>\d+):\d+.*?: |loc\(.*?\): |<unknown>:0: )?"
    r"(?P<severity>error|warning): (?P<text>.*)",
    re.MULTILINE,
)
_FULL_DISK = tuple(os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


class Ptoas(Target):
    summary = "device objects, LLVM IR or VPTO, through the PTO toolchain's assembler"
    machine = A5
    formats: Mapping[str, str] = MappingProxyType({"object": ".o", "llvm": ".ll", "vpto": ".mlir"})

    def probe(self, options: Options) -> str:
        found = describe(options)
        if options.emit == "object":
            found += f", {describe_cann()}"
        # ptoas asks this compiler for the attributes of the functions that it emits.
        if options.emit != "vpto" and (compiler := shutil.which("bisheng")):
            found += f", {compiler} ({_stamp(Path(compiler))})"
        return f"{found}, with {' '.join(_flags(options))}"

    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        (output.parent / _INPUT).write_text(vpto, encoding="utf-8")
        status, said = run([_find(options.ptoas), *_flags(options), _INPUT, "-o", str(output)], options, output.parent)
        messages = _messages(said)
        if status == 0:
            return [message for message in messages if message.severity == "warning"]
        if reason := next((reason for reason in _FULL_DISK if reason in said), None):
            raise TargetError(f"ptoas cannot write in {output.parent.parent}: {reason}")
        if any(message.severity == "error" for message in messages):
            raise Refused(*messages)
        raise TargetError(f"ptoas failed with status {status}: {gist(said)}")


def describe(options: Options) -> str:
    """The ptoas that would run. Raises `TargetError` if there is none that has the VPTO backend."""
    program = _find(options.ptoas)
    status, usage = run([program, "--help"], options)
    if status != 0:
        raise TargetError(f"{program} does not run: {gist(usage)}")
    version = re.search(r"^ptoas (?:version )?(\S+)", run([program, "--version"], options)[1], re.MULTILINE)
    name = f"ptoas {version[1] if version else 'of unknown version'} at {program}"
    if missing := [flag for flag in _flags(options) if flag.partition("=")[0] not in usage]:
        raise TargetError(f"{name} is too old for VPTO: it has no {missing[0]}; version 0.49 is known to work")
    return f"{name} ({_stamp(Path(program))})"


def describe_cann() -> str:
    """The CANN that ptoas would use. Raises `TargetError` if there is none."""
    home = os.environ.get("ASCEND_HOME_PATH")
    if not home:
        raise TargetError(f"a device object needs CANN, and ASCEND_HOME_PATH is not set; {_WITHOUT_CANN}")
    if not Path(home).is_absolute():
        raise TargetError(f"ASCEND_HOME_PATH must be an absolute path, not {home}; {_WITHOUT_CANN}")
    if missing := [name for name in _CANN_PROGRAMS if not os.access(Path(home, name), os.X_OK)]:
        raise TargetError(f"ASCEND_HOME_PATH is {home}, which has no {missing[0]}; {_WITHOUT_CANN}")
    return f"CANN at {home} ({_stamp(Path(home, _CANN_PROGRAMS[0]))})"


def _flags(options: Options) -> tuple[str, ...]:
    return (*_COMMON_FLAGS, *_FLAGS[options.emit])


def _find(chosen: str | None) -> str:
    """A choice that is wrong is reported, and never passed over for the next."""
    name = chosen or os.environ.get("PTOAS")
    # A relative entry of PATH would run a file of whatever folder is open.
    search = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    if program := shutil.which(os.path.expanduser(name or "ptoas"), path=search):  # noqa: PTH111
        return str(Path(program).absolute())
    if name:
        raise TargetError(f"cannot run ptoas: {name}{'' if chosen else ' (from $PTOAS)'} is not an executable file")
    raise TargetError("cannot find ptoas: put it on PATH, or name it with --ptoas, the settings or $PTOAS")


def _stamp(program: Path) -> str:
    """Tells apart two builds that give the same version."""
    status = program.stat()
    return f"build {hash((status.st_size, status.st_mtime_ns)) & 0xFFFFFFFF:08x}"


def _messages(said: str) -> list[Message]:
    found = (
        Message(
            match["text"].strip(),
            int(match["line"]) if match["line"] else None,
            "error" if match["severity"] == "error" else "warning",
        )
        for match in _DIAGNOSTIC.finditer(said)
    )
    return list(dict.fromkeys(found))
