"""One build in a process of its own, for the server: an `Order` on standard input, an `Outcome` on standard output.

Each is one line of JSON. Closing the input cancels the build, so it also ends when the server is killed.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from typing import Literal, NamedTuple

from vpto_frontend.targets import Message, Options, Refused, TargetError
from vpto_lowering.targets.builder import Builder
from vpto_lowering.targets.files import Cache

# How long a cancelled target has to end its programs and remove its files.
GRACE_SECONDS = 2.0
_NICENESS = 10


class Order(NamedTuple):
    target: str
    emit: str
    ptoas: str | None
    time_limit: float
    vpto: str
    # The artefact's name in the cache, without a suffix.
    stem: str


class Outcome(NamedTuple):
    state: Literal["built", "refused", "failed"]
    # The artefact's path, or why the build failed.
    detail: str = ""
    messages: tuple[Message, ...] = ()

    @classmethod
    def read(cls, line: bytes) -> Outcome:
        state, detail, messages = json.loads(line)
        return cls(state, detail, tuple(Message(*fields) for fields in messages))


def _carry_out(order: Order, options: Options) -> Outcome:
    cache = Cache()
    try:
        builder = Builder(order.target, options, cache)
        artefact = builder.build(order.vpto)
        return Outcome("built", str(cache.write(order.stem + builder.suffix, artefact.content)), artefact.warnings)
    except Refused as refusal:
        return Outcome("refused", messages=refusal.messages)
    except TargetError as error:
        return Outcome("failed", str(error))
    except OSError as error:
        return Outcome("failed", f"cannot write in {cache.folder}: {error.strerror}")


def _cancel_when_abandoned(options: Options) -> None:
    os.read(sys.stdin.fileno(), 1)
    options.cancelled.set()
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def _main() -> None:
    os.nice(_NICENESS)
    # A plug-in may print.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    line = sys.stdin.readline()
    if not line.endswith("\n"):
        return
    order = Order(*json.loads(line))
    options = Options(order.emit, order.ptoas, order.time_limit)
    threading.Thread(target=_cancel_when_abandoned, args=(options,), daemon=True).start()
    outcome = _carry_out(order, options)
    if not options.cancelled.is_set():
        print(json.dumps(outcome), file=answer, flush=True)


if __name__ == "__main__":
    _main()
