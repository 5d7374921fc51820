"""Answers from documents that are too long to send: by searching them, or reading in parts."""
