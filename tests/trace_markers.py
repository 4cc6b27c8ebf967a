"""Reads the results of tracing as source text. A comment `# CODE: TEXT` expects that diagnostic on that text."""

import re

_MARKER = re.compile(r"  # (syntax|ptodsl-[a-z-]+): (.*)")


def text_at(traced, span):
    lines = [line.encode() for line in traced.texts[span.anchor].split("\n")[span.line - 1 : span.end_line]]
    lines[-1] = lines[-1][: span.end_column]
    return b"\n".join(lines)[span.column :].decode()


def diagnostics_of(traced):
    return [*traced.diagnostics, *(each for kernel in traced.kernels for each in kernel.diagnostics)]


def origins_of(traced, word):
    """For each line of IR that has the word, the text of its origin."""
    listings = [kernel.ir for kernel in traced.kernels if kernel.ir]
    lines = [pair for listing in listings for pair in zip(listing.text.splitlines(), listing.origins, strict=True)]
    return [[text_at(traced, span) for span in origin] for line, origin in lines if word in line]


def assert_marked(traced):
    lines = enumerate(traced.texts[traced.path].split("\n"), 1)
    expected = [(number, *marker.groups()) for number, line in lines if (marker := _MARKER.search(line))]
    found = sorted((each.span.line, each.code, text_at(traced, each.span)) for each in diagnostics_of(traced))
    assert found == expected, f"{found} != {expected}"
