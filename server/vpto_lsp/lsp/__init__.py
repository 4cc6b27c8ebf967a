"""The only layer that speaks LSP. It owns the documents, and loads neither the analysis nor MLIR."""
