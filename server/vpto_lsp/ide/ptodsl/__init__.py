"""Editor features for traced PTODSL documents.

They run in the LSP process, so that they answer while the user's code runs. They must not import the analysis.
"""
