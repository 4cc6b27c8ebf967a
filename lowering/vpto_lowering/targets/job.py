"""A build for the server, which calls `build` in a subprocess."""

from collections.abc import Iterable
from threading import Event
from typing import Literal, NamedTuple

from vpto_frontend.diagnostics import Advice
from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.targets.builder import Builder
from vpto_lowering.targets.files import Cache


class BuildOutcome(NamedTuple):
    state: Literal["built", "refused", "failed"]
    # The artifact's path, or why the build failed.
    detail: str | Advice = ""
    messages: tuple[Message, ...] = ()


def build(
    target: str, emit: str, ptoas: str | None, time_limit: float, vpto: str, stem: str, cancelled: Event
) -> BuildOutcome:
    """Build `vpto` into the cache, as the file `stem` plus the format's suffix."""
    options, cache = Options(emit, ptoas, time_limit, cancelled), Cache()
    notes: list[Message] = []
    try:
        builder = Builder(target, options, cache)
        if builder.ptoas and builder.ptoas.note:
            notes.append(Message(builder.ptoas.note, severity="warning"))
        artefact = builder.build(vpto)
        path = cache.write(stem + builder.suffix, artefact.content)
        return BuildOutcome("built", str(path), _plain([*artefact.warnings, *notes]))
    except Refused as error:
        return BuildOutcome("refused", messages=_plain([*error.messages, *notes]))
    except TargetError as error:
        return BuildOutcome("failed", Advice.of(error))
    except OSError as error:
        return BuildOutcome("failed", cache_advice(cache, error))


def cache_advice(cache: Cache, error: OSError) -> Advice:
    remedy = "make the cache folder writable, or move it with $XDG_CACHE_HOME"
    return Advice(f"cannot write in {cache.folder}: {error.strerror}", remedy=remedy)


def _plain(messages: Iterable[Message]) -> tuple[Message, ...]:
    """Drop any subclasses, since unpickling those would import the plug-in in the server."""
    return tuple(Message(str(message.text), message.line, message.severity) for message in messages)
