"""The only layer that uses LSP types. It owns the documents, and loads neither the analysis nor MLIR."""
