"""Template expansion for ptoas, which requests the IR of a template for each tile op."""
