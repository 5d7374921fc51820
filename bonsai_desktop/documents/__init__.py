"""Attached files: storing them, and reading them for a model."""
