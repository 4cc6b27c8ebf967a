"""Watches folders with Linux's inotify, so that the index stays current even if the editor reports no changes."""

# ruff: noqa: PTH118
import errno
import os
import struct
import weakref
from contextlib import suppress
from pathlib import Path

# IN_MODIFY, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF and IN_MOVE_SELF.
_EVENTS = 0x2 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_OVERFLOW = 0x4000
# The watch, the event's mask, a cookie, and the length of the name that follows.
_HEADER = struct.Struct("iIII")
# The user's programs share one quota of watches, and the editor needs its part.
_SHARE_OF_QUOTA = 4
_QUOTA_FILE = Path("/proc/sys/fs/inotify/max_user_watches")


class FolderWatcher:
    """Events wait in the kernel until `changes` is called. Where there is no inotify, no folder can be watched."""

    def __init__(self) -> None:
        import ctypes  # Only a search needs it, and start-up time counts.

        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._descriptor, self._quota = -1, 0
        # Whether the kernel has refused a watch because the user's programs have taken them all.
        self.is_exhausted = False
        with suppress(OSError, AttributeError, ValueError):
            quota = int(_QUOTA_FILE.read_bytes()) // _SHARE_OF_QUOTA
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._errno = ctypes.get_errno
            self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            self.is_exhausted = self._descriptor < 0
            if self._descriptor >= 0:
                self._quota = quota
                weakref.finalize(self, os.close, self._descriptor)

    def add(self, folder: str) -> bool:
        """Watch a folder's own entries, and return whether that succeeded."""
        if len(self._folders) >= self._quota and folder not in self._watches:
            return False
        watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _EVENTS)
        self.is_exhausted |= watch < 0 and self._errno() == errno.ENOSPC
        if watch != self._watches.get(folder):
            self.remove(folder)
        if watch >= 0:
            # A folder that was moved keeps its watch.
            self._watches.pop(self._folders.get(watch, ""), None)
            self._folders[watch], self._watches[folder] = folder, watch
        return bool(watch >= 0)

    def remove(self, folder: str) -> None:
        if (watch := self._watches.pop(folder, None)) is not None:
            del self._folders[watch]
            self._libc.inotify_rm_watch(self._descriptor, watch)

    def changes(self) -> set[str] | None:
        """Return the paths that changed since the last call, or None if there were too many to record."""
        paths, is_complete = set(), True
        with suppress(BlockingIOError):
            while self._quota:
                data, offset = os.read(self._descriptor, 1 << 16), 0
                while offset < len(data):
                    watch, mask, _, length = _HEADER.unpack_from(data, offset)
                    offset += _HEADER.size + length
                    is_complete &= not mask & _OVERFLOW
                    if folder := self._folders.get(watch):
                        name = os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
                        paths.add(os.path.join(folder, name) if name else folder)
        return paths if is_complete else None
