"""A build for the server, which calls `build` in a subprocess."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import Literal, NamedTuple

from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.targets.builder import Builder, find_target
from vpto_lowering.targets.files import Cache


class BuildOutcome(NamedTuple):
    state: Literal["built", "refused", "failed"]
    # The artefact's path, or why the build failed.
    detail: str = ""
    messages: tuple[Message, ...] = ()
    # If the requested format cannot be built on this machine, the formats that can.
    usable_formats: tuple[str, ...] = ()


def build(
    target: str, emit: str, ptoas: str | None, time_limit: float, vpto: str, stem: str, cancelled: Event
) -> BuildOutcome:
    """Build `vpto` into the cache, as the file `stem` plus the format's suffix."""
    options, cache, builder = Options(emit, ptoas, time_limit, cancelled), Cache(), None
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
        return BuildOutcome("failed", str(error), (), () if builder else tuple(usable_formats(target, options)))
    except OSError as error:
        return BuildOutcome("failed", f"cannot write in {cache.folder}: {error.strerror}")


def _plain(messages: Iterable[Message]) -> tuple[Message, ...]:
    """Drop any subclasses, since unpickling those would import the plug-in in the server."""
    return tuple(Message(str(message.text), message.line, message.severity) for message in messages)


def usable_formats(target: str, options: Options) -> Iterator[str]:
    with suppress(TargetError):
        for emit in find_target(target).formats:
            with suppress(TargetError):
                Builder(target, replace(options, emit=emit))
                yield emit
