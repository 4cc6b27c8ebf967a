"""Searches across files, through the protocol."""

import asyncio


async def test_a_search_continues_after_an_edit_and_sees_files_that_no_watcher_reports(launch, source):
    editor = await launch({})
    for index in range(300):
        editor.write(f"unrelated/{index}/module.py", "import os\n")
    document = await editor.open(source)
    await editor.settle()

    async def references():
        found = await document.request("textDocument/references", "ROWS = 4", context={"includeDeclaration": False})
        return [(each["uri"], each["range"]["start"]["line"]) for each in found]

    search = asyncio.create_task(references())
    for _ in range(3):
        await asyncio.sleep(0)
    await document.replace("@pto.inline_proc", "\n@pto.inline_proc")
    # Either version of the text is a correct answer, depending on which the worker finished first.
    assert await search in ([(document.uri, 13)], [(document.uri, 14)])
    importer = editor.write("tools/main.py", 'if __name__ == "__main__":\n    from kernel import ROWS\n')
    assert await references() == [(document.uri, 14), (importer, 1)]
    renamed = await document.request("textDocument/rename", "ROWS = 4", newName="HEIGHT")
    assert {uri: len(edits) for uri, edits in renamed["changes"].items()} == {document.uri: 2, importer: 1}
