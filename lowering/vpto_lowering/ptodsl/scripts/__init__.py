"""Scripts for the interpreter that has ptoas. They import nothing of ours."""
