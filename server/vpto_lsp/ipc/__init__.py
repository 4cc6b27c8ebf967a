"""The one protocol between the server and its subprocesses: the worker, builds and simulator runs.

Messages are length-prefixed pickles on a private socket pair. A child's stdout is redirected to the server's log, so
nothing that it prints can corrupt them. This package uses only the standard library.
"""
