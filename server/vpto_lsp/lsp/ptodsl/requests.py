"""Answers the queries about a traced document, once the results that each one needs have arrived."""

from collections.abc import Callable
from typing import Any

from pygls.exceptions import JsonRpcContentModified

from vpto_lsp.ide.ptodsl import queries
from vpto_lsp.ide.ptodsl.instances import requested_instance
from vpto_lsp.lsp.ptodsl.session import PtodslSession

# These queries wait for a trace in progress: for ptoas too, or only for the kernels. The rest use what there is.
_NEED_PTOAS = ("run_input", "build_input")
_NEED_KERNELS = ("code_lenses", "instances", "pin")
# The place of the instance among the arguments of the queries that take one.
_INSTANCE_ARGUMENT = {"pin": 1, "preview": 2}


def answers(session: PtodslSession, query: str, path: str) -> bool:
    return path in session.documents and query in queries.__all__


async def answer(
    session: PtodslSession, query: str, path: str, arguments: tuple[Any, ...], is_current: Callable[[str], bool]
) -> Any:
    document = session.documents[path]
    if query in _NEED_PTOAS or (query == "preview" and document.result is None):
        await session.settle(path)
    elif query in _NEED_KERNELS:
        await session.wait_until(lambda: document.request is None or not document.is_superseded)
    if query in _INSTANCE_ARGUMENT and session.documents.get(path) is document:
        cursor, instance = arguments[0], arguments[_INSTANCE_ARGUMENT[query]]
        if wanted := requested_instance(session.documents, cursor, instance):
            session.request_instance(document, *wanted)
            await session.settle(path)
    if not (is_current(path) and path in session.documents):
        raise JsonRpcContentModified("the text or the settings changed")
    return getattr(queries, query)(session.documents, *arguments)
