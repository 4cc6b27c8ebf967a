"""The results of the open PTODSL documents, and where they apply after the edits since each was traced."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from vpto_lsp.ide.line_map import LineMap
from vpto_lsp.ide.model import FileDiagnostic, Json, Location, Pin, Stage
from vpto_lsp.ide.ptodsl.model import FileResult, InstanceResult, KernelResult, same_constants
from vpto_lsp.workspace.values import Lanes, RelatedLocation, start_of


@dataclass
class TracedDocument:
    path: str
    # The text as it was opened or last saved, which is the only text that is run.
    saved: LineMap
    find_pin: Callable[[str], Pin | None]
    result: FileResult | None = None
    # For each of `result.texts`, the edits since.
    maps: dict[str, LineMap] = field(default_factory=dict)
    # The id of the trace in progress.
    request: int | None = None
    # Whether a trace has been started since the one that gave `result`.
    is_superseded: bool = True
    # The path and the text of the changed file that caused the latest trace, if one did.
    cause: tuple[str, str] | None = None
    # Why the last trace gave no result.
    failure: str | None = None
    # The kernel and the constants that a request has asked for, beyond those that are checked or pinned.
    requested: tuple[str, Json] | None = None
    # The picked and requested instances that the latest trace was given.
    extra_instances: list[tuple[str, Json]] = field(default_factory=list)
    # The lines on disk, if another program has written them and the editor has yet to reload the file.
    written: list[str] | None = None
    last_good: dict[tuple[str, Stage], str] = field(default_factory=dict)
    # By kernel: the instance that was last run, and its lane values.
    lanes: dict[str, tuple[InstanceResult, Lanes]] = field(default_factory=dict)

    @property
    def kernels(self) -> list[KernelResult]:
        """Those that are defined in this file."""
        return [each for each in self.result.kernels if each.extent.path == self.path] if self.result else []

    def instances(self, kernel: str) -> list[InstanceResult]:
        return [each for each in self.result.instances if each.kernel == kernel] if self.result else []

    def instance(self, kernel: str, constants: Json | None) -> InstanceResult | None:
        found = self.instances(kernel) if constants is not None else ()
        return next((each for each in found if same_constants(each.stated, constants or {})), None)

    def picked_constants(self, kernel: str) -> Json | None:
        pin = self.find_pin(kernel)
        constants = pin and pin.instance.get("constants", {})
        return constants if isinstance(constants, dict) else None

    def shown(self, kernel: str) -> InstanceResult:
        return self.instance(kernel, self.picked_constants(kernel)) or self.instances(kernel)[0]

    def keep_last_good(self, instances: Iterable[InstanceResult]) -> None:
        for instance in instances:
            if instance is self.shown(instance.kernel):
                self.last_good |= {(instance.kernel, stage): ir.text for stage, ir in instance.ir.items()}

    def outdated_reason(self) -> str | None:
        """Return why the results may not describe the text in the editor, or None if they do."""
        if self.saved.is_edited:
            return "the file has unsaved changes; save it to trace it again"
        if self.is_superseded:
            if self.request is not None:
                return "the file is being traced"
            return self.failure or "an edit has cancelled tracing; save the file to trace it again"
        edited = (PurePath(path).name for path, lines in self.maps.items() if lines.is_edited)
        return next((f"{name} has unsaved changes; save it to trace this file again" for name in edited), None)

    def locate(self, location: Location) -> Location | None:
        """Return where a location of the result is now, or None if its text has been edited."""
        lines = self.maps.get(location.path)
        moved = lines.move(location.range) if lines else location.range
        return moved and Location(location.path, moved)

    def diagnostics(self) -> Iterator[FileDiagnostic]:
        """Yield those on unchanged lines. One in an imported file is followed by a copy on the call."""
        if self.result is None:
            return
        found = list(self.result.diagnostics)
        for instance in self.result.instances:
            if instance.is_checked or instance is self.shown(instance.kernel):
                found += instance.diagnostics
        for diagnostic in found:
            if (location := self.locate(diagnostic.location)) is None:
                continue
            notes = [RelatedLocation(text, now) for text, then in diagnostic.related if (now := self.locate(then))]
            yield diagnostic._replace(location=location, related=tuple(notes))
            if location.path != self.path:
                call = next((then for _, then in diagnostic.related if then.path == self.path), None)
                if now := self.locate(call) if call else start_of(self.path):
                    origin = RelatedLocation(f"it arises here, in {PurePath(location.path).name}", location)
                    others = (note for note in notes if note.location != now)
                    yield diagnostic._replace(location=now, related=(origin, *others))


# By path.
TracedDocuments = dict[str, TracedDocument]
