"""Editor features, which run in the worker process and take and return plain values.

`queries` lists the entry points. They are implemented in `features`, on top of `support`, on top of `state`.
"""
