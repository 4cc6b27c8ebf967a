"""The op definitions, one module for each family."""
