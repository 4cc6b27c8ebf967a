"""`vpto-lsp profile`: an estimate of a kernel's time, from a run on the simulator."""

import argparse

from vpto_lsp.cli import kernel_options
from vpto_lsp.cli.run import add_run_options


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?")
    kernel_options.add_selectors(parser)
    add("--format", choices=("text", "json"), default="text")
    add("--timeline", metavar="OUT.json", help="write a timeline in the Trace Event Format, for Perfetto")
    add("--timing", action="append", default=[], metavar="NAME=VALUE", help="override a parameter; may be repeated")
    add("--list-timing", action="store_true", help="list the timing model's parameters with their sources, and exit")
    add_run_options(parser)
    add = parser.add_argument_group("to compare with a second run, on the same inputs").add_argument
    add("--compare", metavar="FILE", help="its file; default: the same")
    add("--compare-kernel", metavar="NAME", help="its kernel; default: as for --kernel")
    add("--compare-instance", metavar="JSON", help="its instance; default: as for --instance")


def run(options: argparse.Namespace) -> int:
    from vpto_lsp.cli.profile_driver import list_parameters, profile

    return list_parameters(options) if options.list_timing else profile(options)
