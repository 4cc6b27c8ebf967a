"""The debug console: the kernel's prints, log points, diagnostics and our own notices."""

from collections.abc import Sequence

from vpto_lsp.dap.connection import Connection
from vpto_lsp.dap.program import Program
from vpto_lsp.dap.sources import Sources
from vpto_lsp.workspace.values import FileDiagnostic, Location


class Console:
    """Shows each print, diagnostic and change of a file once, however often the run passes it."""

    def __init__(self, connection: Connection, sources: Sources, program: Program) -> None:
        self._connection, self._sources, self._program, self._config = connection, sources, program, program.config
        # Set when the run is abandoned, while another thread may still be in it.
        self.is_closed = False
        self.printed = 0
        self._diagnostics: set[object] = set()
        self._changed: set[str] = set()

    def write(self, line: str, category: str = "console", location: Location | None = None) -> None:
        where = {"source": self._sources.source(location.path), **self._sources.start(location)} if location else {}
        if not self.is_closed:
            self._connection.event("output", category=category, output=f"{line}\n", **where)

    def show_prints(self, lines: Sequence[str]) -> None:
        """`lines` follow the `printed` lines that have been shown."""
        for line in lines:
            self.write(line, "stdout")
        self.printed += len(lines)

    def show_diagnostic(self, diagnostic: FileDiagnostic) -> None:
        # The run with debug information has more ops, so it reaches the step limit elsewhere.
        key = diagnostic.code if diagnostic.code == "step-limit" else diagnostic
        if key not in self._diagnostics:
            self._diagnostics.add(key)
            category = "stderr" if diagnostic.severity == "error" else "console"
            heading = f"{diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}"
            self.write(self.quote(diagnostic.location, heading), category, diagnostic.location)
            for message, location in diagnostic.related:
                self.write(self.quote(location, f"note: {message}"), category, location)

    def show_result(self) -> None:
        """Show what has not been shown by the end of the run, and its summary."""
        self.show_prints(self._program.run.output[self.printed :])
        for diagnostic in self._program.result.diagnostics:
            self.show_diagnostic(diagnostic)
        for line in self._program.summary:
            self.write(line)

    def show_changed_files(self) -> None:
        for path in self._sources.changed():
            if path not in self._changed:
                self._changed.add(path)
                advice = "The debugger still runs the old text; restart to run the new one."
                self.write(f"{self._config.short_path(path)} has changed. {advice}", "important")

    def quote(self, location: Location, message: str) -> str:
        """Return the message after its position, and then the line of source."""
        line = location.range.start.line
        text = self._sources.line(location.path, line).strip()
        return f"{self._config.short_path(location.path)}:{line + 1}: {message}\n    {text}"
