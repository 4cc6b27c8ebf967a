"""Reading and parsing source files: one syntax tree for each top-level statement, with error recovery."""

from vpto_frontend.syntax.chunks import Chunk, path_of
from vpto_frontend.syntax.document import Document
from vpto_frontend.syntax.files import FileProvider, Files, UnreadableFileError, decode
from vpto_frontend.syntax.leaves import SIMPLE_STATEMENTS
from vpto_frontend.syntax.lexer import keyword_of, logical_lines, mask_literals
from vpto_frontend.syntax.lines import normalize_text, LineIndex, Position, Range, utf8_width
from vpto_frontend.syntax.parsing import hex_digits, parse
from vpto_frontend.syntax.trees import bound_name, nodes_in, walk_scope

__all__ = [
    "SIMPLE_STATEMENTS", "Chunk", "Document", "FileProvider", "Files", "LineIndex", "Position", "Range",
    "UnreadableFileError", "bound_name", "decode", "hex_digits", "keyword_of", "logical_lines", "mask_literals",
    "nodes_in", "normalize_text", "parse", "path_of", "utf8_width", "walk_scope",
]  # fmt: skip
