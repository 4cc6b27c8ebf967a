"""One trace, in a child of the fork server. Each message is one line of JSON.

The first request names the file. The child runs it, sending `statement` before each top-level statement and `errors`
after one that fails, and then sends `kernels`. Each further request names a kernel and its constants, and is answered
with `ir` or `errors`. `source` gives the text of a module as it is imported, and `unusable` why ptodsl cannot be used.
"""

import contextlib
import faulthandler
import importlib
import importlib.machinery
import io
import json
import os
import signal
import sys
from typing import Any, NoReturn

from . import execution, kernels
from .errors import describe_exception
from .hooks import Recorder
from .sources import Sources


class _Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor, self._pid, self._exit = descriptor, os.getpid(), os._exit
        self._reader = open(descriptor, "rb", closefd=False)  # noqa: SIM115

    def receive(self) -> Any:
        return json.loads(self._reader.readline() or self._exit(0))

    def send(self, **message: object) -> None:
        if os.getpid() != self._pid:  # The user's code has forked, and this is the copy.
            if "source" in message:
                return
            self._exit(0)
        data = json.dumps(message, default=str).encode() + b"\n"
        while data:
            data = data[os.write(self._descriptor, data) :]


def run(descriptor: int, stacks: int) -> NoReturn:
    channel = _Channel(descriptor)
    _dump_stack_on_exit(stacks)
    request = channel.receive()
    path, text = request["path"], request["text"]
    statements, syntax_errors = execution.parse(path, text, request["chunks"])
    package, folders = execution.locate_module(path, statements)
    _prepare_process(path, request["cwd"], [*folders, *request["import_roots"]])
    sources = Sources(path, text, channel.send)
    recorder = Recorder(_import_ptodsl(channel), sources, debug=request["debug"])
    sources.exclude_package("ptodsl")
    sources.install_loader()

    def on_error(error: BaseException, line: int) -> None:
        channel.send(errors=describe_exception(error, sources, recorder), line=line)

    def should_run(line: int) -> bool:
        channel.send(statement=line)
        return line not in request["skipped"]

    for line, error in syntax_errors.items():
        channel.send(unparsed=line, message=getattr(error, "msg", str(error)), line=getattr(error, "lineno", None))
    execution.import_package(package, path, sources, on_error)
    recorder.decorated.clear()  # The package may have imported this very file.
    module = execution.create_module(path, package)
    execution.execute(statements, module, sources, should_run, on_error)
    found = kernels.own_kernels(recorder.decorated, path)
    channel.send(kernels=kernels.describe_kernels(found, module, statements, sources))
    while True:
        instance = channel.receive()
        try:
            result = kernels.trace(found[instance["kernel"]], instance["constants"], sources, recorder)
        except BaseException as error:
            result = {"errors": describe_exception(error, sources, recorder)}
        channel.send(**result)


def _dump_stack_on_exit(descriptor: int) -> None:
    """Write the stack to this descriptor on a crash, on `os._exit`, and when the time limit is reached."""
    os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    faulthandler.enable(descriptor, all_threads=False)
    faulthandler.register(signal.SIGTERM, descriptor, all_threads=False, chain=True)
    exit_now, pid = os._exit, os.getpid()

    def dump_and_exit(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(descriptor, all_threads=False)
        exit_now(status)

    os._exit = dump_and_exit


def _prepare_process(path: str, cwd: str, folders: list[str]) -> None:
    with contextlib.suppress(OSError):
        os.chdir(cwd)
    sys.argv = [path]
    sys.path[:0] = dict.fromkeys(folders)
    importlib.invalidate_caches()
    # Unbuffered, so that what was printed before a crash is not lost.
    files = [io.FileIO(descriptor, "w", closefd=False) for descriptor in (1, 2)]
    sys.stdout, sys.stderr = (io.TextIOWrapper(each, "utf-8", "backslashreplace", write_through=True) for each in files)


def _import_ptodsl(channel: _Channel) -> Any:
    local = importlib.machinery.PathFinder.find_spec("ptodsl")
    if local and local.origin and local.origin != getattr(sys.modules.get("ptodsl"), "__file__", None):
        # One in the user's folders shadows the one that the fork server imported.
        for name in [name for name in sys.modules if name.partition(".")[0] == "ptodsl"]:
            del sys.modules[name]
    try:
        package = importlib.import_module("ptodsl")
        try:
            pto = importlib.import_module("ptodsl.pto")
        except ModuleNotFoundError as error:
            if error.name != "ptodsl.pto":
                raise
            pto = None
        if callable(getattr(pto, "jit", None)):
            return pto
        # A folder of that name without an `__init__.py` imports as an empty package.
        where = getattr(package, "__file__", None)
        channel.send(unusable="unrelated" if where else "missing", detail=where)
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError) and error.name == "ptodsl"
        channel.send(unusable="missing" if is_missing else "broken", detail=f"{type(error).__name__}: {error}")
    os._exit(0)
