"""What searches read beside unrelated files, and how they learn of changes. Work is counted, not timed."""

import ast
import ctypes
import errno
import os
import shutil
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from vpto_frontend.syntax import chunks
from vpto_lsp.ide import queries
from vpto_lsp.ide.model import Cursor, Position, RequestError, run_to_end
from vpto_lsp.ide.state import Ide
from vpto_lsp.index import files, inotify
from vpto_lsp.index.import_scanner import Import, imports, names_ending_with, summarize, words_in
from vpto_lsp.index.inotify import FolderWatcher

KERNELS = """\
import tilelang_dsl as pto
ROWS = 8
@pto.inline_proc
def twice(v, m):
    return pto.vadd(v, v, m)
@pto.vkernel(op="pto.tdouble", dtypes=[(pto.f32,)])
def double(x: pto.Tile):
    pto.vsts(twice(pto.vlds(x[ROWS, 0:]), m=pto.make_mask(pto.f32, pto.PAT.ALL)), x[0, 0:], None)
"""
IMPORTER = "from utils import ROWS\n"
# These mention the names that are searched for, and import other modules that are called `utils` too.
UNRELATED = """\
import utils
from other.utils import ROWS
from utils import helper
from common import scale
def f(m, twice):
    return utils.g(m=scale(m))
"""
# Every file imports this one, but not for the names that it takes from the kernels.
COMMON = "import tilelang_dsl as pto\nfrom kernels.utils import ROWS, twice\ndef scale(m):\n    return m * ROWS\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Project:
    def __init__(self, root, unrelated=0):
        self.root, self.path, self.ide = root, str(root / "kernels/utils.py"), Ide()
        write(Path(self.path), KERNELS)
        for index in range(unrelated):
            write(root / f"package_{index // 20}/module_{index}.py", UNRELATED)
        self.ide.configure((str(root),), {}, {})
        self.ide.open(self.path, KERNELS.split("\n"))
        self.ide.diagnostics(self.path)

    def at(self, line, column):
        return Cursor(self.path, Position(line, column))

    def searches(self):
        return [
            queries.references(self.ide, self.at(3, 13), True),
            queries.rename(self.ide, self.at(3, 13), "mask"),
            queries.rename(self.ide, self.at(1, 0), "HEIGHT"),
            queries.workspace_symbols(self.ide, "double"),
            queries.callers(self.ide, self.at(3, 5)),
            queries.select(self.ide, None, "pto.tdouble", ["f32:16x64"], None),
        ]

    def importers(self):
        found = run_to_end(queries.references(self.ide, self.at(1, 0), True))
        return sorted(str(Path(path).relative_to(self.root)) for path in {each.path for each in found} - {self.path})


@pytest.fixture
def counts(monkeypatch):
    """The number of calls of the functions that touch the file system or parse."""
    counts = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: counts.update([name]) or real(*given, **named))

    for owner, name in ((os, "open"), (os, "stat"), (os, "scandir"), (chunks, "parse")):
        count(owner, name)
    return counts


def test_later_searches_do_the_same_work_beside_any_number_of_files(tmp_path, counts):
    def work(unrelated):
        project = Project(tmp_path / str(unrelated), unrelated)
        write(project.root / "common.py", COMMON)
        project.ide.editor_watches_files = True
        counts.clear()
        assert all(map(run_to_end, project.searches()))
        parsed = counts["parse"]
        assert len(project.ide.workspace.project.loaded) == 2
        write(changed := project.root / "package_0/module_0.py", "import os\n")
        project.ide.files_changed([str(changed)])
        counts.clear()
        steps = sum(1 for search in project.searches() for _ in search)
        return parsed, steps, dict(counts)

    assert work(20) == work(400)


def test_a_file_that_only_passes_a_module_on_is_not_parsed(tmp_path, counts):
    project = Project(tmp_path)
    assert all(map(run_to_end, project.searches()))
    write(tmp_path / "user.py", "import kernels.utils\ndef f(m):\n    return m\n")
    write(tmp_path / "next_user.py", "import user\nuser.f(m=1)\n")
    counts.clear()
    assert all(map(run_to_end, project.searches()))
    assert counts["parse"] == 0


def test_another_module_of_the_same_name_does_not_have_its_importers_read_again(tmp_path, counts):
    project = Project(tmp_path)
    for index, module in enumerate([".utils", "other.utils", "..other.utils"]):
        write(tmp_path / f"other/{index}.py", f"from {module} import ROWS\n")
    run_to_end(project.ide.refresh_index())
    counts.clear()
    assert project.importers() == []
    assert counts["open"] == 0


def test_indexing_reads_each_file_once_even_if_it_is_cancelled(tmp_path, counts):
    project, most = Project(tmp_path, 300), 0
    counts.clear()
    for _ in range(100):
        before = counts["open"]
        next(queries.workspace_symbols(project.ide, ""))
        most = max(most, counts["open"] - before)
    assert counts["open"] == 301
    assert most <= 64


def test_a_local_variable_needs_no_index(tmp_path, counts):
    project = Project(tmp_path, 20)
    project.ide.open(project.path, f"{KERNELS}    local = 1\n".split("\n"))
    assert len(run_to_end(queries.references(project.ide, project.at(8, 5), True))) == 1
    assert counts["scandir"] == 0


def refuse_watch(*_):
    ctypes.set_errno(errno.ENOSPC)
    return -1


@pytest.mark.parametrize("watcher", ["editor", "none", "inotify", "exhausted"])
def test_searches_see_changes_on_disk(tmp_path, monkeypatch, watcher):
    """The first two are as on macOS. In the last two, the editor has watchers that report nothing."""
    if watcher in ("editor", "none"):
        monkeypatch.setattr(inotify, "_QUOTA_FILE", tmp_path / "missing")
    elif sys.platform != "linux":
        pytest.skip("inotify is Linux's")
    elif watcher == "exhausted":
        libc = ctypes.CDLL(None)
        libc.inotify_add_watch = refuse_watch
        monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: libc)
    # Otherwise polling would read these new files again whether or not they changed.
    monkeypatch.setattr(files, "_TIMESTAMP_RESOLUTION_NS", 0)
    project = Project(tmp_path, 3)
    project.ide.editor_watches_files = watcher != "none"

    def importers_after(*changed):
        if watcher == "editor":
            project.ide.files_changed([str(tmp_path / name) for name in changed])
        return project.importers()

    assert project.importers() == []
    write(tmp_path / "new/deep/a.py", IMPORTER)
    assert importers_after("new/deep/a.py") == ["new/deep/a.py"]
    write(tmp_path / "package_0/module_1.py", IMPORTER)
    assert importers_after("package_0/module_1.py") == ["new/deep/a.py", "package_0/module_1.py"]
    (tmp_path / "new").rename(tmp_path / "moved")
    assert importers_after("new", "moved") == ["moved/deep/a.py", "package_0/module_1.py"]
    (tmp_path / "moved/deep/a.py").rename(tmp_path / "moved/deep/b.py")
    assert importers_after("moved/deep/a.py", "moved/deep/b.py") == ["moved/deep/b.py", "package_0/module_1.py"]
    write(tmp_path / "package_0/utils.py", "ROWS = 1\n")
    assert importers_after("package_0/utils.py") == ["moved/deep/b.py"]
    write(tmp_path / ".gitignore", "b.py\n")
    assert importers_after(".gitignore") == []
    (tmp_path / "package_0/utils.py").unlink()
    assert importers_after("package_0/utils.py") == ["package_0/module_1.py"]
    shutil.rmtree(tmp_path / "package_0")
    assert importers_after("package_0") == []


def test_changes_that_inotify_dropped_are_found(tmp_path, monkeypatch):
    project = Project(tmp_path, 3)
    assert project.importers() == []
    write(tmp_path / "package_0/module_0.py", IMPORTER)
    monkeypatch.setattr(FolderWatcher, "changes", lambda _: None)
    assert project.importers() == ["package_0/module_0.py"]


def test_an_open_document_replaces_its_file(tmp_path):
    project = Project(tmp_path)
    write(tmp_path / "saved.py", IMPORTER)
    write(tmp_path / "unsaved.py", "")
    project.ide.open(str(tmp_path / "saved.py"), [""])
    project.ide.open(str(tmp_path / "unsaved.py"), [IMPORTER.strip()])
    assert project.importers() == ["unsaved.py"]


@pytest.mark.parametrize(
    ("link", "target", "module"), [("utils.py", "../kernels/utils.py", "utils"), ("lib", "../kernels", "lib.utils")]
)
def test_a_rename_is_rejected_if_a_symbolic_link_hides_an_importer(tmp_path, link, target, module):
    project = Project(tmp_path)
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / link).symlink_to(target)
    assert len(run_to_end(queries.rename(project.ide, project.at(1, 0), "HEIGHT"))) == 2
    write(tmp_path / "app/main.py", f"from {module} import ROWS\n")
    with pytest.raises(RequestError, match=r"main\.py imports utils\.py by another path"):
        run_to_end(queries.rename(project.ide, project.at(1, 0), "HEIGHT"))


def test_a_rename_is_rejected_if_an_importer_cannot_be_decoded(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "old.py").write_bytes(IMPORTER.encode() + b"# \xe9\n")
    with pytest.raises(RequestError, match=r"old\.py may use `ROWS`"):
        run_to_end(queries.rename(project.ide, project.at(1, 0), "HEIGHT"))


def test_a_kernel_that_gets_the_dsl_from_another_file_is_found(tmp_path):
    project = Project(tmp_path)
    write(tmp_path / "kernels/more.py", 'from utils import pto\n@pto.vkernel(op="a")\ndef another(x: pto.Tile): ...\n')
    assert [each.name for each in run_to_end(queries.workspace_symbols(project.ide, "another"))] == ["another"]


ODD_IMPORTS = """\
import a.b as c, d; from e import (f,  # (a comment)
    g as h)
from i \\
    import j, \\
    k
if x: from . import l
from ..m import*
from.n import(o)
from .my_q.q.q import r
from s .t import u
text = '''import (
'''
def function():
\timport\tp
"""


def test_the_scanner_finds_every_import_that_python_does():
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-c]*/*.py"))[:60]
    for text in (ODD_IMPORTS, *(file.read_text(encoding="utf-8") for file in library)):
        scanned = {each[:2] for each in imports(text)}
        words = words_in(summary := summarize("/a/b.py", text.encode()))
        for node in ast.walk(ast.parse(text)):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                module, name = (
                    (node.module or "", alias.name) if isinstance(node, ast.ImportFrom) else (alias.name, None)
                )
                parts = tuple(filter(None, module.split(".")))
                level = getattr(node, "level", 0)
                assert (Import(level, parts), name) in scanned
                # A search may know less than the whole name, but nothing wrong.
                ends = {Import(level, parts), *(Import(0, parts[start:]) for start in range(len(parts)))}
                assert not parts or ends.intersection(names_ending_with(summary, parts[-1].encode()))
                assert {part.encode() for part in (*parts, name) if part not in (None, "*")} <= words
