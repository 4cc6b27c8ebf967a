"""Atomic file writes, and the size-limited cache of build results."""

import os
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from uuid import uuid4

CACHE_BYTES = 256 << 20


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`. If this raises `OSError`, any existing file is unchanged."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)  # A device or a pipe must not be replaced.
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}.part")
    try:
        with temporary.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class Cache:
    """A folder that evicts the least recently used files when it exceeds `size`. Processes may share it."""

    def __init__(self, folder: Path | None = None, size: int = CACHE_BYTES) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        self.folder = folder or Path(home, "vpto-lsp", "builds").absolute()
        self._size = size

    def read(self, name: str) -> bytes | None:
        try:
            content = (self.folder / name).read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self.folder / name)
        return content

    def write(self, name: str, content: bytes) -> Path:
        write_atomically(self.folder / name, content)
        self._evict()
        return self.folder / name

    def _evict(self) -> None:
        files = []
        for path in self.folder.rglob("*"):
            with suppress(OSError):  # Another process may be evicting too.
                if S_ISREG((status := path.lstat()).st_mode):
                    files.append((status.st_mtime_ns, status.st_size, path))
        kept = 0
        for _, size, path in sorted(files, reverse=True):
            kept += size
            if kept > self._size:
                with suppress(OSError):
                    path.unlink()
                    path.parent.rmdir()  # Fails unless the folder is now empty.
