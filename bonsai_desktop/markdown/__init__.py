"""Markdown to a flat list of pieces that a document can show. No Qt in here, and no HTML."""
