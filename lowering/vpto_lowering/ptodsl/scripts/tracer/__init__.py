"""The half of the tracer that runs in the user's interpreter: Python 3.10 or later, without our packages.

So these modules import only the standard library and each other. They report raw facts as JSON, and
`vpto_lowering.ptodsl.tracing.tracer` turns those into spans and diagnostics.
"""
