"""Dispatches requests, and keeps the lifecycle of launches.

While the kernel runs, requests that read it fail. While it is being launched, most wait their turn.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import TypeVar

from vpto_lowering.debugger.execution import Motion
from vpto_lowering.debugger.variables import ExpressionError
from vpto_lsp.dap.arguments import Arguments
from vpto_lsp.dap.breakpoints import ACCESS_TYPES, BreakpointManager, DataTarget
from vpto_lsp.dap.configuration import Element, LaunchConfig, read_launch_config
from vpto_lsp.dap.connection import Connection, Json, Request, RequestError
from vpto_lsp.dap.console import Console
from vpto_lsp.dap.exceptions import describe_filters
from vpto_lsp.dap.inspection import Inspection
from vpto_lsp.dap.launching import Subprocesses
from vpto_lsp.dap.loop import RequestLoop, for_user
from vpto_lsp.dap.program import Program
from vpto_lsp.dap.session import Session, Stopped
from vpto_lsp.dap.sources import Conventions, Sources
from vpto_lsp.dap.threads import Threads
from vpto_lsp.dap.worker import Job, Worker

T = TypeVar("T")
# Long work. Its argument tells it whether to end early.
Work = Callable[[Callable[[], bool]], T]

_CAPABILITIES = {
    "supportsBreakpointLocationsRequest": True,
    "supportsCancelRequest": True,
    "supportsClipboardContext": True,
    "supportsCompletionsRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsConfigurationDoneRequest": True,
    "supportsDataBreakpoints": True,
    "supportsDelayedStackTraceLoading": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsRestartRequest": True,
    "supportsStepBack": True,
    "supportsTerminateRequest": True,
    "exceptionBreakpointFilters": describe_filters(),
}
# How long the subprocesses of a launch may take to end, when the client has gone.
_EXIT_SECONDS = 5
_MOTIONS = {
    "continue": Motion.CONTINUE,
    "next": Motion.STEP_OVER,
    "stepIn": Motion.STEP_INTO,
    "stepOut": Motion.STEP_OUT,
    "stepBack": Motion.STEP_BACK,
    "reverseContinue": Motion.REVERSE_CONTINUE,
}


class Server:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loop = RequestLoop(connection, self._dispatch, self._on_failure)
        self._worker, self._threads, self._numbers = Worker(self._loop.post), Threads(connection), count(1)
        self._sources = Sources()
        self._breakpoints = BreakpointManager(self._sources)
        self._is_initialized = self._is_configured = False
        # The last launch. `_console` is None unless it is live, and `_inspection` unless it has stopped.
        self._config: LaunchConfig | None = None
        self._program: Program | None = None
        self._console: Console | None = None
        self._session: Session | None = None
        self._inspection: Inspection | None = None
        self._job: Job | None = None
        self._subprocesses = Subprocesses()
        # A `pause` came before the kernel started.
        self._pauses_at_entry = False

        # Each of these returns the body of its response.
        self._queries: dict[str, Callable[[Arguments], Json]] = {
            "setBreakpoints": self._set_breakpoints,
            "breakpointLocations": self._breakpoints.locations,
            "setExceptionBreakpoints": self._breakpoints.set_filters,
            "dataBreakpointInfo": self._data_breakpoint_info,
            "setDataBreakpoints": self._breakpoints.set_on_data,
            "threads": lambda _: self._threads.describe(),
            "stackTrace": lambda arguments: self._stopped().stack_trace(self._core(arguments), arguments),
            "exceptionInfo": lambda arguments: self._stopped().exception_info(self._core(arguments)),
            "scopes": lambda arguments: self._stopped().scopes(arguments),
            "variables": lambda arguments: self._stopped().variables(arguments),
            "evaluate": lambda arguments: self._stopped().evaluate(arguments),
            "completions": lambda arguments: self._stopped().completions(arguments),
            "source": lambda arguments: {"content": self._sources.snapshot(arguments.require("sourceReference", int))},
            "vpto/array": self._array,
            "vpto/arrays": lambda _: {"arrays": self._launched().describe_arrays()},
        }
        # Each of these sends its own response, since events must follow it.
        self._commands: dict[str, Callable[[Request, Arguments], None]] = {
            "initialize": self._initialize,
            "launch": self._launch,
            "configurationDone": self._configuration_done,
            "restart": self._restart,
            **dict.fromkeys(_MOTIONS, self._resume),
            "vpto/goToWrite": self._go_to_write,
            "pause": self._pause,
            "cancel": self._cancel,
            "terminate": self._terminate,
            "disconnect": self._terminate,
        }

    def serve(self) -> None:
        """Return when the client disconnects or goes away."""
        self._loop.run()
        self._subprocesses.end(_EXIT_SECONDS)

    def _dispatch(self, request: Request) -> None:
        if request.command not in self._queries and request.command not in self._commands:
            raise RequestError(f"the request `{request.command}` is not supported")
        if not self._is_initialized and request.command not in ("initialize", "disconnect"):
            raise RequestError("`initialize` must come first")
        if query := self._queries.get(request.command):
            self._connection.respond(request, query(Arguments(request.arguments)))
        else:
            self._commands[request.command](request, Arguments(request.arguments))

    # The lifecycle.

    def _initialize(self, request: Request, arguments: Arguments) -> None:
        if self._is_initialized:
            raise RequestError("the adapter is already initialized")
        self._sources.conventions, self._is_initialized = Conventions.read(arguments), True
        self._connection.is_vscode = arguments.fields.get("clientID") == "vscode"
        self._connection.respond(request, _CAPABILITIES)
        self._connection.event("initialized")

    def _launch(self, request: Request, arguments: Arguments) -> None:
        if self._console:
            raise RequestError("a kernel has been launched already; use `restart`")
        self._load(request, read_launch_config(arguments))

    def _restart(self, request: Request, arguments: Arguments) -> None:
        config = read_launch_config(arguments.child("arguments")) if "arguments" in arguments.fields else self._config
        if config is None:
            raise RequestError("no kernel has been launched")
        self._end_run()
        self._load(request, config)

    def _load(self, request: Request, config: LaunchConfig) -> None:
        def loaded(program: Program) -> None:
            self._sources.load(program.texts)
            console = Console(self._connection, self._sources, program)
            for line in program.output.splitlines():
                console.write(line, "stdout")
            session = None if config.no_debug else Session(program, self._breakpoints, console)
            self._program, self._console, self._session = program, console, session
            for body in self._breakpoints.bind(program, session.inspector if session else None):
                self._connection.event("breakpoint", **body)
            self._loop.settle()
            # Clients need not configure a launch that has no debugging.
            if self._is_configured or config.no_debug:
                # After the requests that are waiting, which may set breakpoints.
                self._loop.post(lambda: self._start() if self._console is console else None)

        self._config, self._pauses_at_entry, self._loop.pending = config, False, request
        subprocesses = self._subprocesses = Subprocesses()
        self._run(lambda _: Program(config, subprocesses), loaded)

    def _configuration_done(self, request: Request, _: Arguments) -> None:
        self._connection.respond(request)
        was_configured, self._is_configured = self._is_configured, True
        if self._session and not was_configured:
            self._start()

    def _start(self) -> None:
        if (session := self._session) is None:
            self._on_stop(None)
            return
        session.console.write(f"Debugging {session.program.title}.{session.program.random_inputs}")
        self._threads.show(session.program, 0, [""])
        self._run(partial(session.start, pause=self._pauses_at_entry), self._on_stop)

    def _terminate(self, request: Request, _: Arguments) -> None:
        was_live = self._console or self._loop.pending
        self._loop.cancel_all()
        self._end_run()
        if was_live:
            self._connection.event("terminated")
        self._connection.respond(request)
        if request.command == "disconnect":
            self._loop.quit()

    def _cancel(self, request: Request, arguments: Arguments) -> None:
        self._loop.cancel(arguments.get("requestId", int))
        self._connection.respond(request)

    def _end_run(self) -> None:
        self._subprocesses.end()
        if self._job:
            self._job.abandon()
        if self._console:
            self._console.is_closed = True
        self._job = self._console = self._session = self._inspection = None
        self._threads.clear()

    # Running.

    def _resume(self, request: Request, arguments: Arguments) -> None:
        motion, session = _MOTIONS[request.command], self._stopped().session
        # All cores continue, so which one the client names does not matter.
        is_step = motion not in (Motion.CONTINUE, Motion.REVERSE_CONTINUE)
        core = self._core(arguments) if is_step else None
        self._connection.respond(request, {"allThreadsContinued": True} if motion is Motion.CONTINUE else None)
        self._inspection = None
        self._run(partial(session.resume, motion, core), self._on_stop)

    def _go_to_write(self, request: Request, arguments: Arguments) -> None:
        inspection, is_final = self._stopped(), "frameId" not in arguments.fields
        if is_final:
            element = Element(arguments.require("expression", str), tuple(arguments.items("index", int)))
            target = DataTarget(str(element), (self._launched().watch(element),))
        else:
            target = inspection.element(arguments)
        through_copies = arguments.get("throughCopies", bool, False)
        thread = self._threads.id_of(inspection.session.stop.core)

        def arrived(stopped: Stopped | None) -> None:
            if stopped is None:
                self._loop.settle(RequestError(f"nothing {'writes' if is_final else 'has written'} `{target.name}`"))
            else:
                self._loop.settle()
                self._connection.event("continued", threadId=thread, allThreadsContinued=True)
                self._on_stop(stopped)

        self._loop.pending = request
        travel = partial(inspection.session.go_to_write, target, of_whole_run=is_final, through_copies=through_copies)
        self._run(travel, arrived)

    def _pause(self, request: Request, _: Arguments) -> None:
        self._connection.respond(request)
        if self._loop.pending and not (self._console or self._pauses_at_entry):
            notice = "The kernel first runs to its end or to `stepLimit`, and will then pause at its first statement.\n"
            self._connection.event("output", category="console", output=notice)
        self._pauses_at_entry = True
        if self._job:
            self._job.interrupt.set()

    def _run(self, work: Work[T], done: Callable[[T], None]) -> None:
        self._job = self._worker.start(work, done, self._on_failure)

    def _on_stop(self, stopped: Stopped | None) -> None:
        """None is the end of the run."""
        session, program = self._session, self._launched()
        assert self._console
        if stopped is None or session is None:
            self._console.show_result()
            self._end_run()
            self._connection.event("exited", exitCode=program.exit_code)
            self._connection.event("terminated")
            return
        self._console.show_changed_files()
        self._threads.show(program, session.block, session.debuggee.cores())
        self._inspection = Inspection(session, stopped, self._sources, self._numbers)
        thread = self._threads.id_of(session.stop.core)
        self._connection.event("stopped", **stopped.event, threadId=thread, allThreadsStopped=True)

    def _on_failure(self, error: Exception) -> None:
        """A launch has failed, or else we have, and cannot tell what state the run is in."""
        # After a failed `launch`, it is the client that ends the session.
        is_launch = self._loop.pending is not None and self._loop.pending.command == "launch"
        if self._loop.pending:
            self._loop.settle(error)
        else:
            self._connection.event("output", category="important", output=f"{for_user(error)}\n")
        self._end_run()
        if not is_launch:
            self._connection.event("terminated")

    # Queries.

    def _set_breakpoints(self, arguments: Arguments) -> Json:
        if self._console:
            self._console.show_changed_files()
        return self._breakpoints.set_in_source(arguments)

    def _data_breakpoint_info(self, arguments: Arguments) -> Json:
        try:
            target = self._stopped().data_target(arguments)
        except ExpressionError as error:
            return {"dataId": None, "description": str(error)}
        # The size shows that a pointer stands for one element, and a tile for all.
        size = sum(each.stop - each.start for each in target.watchpoints)
        description = f"{target.name} ({size:,} byte{'s' * (size != 1)})"
        return {"dataId": self._breakpoints.data_id(target), "description": description, "accessTypes": ACCESS_TYPES}

    def _array(self, arguments: Arguments) -> Json:
        if "frameId" in arguments.fields:
            grid = self._stopped().grid(arguments)
        else:
            grid = self._launched().grid(arguments.require("expression", str))
        return grid.describe(arguments.fields.get("window"))

    def _launched(self) -> Program:
        if self._program is None:
            raise RequestError("no kernel has been launched")
        return self._program

    def _stopped(self) -> Inspection:
        if self._inspection is None:
            raise RequestError("the kernel is not stopped", "notStopped")
        return self._inspection

    def _core(self, arguments: Arguments) -> int:
        return self._threads.core_of(arguments.require("threadId", int))
