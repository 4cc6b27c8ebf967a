"""PTODSL kernels, through the user's own `ptodsl` and ptoas. Nothing here knows PTODSL's ops."""
