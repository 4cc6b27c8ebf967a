"""`vpto-lsp run`: a kernel, or a file of VPTO, on the simulator."""

import argparse

from vpto_lsp.cli import kernel_options
from vpto_lsp.cli.check import positive_int
from vpto_lsp.cli.targets import add_ptoas_option
from vpto_lsp.workspace.ir_files import is_ir_file


def configure(parser: argparse.ArgumentParser) -> None:
    kernel_options.configure(parser)
    add = parser.add_argument
    add("--input", metavar="IN.npz", help="arrays named after the parameters; scalars are 0-d arrays")
    add("-o", "--output", metavar="OUT.npz", help="for every tile, view and pointer; by default they are printed")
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

    return simulate(options, is_ir=is_ir_file(options.file))
