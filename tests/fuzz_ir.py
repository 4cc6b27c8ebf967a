"""Fuzzer for `parse`, `render`, `lower` and the simulator's engine. Pass `--seconds 600` for a long run.

Even trials mutate the text of a module. Odd trials generate a kernel, since few mutated texts are valid.
Trials run in forked children, so that an abort ends only that trial. The trial number is the random seed.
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

from fuzz_simulator import check_launches
from op_cases import ACCEPTED
from random_ir import EXTREME_INTEGERS, random_kernel
from vpto_native import pipeline

_TOKEN = re.compile(r'\s+|"[^"\n]*"|[%!#^@]?[A-Za-z_][\w.]*|%\d+|-?\d+|->|.')
_ODD_TEXT = """0 -1 2147483648 9223372036854775807 -9223372036854775808 99999999999999999999999 0x7FC00000 1.0e400 ? * x
    i0 i1 i7 si8 ui64 i128 index f64 f80 f4E2M1FN none unit true "" "\\FF" \0 [] {} () <> memref<*xf32> memref<f32>
    memref<4xf32,3> vector<2xf16> tensor<?xi1> tuple<> complex<f32> array<i32> array<i64:-1> dense<1> ^bb1 @k %0#1"""
_ODD_TOKENS = _ODD_TEXT.split()
_BATCH = 200
_COUNTERS = ("modules simulated", "launches", "launches finished")
_TRIAL_TIMEOUT_SECONDS = 120


def _token_class(token):
    return re.sub(r"[A-Za-z_][\w.]*", "a", re.sub(r"^-?\d+$", "0", token))[:2]


class Fuzzer:
    def __init__(self, extra_texts=()):
        structure = (Path(__file__).parent / "native/dialect/structure.mlir").read_text()
        ops = [pipeline.render(case.build(), generic).text for case in ACCEPTED for generic in (False, True)]
        kernels = [structure, *extra_texts]
        kernels += [pipeline.render(pipeline.parse(text), generic=True).text for text in kernels]
        self.groups = [[_TOKEN.findall(text) for text in group] for group in (ops, kernels)]
        # The children share this memory with their parent.
        self.counters = memoryview(mmap.mmap(-1, 8 * len(_COUNTERS))).cast("q")
        self.tokens_by_class = {}
        for token in sorted({token for group in self.groups for tokens in group for token in tokens}):
            self.tokens_by_class.setdefault(_token_class(token), []).append(token)

    def text(self, trial):
        rng = random.Random(trial)
        if trial % 2:
            return pipeline.render(random_kernel(rng), generic=True).text
        if rng.random() < 0.3:
            tokens = _TOKEN.findall(pipeline.render(random_kernel(rng), generic=rng.random() < 0.5).text)
        else:
            tokens = list(rng.choice(rng.choice(self.groups)))
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            tokens = self._mutated(tokens, rng) or ["{"]
        return "".join(tokens)

    def _mutated(self, tokens, rng):
        at = rng.choice([at for at, token in enumerate(tokens) if not token.isspace()] or [0])
        old, end = tokens[at], at + rng.randint(1, 8)
        same_class = self.tokens_by_class.get(_token_class(old), [old])
        new = rng.choice(rng.choice([_ODD_TOKENS, same_class, [t for t in tokens if t[0] == old[0]]]))
        text = "".join(tokens)
        lines = text.splitlines(keepends=True)
        line = rng.randrange(len(lines))
        match rng.randrange(10):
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
                lines[line] = re.sub(r"<\{.*?\}>|\w+ = [^,{}]*(, )?", lambda m: rng.choice(["", m[0]]), lines[line])
                tokens = _TOKEN.findall("".join(lines))
            case 7:
                moved = lines.pop(line)
                lines.insert(rng.randint(0, len(lines)), rng.choice([moved, ""]))
                tokens = _TOKEN.findall("".join(lines))
            case 8:
                constant = rf"\g<1>{rng.choice(EXTREME_INTEGERS)}"
                changed = re.sub(r"(constant |value = )-?\d+", lambda m: rng.choice([m[0], m.expand(constant)]), text)
                tokens = _TOKEN.findall(changed)
            case _:
                names = [token for token in self.tokens_by_class['"a'] if "." in token]
                lines[line] = re.sub(r'"\w+\.[\w.]+"(?=\()', rng.choice(names), lines[line])
                tokens = _TOKEN.findall("".join(lines))
        return tokens

    def failures(self, trials):
        """Yield the trials in the range that crash or raise an exception."""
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
                signal.alarm(_TRIAL_TIMEOUT_SECONDS)
                self.check(trial)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def check(self, trial):
        if trial % 2:
            # Parsing would take most of the time.
            module = random_kernel(random.Random(trial))
            if pipeline.verify(module):
                return
        elif not (module := _parse_and_print(self.text(trial), trial)):
            return
        self._simulate(module, trial)
        lowered = pipeline.lower(module)
        assert all(diagnostic.code != "internal-error" for diagnostic in lowered.diagnostics)
        if lowered.ok:
            self._simulate(module, trial)

    def _simulate(self, module, trial):
        outcomes = list(check_launches(module, random.Random(trial)))
        for index, count in enumerate((bool(outcomes), len(outcomes), sum(each.finished for each in outcomes))):
            self.counters[index] += count


def _parse_and_print(text, trial):
    try:
        module = pipeline.parse(text)
    except pipeline.ParserCrashError:
        # Not a failure, but worth debugging: the crash may be in our code rather than MLIR's.
        print(f"the parser's dry run crashed: trial {trial}", flush=True)
        return None
    except pipeline.ParseError:
        return None
    for generic in (False, True):
        pipeline.parse(pipeline.render(module, generic).text)
    return module


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=Path, help="extra modules for the seed corpus")
    parser.add_argument("--first", type=int, default=0, help="the first trial's number")
    parser.add_argument("--seconds", type=float, default=0, help="how long to continue after the first batch")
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
    print(", ".join(f"{count} {name}" for name, count in zip(_COUNTERS, fuzzer.counters, strict=True)))
    print(f"{start + options.batch - options.first} trials, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
