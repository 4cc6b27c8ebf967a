"""The worker process, which holds the analysis and MLIR, and the messages that it exchanges with the server."""
