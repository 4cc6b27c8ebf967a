"""Finds the files that a search must read, without reading the others: an index of imports, and the import graph."""
