"""The thread for long work, which leaves the main thread free to answer `pause` and `disconnect`."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Task = Callable[[], None]


class Job:
    def __init__(self) -> None:
        # Asks the work to end soon, with a result.
        self.interrupt = threading.Event()
        # Nobody wants its result.
        self.is_abandoned = False

    def abandon(self) -> None:
        self.is_abandoned = True
        self.interrupt.set()


class Worker:
    """Runs jobs one at a time, since MLIR's context is not thread-safe. `post` runs a task on the main thread."""

    def __init__(self, post: Callable[[Task], None]) -> None:
        self._post = post
        self._queue: SimpleQueue[Task] = SimpleQueue()
        # Not an executor's thread, which would keep the process alive until a long run ends.
        threading.Thread(target=self._work, daemon=True).start()

    def start(
        self, work: Callable[[Callable[[], bool]], T], done: Callable[[T], None], failed: Callable[[Exception], None]
    ) -> Job:
        """Call `work(interrupted)`. Then, unless the job is abandoned, call `done` or `failed` on the main thread."""
        job = Job()

        def finish(callback: Callable[[Any], None], result: object) -> None:
            self._post(lambda: None if job.is_abandoned else callback(result))

        def run() -> None:
            try:
                if not job.is_abandoned:
                    finish(done, work(job.interrupt.is_set))
            except Exception as error:
                finish(failed, error)

        self._queue.put(run)
        return job

    def _work(self) -> None:
        while True:
            self._queue.get()()
