"""Starts the fork server. It imports this folder as a package, without putting it on sys.path."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    if sys.path and os.path.realpath(sys.path[0]) == folder:
        del sys.path[0]
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("it is Python " + sys.version.split()[0] + ", and 3.10 or later is needed")
    spec = importlib.util.spec_from_file_location("_vpto_scripts", os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("_vpto_scripts.fork_server").serve(*map(int, sys.argv[1:]))
