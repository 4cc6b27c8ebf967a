"""The compiler front end of TileLang DSL: from source text or an imported function to a typed kernel.

It imports no other package of ours. Its interface is the `__all__` of each sub-package below, and the public names of
each single module. Other code, including the other parts, imports only those names, and only from the part itself.
A part imports only the parts listed before it.

    diagnostics   spans, diagnostics, quick fixes, and the exceptions that carry them
    limits        the bounds on the work that a source file can cause
    rules         each diagnostic code, with its reason and examples
    registry      finds backends and targets by name
    targets       what a target plug-in implements
    language      element types, annotations, enums and tile descriptions
    syntax        files, incremental parsing and error recovery
    definitions   kernels, procedures, instances, constraints and kernel selection
    dialect       the instructions of the `pto` dialect, generated from ODS
    hir           the typed IR that analysis produces
    ops           the op table: overloads, operand constraints, and the instructions that each op emits
    prelude       what the name `pto` binds
    decorators    from a decorator's arguments to a definition
    evaluation    constant evaluation of a file's top level, without running it
    analysis      from a definition and an instance to a `SemanticKernel`
    search        finds instances with which to check a generic kernel

This interface is for the other packages of this distribution, and may change between releases.
"""
