"""An inverted index from the words in import statements to the Python files on disk that have them.

The first search builds it, reading each file once and keeping only its imports. Later searches read only what has
changed. They learn that from the editor and from inotify, and poll the folders that neither watches.
"""

# ruff: noqa: PTH112, PTH113, PTH114, PTH116 (`Path` would cost as much as reading the files)
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from vpto_frontend.limits import FILE_SIZE
from vpto_lsp.index.import_scanner import summarize, words_in
from vpto_lsp.index.inotify import FolderWatcher
from vpto_lsp.workspace.folders import RULE_FILES, Folder, list_folder
from vpto_lsp.workspace.settings import SettingsCache

PACKAGE_FILE = "__init__.py"
_FILES_PER_STEP = 64
# A file modified this recently may change again without getting a new timestamp.
_TIMESTAMP_RESOLUTION_NS = 2 * 10**9
_UNKNOWN_STAMP = 0


# The summaries of some files, by path. Indexing their words together takes half as long as doing so file by file.
Batch = dict[str, bytes]


class _Listing(NamedTuple):
    rules: Folder
    # The paths of its Python files and of its subfolders.
    children: set[str]


def module_name(path: str) -> str:
    return path.removesuffix(os.sep + PACKAGE_FILE).rpartition(os.sep)[2].removesuffix(".py")


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


class FileIndex:
    def __init__(self, settings_cache: SettingsCache, on_add_or_remove: Callable[[str], None]) -> None:
        self._settings_cache, self._on_add_or_remove = settings_cache, on_add_or_remove
        self._roots: set[str] = set()
        self._listings: dict[str, _Listing] = {}
        self._unwatched: set[str] = set()
        # The real path of each symbolic link. An entry may outlive its link.
        self._links: dict[str, str] = {}
        self._stamps: dict[str, int] = {}
        self._by_word: defaultdict[bytes, list[Batch]] = defaultdict(list)
        self._by_module_name: defaultdict[str, list[str]] = defaultdict(list)
        # The work is kept here, and not in a search, so that cancelling one loses none of it.
        self._changed: set[str] = set()
        # For each folder, whether to list its known subfolders again too.
        self._folders_to_list: dict[str, bool] = {}
        self._files_to_read: list[str] = []

    @cached_property
    def _watcher(self) -> FolderWatcher:
        return FolderWatcher()

    def mentions(self, word: str) -> Sequence[Batch]:
        """Return the batches that have this word. The list only grows: a changed file is in a new batch."""
        return self._by_word.get(os.fsencode(word), ())

    def modules_named(self, name: str) -> Sequence[str]:
        return self._by_module_name.get(name, ())

    def is_source(self, path: str) -> bool:
        """Whether the file exists and is not ignored. Matching the patterns is slow, so only results are tested."""
        return path in self._stamps and not self._listings[_parent(path)].rules.skips_file(path)

    def other_paths(self, path: str) -> list[str]:
        """Return the other paths that symbolic links give a file."""
        real = os.path.realpath(path)
        links = self._links | {root: os.path.realpath(root) for root in self._roots}
        paths = {link + real.removeprefix(target) for link, target in links.items() if is_within(real, [target])}
        return sorted(each for each in paths - {path} if os.path.realpath(each) == real)

    def files_changed(self, paths: Iterable[str]) -> None:
        """Record that these files or folders were created, changed or deleted."""
        self._changed.update(paths if self._roots else ())

    def refresh(self, roots: Iterable[str], watched_by_editor: Sequence[str]) -> Iterator[None]:
        """Add these folders to the index, and bring it up to date in short steps."""
        self._roots.update(roots)
        changes = self._watcher.changes()
        self._changed |= self._roots if changes is None else changes
        self._folders_to_list |= dict.fromkeys(self._roots - self._listings.keys(), True)
        for folder in self._unwatched:
            # The editor's watches come from the same quota, so if that has run out, it may miss changes too.
            if self._watcher.is_exhausted or not is_within(folder, watched_by_editor):
                self._folders_to_list.setdefault(folder, False)
        while self._changed or self._folders_to_list or self._files_to_read:
            if self._changed:
                self._schedule(self._changed.pop())
            elif self._files_to_read:
                self._add_batch(self._files_to_read[-_FILES_PER_STEP:])
                del self._files_to_read[-_FILES_PER_STEP:]
            else:
                self._list(*self._folders_to_list.popitem())
            yield

    def _schedule(self, path: str) -> None:
        if path.rpartition(os.sep)[2] in RULE_FILES:
            path = _parent(path)
        # A file in a new folder may be reported without the folder.
        while path not in self._roots and _parent(path) not in self._listings:
            if path == _parent(path):
                return
            path = _parent(path)
        if path in self._roots:
            self._folders_to_list[path] = True
            return
        rules, siblings = self._listings[_parent(path)]
        if os.path.islink(path):
            self._links[path] = os.path.realpath(path)
        if os.path.isdir(path) and not os.path.islink(path) and not rules.skips_folder(path):
            siblings.add(path)
            self._folders_to_list[path] = True
        elif _is_python(path) and os.path.isfile(path):
            siblings.add(path)
            self._files_to_read.append(path)
            if path in self._stamps:
                self._stamps[path] = _UNKNOWN_STAMP
        else:
            siblings.discard(path)
            self._remove(path)

    def _list(self, path: str, is_recursive: bool) -> None:
        parent = None if path in self._roots else self._listings.get(_parent(path))
        if path not in self._roots and (parent is None or path not in parent.children):
            return
        # The watch comes first, so that no change falls between the two.
        (self._unwatched.discard if self._watcher.add(path) else self._unwatched.add)(path)
        try:
            rules, entries = list_folder(path, parent.rules if parent else None, self._settings_cache)
            files = [entry.path for entry in entries if _is_python(entry.name) and _is_file(entry)]
            folders = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            self._links |= {entry.path: os.path.realpath(entry) for entry in entries if entry.is_symlink()}
        except OSError:
            self._remove(path)
            return
        folders = [folder for folder in folders if folder in self._roots or not rules.skips_folder(folder)]
        old, children = self._listings.get(path), {*files, *folders}
        for child in old.children - children if old else ():
            self._remove(child)
        is_recursive |= old is not None and old.rules != rules
        self._listings[path] = _Listing(rules, children)
        self._files_to_read += files
        self._folders_to_list |= {folder: True for folder in folders if is_recursive or folder not in self._listings}

    def _add_batch(self, paths: list[str]) -> None:
        batch = {path: summary for path in paths if (summary := self._read(path))}
        for word in words_in(b" ".join(batch.values())):
            self._by_word[word].append(batch)

    def _read(self, path: str) -> bytes | None:
        """Return the file's summary, if it is new or has changed."""
        known = self._stamps.get(path)
        listing = self._listings.get(_parent(path))
        if listing is None or path not in listing.children:
            return None
        try:
            if known and known == _stamp(os.stat(path)):
                return None
            status, data = read_file(path)
        except OSError:
            self._remove(path)
            return None
        is_settled = abs(time.time_ns() - status.st_ctime_ns) > _TIMESTAMP_RESOLUTION_NS
        self._stamps[path] = _stamp(status) if is_settled else _UNKNOWN_STAMP
        if known is None:
            self._by_module_name[module := module_name(path)].append(path)
            self._on_add_or_remove(module)
        return summarize(path, data)

    def _remove(self, path: str) -> None:
        if self._stamps.pop(path, None) is not None:
            self._by_module_name[module := module_name(path)].remove(path)
            self._on_add_or_remove(module)
        self._watcher.remove(path)
        self._unwatched.discard(path)
        if listing := self._listings.pop(path, None):
            for child in listing.children:
                self._remove(child)


def _parent(path: str) -> str:
    return path.rpartition(os.sep)[0] or os.sep


def _is_python(name: str) -> bool:
    return name[-3:].lower() == ".py"


def _is_file(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()  # A link may be part of a loop.


def _stamp(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def read_file(path: str) -> tuple[os.stat_result, bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        return status, os.read(descriptor, min(status.st_size, FILE_SIZE.maximum))
    finally:
        os.close(descriptor)
