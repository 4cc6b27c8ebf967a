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


async def test_a_rename_changes_the_importers_as_they_are_now(launch, source):
    editor = await launch({})
    document = await editor.open(source)
    importer = "from kernel import ROWS\n"
    deleted, emptied = editor.write("tools/deleted.py", importer), await editor.open(importer, "tools/emptied.py")
    unsaved = await editor.open("import os\n", "tools/unsaved.py")

    async def renamed():
        return set((await document.request("textDocument/rename", "ROWS = 4", newName="HEIGHT"))["changes"])

    assert await renamed() == {document.uri, deleted, emptied.uri}
    (editor.folder / "tools/deleted.py").unlink()
    created = editor.write("new/folder/created.py", "def main():\n    import kernel as k\n    return k.ROWS\n")
    untitled = await editor.open(importer, uri="untitled:scratch")
    await emptied.replace(importer, "")
    await unsaved.replace("import os\n", "from kernel import *\nprint(ROWS)\n")
    assert await renamed() == {document.uri, created, untitled.uri, unsaved.uri}
    await emptied.close()
    await unsaved.close()
    assert await renamed() == {document.uri, created, untitled.uri, emptied.uri}
