"""The front end as a Python library: decorators, selection and lowering of imported functions."""
