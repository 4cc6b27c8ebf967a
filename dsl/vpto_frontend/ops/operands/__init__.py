"""The constraints on the arguments and results of ops."""
