"""The process that holds the analysis and MLIR, and the means to start it and talk to it."""
