"""One engine a user: the process that owns it, and the door by which the others use it."""
