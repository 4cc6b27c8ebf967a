"""Lowering from a `SemanticKernel` to authoring VPTO. `walk` plans the ops; `text` and `pybind` each build them."""
