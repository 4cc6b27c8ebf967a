import errno
import os

import pytest

from vpto_lowering.targets.files import Cache, write_atomically


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "out", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "out", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_the_least_recently_used_file_is_evicted(tmp_path):
    cache = Cache(tmp_path, size=30)
    for age, name in enumerate(["a", "folder/b", "c"]):
        os.utime(cache.write(name, bytes(10)), (age, age))
    cache.read("a")
    cache.write("d", bytes(10))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c", "d"]
