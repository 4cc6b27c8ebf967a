"""PTODSL files. `detection` only reads them; the other modules run them, and are used only at the user's request."""
