"""Runs a target's build step in a temporary folder, and caches the result. Importing it does not load MLIR."""

import errno
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from vpto_frontend.diagnostics import Advice
from vpto_frontend.registry import Registry, RegistryError
from vpto_frontend.targets import Message, Options, Refused, Target, TargetError
from vpto_lowering.targets.files import Cache
from vpto_lowering.targets.ptoas import Ptoas

TARGETS: Registry[Target] = Registry(
    "target",
    "vpto_lsp.targets",
    {"ptoas": "vpto_lowering.targets.ptoas:Ptoas", "sim": "vpto_lowering.sim_target:Sim"},
    Target,
)


class Artifact(NamedTuple):
    content: bytes
    warnings: tuple[Message, ...]
    cached: bool


def find_target(name: str) -> Target:
    try:
        target = TARGETS.get(name)
    except RegistryError as error:
        advice = Advice(str(error), remedy="set {setting} to an installed target", setting="vpto.build.target")
        raise TargetError(advice) from None
    if missing := [member for member in ("summary", "machine", "formats") if not getattr(target, member, None)]:
        raise TargetError(f"the target {name!r} has no `{missing[0]}`")
    return target


class Builder:
    """A target that has been probed with these options. An empty `options.emit` selects its default format."""

    def __init__(self, name: str, options: Options, cache: Cache | None = None, target: Target | None = None) -> None:
        self.name = name
        self.target = target or find_target(name)
        self.options = replace(options, emit=options.emit or next(iter(self.target.formats)))
        if self.options.emit not in self.target.formats:
            cause = f"the target {name!r} emits {', '.join(self.target.formats)}, not {options.emit!r}"
            raise TargetError(Advice(cause, remedy="change {setting}", setting="vpto.build.emit"))
        self.suffix = self.target.formats[self.options.emit]
        self._cache = cache
        with self._wrap_errors():
            self.tools = self.target.probe(self.options)
            # The ptoas that will run, if that is the target.
            self.ptoas = self.target.installation(self.options) if isinstance(self.target, Ptoas) else None

    def build(self, vpto: str) -> Artifact:
        """Build `vpto`, or return the cached result. Raises `Refused` or `TargetError`. Thread-safe."""
        key = sha256(json.dumps([self.name, self.tools, self.options.emit, vpto]).encode()).hexdigest()
        if self._cache and (cached := _unpack(self._cache.read(key))):
            return cached
        with self._wrap_errors(), tempfile.TemporaryDirectory(prefix="vpto-", ignore_cleanup_errors=True) as scratch:
            output = Path(scratch, f"output{self.suffix}").absolute()
            warnings = tuple(self.target.build(vpto, output, self.options))
            if not output.is_file() or not (content := output.read_bytes()):
                raise TargetError(f"the target {self.name!r} reported success, but wrote nothing")
        if self._cache:
            with suppress(OSError):  # A failure to cache must not fail the build.
                self._cache.write(key, _pack(content, warnings))
        return Artifact(content, warnings, cached=False)

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (Refused, TargetError):
            raise
        except OSError as error:
            path = error.filename or (tempfile.tempdir if error.errno in (errno.ENOSPC, errno.EDQUOT) else None)
            detail = f" ({path})" if path else ""
            raise TargetError(f"the target {self.name!r} failed: {error.strerror or error}{detail}") from error
        except Exception as error:
            raise TargetError(f"the target {self.name!r} failed: {type(error).__name__}: {error}") from error


def _pack(content: bytes, warnings: tuple[Message, ...]) -> bytes:
    body = json.dumps(warnings).encode() + b"\n" + content
    return sha256(body).hexdigest().encode() + b"\n" + body


def _unpack(entry: bytes | None) -> Artifact | None:
    digest, _, body = (entry or b"").partition(b"\n")
    if digest != sha256(body).hexdigest().encode():
        return None
    warnings, _, content = body.partition(b"\n")
    return Artifact(content, tuple(Message(*fields) for fields in json.loads(warnings)), cached=True)
