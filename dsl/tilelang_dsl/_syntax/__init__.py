"""From the bytes of a file to syntax trees: one for each top-level statement, however broken the text is."""

from tilelang_dsl._syntax.chunks import Chunk, path_of
from tilelang_dsl._syntax.document import Document
from tilelang_dsl._syntax.files import FileProvider, Files, Unreadable, decode
from tilelang_dsl._syntax.lines import LineIndex, Position, Range

__all__ = [
    "Chunk",
    "Document",
    "FileProvider",
    "Files",
    "LineIndex",
    "Position",
    "Range",
    "Unreadable",
    "decode",
    "path_of",
]
