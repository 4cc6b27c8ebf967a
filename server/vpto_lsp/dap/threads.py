"""Cores as DAP's threads. Blocks run one after another, so only the cores of one block exist at a time."""

from vpto_lsp.dap.connection import Connection, Json, RequestError
from vpto_lsp.dap.program import Program


class Threads:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # The names by ID, in the order of the block's cores.
        self._names: dict[int, str] = {}

    def show(self, program: Program, block: int, cores: list[str]) -> None:
        """Replace the threads with the cores of this block."""
        names = (name.removeprefix("the ") or f"{program.unit} core" for name in cores)
        self._replace({number: f"Block {block}, {name}" for number, name in enumerate(names, block * len(cores) + 1)})

    def clear(self) -> None:
        self._replace({})

    def describe(self) -> Json:
        return {"threads": [{"id": number, "name": name} for number, name in self._names.items()]}

    def id_of(self, core: int) -> int:
        return list(self._names)[core]

    def core_of(self, thread: int) -> int:
        if thread not in self._names:
            raise RequestError(f"there is no thread {thread}")
        return list(self._names).index(thread)

    def _replace(self, names: dict[int, str]) -> None:
        before, self._names = self._names, names
        for reason, threads in (("exited", before.keys() - names.keys()), ("started", names.keys() - before.keys())):
            for thread in sorted(threads):
                self._connection.event("thread", reason=reason, threadId=thread)
