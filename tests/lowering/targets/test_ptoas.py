"""How we call ptoas. The tests use a fake one unless they say otherwise."""

import tempfile
import threading
from pathlib import Path

import pytest

from fake_ptoas import FakePtoas, eventually, fake_cann
from ptoas_llvm import PROGRAMS, with_each_ptoas
from tilelang_dsl.targets import Message, Options, Refused, TargetError
from vpto_lowering.targets import job
from vpto_lowering.targets.builder import Builder
from vpto_lowering.targets.files import Cache

IR = "module {\n  func.func private @first()\n  func.func private @second()\n}\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """No test may leave a file in the temporary folder."""
    folder = tmp_path / "scratch $(x) 'y'"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.delenv("PTOAS", raising=False)
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    yield
    assert not list(folder.iterdir())


def build(ptoas, emit="llvm", text=IR, cache=None, **options):
    return Builder("ptoas", Options(emit, ptoas and ptoas.path, **options), cache).build(text)


@pytest.mark.parametrize(("emit", "flags"), [("", []), ("llvm", ["--emit-vpto-llvm-ir"]), ("vpto", ["--emit-vpto"])])
def test_flags(tmp_path, monkeypatch, emit, flags):
    monkeypatch.setenv("ASCEND_HOME_PATH", fake_cann(tmp_path / "cann"))
    ptoas = FakePtoas(tmp_path / "a b; echo $HOME")
    assert build(ptoas, emit).content.decode().endswith(IR)
    assert ptoas.calls[0]["arguments"][:-3] == ["--pto-arch=a5", "--pto-backend=vpto", *flags]


def test_search_order(tmp_path, monkeypatch):
    chosen, named, on_path = (FakePtoas(tmp_path / name) for name in "abc")
    Path(on_path.path).with_name("ptoas").symlink_to(on_path.path)
    monkeypatch.setenv("PATH", str(tmp_path / "c"))
    build(None)
    monkeypatch.setenv("PTOAS", named.path)
    build(None)
    build(chosen)
    assert [len(each.calls) for each in (chosen, named, on_path)] == [1, 1, 1]
    monkeypatch.setenv("PTOAS", str(tmp_path / "gone"))
    with pytest.raises(TargetError, match=r"gone \(from \$PTOAS\) is not an executable"):
        build(None)


def test_the_current_folder_is_not_searched(tmp_path, monkeypatch):
    Path(FakePtoas(tmp_path).path).rename(tmp_path / "ptoas")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ":.")
    with pytest.raises(TargetError, match="cannot find ptoas"):
        build(None)


def test_too_old(tmp_path):
    with pytest.raises(TargetError, match=r"ptoas 0\.1 at .* is too old for VPTO"):
        build(FakePtoas(tmp_path, version="0.1", usage="--pto-arch"))


@pytest.mark.parametrize("home", ["", "/no/such/cann", "relative"])
def test_no_cann(tmp_path, monkeypatch, home):
    monkeypatch.setenv("ASCEND_HOME_PATH", home)
    with pytest.raises(TargetError, match=r"ASCEND_HOME_PATH.*--emit llvm"):
        build(FakePtoas(tmp_path), "object")


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("report('first'); os.kill(os.getpid(), signal.SIGSEGV)", r"crashed \(Segmentation"),
        ("sys.exit(134)", r"crashed \(Abort"),
        ("sys.exit('error: cannot write: No space left on device')", "No space left on device"),
        ("sys.exit('Error: unable to locate ld.lld.')", "status 1: Error: unable to locate ld.lld"),
        ("sys.stderr.buffer.write(bytes([255])); sys.exit(3)", "status 3"),
        ("os.remove(output); sys.exit(0)", "wrote nothing"),
    ],
)
def test_a_failure_is_one_line_and_is_not_cached(tmp_path, behaviour, message):
    with pytest.raises(TargetError, match=message) as caught:
        build(FakePtoas(tmp_path, behaviour), cache=Cache(tmp_path / "cache"))
    assert "\n" not in str(caught.value)
    assert not (tmp_path / "cache").exists()


def test_the_time_limit_kills_the_children_too(tmp_path):
    ptoas = FakePtoas(tmp_path, "hang()")
    builder = Builder("ptoas", Options("llvm", ptoas.path))
    with pytest.raises(TargetError, match="time limit of 2 s"):
        builder.target.build(IR, tmp_path / "out", Options("llvm", ptoas.path, time_limit=2))
    eventually(lambda: not ptoas.running)


def test_cancelling_kills_the_process_group(tmp_path):
    ptoas, cancelled = FakePtoas(tmp_path, "hang()"), threading.Event()
    threading.Thread(target=lambda: (eventually(lambda: len(ptoas.running) == 2), cancelled.set())).start()
    with pytest.raises(TargetError, match="cancelled"):
        build(ptoas, cancelled=cancelled)
    eventually(lambda: not ptoas.running)


def test_a_child_that_is_left_behind_is_not_waited_for(tmp_path):
    ptoas = FakePtoas(tmp_path, "record(child=subprocess.Popen(['sleep', '600']).pid)")
    assert build(ptoas).content
    eventually(lambda: not ptoas.running)


def test_errors_have_lines(tmp_path):
    with pytest.raises(Refused) as caught:
        build(FakePtoas(tmp_path, "report('second'); report('second'); sys.exit('Error: a pass failed')"))
    assert caught.value.messages == (Message("the fake ptoas objects to second", 3),)


def test_cache_key_is_ir_flags_and_version(tmp_path):
    cache, ptoas = Cache(tmp_path / "cache"), FakePtoas(tmp_path, "report('first', 'warning')")
    first, again = build(ptoas, cache=cache), build(ptoas, cache=cache)
    assert again == first._replace(cached=True)
    assert again.warnings == (Message("the fake ptoas objects to first", 2, "warning"),)
    assert len(ptoas.calls) == 1
    assert not build(ptoas, text=IR + "\n", cache=cache).cached
    assert not build(ptoas, "vpto", cache=cache).cached
    assert not build(FakePtoas(tmp_path, version="0.50"), cache=cache).cached


def test_a_corrupt_or_unwritable_cache_is_ignored(tmp_path):
    ptoas, cache = FakePtoas(tmp_path), Cache(tmp_path / "cache")
    good = build(ptoas, cache=cache)
    [entry] = cache.folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-3])
    assert build(ptoas, cache=cache) == good
    assert build(ptoas, cache=Cache(entry / "below a file")) == good


def test_llvm_ir_comes_from_the_emitter_of_device_objects(tmp_path):
    ptoas = FakePtoas(tmp_path, usage="--pto-arch --pto-backend --emit-vpto-llvm-ir --cann-output-version=<version>")
    build(ptoas)
    build(ptoas, "vpto")
    assert ["--cann-output-version=9.0.0" in call["arguments"] for call in ptoas.calls] == [True, False]


SIGNAL = "// A comment moves the lines.\n\nfunc.func @f() {\n  pto.sync.set <PIPE_FIX>, 1\n  return\n}\n"


@pytest.mark.parametrize(
    ("version", "op", "note"),
    [
        ("0.49", "sync.set", ""),
        ("0.57", "sync.set", "has not been tested"),
        ("0.60", "set_intra_block", ""),
        ("0.75", "set_intra_block", "ptoas 0.75 is newer"),
        ("vmi 0.1.6", "set_intra_block", ""),
        ("unknown", "set_intra_block", "treated as 0.60"),
        ("0.40", "sync.set", "treated as 0.49"),
    ],
)
def test_the_input_is_exported_for_the_version_and_messages_return_to_their_line(tmp_path, version, op, note):
    ptoas = FakePtoas(tmp_path, "report('PIPE_FIX', 'warning')", version=version)
    builder = Builder("ptoas", Options("llvm", ptoas.path))
    assert [warning.line for warning in builder.build(SIGNAL).warnings] == [4]
    assert f"pto.{op} <PIPE_FIX>, 1" in ptoas.calls[0]["text"].splitlines()[2]
    assert note in builder.ptoas.note
    assert bool(note) == bool(builder.ptoas.note)


def test_text_that_cannot_be_exported_never_reaches_ptoas(tmp_path):
    ptoas = FakePtoas(tmp_path)
    with pytest.raises(Refused) as caught:
        build(ptoas, text=SIGNAL.replace("sync.set", "nonsense"))
    assert ([message.line for message in caught.value.messages], ptoas.calls) == ([4], [])


@pytest.mark.parametrize(
    "cause",
    ["stub.cpp:1:10: fatal error: 'stdint.h' file not found", "error: unknown argument", "cannot open libc++.so"],
)
def test_a_failure_of_the_host_stub_keeps_its_cause(tmp_path, cause):
    command = "/cann/bin/bisheng -cc1 -ferror-limit 19" + " -I /a/long/path" * 100
    log = f"Error: host stub compilation failed\nCommand: {command}\n{cause}\n\nError: Failed to emit the object."
    with pytest.raises(TargetError) as caught:
        build(FakePtoas(tmp_path, f"sys.exit({log!r})"))
    assert str(caught.value) == f"ptoas's host stub compilation failed in /cann/bin/bisheng: {cause}"


@with_each_ptoas
def test_real_errors_have_lines(profile):
    text = """
        module attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
          func.func @f(%x: !pto.ptr<i32, ub>) attributes {pto.kernel} {
            %one = arith.constant 1 : index

            pto.vbitsort %x, %x, %x, %one : !pto.ptr<i32, ub>, !pto.ptr<i32, ub>, !pto.ptr<i32, ub>, index
            return
          }
        }
    """
    builder = Builder("ptoas", Options("llvm", PROGRAMS[profile]))
    assert (builder.ptoas.profile, builder.ptoas.note) == (profile, "")
    with pytest.raises(Refused) as caught:
        builder.build(text)
    assert caught.value.messages[0].line == 6


def test_the_editor_gets_the_note_as_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    outcome = job.build("ptoas", "llvm", FakePtoas(tmp_path, version="0.70").path, 60, SIGNAL, "k", threading.Event())
    assert [(each.severity, "0.70 is newer" in each.text) for each in outcome.messages] == [("warning", True)]
    assert "pto.set_intra_block" in Path(outcome.detail).read_text()
