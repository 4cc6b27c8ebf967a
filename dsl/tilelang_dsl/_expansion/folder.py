"""A folder of templates, of which only the files that a request needs are run."""

import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from types import ModuleType

# Imported before the folder joins `sys.path`, where its files could hide the standard modules that these use.
import tilelang_dsl._decorators  # noqa: F401
from tilelang_dsl._descriptors import VKernelDescriptor
from tilelang_dsl._expansion.command import FAILURES
from tilelang_dsl._expansion.scan import may_declare, summarize
from tilelang_dsl._selection import implementing, rank, winner
from vpto_frontend.definitions import ExpansionRequest, read_request

# ruff: noqa: PTH100, PTH118, PTH120, PTH123, PTH116, PTH112 (importing pathlib would slow every request)


class TemplateFolder:
    """A snapshot of the folder."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        if not os.path.isdir(path):
            raise ValueError(f"{path} is not a folder")
        self._files = _templates(self._path)
        self._versions = {file: _file_version(file) for file in self._files.values()}
        self._summaries = {name: summarize(_read(file)) for name, file in self._files.items()}
        self._kernels: dict[str, list[VKernelDescriptor]] = {}
        self._modules: set[str] = set()
        self._all_loaded = True

    def expand(self, request: ExpansionRequest) -> str:
        """The IR for a request. Only IR belongs on stdout, so whatever templates print goes to stderr."""
        with redirect_stdout(sys.stderr):
            names = may_declare(self._summaries, request.op)
            # One kernel may be imported into several files.
            kernels = {id(kernel): kernel for name in names for kernel in self._kernels_of(name)}
            return _select(request, kernels.values()).mlir_text()

    def is_current(self) -> bool:
        """Whether the folder has the same templates, and they and the modules that they import are unchanged."""
        with suppress(OSError):
            # The dependencies of a failed import are not known, so a fix to one of them could go unnoticed.
            same_files = self._all_loaded and _templates(self._path) == self._files
            return same_files and all(_file_version(file) == version for file, version in self._versions.items())
        return False

    def unload(self) -> None:
        for name in self._modules:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def _kernels_of(self, name: str) -> list[VKernelDescriptor]:
        if name not in self._kernels:
            try:
                with self._importable():
                    values = list(vars(self._load(name)).values())
            except (Exception, SystemExit) as error:
                print(f"warning: {self._files[name]} is left out: {type(error).__name__}: {error}", file=sys.stderr)
                values, self._all_loaded = [], False
            self._kernels[name] = [value for value in values if isinstance(value, VKernelDescriptor)]
        return self._kernels[name]

    def _load(self, name: str) -> ModuleType:
        """Run a file once, under the name that its siblings import, unless another module has that name."""
        file = self._files[name]
        if name in sys.modules and getattr(sys.modules[name], "__file__", None) == file:
            return sys.modules[name]
        if name in sys.modules or name in sys.stdlib_module_names or "." in name:
            name = "_template_" + name.replace(".", "_")
        loader = SourceFileLoader(name, file)
        spec = ModuleSpec(name, loader, origin=file)
        spec.has_location = True
        module = sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        return module

    @contextmanager
    def _importable(self) -> Iterator[None]:
        """Let templates import their siblings, by name or through the folder's package, and record them."""
        roots = [self._path, os.path.dirname(self._path)]
        path, writes, before = sys.path[:], sys.dont_write_bytecode, set(sys.modules)
        sys.path[:0] = roots
        # Cached bytecode has a timestamp in whole seconds, so it could hide a quick edit.
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.path[:], sys.dont_write_bytecode = path, writes
            for name in sys.modules.keys() - before:
                file = getattr(sys.modules[name], "__file__", None) or ""
                top = name.partition(".")[0]
                if file in self._versions or file.startswith(tuple(os.path.join(root, top) for root in roots)):
                    self._modules.add(name)
                    self._versions.setdefault(file, _file_version(file))


class Service:
    """Handles the daemon's requests, and caches the responses until a template changes."""

    def __init__(self, path: str, cache_size: int) -> None:
        self._path, self._folder = path, TemplateFolder(path)
        self._expand = lru_cache(cache_size)(lambda *flags: self._folder.expand(read_request(*flags)))

    def respond(self, flags: object) -> dict[str, str]:
        if not (isinstance(flags, list) and len(flags) == 4 and all(isinstance(flag, str) for flag in flags)):
            return {"error": "expected [target, op, operand specs, context attributes]"}
        try:
            if not self._folder.is_current():
                self._folder.unload()
                self._expand.cache_clear()
                self._folder = TemplateFolder(self._path)
            return {"text": self._expand(*flags)}
        except FAILURES as error:
            return {"error": str(error)}


def _select(request: ExpansionRequest, kernels: Iterable[VKernelDescriptor]) -> VKernelDescriptor:
    """The kernel that implements the request, specialized for its operands."""
    candidates = implementing(kernels, request.target, request.op)
    bound = [
        replace(kernel, instance=replace(instance, op=op))
        for kernel, op in candidates
        if (instance := request.instance(kernel.definition))
    ]
    if candidates and not bound:
        kinds = ", ".join(operand.kind for operand in request.operands)
        raise LookupError(f"no kernel of {request.op} takes ({kinds})")
    return winner(rank(bound), request.target, request.op, tuple(operand.dtype for operand in request.operands))


def _templates(folder: str) -> dict[str, str]:
    with os.scandir(folder) as entries:
        return {entry.name[:-3]: entry.path for entry in entries if entry.name.endswith(".py") and entry.is_file()}


def _read(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()


def _file_version(file: str) -> tuple[int, ...]:
    status = os.stat(file)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
