"""The op records, by family."""
