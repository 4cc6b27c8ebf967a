"""Print the IR of the template that implements a tile op. ptoas runs this when it has no daemon."""

import argparse
import gc
import json
import sys
from collections.abc import Sequence

from tilelang_dsl._expansion.command import add_request_flags, run


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m tilelang_dsl.expand_helper", description=__doc__)
    parser.add_argument("--template-dir", required=True, metavar="DIR", help="the folder of templates")
    add_request_flags(parser, specs_required=False)
    tile = parser.add_argument_group("in place of --operand-specs, for an op of one tile")
    tile.add_argument("--dtype", help="such as f32")
    tile.add_argument("--shape", help="such as 16,64")
    tile.add_argument("--memory-space", default="ub")
    options = parser.parse_args(argv)

    def expand() -> str:
        from tilelang_dsl._expansion.folder import TemplateFolder
        from vpto_frontend.definitions import read_request

        request = read_request(options.target, options.op, _operand_specs(options), options.context_attrs)
        return TemplateFolder(options.template_dir).expand(request)

    return run("expand_helper", expand)


def _operand_specs(options: argparse.Namespace) -> str:
    if options.operand_specs:
        return str(options.operand_specs)
    if not (options.dtype and options.shape):
        raise ValueError("give either --operand-specs, or both --dtype and --shape")
    shape = [int(extent) if extent.strip().isdecimal() else extent for extent in options.shape.split(",")]
    return json.dumps([{"kind": "tile", "dtype": options.dtype, "shape": shape, "memory_space": options.memory_space}])


if __name__ == "__main__":
    # Nearly every object lives until this short process ends, so garbage collection only costs time.
    gc.disable()
    status = main()
    gc.freeze()
    sys.exit(status)
