"""From a `SemanticKernel` to authoring VPTO. `walk` decides what to emit; `text` and `pybind` each build it."""
