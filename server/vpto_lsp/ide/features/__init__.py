"""One module for each editor feature, named after its request in the protocol."""
