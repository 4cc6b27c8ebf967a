"""Mutates IR text, and sends it through parse, render and lower. Give `--seconds 600` for a long run.

Trials run in forked children, so that an abort costs only its own trial. A trial is fixed by its number.
"""

import argparse
import itertools
import mmap
import os
import random
import re
import signal
import sys
import time
import traceback
from pathlib import Path

from op_cases import ACCEPTED
from vpto_native import pipeline

_TOKEN = re.compile(r'\s+|"[^"\n]*"|[%!#^@]?[A-Za-z_][\w.]*|%\d+|-?\d+|->|.')
_ODD_TEXT = """0 -1 2147483648 9223372036854775807 -9223372036854775808 99999999999999999999999 0x7FC00000 1.0e400 ? * x
    i0 i1 i7 si8 ui64 i128 index f64 f80 f4E2M1FN none unit true "" "\\FF" \0 [] {} () <> memref<*xf32> memref<f32>
    memref<4xf32,3> vector<2xf16> tensor<?xi1> tuple<> complex<f32> array<i32> array<i64:-1> dense<1> ^bb1 @k %0#1"""
_ODD_TOKENS = _ODD_TEXT.split()
_BATCH = 200
_SECONDS_FOR_A_TRIAL = 120


def _class_of(token):
    return re.sub(r"[A-Za-z_][\w.]*", "a", re.sub(r"^-?\d+$", "0", token))[:2]


class Fuzzer:
    def __init__(self, extra_texts=()):
        structure = (Path(__file__).parent / "native/dialect/structure.mlir").read_text()
        ops = [pipeline.render(case.build(), generic).text for case in ACCEPTED for generic in (False, True)]
        kernels = [structure, *extra_texts]
        kernels += [pipeline.render(pipeline.parse(text), generic=True).text for text in kernels]
        self.groups = [[_TOKEN.findall(text) for text in group] for group in (ops, kernels)]
        self.alike = {}
        for token in sorted({token for group in self.groups for tokens in group for token in tokens}):
            self.alike.setdefault(_class_of(token), []).append(token)

    def text(self, trial):
        chance = random.Random(trial)
        tokens = list(chance.choice(chance.choice(self.groups)))
        for _ in range(chance.choice([1, 1, 1, 2, 4])):
            tokens = self._mutated(tokens, chance) or ["{"]
        return "".join(tokens)

    def _mutated(self, tokens, chance):
        at = chance.choice([at for at, token in enumerate(tokens) if not token.isspace()] or [0])
        old, end = tokens[at], at + chance.randint(1, 8)
        same_class = self.alike.get(_class_of(old), [old])
        new = chance.choice(chance.choice([_ODD_TOKENS, same_class, [t for t in tokens if t[0] == old[0]]]))
        lines = "".join(tokens).splitlines(keepends=True)
        line = chance.randrange(len(lines))
        match chance.randrange(9):
            case 0 | 1 | 2:
                tokens[at] = new
            case 3:
                # A type is written more than once, and must change everywhere to get past the parser.
                tokens = [new if token == old else token for token in tokens]
            case 4:
                del tokens[at:end]
            case 5:
                tokens[at:at] = tokens[at:end]
            case 6:
                lines[line] = re.sub(r"<\{.*?\}>|\w+ = [^,{}]*(, )?", lambda m: chance.choice(["", m[0]]), lines[line])
                tokens = _TOKEN.findall("".join(lines))
            case 7:
                moved = lines.pop(line)
                lines.insert(chance.randint(0, len(lines)), chance.choice([moved, ""]))
                tokens = _TOKEN.findall("".join(lines))
            case _:
                names = [token for token in self.alike['"a'] if "." in token]
                lines[line] = re.sub(r'"\w+\.[\w.]+"(?=\()', chance.choice(names), lines[line])
                tokens = _TOKEN.findall("".join(lines))
        return tokens

    def failures(self, trials):
        """The trials of a range that end their process or raise."""
        progress = mmap.mmap(-1, 8)
        start = trials.start
        while start < trials.stop:
            if (child := os.fork()) == 0:
                self._run_and_exit(range(start, trials.stop), progress)
            if os.waitpid(child, 0)[1] == 0:
                return
            failed = int.from_bytes(progress)
            yield failed
            start = failed + 1

    def _run_and_exit(self, trials, progress):
        try:
            for trial in trials:
                progress[:] = trial.to_bytes(8)
                signal.alarm(_SECONDS_FOR_A_TRIAL)
                check(self.text(trial), trial)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def check(text, trial):
    try:
        module = pipeline.parse(text)
    except pipeline.ParseError as error:
        if "too malformed" in error.diagnostics[0].message:
            # No failure, but worth a debugger: the fault may be ours rather than MLIR's.
            print(f"caught by the rehearsal: trial {trial}", flush=True)
        return
    for generic in (False, True):
        pipeline.parse(pipeline.render(module, generic).text)
    assert all(fault.code != "internal-error" for fault in pipeline.lower(module).diagnostics)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=Path, help="more modules to start from")
    parser.add_argument("--first", type=int, default=0, help="the first trial's number")
    parser.add_argument("--seconds", type=float, default=0, help="how long to go on after the first batch")
    parser.add_argument("--batch", type=int, default=_BATCH)
    parser.add_argument("--keep", type=Path, default=Path(), help="the folder for failing texts")
    options = parser.parse_args()
    fuzzer = Fuzzer([path.read_text() for path in options.seeds])
    deadline, failed = time.monotonic() + options.seconds, 0
    for start in itertools.count(options.first, options.batch):
        for trial in fuzzer.failures(range(start, start + options.batch)):
            failed += 1
            path = options.keep / f"{trial}.mlir"
            path.write_text(fuzzer.text(trial))
            print(f"failed: {path}", flush=True)
        if time.monotonic() >= deadline:
            break
    print(f"{start + options.batch - options.first} trials, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
