"""`vpto-lsp run`: a kernel, or a file of VPTO, on the simulator."""

import argparse
import math
from contextlib import suppress
from functools import partial

from vpto_lsp.cli import kernel_options
from vpto_lsp.cli.check import positive_int
from vpto_lsp.cli.targets import add_ptoas_option

_BOOLEANS = {"true": True, "false": False}


def configure(parser: argparse.ArgumentParser) -> None:
    kernel_options.configure(parser)
    add_run_options(parser)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--input", metavar="IN.npz", help="arrays named after the parameters; scalars are 0-d arrays")
    add("--scalar", action="append", default=[], type=_scalar, metavar="NAME=VALUE", help="a scalar; may be repeated")
    expected = parser.add_mutually_exclusive_group().add_argument
    expected("--expected", metavar="FILE.npz", help="compare these arrays with the results")
    expected("--no-expected", action="store_true", help="skip the comparison that the `# vpto: run` comment asks for")
    add("--rtol", type=_tolerance, metavar="X", help="the comparison's relative tolerance; default: by dtype")
    add("--atol", type=_tolerance, metavar="X", help="the comparison's absolute tolerance; default: by dtype")
    add("--no-run-comment", action="store_true", help="ignore the kernel's `# vpto: run` comment")
    add("--print", action="append", default=[], metavar="SLICE", help="such as `y` or 'y[2, 0:8]'; may be repeated")
    add("-o", "--output", metavar="OUT.npz", help="for every tile, view and pointer; by default `run` prints them")
    add("--blocks", type=positive_int, metavar="N", help="how many blocks run the kernel; default: 1")
    add("--seed", type=int, metavar="N", help="for the inputs that are left out; default: 0")
    add("--step-limit", type=positive_int, metavar="N", help="stop after this many ops")
    add("--check-finite", action="store_true", help="report the first NaN or infinity")
    add("--block", type=int, metavar="INDEX", help="run only this one of the blocks, counted from 0")
    add("--threads", type=positive_int, metavar="N", help="default: one for each CPU")
    add("--trials", type=int, metavar="N", help="the most further sizes to try for omitted inputs; default: 32")
    add("--via-ptoas", action="store_true", help="compile the kernel with ptoas, and run what that emits")
    add_ptoas_option(parser)
    add("--from-ptoas", metavar="VERSION", help="the ptoas that printed a file of VPTO, or `none`; default: detected")


def run(options: argparse.Namespace) -> int:
    from vpto_lsp.cli.run_driver import simulate

    return simulate(options)


def _scalar(text: str) -> tuple[str, int | float]:
    name, _, value = map(str.strip, text.partition("="))
    for parse in (lambda word: _BOOLEANS[word.lower()], int, partial(int, base=0), float):
        with suppress(KeyError, ValueError):
            return name, parse(value)
    raise argparse.ArgumentTypeError(f"expected a name and a number, as in `rows=4`, found {text!r}")


def _tolerance(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of at least 0, found {text!r}")
