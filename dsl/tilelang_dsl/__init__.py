"""TileLang DSL: Python-embedded kernels for Ascend A5."""
