"""The result of analysis: typed values in single-assignment form, and the steps that compute them."""
