"""One engine a user: the process that owns it, and how the others reach it."""
