"""`vpto-lsp build`: one instance into a file, or every declared instance into a folder."""

import argparse
from contextlib import suppress

from vpto_lsp.cli import kernel_options
from vpto_lsp.cli.check import positive_int
from vpto_lsp.cli.execute import executed_files
from vpto_lsp.cli.files import existing_path
from vpto_lsp.cli.targets import add_ptoas_option


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files and folders")
    kernel_options.add_selectors(parser)
    add("--all", action="store_true", help="every declared instance, as for a folder or a file of several kernels")
    add("--emit", default="", metavar="FORMAT", help="for ptoas: object (the default), llvm or vpto")
    add("-o", "--output", metavar="PATH", help="for one instance a file, or - for stdout; for all, a folder")
    add("--symbol", metavar="NAME", help="for one instance, the name to export; default: the kernel's name")
    add("--header", metavar="PATH", help="also write a C header that declares a launcher for each instance")
    add("--launcher", metavar="PATH", help="also write the C++ source of those launchers")
    add("--signature", metavar="PATH", help="also write each instance's symbol and arguments as JSON")
    add("--target", default="ptoas", metavar="NAME", help="one of `vpto-lsp targets`; default: %(default)s")
    add_ptoas_option(parser)
    add("--no-entry", action="store_true", help="leave tile parameters as pointers into UB")
    add("--no-cache", action="store_true", help="neither use nor keep earlier results")
    add("--time-limit", type=_seconds, default=120.0, metavar="SECONDS", help="for each tool run; default: %(default)g")
    add("-j", "--jobs", type=positive_int, metavar="N", help="builds at once; default: one for each core")


def run(options: argparse.Namespace) -> int:
    from vpto_lsp.cli import build_driver

    executed = executed_files(options.paths, options)
    if not executed:
        return build_driver.build(options)
    from vpto_lsp.cli import ptodsl_build

    status, count = ptodsl_build.build(executed, options)
    if executed == list(map(existing_path, options.paths)) and (count or status):
        return status
    return max(status, build_driver.build(options, may_be_empty=bool(count or status)))


def _seconds(argument: str) -> float:
    with suppress(ValueError):
        if float(argument) > 0:
            return float(argument)
    raise argparse.ArgumentTypeError(f"expected a positive number of seconds, found {argument!r}")
