"""Finds the passages of documents and folders that bear on a question."""
