"""Child processes and workers."""
