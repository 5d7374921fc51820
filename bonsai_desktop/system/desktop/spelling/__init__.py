"""Spell checking by the system's own checker, which runs in a worker."""
