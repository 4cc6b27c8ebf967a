"""Editor features, with plain values in and out. They run in the worker; `queries` lists them."""
