"""The analysis that the commands and the language server share. It takes text and returns plain values."""
