"""Real failures of the worker: it is killed, or a `sitecustomize` makes it abort, raise or loop forever."""

import asyncio
import os
import signal

import pytest
from pygls.exceptions import JsonRpcInternalError

# Runs in the server's processes. The name of a kernel's first local selects the failure to inject.
FAULT_INJECTION = """
import os, sys

if "vpto_lsp.worker" in sys.orig_argv:
    from vpto_frontend import limits

    limits.WORKER_TIME = limits.WORKER_TIME._replace(maximum=float(os.environ["WORKER_SECONDS"]))
    from vpto_lsp.ide import queries
    from vpto_lsp.workspace import compilation

    def analyse(definition, instance, *rest, real=compilation.analyse):
        failure = definition.name == "other" and definition.source.node.body[0].targets[0].id
        if failure == "_abort":
            os.abort()
        while failure == "_spin":
            pass
        assert failure != "_raise"
        return real(definition, instance, *rest)

    compilation.analyse = analyse
    queries.folding_ranges = lambda ide, path: 1 / 0
"""
NEIGHBOUR = """

@pto.vkernel(op="other")
def other(x: pto.Tile):
    FAILURE = 1
"""


@pytest.fixture
def fault_injection(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("fault_injection")
    (folder / "sitecustomize.py").write_text(FAULT_INJECTION)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH")))))
    monkeypatch.setenv("WORKER_SECONDS", "60")


async def test_a_killed_worker_comes_back_with_the_documents_and_pins(editor, source):
    document = await editor.open(source)
    await document.replace("ROWS = 4", "ROWS = 7")
    await document.request("vpto/pinInstance", "chunk", instance={"dtypes": ["f16", "f16"]})
    for _ in range(5):
        worker = await editor.settle()
        os.kill(worker, signal.SIGKILL)
        text = (await document.request("vpto/ir", "chunk"))["text"]
        assert "arith.constant 7 : index" in text
        assert "128xf16" in text
        assert await editor.settle() != worker
    await document.replace("vlds", "vldz")
    assert len(await document.errors()) == 1
    assert editor.received("window/showMessage") == []


@pytest.mark.usefixtures("fault_injection")
@pytest.mark.parametrize(("failure", "cause"), [("_abort", "signal 6"), ("_spin", "time limit")])
async def test_the_kernel_that_crashes_the_worker_is_named_and_skipped(launch, source, monkeypatch, failure, cause):
    monkeypatch.setenv("WORKER_SECONDS", "2")
    editor = await launch()
    document = await editor.open(source + NEIGHBOUR.replace("FAILURE", failure))
    (diagnostic,) = await document.diagnostics()
    assert diagnostic["range"] == document.range("other", "def other")
    assert cause in diagnostic["message"]
    assert cause in (await document.request("vpto/ir", "def other"))["problem"]
    (message,) = editor.received("window/showMessage")
    assert "'other' of kernel.py" in message["message"]

    worker = await editor.settle()
    await document.replace("ROWS = 4", "\nROWS = 5")
    assert "vreg(f32)" in (await document.request("textDocument/hover", "chunk ="))["contents"]["value"]
    assert await document.request("textDocument/inlayHint", range=document.whole)
    assert await document.request("textDocument/codeLens")
    await document.replace(failure, "_fixed")
    assert await document.diagnostics() == []
    assert await editor.settle() == worker


@pytest.mark.usefixtures("fault_injection")
async def test_an_exception_fails_only_its_request(launch, source):
    editor = await launch()
    document = await editor.open(source + NEIGHBOUR.replace("FAILURE", "_raise"))
    worker = await editor.settle()
    assert await document.errors() == [("internal-error", document.range("other", "def other"))]
    with pytest.raises(JsonRpcInternalError, match="ZeroDivisionError"):
        await document.request("textDocument/foldingRange")
    assert "pto.vlds" in (await document.request("vpto/ir", "chunk"))["text"]
    assert await editor.settle() == worker

    while "ZeroDivisionError: division by zero" not in editor.log:
        await asyncio.sleep(0.01)
    assert "folding_ranges failed on" in editor.log
    assert "checking `other` in" in editor.log
    editor.log = ""
