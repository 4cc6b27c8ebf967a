"""Messages for the user of an editor. The remedy comes first, and what a button can do is carried as data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from vpto_frontend.diagnostics import Advice
from vpto_lsp.workspace.values import FileDiagnostic, Location, describe_line


class Action(NamedTuple):
    """A button, as `MessageAction` in docs/protocol.md."""

    title: str
    kind: Literal["openSetting", "showLine", "showLog", "saveAll", "command"]
    fields: Mapping[str, object] = {}
    location: Location | None = None

    def to_json(self, uri_of: Callable[[str], str]) -> dict[str, Any]:
        line = {"uri": uri_of(self.location.path), "line": self.location.range.start.line} if self.location else {}
        return {"title": self.title, "kind": self.kind, **self.fields, **line}


SHOW_LOG = Action("Show Log", "showLog")


def open_setting(name: str) -> Action:
    return Action("Open Setting", "openSetting", {"setting": name})


def go_to_error(location: Location) -> Action:
    return Action("Go to Error", "showLine", location=location)


def run_command(title: str, command: str, *arguments: object) -> Action:
    return Action(title, "command", {"command": command, "arguments": list(arguments)})


class Notice(NamedTuple):
    # What happened.
    text: str
    # What to do about it, in the imperative, without a full stop.
    remedy: str = ""
    actions: tuple[Action, ...] = ()

    @staticmethod
    def of_advice(advice: Advice) -> Notice:
        return Notice(advice.cause, advice.remedy_naming(), (open_setting(advice.setting),) if advice.setting else ())

    @staticmethod
    def of_error(error: Exception) -> Notice:
        return Notice.of_advice(Advice.of(error))

    @staticmethod
    def of_diagnostic(diagnostic: FileDiagnostic, path: str) -> Notice:
        """Describe an error that stops a kernel of the file `path`."""
        if diagnostic.advice and diagnostic.advice.remedy:
            return Notice.of_advice(diagnostic.advice)
        location = diagnostic.location
        return Notice(diagnostic.message, f"fix the error on {describe_line(location, path)}", (go_to_error(location),))

    @staticmethod
    def of_crash(text: str) -> Notice:
        return Notice(text, "see the server's log, and please report this", (SHOW_LOG,))

    @staticmethod
    def of_temporary_file(error: OSError) -> Notice:
        return Notice(f"cannot write a temporary file: {error.strerror}", "make room in the temporary folder")

    def about(self, subject: str) -> Notice:
        return self._replace(text=f"{subject}: {self.text}")

    @property
    def message(self) -> str:
        return f"{self.remedy[0].upper()}{self.remedy[1:]}. {self.text}" if self.remedy else self.text
