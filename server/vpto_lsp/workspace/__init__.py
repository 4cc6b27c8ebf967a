"""The one analysis that the commands and the server share. It takes text and answers in plain values."""
