"""Random edits, requests and settings through the real server.

No request fails, the worker lives, and the diagnostics equal those of a fresh check of the same text.
`FUZZ_SECONDS=600` runs new seeds for that long, and `FUZZ_SEED` repeats one.
"""

import itertools
import os
import random
import re
import time
from contextlib import suppress
from pathlib import Path

from pygls.exceptions import JsonRpcInvalidParams

from vpto_lsp.workspace.state import Workspace

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))
SHARED = (
    "import tilelang_dsl as pto\nROWS = 4\n@pto.inline_proc\ndef triple(v, live):\n    return pto.vmuls(v, 3, live)\n"
)
FRAGMENTS = [
    *"()[]{}:,.=#@\"'\\\n\t\r\x0c\x00é😀\u2028",
    *('"""', "\r\n", "    ", "pto.", "def ", "if ", "else:", "for ", "return ", "with ", " as ", "lambda ", "0", "-1"),
    *("1e400", "9 ** 9 ** 9", "pto.f16", "pto.constexpr(", "ROWS", "triple(", "# vpto: instance {", "# vpto: ignore["),
]
AT_POSITION = [
    *(f"textDocument/{name}" for name in ("hover", "completion", "signatureHelp", "definition", "references")),
    *(f"textDocument/{name}" for name in ("documentHighlight", "prepareRename", "rename", "prepareCallHierarchy")),
    *(f"textDocument/{name}" for name in ("inlayHint", "semanticTokens/range", "semanticTokens/full", "codeAction")),
    *(f"textDocument/{name}" for name in ("documentSymbol", "foldingRange", "selectionRange", "codeLens")),
    *(f"vpto/{name}" for name in ("ir", "inlineIr", "instances", "pinInstance", "select")),
]
KEYS = [
    "op",
    "dtypes",
    "tiles",
    "context_attrs",
    "shape",
    "valid_shape",
    "x",
    "project",
    "severity",
    "inlayHints",
    "ir",
]
ATOMS = [None, True, 0, -1, 8, 64, 10**30, 1.5, "", "f16", "f32", "pto.tdouble", ["f16", "f16"], [8, 128]]


def any_json(rng, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(ATOMS)
    if rng.random() < 0.3:
        return [any_json(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {rng.choice(KEYS): any_json(rng, depth - 1) for _ in range(rng.randrange(3))}


def any_offset(rng, text):
    offset = rng.randint(0, len(text))
    return offset - (text[max(offset - 1, 0) : offset + 1] == "\r\n" and offset > 0)


async def mutate(rng, document, original):
    text, roll = document.text, rng.random()
    words = list(re.finditer(r"\w+", text))
    lines = list(re.finditer(r"[^\r\n]*\n", text.replace("\r\n", " \n")))
    if roll < 0.2 or not (words and lines):
        start, end, new = 0, len(text), original
    elif roll < 0.5:
        start, end, new = *rng.choice(words).span(), rng.choice(words)[0]
    elif roll < 0.65:
        start, end, new = *rng.choice(lines).span(), rng.choice(["", rng.choice(lines)[0]])
    else:
        start = any_offset(rng, text)
        end, new = start + any_offset(rng, text[start : start + 6].rstrip("\r")), rng.choice(["", *FRAGMENTS])
    await document.edit([{"range": {"start": document.position(start), "end": document.position(end)}, "newText": new}])
    return min(start + len(new), len(document.text))


async def random_request(rng, document, offset):
    position = document.position(offset if rng.random() < 0.5 else any_offset(rng, document.text))
    if rng.random() < 0.1:
        position = {"line": rng.choice([position["line"], 10**6]), "character": rng.randrange(300)}
    params = {
        "position": position,
        "positions": [position],
        "range": rng.choice([document.whole, {"start": position, "end": position}]),
        "context": {"includeDeclaration": True, "diagnostics": [], "triggerKind": 1, "isRetrigger": False},
        "newName": rng.choice(["fresh", "x", "1"]),
        "stage": rng.choice(["authoring", "lowered"]),
        "instance": any_json(rng) if rng.random() < 0.5 else None,
        "op": "pto.tdouble",
        "operands": rng.choices(["f32:8x64", "f16:0x1/?x?:mat", "i32=1", "{", "f32:1x2:gm"], k=2),
    }
    with suppress(JsonRpcInvalidParams):
        await document.request(rng.choice(AT_POSITION), **params)


async def compare_with_fresh(editor, documents):
    await editor.configure({})
    fresh = Workspace()
    paths = [str(editor.folder / document.uri.rpartition("/")[2]) for document in documents]
    for path, document in zip(paths, documents, strict=True):
        fresh.edit(path, document.text)
    for path, document in zip(paths, documents, strict=True):
        published = [
            (one["range"]["start"]["line"], one["code"], one["message"]) for one in await document.diagnostics()
        ]
        assert published == [(one.location.range.start.line, one.code, one.message) for one in fresh.diagnostics(path)]
        assert "internal-error" not in [code for _, code, _ in published]


async def run_session(editor, seed, source):
    rng = random.Random(seed)
    importer = source.replace("ROWS = 4", "from shared import ROWS, triple").replace("(double(", "(triple(")
    originals = {"shared.py": SHARED, "kernel.py": importer, "example.py": rng.choice(EXAMPLES).read_text("utf-8")}
    documents = {await editor.open(text, name): text for name, text in originals.items()}
    try:
        for step in range(1, 41):
            document = rng.choice(list(documents))
            offset = await mutate(rng, document, documents[document])
            for _ in range(rng.randrange(4)):
                await random_request(rng, document, offset)
            if rng.random() < 0.03:
                await editor.configure(any_json(rng))
            if step % 10 == 0:
                await compare_with_fresh(editor, list(documents))
    except Exception as error:
        error.add_note(f"FUZZ_SEED={seed}, with the texts {[document.text for document in documents]!r}")
        raise
    for document in documents:
        await document.close()
    await editor.settle()
    editor.client.protocol.received.clear()


async def test_random_sessions(editor, source):
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", "0"))
    seeds = [int(os.environ["FUZZ_SEED"])] if "FUZZ_SEED" in os.environ else [1, 2]
    more = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(time.time_ns()))
    worker = await editor.settle()
    for count, seed in enumerate(itertools.chain(seeds, more), 1):
        await run_session(editor, seed, source)
        assert await editor.settle() == worker, f"seed {seed}, session {count}"
    print(f"{count} sessions")
