"""Answers to ptoas, which asks for the IR of a template for each tile op that it expands."""
