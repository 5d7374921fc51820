"""What the Python and SQL tools share, and the workers in which their code runs."""
