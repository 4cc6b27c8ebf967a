"""A stand-in for ptodsl, for tests of the tracer and its clients. See tests/fake_ptodsl.py."""
