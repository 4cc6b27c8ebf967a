"""The language server and command line for TileLang DSL."""
